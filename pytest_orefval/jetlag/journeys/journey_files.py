"""Reading and writing a journeys file."""

import json
from collections.abc import Iterable
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.json_text import as_text
from pytest_orefval.base.text import printable
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.journeys.fields import object_from_pairs
from pytest_orefval.jetlag.journeys.limits import FORMAT_VERSION, MOST_FILE_BYTES
from pytest_orefval.jetlag.journeys.resolving import resolve_journeys


def read_journeys(file: Path) -> list[Journey]:
    with explaining_os_errors("read the journeys"), file.open("rb") as stream:
        data = stream.read(MOST_FILE_BYTES + 1)
    return resolve_journeys(_parse(data, printable(str(file))), str(file))


def journeys_file(journeys: Iterable[Journey]) -> bytes:
    """In resolved form, on one line."""
    return msgspec.json.encode({"version": FORMAT_VERSION, "journeys": list(journeys)})


def _parse(data: bytes, name: str) -> object:
    if len(data) > MOST_FILE_BYTES:
        raise OrefvalError(f"{name}: larger than the limit of {MOST_FILE_BYTES // 2**20} MiB. Split it.")
    try:
        # Not msgspec, which would let the last of two repeated keys win.
        return json.loads(as_text(data), object_pairs_hook=object_from_pairs)
    except UnicodeDecodeError as error:
        problem = f"byte {error.start} is not valid {error.encoding}. Save the file as UTF-8."
    except json.JSONDecodeError as error:
        if error.doc.strip():
            problem = (
                f"not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). Write one JSON "
                "object, with straight double quotes, and no comments or trailing commas."
            )
        else:
            problem = 'the file is empty. Write {"journeys": [...]}, with at least one journey.'
    except RecursionError:
        problem = "nested too deeply. A journeys file has six levels; remove the others."
    except ValueError:
        problem = "a number has thousands of digits. Correct it."
    raise OrefvalError(f"{name}: {problem}")
