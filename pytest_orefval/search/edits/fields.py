"""These edits take any one field of a payload, and leave it out or give it a value that nothing else fits."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from pytest_orefval.oref.draft import Draft, is_a_time
from pytest_orefval.oref.payloads import Json, Part, key_of
from pytest_orefval.oref.settings import Value
from pytest_orefval.oref.trio_types import ENUMERATIONS
from pytest_orefval.search.edits.aims import plain_name
from pytest_orefval.search.edits.kinds import SWITCH, Choice, Kind, Range, when
from pytest_orefval.search.edits.vocabulary import Vocabulary

_Path = tuple[str, ...]
"""These are the keys down to a field, with `[]` for the entries of a list."""

_ENTRY, _EVERY, _ADDED = "[]", "every", "added"
_ABSENT, _NULL, _ZERO, _SET = "absent", "null", "zero", "set"
_WHICH = Choice((_EVERY, _EVERY, _EVERY, *[_ADDED] * 8, 0, 0, 0, 1, 1, 2, 3, 4, 6, 9, 14, -1, -1, -2))
_MINUTES_AGO = Range(-120, 1500, 1, (-10, 120), (0,), finest=0.5)
_CHANCE = 0.002


def field_kinds(payload: Json, function: str, vocabulary: Vocabulary) -> Iterator[Kind]:
    """There is a kind for each field of this usual payload, and of a log's entries that the source reads."""
    history = key_of(Part.HISTORY, function)
    examples: dict[_Path, Any] = dict(_fields((), payload))
    for part in (Part.PROFILE, Part.GLUCOSE, history):  # No caller is without these.
        examples.pop((part,), None)
    usual = set(examples)
    for each in vocabulary.fields:
        part = history if each.holder == Part.HISTORY else each.holder
        if each.is_of_an_entry and part in payload:
            example = each.examples[0]
            examples.setdefault((part, _ENTRY, each.name), 2 if example in (True, 0) else example)
    for path, example in examples.items():
        key, name = path[-1], ".".join(path).replace(f".{_ENTRY}", _ENTRY)
        values = _values(key, example, vocabulary)
        ways = (_ABSENT, _ABSENT, _NULL, _ZERO) if path in usual else (_NULL, _ZERO)
        yield Kind(
            f"field {name}",
            partial(_edit, path, name),
            (
                Choice((*ways, *[_SET] * 5) if values else ways[:3]),
                _WHICH if _ENTRY in path else Choice((0,)),
                values or SWITCH,
            ),
            _CHANCE if path in usual else 5 * _CHANCE,
            f"^{plain_name(key).replace('(', '').replace(')', '').split()[0]}$",
            is_beyond=True,
            is_odd=True,
        )


def _fields(path: _Path, value: Any) -> Iterator[tuple[_Path, Any]]:
    if isinstance(value, list):
        for entry in value:
            yield from _fields((*path, _ENTRY), entry)
    elif isinstance(value, dict):
        for key, member in value.items():
            if key not in ("id", "_id", Part.CLOCK):
                yield (*path, key), member
                yield from _fields((*path, key), member)


def _values(key: str, example: object, vocabulary: Vocabulary) -> Range | Choice | None:
    if is_a_time(key):
        return _MINUTES_AGO
    if isinstance(example, bool):
        return Choice((True, False, True, False, 1, "true"))
    if isinstance(example, str):
        known = (example, *vocabulary.texts.get(plain_name(key), ()), *ENUMERATIONS.get(key, ()))
        aimed = [
            text
            for aim in vocabulary.aims
            if plain_name(key) in (*aim.names, *aim.guarding)
            for text in aim.texts
        ]
        return Choice((*known, *aimed[:40], example.upper(), "other"))
    if isinstance(example, int | float):
        size = max(1, abs(example))
        step = 1 if size > 20 else 0.01
        return Range(-size, 4 * size, step, (0, 2 * size), (0, example), (-size, 20 * size), finest=0.0001)
    return None


def _edit(path: _Path, name: str, draft: Draft, way: str, which: str | int, value: Value) -> str | None:
    key, text = path[-1], f"at {json.dumps(value)}"
    holders: Sequence[Any] = [draft]
    for step in path[:-1]:
        holders = [entry for each in holders for entry in (each if step == _ENTRY else [each[step]])]
    if which == _ADDED and (added := draft.added.get(Part.HISTORY if "istory" in path[0] else path[0])):
        holders, name = [added], f"{name}` of the added entry"
    elif _ENTRY in path and which != _EVERY:
        holders = [each for each in holders if key in each] or holders
        number = (which if isinstance(which, int) else 0) % len(holders)
        holders, name = [holders[number]], f"{name}` of entry {number + 1}"
    else:
        holders, name = [each for each in holders if key in each] or holders, f"{name}`"
    if way == _ABSENT:
        if key not in holders[0]:
            return None
        for holder in holders:
            del holder[key]
        return f"no `{name}"
    if way == _SET and is_a_time(key):
        value, text = draft.time_under(key, float(value)), when(float(value))
    for holder in holders:
        holder[key] = {_NULL: None, _ZERO: 0, _SET: value}[way]
    return f"`{name} {text if way == _SET else way}"
