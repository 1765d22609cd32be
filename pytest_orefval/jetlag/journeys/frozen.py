"""The journeys that ship with the package."""

from functools import cache

import msgspec

from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.resources import FIXTURES

FROZEN_FILE = FIXTURES / "journeys.json"


@cache
def frozen_journeys() -> list[Journey]:
    return msgspec.convert(msgspec.json.decode(FROZEN_FILE.read_bytes())["journeys"], list[Journey])
