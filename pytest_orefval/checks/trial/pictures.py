"""The trial's pictures: each episode's two curves over its doses, and each scenario's paired differences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from pytest_orefval.base.section import Figure, Gallery, Shape, from_backticks, quoted
from pytest_orefval.checks.trial.rule import ENDPOINTS, Difference, Finding
from pytest_orefval.checks.trial.scenarios import Planned, Scenario
from pytest_orefval.checks.trial.traces import Trace, Traces
from pytest_orefval.checks.trial.words import standing_of
from pytest_orefval.simulation.metrics import HIGH, LOW
from pytest_orefval.simulation.script import STEP_MINUTES

_WIDTH, _LEFT, _RIGHT = 380, 32, 372
_TOP, _BOTTOM, _DOSES, _HEIGHT = 34, 194, 34, 290
_FLOOR = 30
_MOST_EPISODES = 300
_KEY = (
    "The curves are the glucose in the blood, in mg/dL, with 70 to 180 in green. A dotted one is what B's "
    "sensor read. Below are each side's basal rate and microboluses. The dashed line is the first cycle in "
    "which they differ, and a dot is 15 g eaten against a low."
)


def galleries_of(findings: Sequence[Finding], planned: Mapping[str, Planned]) -> Iterator[Gallery]:
    if not findings:
        return
    room = max(1, _MOST_EPISODES // len(findings))
    drawn = {
        found.scenario: [
            _episode(each, planned[found.scenario].scenario) for each in _worst_first(found)[:room]
        ]
        for found in findings
    }
    first = findings[0]
    title = f"The people who fare worst under B, in {quoted(first.scenario)}"
    if first.never_diverged < len(first.episodes):
        yield Gallery(title, _KEY, drawn[first.scenario][:3], "first" if first.worse else "open")
    key = "Each dot is a person, and each bar the mean with its interval. The grey band is the margin."
    plots = [
        _differences([(found, found.differences[n]) for found in findings]) for n in range(len(ENDPOINTS))
    ]
    yield Gallery("B less A, for each person", key, plots, "open")
    for found in findings:
        about, cut = planned[found.scenario].scenario.about, len(found.episodes) - room
        more = f" The {cut} mildest episodes are not drawn." if cut > 0 else ""
        yield Gallery(
            f"{quoted(found.scenario)}: {standing_of(found)}",
            f"{from_backticks(about)}{more}",
            drawn[found.scenario],
        )


def _worst_first(found: Finding) -> list[Traces]:
    telling = max(
        found.worse or found.differences,
        key=lambda each: (each.is_worse and each.endpoint.harm == "lows", each.size),
    )
    ranked = sorted(
        zip(found.episodes, telling.each, strict=True), key=lambda pair: -telling.endpoint.worse * pair[1]
    )
    return [episode for episode, _ in ranked]


def _shape(tag: str, kind: str, text: str = "", **places: float | str) -> Shape:
    rounded = {name: round(each, 1) if isinstance(each, float) else each for name, each in places.items()}
    return Shape(tag, {"class": kind, **rounded}, text)


def _box(kind: str, left: float, top: float, right: float, bottom: float) -> Shape:
    return _shape("rect", kind, x=left, y=top, width=right - left, height=bottom - top)


def _line(kind: str, x1: float, y1: float, x2: float, y2: float) -> Shape:
    return _shape("line", kind, x1=x1, y1=y1, x2=x2, y2=y2)


class _Axes:
    def __init__(self, episode: Traces, has_sensor: bool) -> None:
        a, b = episode.a, episode.b
        self.minutes = STEP_MINUTES * (len(a.glucose) - 1)
        highest = max(*a.glucose, *b.glucose, *filter(None, b.sensor if has_sensor else ()))
        self.ceiling = max(220, 20 + highest)

    def x(self, minute: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * min(1, minute / self.minutes)

    def y(self, glucose: float) -> float:
        """The scale is logarithmic, which gives lows the room that they deserve."""
        return _BOTTOM - (_BOTTOM - _TOP) * math.log(max(_FLOOR, glucose) / _FLOOR) / math.log(
            self.ceiling / _FLOOR
        )

    def curve(self, kind: str, levels: Sequence[float | None]) -> Shape:
        points = (
            f"{self.x(STEP_MINUTES * n):.0f},{self.y(level):.1f}" for n, level in enumerate(levels) if level
        )
        return _shape("polyline", kind, points=" ".join(points))


def _episode(episode: Traces, scenario: Scenario) -> Figure:
    a, b, axes = episode.a, episode.b, _Axes(episode, bool(scenario.sensor))
    shapes = [
        _box("in-range", _LEFT, axes.y(HIGH), _RIGHT, axes.y(LOW)),
        _box("too-low", _LEFT, axes.y(LOW), _RIGHT, _BOTTOM),
        *_scales(axes, datetime.fromisoformat(episode.start)),
        *_events(episode, scenario, axes),
        *([axes.curve("sensor", b.sensor)] if scenario.sensor else []),
    ]
    if episode.first_difference is not None:
        x = axes.x(episode.first_difference)
        shapes.append(_line("diagonal", x, _TOP, x, _HEIGHT - 20))
    shapes += [axes.curve("trace side-a", a.glucose), axes.curve("trace side-b", b.glucose)]
    is_about_highs = (
        max(b.glucose) - max(a.glucose) > 3 * (min(a.glucose) - min(b.glucose)) and max(b.glucose) > HIGH
    )
    extreme, word = (max, "highest") if is_about_highs else (min, "lowest")
    for row, (letter, trace) in enumerate((("A", a), ("B", b))):
        level, kind = extreme(trace.glucose), f"side-{letter.lower()}"
        is_above = (level, row) > (extreme((b, a)[row].glucose), 1 - row)
        x = min(_RIGHT - 24, max(_LEFT + 24, axes.x(STEP_MINUTES * trace.glucose.index(level))))
        y = min(_BOTTOM - 3, axes.y(level) + (-7 if is_above else 16))
        shapes.append(_shape("text", f"middle strong {kind}", f"{letter} {level:.0f}", x=x, y=y))
        shapes += (
            _shape(
                "circle", f"rescue {kind}", cx=axes.x(at), cy=axes.y(trace.glucose[at // STEP_MINUTES]), r=3
            )
            for at in trace.rescues
        )
        shapes += _doses(trace, letter, _BOTTOM + 4 + _DOSES * (row + 1), axes, episode)
    given_a, given_b = (sum(each.microboluses) + sum(each.basal) * STEP_MINUTES / 60 for each in (a, b))
    levels = f"{extreme(a.glucose):.0f} under A and {extreme(b.glucose):.0f} under B"
    caption = f"Person {episode.person}: {word} glucose {levels}."
    doses = (
        " They never dosed differently."
        if episode.first_difference is None
        else f" A gave {given_a:.1f} U, and B {given_b:.1f} U."
    )
    return Figure(caption + doses, _WIDTH, _HEIGHT, shapes)


def _scales(axes: _Axes, start: datetime) -> Iterator[Shape]:
    for level in (40, LOW, 110, HIGH, 250, 400):
        if level < axes.ceiling:
            yield _shape("text", "end", str(level), x=_LEFT - 4, y=axes.y(level) + 4)
    every = 60 * math.ceil(axes.minutes / 60 / 4)
    for minute in range(0, axes.minutes + 1, every):
        x = axes.x(minute)
        yield _line("rule", x, _TOP, x, _HEIGHT - 20)
        yield _shape(
            "text",
            "end" if x > _RIGHT - 16 else "middle",
            f"{start + timedelta(minutes=minute):%H:%M}",
            x=x,
            y=_HEIGHT - 6,
        )


def _events(episode: Traces, scenario: Scenario, axes: _Axes) -> Iterator[Shape]:
    events: list[tuple[float, float, str]] = []
    for at, eaten, entered, bolus in episode.meals:
        told = (
            f"enters {entered:g} g" + (f", {bolus:g} U" if bolus else ", no bolus")
            if entered
            else "unannounced"
        )
        events.append((at, 0, f"{eaten:g} g" if episode.meals[1:] else f"eats {eaten:g} g; {told}"))
    for fault in scenario.sensor:
        what = (
            f"stuck at {fault.stuck:g}"
            if fault.stuck
            else "silent"
            if fault.gap
            else f"off by {fault.error:+g}"
        )
        events.append((fault.at, fault.minutes, f"sensor {what}"))
    events += ((each.at, each.minutes, "exercise") for each in scenario.exercise)
    events += ((each.at, each.minutes, f"target {each.target:g}") for each in scenario.temp_target)
    for row, (minute, minutes, words) in enumerate(sorted(events)):
        left, y = axes.x(minute), 11 + 14 * (row % 2)
        yield _box("event", left, y + 3, max(left + 2, axes.x(minute + minutes)), y + 7 if minutes else _TOP)
        is_late = left + 6 * len(words) > _WIDTH
        yield _shape("text", "ink end" if is_late else "ink", words, x=_RIGHT if is_late else left, y=y)


def _doses(trace: Trace, letter: str, floor: float, axes: _Axes, episode: Traces) -> Iterator[Shape]:
    """Both sides have one scale, on which a microbolus is as tall as a half hour's rate that gives it."""
    most = max(
        1, *(max(*each.basal, *(2 * units for units in each.microboluses)) for each in (episode.a, episode.b))
    )
    kind, scale, outline, bars = f"side-{letter.lower()}", (_DOSES - 5) / most, "", ""
    for step, (rate, units) in enumerate(zip(trace.basal, trace.microboluses, strict=True)):
        x = axes.x(STEP_MINUTES * step)
        outline += (
            f"H{x:.0f}V{floor - rate * scale:.0f}" if step == 0 or rate != trace.basal[step - 1] else ""
        )
        bars += f"M{x:.0f} {floor}v{-max(1.5, 2 * units * scale):.1f}" if units else ""
    yield _shape("path", f"basal {kind}", d=f"M{_LEFT} {floor}{outline}H{_RIGHT}V{floor}")
    yield _shape("path", f"microboluses {kind}", d=bars)
    yield _shape("text", f"end strong {kind}", letter, x=_LEFT - 4, y=floor - 8)


