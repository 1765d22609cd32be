"""Our HTML pages share their escaping, and a policy that lets only our own style and script take effect."""

import base64
import hashlib
from importlib.resources import files
from typing import NamedTuple

import jinja2

from pytest_orefval.base.text import counted, printable, shorten

LONGEST_TEXT = 1000


class Inline(NamedTuple):
    text: str
    hash: str
    """The Content-Security-Policy needs this."""


def inline(package: str, *names: str) -> Inline:
    text = "".join(files(package).joinpath("templates", name).read_text(encoding="utf-8") for name in names)
    return Inline(text, f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}")


def templates(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        finalize=showable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, shorten=shorten)
    return environment


def showable(value: object) -> object:
    """Applied to all that a template prints. Escaping for HTML comes after it."""
    if isinstance(value, float):
        return f"{value:g}"
    # Markup, which is a subclass, is the templates' own output.
    if type(value) is str:
        return shorten(printable(value[: LONGEST_TEXT + 1]), LONGEST_TEXT)
    return value
