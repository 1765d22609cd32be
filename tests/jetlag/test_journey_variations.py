import json
from datetime import timedelta
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import find, given, seed, settings

from pytest_orefval.jetlag.journeys import frozen_journeys, journeys_file, resolve_journeys
from pytest_orefval.jetlag.strategies import journeys, variations

BY_ID = {journey.id: journey for journey in frozen_journeys()}


def examples(strategy, count):
    found = []
    # Without a seed, any edit here would change the examples.
    seed(1)(settings(max_examples=count)(given(strategy)(lambda journey: found.append(journey))))()
    return found


@cache
def variants(name, count):
    return examples(variations(BY_ID[name]), count)


def route(journey):
    return [(end.airport, end.zone) for leg in journey.legs for end in (leg.departure, leg.arrival)]


def leaves(journey):
    return journey.legs[0].departure.local[11:]


def assert_valid_variant(variant, original):
    assert (variant.id, route(variant)) == (original.id, route(original))
    again = resolve_journeys(json.loads(journeys_file([variant])), "variant")
    assert again == [variant]
    assert journeys_file(again) == journeys_file([variant])


def test_variants_of_any_frozen_journey_are_valid():
    found = examples(journeys(), 100)

    assert len({variant.id for variant in found}) > 15
    for variant in found:
        assert_valid_variant(variant, BY_ID[variant.id])


def own_journey(*ends, **keys):
    places = [dict(zip(("airport", "local"), end.split(), strict=True)) for end in ends]
    legs = [{"departure": a, "arrival": b} for a, b in zip(places[::2], places[1::2], strict=True)]
    return resolve_journeys({"journeys": [{"id": "T1", "legs": legs, **keys}]}, "own")[0]


AT_THE_EDGE = {
    "first year": own_journey("LHR 2000-01-01T00:00", "LGW 2000-01-01T00:01"),
    "last year, longest flight": own_journey("LHR 2099-12-29T23:59", "LIS 2099-12-31T23:59"),
    "longest journey": own_journey(
        "LHR 2026-01-01T10:00", "CDG 2026-01-01T12:00", "CDG 2027-01-02T10:00", "LHR 2027-01-02T10:00"
    ),
    "shortest stay and sleep, by a repeated hour": own_journey(
        *("LHR 2026-10-24T21:03", "LIS 2026-10-24T23:33", "LIS 2026-10-25T00:33", "LHR 2026-10-25T02:03"),
        profileOverrides={"naps": False, "bedtime": "04:00"},
        referenceInstant="2026-10-24T20:03:00Z",
    ),
}


@pytest.mark.parametrize("name", AT_THE_EDGE)
def test_variants_of_a_journey_at_a_limit_are_valid(name):
    for variant in examples(variations(AT_THE_EDGE[name]), 80):
        assert_valid_variant(variant, AT_THE_EDGE[name])


def test_twenty_five_examples_spread_round_the_clock():
    times = {leaves(variant) for variant in variants("S02", 25)}

    assert len(times) >= 19
    assert len({int(time[:2]) // 3 for time in times}) >= 6


def test_departures_are_drawn_towards_midnight_and_dates_towards_clock_changes():
    def meets_a_clock_change(journey):
        leaving, days = journey.legs[0].departure.utc, timedelta(days=2)
        return (
            len({at.astimezone(ZoneInfo("Europe/Lisbon")).dst() for at in (leaving - days, leaving + days)})
            > 1
        )

    found = examples(variations(own_journey("GRU 2026-07-01T12:00", "LIS 2026-07-02T02:00")), 150)

    # Even draws would give about 7 and 3.
    assert sum(not "00:30" < leaves(variant) < "23:30" for variant in found) >= 15
    assert sum(map(meets_a_clock_change, found)) >= 45


def test_flights_stays_and_sleep_vary_both_ways():
    def lengths(journey):
        times = [end.utc for leg in journey.legs for end in (leg.departure, leg.arrival)]
        return [later - earlier for earlier, later in pairwise(times)]

    found = variants("H01", 50)
    for original, *varied in zip(lengths(BY_ID["H01"]), *map(lengths, found), strict=True):
        assert min(varied) < original < max(varied)
    assert len({variant.profile.bedtime for variant in found}) > 10
    assert {variant.profile.wake_time for variant in found if variant.profile.bedtime == "23:00"} > {"07:00"}


def test_a_variant_shrinks_to_the_least_change_that_matters():
    original = BY_ID["S02"]
    shrunk = find(variations(original), lambda variant: "15:00" <= leaves(variant) < "22:00")

    assert (shrunk.legs[0].departure.local, shrunk.legs[0].arrival.local) == (
        "2026-10-05T15:00",
        "2026-10-05T18:00",
    )
    assert shrunk.profile == original.profile
    assert find(variations(BY_ID["M01"]), lambda _: True) == BY_ID["M01"]


def test_each_instant_has_exactly_one_owner():
    for journey in (*frozen_journeys(), *variants("H01", 50)):
        owners = list(journey.owners().values())
        edges = [end.utc for leg in journey.legs for end in (leg.departure, leg.arrival)]
        for instant in (edge + timedelta(seconds=seconds) for edge in edges for seconds in (-1, 0, 1)):
            holders = [
                owner
                for owner in owners
                if (owner.start is None or owner.start <= instant)
                and (owner.end is None or instant < owner.end)
            ]
            assert holders == [owners[sum(edge <= instant for edge in edges)]]
