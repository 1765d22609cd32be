"""This module reads the TOML file of accepted differences. docs/guides/accepting.md is its reference."""

import difflib
import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal, TypeVar

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import printable, shorten
from pytest_orefval.base.toml_text import MAX_BYTES, toml_document
from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.exact import read_key
from pytest_orefval.compare.untested import Untested
from pytest_orefval.replay.answer import STATUSES

FORMAT_VERSION = 2
"""Version 2 adds [[untested]]."""
_Entry = TypeVar("_Entry")
_PLACES = ("path", "under", "statuses")
_LIMITS = ("max_change", "max_relative", "direction", "same_instant", "only_in")


def read_rules(settings: Settings) -> list[Rule]:
    return _read(settings, lambda saved: parse_rules(saved, settings.known_functions))


def read_exceptions(settings: Settings) -> list[Untested]:
    return _read(settings, lambda saved: _exceptions(_document(saved)))


def _read(settings: Settings, parse: Callable[[bytes], list[_Entry]]) -> list[_Entry]:
    if (file := settings.accept) is None:
        return []
    with explaining_os_errors("read the accept file"), file.open("rb") as stream:
        saved = stream.read(MAX_BYTES + 1)
    try:
        return parse(saved)
    except ValueError as error:
        raise OrefvalError(printable(f"the accept file {file}: {error}.")) from None


def parse_rules(saved: bytes, known_functions: Collection[str]) -> list[Rule]:
    """A fault in the file raises ValueError."""
    document = _document(saved)
    _refuse_unknown_keys(document, ("accept", "untested", "version"))
    _exceptions(document)
    version = document.get("version", FORMAT_VERSION)
    if str(version) not in map(str, range(1, FORMAT_VERSION + 1)):
        raise ValueError(f"its version is {_quoted(version)}, and this release reads up to {FORMAT_VERSION}")
    tables = document.get("accept", [])
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise ValueError("each rule must start with the line [[accept]], in double brackets")
    rules = []
    for number, table in enumerate(tables, 1):
        try:
            rules.append(_rule(number, table, known_functions))
        except ValueError as error:
            named = " ".join(str(table[key]) for key in ("function", *_PLACES) if key in table)
            raise ValueError(
                f"rule {number}{f' ({shorten(named, 120)})' if named else ''}: {error}"
            ) from None
    return rules


def _exceptions(document: dict[str, Any]) -> list[Untested]:
    tables, found = document.get("untested", []), []
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise ValueError("each exception must start with the line [[untested]], in double brackets")
    for number, table in enumerate(tables, 1):
        try:
            _refuse_unknown_keys(table, ("path", "contains", "reason"))
            path = posixpath.normpath(_text(table, "path").strip().replace("\\", "/"))
            reason = " ".join(_text(table, "reason").split())
            found.append(
                Untested(number, path, reason, _text(table, "contains") if "contains" in table else "")
            )
        except ValueError as error:
            raise ValueError(f"exception {number}: {error}") from None
    return found


def _document(saved: bytes) -> dict[str, Any]:
    return toml_document(saved, _fraction)


def _rule(number: int, table: dict[str, Any], known_functions: Collection[str]) -> Rule:
    _refuse_unknown_keys(table, ("function", "reason", "errors", *_PLACES, *_LIMITS))
    function = _function(_text(table, "function"), known_functions)
    places, limits = ([key for key in keys if key in table] for keys in (_PLACES, _LIMITS))
    if len(places) != 1:
        raise ValueError(
            f"it has both {' and '.join(places[:2])}" if places else "it has no path, under or statuses"
        )
    paths = [""] if "statuses" in table else _paths(table, places[0])
    rule = Rule(
        number,
        function,
        paths[0],
        " ".join(_text(table, "reason").split()),
        _bound(table, "max_change"),
        _direction(table["direction"]) if "direction" in table else None,
        tuple(paths[1:]),
        "under" in table,
        _bound(table, "max_relative"),
        _is_true(table["same_instant"]) if "same_instant" in table else False,
        _side(table["only_in"]) if "only_in" in table else None,
        _statuses(table["statuses"]) if "statuses" in table else (),
        _errors(table["errors"]) if "errors" in table else (),
    )
    if rule.errors and not rule.is_on_two_errors:
        raise ValueError('errors needs statuses in which both sides fail, such as ["error", "error"]')
    if rule.statuses and limits:
        raise ValueError(f"{limits[0]} cannot limit a rule on statuses, since there are no two outputs")
    if rule.only_in and limits[1:]:
        raise ValueError(f"only_in cannot go with {limits[0]}, which needs a value on both sides")
    if rule.is_under and not (rule.has_bound or (rule.same_instant and not rule.direction)):
        raise ValueError("under needs max_change, max_relative or same_instant, or it would hide any change")
    if rule.is_under and not all(map(rule.reaches, rule.paths)):
        raise ValueError("under never covers a dose. Name a dose key with path")
    return rule