def _differences(rows: Sequence[tuple[Finding, Difference]]) -> Figure:
    endpoint, left, height = rows[0][1].endpoint, 128, 22 + 24 * len(rows)
    most = 1.1 * max(2 * endpoint.margin, *(abs(each) for _, difference in rows for each in difference.each))

    def x(value: float) -> float:
        return (left + _RIGHT + (_RIGHT - left) * max(-1, min(1, value / most))) / 2

    shapes = [
        _box("band", x(-endpoint.margin), 18, x(endpoint.margin), height),
        _line("diagonal", x(0), 18, x(0), height),
    ]
    for side, edge, anchor in ((-1, left, ""), (1, _RIGHT, "end")):
        is_worse = side == endpoint.worse
        words = f"{'←' * (side < 0)} B is {'worse' if is_worse else 'better'} {'→' * (side > 0)}"
        shapes.append(_shape("text", f"{anchor} {'side-b strong' if is_worse else ''}", words, x=edge, y=12))
    tick = float(f"{most * 0.66:.1g}")
    shapes += (
        _shape("text", "middle", f"{value:+g}" if value else "0", x=x(value), y=height + 13)
        for value in (-tick, 0, tick)
    )
    for row, (found, difference) in enumerate(rows):
        y, kind = (
            32 + 24 * row,
            "side-b strong" if difference.is_worse else "side-a" if difference.is_better else "ink",
        )
        name = found.scenario if len(found.scenario) < 19 else f"{found.scenario[:8]}…{found.scenario[-9:]}"
        shapes.append(_shape("text", f"end {kind}", name, x=left - 6, y=y + 4))
        dots = "".join(f"M{x(each):.1f} {y + 2 * (n % 5 - 2)}h0" for n, each in enumerate(difference.each))
        shapes.append(_shape("path", f"people {kind}", d=dots))
        ends = (x(difference.mean + side * difference.reach) for side in (-1, 1))
        shapes.append(
            _shape(
                "path",
                f"interval {kind}",
                d="M{:.1f} {y}H{:.1f}M{mean:.1f} {top}v14".format(
                    *ends, y=y, mean=x(difference.mean), top=y - 7
                ),
            )
        )
    unit = f", in{endpoint.unit}" if endpoint.unit else f", the index of risk from {endpoint.harm}"
    return Figure(f"{endpoint.name[0].upper()}{endpoint.name[1:]}{unit}", _WIDTH, height + 18, shapes)
