"""Which therapy was in force at a time, and how sure that is."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

from pytest_orefval.importing import doubts
from pytest_orefval.importing.doubts import Doubt
from pytest_orefval.importing.nightscout.export import Export
from pytest_orefval.importing.nightscout.profiles import Document, Switch, Therapy
from pytest_orefval.importing.nightscout.treatments import NO_RATE, Treatment, rates_agree
from pytest_orefval.oref.schedules import local_minute, value_at

ZoneOf = Callable[[Therapy, float], str]

_TOO_LATE = Doubt(doubts.LATER_PROFILE, "the export's first profile begins after it")
_CONTRADICTED = Doubt(
    doubts.UNCERTAIN_PROFILE,
    "the percents and rates of its temp basals fit no profile, as under a switch from before the export",
)
_UNSWITCHED = Doubt(
    doubts.UNCERTAIN_PROFILE,
    "AndroidAPS had several profiles, and the export lacks the switch that says which was active",
)
_LEAST_SHARE_THAT_FITS = 0.8


class InForce(NamedTuple):
    therapy: Therapy | None
    """There is none under a switch to a profile that the export lacks."""
    document: Document | None
    doubts: Sequence[Doubt] = ()


class Timeline:
    """The newest document that has begun is in force, unless a switch is running."""

    def __init__(self, export: Export, zone_of: ZoneOf) -> None:
        self._zone_of, self._documents = zone_of, export.documents
        # A temp basal with both a percent and a rate tells the scheduled rate.
        self._clues = [
            each
            for each in export.treatments
            if each.kind == "percent" and each.detail != NO_RATE and each.amount > -100
        ]
        apps = {
            *export.first_treatment,
            *(each.app for each in export.switches),
            *(each.app for each in export.statuses),
        }
        self.is_androidaps = "AndroidAPS" in apps
        starts, waiting, running = [each.start for each in export.documents], export.switches[::-1], []
        edges = {0.0, *starts, *(time for each in export.switches for time in each[:2])}
        self.changes = sorted(edges - {math.inf})
        self._in_force: list[InForce] = []
        self._first_time = min(
            [*export.first_treatment.values(), *(each.time for each in export.readings[:1])], default=0
        )
        self._first_document = max(0, bisect_right(starts, self._first_time) - 1)
        for time, end in zip(self.changes, [*self.changes[1:], math.inf], strict=True):
            while waiting and waiting[-1].time <= time:
                running.append(waiting.pop())
            while running and running[-1].end <= time:
                running.pop()
            place = bisect_right(starts, time) - 1
            self._in_force.append(self._between(time, end, place, running[-1] if running else None))

    def at(self, time: float) -> InForce:
        return self._in_force[bisect_right(self.changes, time) - 1]

    def fits(self, temp: Treatment, therapy: Therapy) -> bool:
        scheduled = value_at(dict(therapy.basal), local_minute(self._zone_of(therapy, temp.time), temp.time))
        return rates_agree(scheduled * (100 + temp.amount) / 100, temp.detail)

    def _between(self, start: float, end: float, place: int, switch: Switch | None) -> InForce:
        document = self._documents[max(0, place)] if self._documents else None
        # AndroidAPS uploads its profiles whenever one is saved, and only a switch activates one.
        is_only_saved = self.is_androidaps and not (document and document.app in ("Trio", "Loop"))
        if switch and (is_only_saved or not (document and switch.time < document.start <= start)):
            then = max(0, bisect_right(self._documents, switch.time, key=itemgetter(0)) - 1)
            options = list(filter(None, [_switched(switch, document and self._documents[then])]))
        elif document and is_only_saved:
            saved = (document, self._documents[min(max(0, place), self._first_document)])
            options = list(
                dict.fromkeys([saved[1].default, *(each for one in saved for _, each in one.named)])
            )
        else:
            options = [document.default] if document else []
        if not options:
            return InForce(None, document)
        found = [_TOO_LATE] if place < 0 and not (switch and switch.own) else []
        clues = self._clues[
            bisect_left(self._clues, start, key=itemgetter(0)) : bisect_left(
                self._clues, end, key=itemgetter(0)
            )
        ]
        fitting = [
            each
            for each in options
            if sum(self.fits(clue, each) for clue in clues) >= _LEAST_SHARE_THAT_FITS * len(clues)
        ]
        if len(fitting) != 1:
            found.append(_UNSWITCHED if fitting else _CONTRADICTED)
        return InForce((fitting or options)[0], document, found)


def _switched(switch: Switch, document: Document | None) -> Therapy | None:
    therapy = switch.own[0] if switch.own else dict(document.named if document else ()).get(switch.name)
    if therapy and document:
        # AndroidAPS names a switch's zone after its offset alone.
        therapy = therapy._replace(
            zone=document.default.zone or therapy.zone, dia=therapy.dia or document.default.dia
        )
    return therapy and therapy.changed(switch.percentage, switch.hours_later)