def _paths(table: dict[str, Any], key: str) -> list[str]:
    listed = table[key] if isinstance(table[key], list) and table[key] else [table[key]]
    return [read_key(_text({key: each}, key)) for each in listed]


def _is_true(value: object) -> bool:
    if str(value).strip().lower() != "true":
        raise ValueError(f"same_instant must be true, or left out, not {_quoted(value)}")
    return True


def _side(value: object) -> Literal["A", "B"]:
    if (letter := str(value).strip().upper()) not in ("A", "B"):
        raise ValueError(f'only_in must be "A" or "B", not {_quoted(value)}')
    return "A" if letter == "A" else "B"


def _statuses(value: object) -> tuple[str, ...]:
    if not (isinstance(value, list) and len(value) == 2):
        raise ValueError('statuses must be A\'s and B\'s, such as ["error", "ok"]')
    known = {status.lower(): status for status in STATUSES}
    for each in value:
        if str(each).strip().lower() not in known:
            raise ValueError(
                f"a status must be one of {', '.join(STATUSES)}, not {_quoted(each)}. "
                "A crash or a hang is never accepted"
            )
    pair = tuple(known[each.strip().lower()] for each in value)
    if pair == ("ok", "ok"):
        raise ValueError("where both sides answer, name what differs with path or under")
    return pair


def _errors(value: object) -> tuple[str, ...]:
    match value:
        case [str(a), str(b)] if a.strip() and b.strip():
            return a.strip(), b.strip()
    raise ValueError('errors must be A\'s and B\'s, such as ["ValueError", "Error: no glucose"]')


def _refuse_unknown_keys(keys: Iterable[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            near = difflib.get_close_matches(key.lower(), known, n=1)
            advice = f"The nearest is {near[0]}" if near else f"The keys here are {', '.join(known)}"
            raise ValueError(f"unknown key {_quoted(key)}. {advice}")


def _text(table: dict[str, Any], key: str) -> str:
    value = table.get(key, "")
    if not isinstance(value, str):
        raise ValueError(f"{key} must be text in quotes")
    if not value.strip():
        raise ValueError(f"it has no {key}" + (". Say why the change is meant" if key == "reason" else ""))
    return value.strip()


def _function(spelling: str, known: Collection[str]) -> str:
    if spelling in known:
        return spelling
    meant = [name for name in known if spelling.lower() in (name.lower(), f"{name.lower()}input")]
    if len(set(meant)) != 1:
        raise ValueError(
            f"unknown function {_quoted(spelling)}. Choose from {', '.join(sorted(known))}, "
            "or declare your own with --orefval-known-function"
        )
    return meant[0]


def _fraction(text: str) -> Decimal | str:
    """A number that no Decimal holds stays text, so that the message can name its rule."""
    with suppress(ArithmeticError):
        return Decimal(text)
    return text


def _bound(table: dict[str, Any], key: str) -> Decimal | None:
    if (value := table.get(key)) is None:
        return None
    with suppress(ArithmeticError):
        if (bound := Decimal(str(value))).is_finite() and bound >= 0:
            return bound
    if re.fullmatch(r"(?i)\s*\+?[\d._]+e[+-]?[\d_]+\s*", str(value)):
        raise ValueError(f"{key} is out of range: the exponent of {_quoted(value)} is too large")
    raise ValueError(f"{key} must be a number from 0 up, such as 0.05, not {_quoted(value)}")


def _direction(value: object) -> Literal["up", "down"]:
    if (word := str(value).strip().lower()) not in ("up", "down"):
        raise ValueError(f'direction must be "up" or "down", or left out, not {_quoted(value)}')
    return "up" if word == "up" else "down"


def _quoted(value: object) -> str:
    return repr(shorten(str(value), 60))
