"""The `orefval` command reads the keys that pytest would read, without waiting for pytest to load."""

import shlex
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from iniconfig import IniConfig, ParseError

from pytest_orefval.base.json_text import as_text
from pytest_orefval.base.options import OPTIONS, Options, OptionValue

# In each folder from the current one up, pytest takes the first of these that has its section.
_SECTIONS = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), "pytest"),
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


def configured(current: Path, names: Collection[str]) -> Options:
    """Return the options of these names that the configuration gives."""
    for file in (folder / name for folder in (current, *current.parents) for name in _SECTIONS):
        try:
            if not file.is_file() or (keys := _section(file)) is None:
                continue
            values = {
                option.name: OptionValue(_texts(keys[option.key], option.repeatable), file.parent, True)
                for option in OPTIONS
                if option.name in names and keys.get(option.key) not in (None, "", [])
            }
        except (OSError, ValueError, ParseError, RecursionError) as error:
            return Options({}, current, current, f"cannot read the configuration in {file}: {error}.")
        return Options(values, current, file.parent)
    return Options({}, current, current)


def _section(file: Path) -> Mapping[str, Any] | None:
    text, name = as_text(file.read_bytes()), _SECTIONS[file.name]
    section: Any = tomllib.loads(text) if file.suffix == ".toml" else IniConfig(str(file), text).sections
    for key in name.split("."):
        section = section.get(key) if isinstance(section, Mapping) else None
    if not isinstance(section, Mapping):
        return {} if "pytest" in file.name else None
    options = section.get("ini_options", section)
    return options if isinstance(options, Mapping) else {}


def _texts(value: object, is_repeatable: bool) -> list[str]:
    if isinstance(value, list):
        return list(map(str, value))
    return shlex.split(str(value)) if is_repeatable else [str(value)]
