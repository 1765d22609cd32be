"""A synthetic record proves that it is nobody's: its id is a hash of all the rest.

Any edit breaks the seal, so a record into which somebody has put their own data counts as theirs.
"""

import hashlib
import uuid
from typing import Any

import orjson

__tracebackhide__ = True  # pytest would print the arguments, which are health data.


def sealed(record: dict[str, Any]) -> dict[str, Any]:
    return {**record, "id": _id_for(record)}


def is_synthetic(content: bytes) -> bool:
    try:
        record = orjson.loads(content)
        return isinstance(record, dict) and record.get("id") == _id_for(record)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return False


def _id_for(record: dict[str, Any]) -> str:
    rest = orjson.dumps({**record, "id": None}, option=orjson.OPT_SORT_KEYS)
    return str(uuid.UUID(bytes=hashlib.sha256(b"synthetic " + rest).digest()[:16], version=4)).upper()
