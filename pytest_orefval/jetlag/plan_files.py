"""This module reads and writes files of plans."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.json_text import MAX_DEPTH, as_text, has_more_values, nests_too_deep
from pytest_orefval.base.text import first_of, shorten
from pytest_orefval.base.values import UnreadableError, parse
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.plan import Plan, plan_from

MAX_BYTES = 64 * 2**20
MAX_VALUES = 2_000_000
"""The reference planner's plans for the 31 frozen journeys have about 40,000."""
LOG_TAG = "ALGORITHM_COMPARISON"

_FORMAT, _VERSION = "orefval-jetlag-plans", 1


def plans_file(plans: Sequence[Plan]) -> bytes:
    return msgspec.json.encode({"format": _FORMAT, "version": _VERSION, "results": plans}) + b"\n"


def read_plans(files: Sequence[Path], journeys: Sequence[Journey]) -> list[Plan]:
    by_id = {journey.id: journey for journey in journeys}
    plans, seen = [], dict[tuple[str, str, str], str]()
    for file in files:
        for where, record in _records(file):
            scenario = record.get("scenario") if isinstance(record, dict) else None
            if not isinstance(scenario, str):
                raise OrefvalError(f"{where}: a plan is an object whose `scenario` is a journey's id.")
            if scenario not in by_id:
                raise OrefvalError(
                    f"{where}: `scenario` is {shorten(scenario, 60)!r}, which is none of the journeys "
                    f"({first_of(list(by_id), 4)}). If it is your own, name its file with --orefval-journeys."
                )
            plan = plan_from(record, by_id[scenario], f"{where} ({scenario})")
            key = (plan.system, plan.version, scenario)
            if key in seen:
                raise OrefvalError(
                    f"{where} repeats {seen[key]}: both have the `scenario` {scenario}, the `system` "
                    f"{plan.system!r} and the `version` {plan.version!r}. Give one another version."
                )
            seen[key] = where
            plans.append(plan)
    return plans


def parse_json(text: str) -> Any:
    """Raise UnreadableError unless the text is one unambiguous JSON value."""
    content = text.encode()
    if has_more_values(content, MAX_VALUES):
        raise UnreadableError(f"it has more than the limit of {MAX_VALUES:,} values. Split it")
    try:
        document = msgspec.json.decode(content)
    except msgspec.DecodeError as error:
        if not text.strip():
            raise UnreadableError("not JSON, but empty") from None
        parse(content)  # Its message has the line and column.
        raise UnreadableError(f"not JSON: {error}") from None
    except RecursionError:
        document = None
    if nests_too_deep(content):
        raise UnreadableError(f"nested deeper than the limit of {MAX_DEPTH} levels")
    parse(content)  # It refuses a repeated key, of which the decoder kept the last.
    return document


def read_text(file: Path, what: str) -> str:
    with explaining_os_errors(f"read {what}"), file.open("rb") as stream:
        saved = stream.read(MAX_BYTES + 1)
    if len(saved) > MAX_BYTES:
        raise OrefvalError(
            f"{file} is over the limit of {MAX_BYTES >> 20} MiB for {what.removeprefix('the ')}. Split it."
        )
    try:
        return as_text(saved)
    except UnicodeError:
        raise OrefvalError(f"{file} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None


def _records(file: Path) -> Iterator[tuple[str, object]]:
    text = read_text(file, "the plans")
    try:
        document = parse_json(text)
    except UnreadableError as error:
        if LOG_TAG not in text:
            raise OrefvalError(f"cannot read {file}: {error}. It has no {LOG_TAG} line either.") from None
        yield from _tagged_lines(file, text)
        return
    if isinstance(document, dict):
        if document.get("format") == _FORMAT:
            check_version(file, document.get("version"))
        if str(document.get("format")).startswith("orefval-") and document["format"] != _FORMAT:
            raise OrefvalError(f"{file} holds no plans: its `format` is {document['format']}.")
        document = document.get("results")
    if not isinstance(document, list):
        raise OrefvalError(f"{file} must hold an array of plans, or an object with one under `results`.")
    if not document:
        raise OrefvalError(f"{file} holds no plans, so nothing can be said of them.")
    yield from ((f"{file}, record {number}", record) for number, record in enumerate(document, 1))


def check_version(file: Path, version: object, latest: int = _VERSION) -> None:
    text = str(version).strip().removesuffix(".0")
    if text in map(str, range(1, latest + 1)):
        return
    if text.isdecimal() and text.strip("0"):
        raise OrefvalError(f"{file} is in a later `version` of the format. Upgrade pytest-orefval.")
    found = "missing" if version is None else shorten(repr(version), 40)
    raise OrefvalError(f"{file}: its `version` is {found}. Write {latest}.")


def _tagged_lines(file: Path, text: str) -> Iterator[tuple[str, object]]:
    # Not splitlines(), which also breaks at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), 1):
        if LOG_TAG in line:
            where = f"{file}, line {number}"
            try:
                yield where, parse_json(line.partition(LOG_TAG)[2].lstrip(" \t:=]"))
            except UnreadableError as error:
                raise OrefvalError(f"{where}: cannot read what follows {LOG_TAG}: {error}.") from None
