"""Turning a planner's values into text that a page can hold."""

import msgspec


def as_text(value: object) -> str:
    return (
        value
        if isinstance(value, str)
        else msgspec.json.format(msgspec.json.encode(value, enc_hook=repr), indent=0).decode()
    )


def without(value: object, *keys: str) -> object:
    return {key: part for key, part in value.items() if key not in keys} if isinstance(value, dict) else value
