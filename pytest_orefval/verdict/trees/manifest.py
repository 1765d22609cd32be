"""A tree's manifest.json: oref-validator's keys, and one more in trees of ours."""

from pathlib import Path
from typing import Literal

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.json_text import as_text
from pytest_orefval.base.marks import JOURNAL, MANIFEST, TOOL_NAME, VALIDATOR_NAME


class Tool(msgspec.Struct):
    name: str
    version: str | int = ""


class Provenance(msgspec.Struct):
    commit: str | None = None
    branch: str | None = None
    dirty: bool | None = None


class Options(msgspec.Struct):
    jobs: int | None = None
    resume: bool = False
    limit: int | None = None
    functions: list[str] = []
    timezones: list[str] = []


class Counts(msgspec.Struct, rename="camel"):
    total: int
    ok: int = 0
    error: int = 0
    decode_error: int = 0
    skipped: int = 0
    by_function: dict[str, dict[str, int]] = {}
    by_timezone: dict[str, dict[str, int]] = {}


class Origin(msgspec.Struct, rename="camel"):
    """A tree's envelopes depend on this, besides the records. --resume needs all of it unchanged."""

    content: str
    build: str
    worker: str
    runtime: str
    stripped: dict[str, list[str]] | None
    products: str = ""
    """A hash of the build's files. With other ones, --resume goes on but reuses nothing."""
    environment: str = ""
    """Only the cache in which this hash was made can say which variables it stands for."""


class Hashes(msgspec.Struct, array_like=True, frozen=True, gc=False):
    record: str
    """Empty if the worker crashed or hung, so that --resume tries the record again."""
    envelope: str


class Ledger(msgspec.Struct, rename="camel", kw_only=True):
    """Only our trees say where they came from, and give the hashes of their files."""

    version: Literal[1] = 1
    revision: str
    origin: Origin
    corpus_records: int = 0
    broken_files: int = 0
    is_sample: bool = False
    options: list[tuple[str, str]] | None = None
    """It takes these to build and run the revision again. Earlier releases did not write them."""
    records: dict[str, Hashes] = {}


class Manifest(msgspec.Struct, rename="camel", kw_only=True):
    tool: Tool
    started_at: float | None = None
    finished_at: float
    wall_seconds: float | None = None
    input_root: str = ""
    output_root: str = ""
    trio: Provenance | None = None
    swift_version: str | None = None
    build_configuration: str | None = None
    options: Options = msgspec.field(default_factory=Options)
    counts: Counts
    nondeterministic_keys: dict[str, list[str]] = {}
    nondeterministic_envelope_keys: list[str] = []
    orefval: Ledger | None = None


def read_manifest(tree: Path) -> Manifest:
    """Raises OrefvalError unless `tree` is a finished tree, ours or oref-validator's."""
    file = tree / MANIFEST
    if not tree.is_dir():
        raise OrefvalError(f"{tree} is not a folder.")
    if (tree / JOURNAL).exists():
        raise OrefvalError(f"{tree} is unfinished, and has no manifest yet. Complete it with --resume.")
    if not file.is_file():
        raise OrefvalError(f"{tree} has no {MANIFEST}, so it is no output tree, or its run did not finish.")
    saved = file.read_bytes()
    try:
        manifest = msgspec.json.decode(as_text(saved), type=Manifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise OrefvalError(f"{file} is not the manifest of a finished run: {error}.") from None
    if manifest.tool.name not in (TOOL_NAME, VALIDATOR_NAME):
        raise OrefvalError(f"{file} is from {manifest.tool.name!r}, not {TOOL_NAME} or {VALIDATOR_NAME}.")
    return manifest
