"""The journeys that ship with the package, and the hashes that freeze them."""

import hashlib
import json
from functools import cache

import msgspec

from pytest_orefval.base.resources import FIXTURES
from pytest_orefval.jetlag.journey import HOLDOUT, Journey

FROZEN_FILE = FIXTURES / "journeys.json"

PRIMARY_SHA256 = "d01975a515895458735a195083dd8f628ef5647b7c5c1ec5ce9a01fe6b72198f"
FILE_SHA256 = "bf24ca4a1ebf4c29726b9abfffbc31aef1a0bb77f8ef93bd91a3ceaf2b61507d"


@cache
def frozen_journeys() -> list[Journey]:
    """As stored. `validate` checks them against the airport and zone databases."""
    return msgspec.convert(msgspec.json.decode(FROZEN_FILE.read_bytes())["journeys"], list[Journey])


def hashes(data: bytes) -> tuple[str, str]:
    """The SHA-256 of the primary journeys as sorted, compact JSON, and that of the whole file."""
    primary = [journey for journey in json.loads(data)["journeys"] if journey["id"] != HOLDOUT]
    canonical = json.dumps(primary, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(canonical.encode()).hexdigest(), hashlib.sha256(data).hexdigest()
