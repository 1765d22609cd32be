"""Cases for ownership, intervals and publication."""

from pytest_orefval.jetlag.boundary_cases.build import MEAL, Cases, at, card, point, window

ownership, intervals, publication = Cases("ownership"), Cases("intervals"), Cases("publication")
_REJECTED = ("suppressed", "historyOnly", "conflict", "preview")

CASES = (
    ownership("a point a minute before departure", "pass", [point("meal", "21 22:59", "stop:0")]),
    ownership("a ground point at departure", "starts-after-owner", [point("meal", "21 23:00", "stop:0")]),
    ownership("a ground wake at departure", "starts-after-owner", [point("wake", "21 23:00", "stop:0")]),
    ownership("a window up to departure", "pass", [window("nap", "21 22:00", "21 23:00", "stop:0")]),
    ownership(
        "a window past departure", "ends-after-owner", [window("nap", "21 22:00", "21 23:01", "stop:0")]
    ),
    ownership("a point long before the trip", "pass", [point("meal", "1 00:00", "stop:0")]),
    ownership("a flight point at departure", "pass", [point("meal", "21 23:00", "flight:0")]),
    ownership(
        "a flight point before departure", "starts-before-owner", [point("meal", "21 22:59", "flight:0")]
    ),
    ownership("a flight point at arrival", "starts-after-owner", [point("meal", "22 06:00", "flight:0")]),
    ownership(
        "a wake at arrival, under either owner",
        "pass",
        [point("wake", "22 06:00", "flight:0"), point("wake", "22 06:00")],
    ),
    ownership("a flight wake after arrival", "starts-after-owner", [point("wake", "22 06:01", "flight:0")]),
    ownership(
        "a wake at arrival that is shown after it",
        "expires-after-owner",
        [point("wake", "22 06:00", "flight:0", expires=at("22 06:15"))],
    ),
    ownership("a window over a whole stay", "pass", [window("avoid_light", "22 06:00", "27 11:00")]),
    ownership("a stop's point before arrival", "starts-before-owner", [point("wake", "22 05:59")]),
    ownership("a point at the next departure", "starts-after-owner", [point("meal", "27 11:00")]),
    ownership("a sleep across the horizon", "pass", [window("sleep", "34 18:00", "35 02:00", "stop:2")]),
    ownership(
        "the first visit's point in the second", "starts-after-owner", [point("meal", "28 12:00", "stop:0")]
    ),
    ownership("an expiry at departure", "pass", [point("meal", "27 10:45", expires=at("27 11:00"))]),
    ownership(
        "an expiry past departure", "expires-after-owner", [point("meal", "27 10:46", expires=at("27 11:01"))]
    ),
    ownership("a point marker's end past departure", "pass", [point("meal", "27 10:00", end=at("27 12:00"))]),
    ownership(
        "a quiet card's sleep past departure", "ends-after-owner", [MEAL, card("27 04:00", "27 12:00")]
    ),
    ownership("a hidden quiet card", "pass", [MEAL, card("27 04:00", "27 12:00", visible=False)]),
    ownership("a hidden accepted event", "starts-after-owner", [point("meal", "28 12:00", visible=False)]),
    ownership(
        "a visible rejected event", "starts-after-owner", [point("meal", "28 12:00", eligibility="conflict")]
    ),
    ownership(
        "a hidden rejected event",
        "pass",
        [MEAL, point("meal", "28 12:00", visible=False, eligibility="conflict")],
    ),
    intervals("a window of a minute", "pass", [window("nap", "23 12:00", "23 12:01")]),
    intervals("a window of no length", "empty-window", [window("nap", "23 12:00", "23 12:00")]),
    intervals("a reversed window", "ends-before-start empty-window", [window("nap", "23 12:00", "23 11:59")]),
    intervals("a window from 01:45 to the second 01:15", "pass", [window("nap", "25 00:45", "25 01:15")]),
    intervals("a point that ends as it starts", "pass", [point("meal", "23 12:00", end=at("23 12:00"))]),
    intervals(
        "a point that ends earlier", "ends-before-start", [point("meal", "23 12:00", end=at("23 11:59"))]
    ),
    intervals("an expiry after a minute", "pass", [point("meal", "23 12:00", expires=at("23 12:01"))]),
    intervals(
        "an expiry at the start", "empty-validity", [point("meal", "23 12:00", expires=at("23 12:00"))]
    ),
    intervals(
        "an expiry before the start", "empty-validity", [point("meal", "23 12:00", expires=at("23 11:00"))]
    ),
    intervals(
        "a reversed quiet card", "ends-before-start empty-window", [MEAL, card("23 22:00", "23 06:00")]
    ),
    publication("no publication states", "unassessable", [MEAL]),
    publication("a visible accepted event", "pass", [point("meal", "23 12:00", visible=True)]),
    publication(
        "a hidden accepted event", "pass", [point("meal", "23 12:00", visible=False, eligibility="eligible")]
    ),
    publication(
        "a rejected event is visible by default",
        "visible-but-rejected",
        [MEAL, point("meal", "23 18:00", eligibility="preview")],
    ),
    publication(
        "a rejected event before the reference instant",
        "visible-but-rejected",
        [MEAL, point("meal", "1 12:00", "stop:0", eligibility="historyOnly")],
    ),
    *(
        publication(
            f"only a visible {state} event",
            "visible-but-rejected",
            [point("meal", "23 12:00", visible=True, eligibility=state)],
        )
        for state in _REJECTED
    ),
    *(
        publication(
            f"a hidden {state} event",
            "pass",
            [MEAL, point("meal", "23 18:00", visible=False, eligibility=state)],
        )
        for state in _REJECTED
    ),
)
