"""Comparing two finished trees, record by record."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_orefval.compare.exact import compare
from pytest_orefval.compare.values import UnreadableError, Value, parse
from pytest_orefval.errors import OrefvalError
from pytest_orefval.files import identity
from pytest_orefval.marks import MANIFEST
from pytest_orefval.report.judgement import Judgement, Said, judge
from pytest_orefval.report.result import Result, SideReport
from pytest_orefval.report.trees.envelope import DURATION, STATUSES, compact
from pytest_orefval.report.trees.manifest import Manifest, Provenance, read_manifest
from pytest_orefval.text import counted, display_path, first_of, printable

MAX_ENVELOPE_BYTES = 65 * 2**20


@dataclass(frozen=True)
class _Tree:
    folder: Path
    manifest: Manifest
    files: dict[str, Path]

    @classmethod
    def open(cls, folder: Path) -> "_Tree":
        manifest = read_manifest(folder)
        files = {
            display_path(file.relative_to(folder).as_posix()): file
            for parent, _, names in os.walk(folder, onerror=_raise)
            for file in (Path(parent, name) for name in names if name.lower().endswith(".json"))
        }
        del files[MANIFEST]
        return cls(folder, manifest, files)

    def doubt(self) -> str | None:
        """Why its files may not be those that its run wrote."""
        counts, ours, held = self.manifest.counts, self.manifest.orefval, len(self.files)
        if held < counts.total:
            return f"{self.folder} has {counted(held, 'envelope')}, but its manifest counts {counts.total}"
        if ours and (strays := sorted(self.files.keys() - ours.records.keys())):
            return f"{self.folder} has files that its run did not write: {first_of(strays, 3)}"
        # oref-validator leaves older files in place, and when resuming may count only the new ones.
        if held > counts.total and not self.manifest.options.resume:
            return f"{self.folder} has {held} envelopes, but its run wrote {counts.total}: some are stale"
        return None


@dataclass(frozen=True)
class _Envelope:
    said: Said
    rest: dict[str, Value]
    """Its keys other than the status and the output or error."""
    null_keys: frozenset[str] = frozenset()
    """Of the output, if the envelope was stripped."""


class TreeDiff:
    def __init__(self, a: Path, b: Path, names: list[str]) -> None:
        self._trees = [_Tree.open(folder) for folder in (a, b)]
        if identity(a) == identity(b):
            raise OrefvalError(f"{a} and {b} are the same folder, which always agrees with itself.")
        manifests = [tree.manifest for tree in self._trees]
        planned = sorted(self._trees[0].files.keys() | self._trees[1].files.keys())
        self.result = Result(
            sides=[_side(tree, name) for tree, name in zip(self._trees, names, strict=True)],
            corpus_records=max(len(planned), *(m.orefval.corpus_records for m in manifests if m.orefval), 0),
            planned=planned,
            warnings=list(_warnings(manifests)),
            doubts=[printable(doubt) for tree in self._trees if (doubt := tree.doubt())],
        )
        self._masks = self.result.masks
        self._ignored = set.intersection(*(set(m.nondeterministic_envelope_keys) for m in manifests))

    def judgements(self) -> Iterator[Judgement]:
        return map(self._judge, self.result.planned)

    def _judge(self, path: str) -> Judgement:
        a, b = envelopes = [_read_envelope(tree.files.get(path)) for tree in self._trees]
        function, timezone = (
            printable(str(a.rest.get(key) or b.rest.get(key) or "unknown"))
            for key in ("function", "timezone")
        )
        masked = self._masks.get(function, [])
        also: set[str] = set()
        if a.said.status == b.said.status == "ok":
            # Another id or zone means another record under the same name.
            kept = [
                {key: value for key, value in e.rest.items() if key not in self._ignored} for e in envelopes
            ]
            also |= {
                printable(str(d.place[0])) for d in compare(compact(kept[0]), compact(kept[1])).differences
            }
            # A value that one side alone stripped is gone, so nothing shows that it was equal.
            for envelope, side in zip(envelopes, self.result.sides, strict=True):
                lost = envelope.null_keys.intersection(
                    side.nondeterministic_keys.get(function, ())
                ).difference(masked)
                also |= {printable(f"output.{key}") for key in lost}
        return judge(path, function, timezone, [a.said, b.said], masked, also)


def _read_envelope(file: Path | None) -> _Envelope:
    if file is None:
        return _Envelope(Said.failure("missing", "this tree has no such file"), {})
    try:
        if not file.is_file() or file.stat().st_size > MAX_ENVELOPE_BYTES:
            raise UnreadableError(f"not a regular file of at most {MAX_ENVELOPE_BYTES >> 20} MiB")
        saved = file.read_bytes()
        rest = parse(saved.decode(json.detect_encoding(saved)).encode())
        status = rest.pop("status", None) if isinstance(rest, dict) else None
        key = "output" if status == "ok" else "error"
        if not (isinstance(rest, dict) and isinstance(status, str) and status in STATUSES and key in rest):
            raise UnreadableError("it lacks a status, or the output or error that goes with it")
        body = rest.pop(key)
        compact(rest)
        is_stripped = rest.get(DURATION) is None and isinstance(body, dict)
        nulls = (
            [key for key, value in body.items() if value is None]
            if is_stripped and isinstance(body, dict)
            else []
        )
        return _Envelope(Said(status, compact(body)), rest, frozenset(nulls))
    except (UnreadableError, UnicodeError) as error:
        return _Envelope(Said.failure("garbled", f"the file is no envelope: {error}"), {})


def _side(tree: _Tree, name: str) -> SideReport:
    manifest = tree.manifest
    trio = manifest.trio or Provenance()
    commit = trio.commit or "unknown"
    state = "".join([f" on {trio.branch}" if trio.branch else "", ", dirty" if trio.dirty else ""])
    return SideReport(
        revision=printable(str(tree.folder)),
        name=name,
        commit=commit,
        branch=trio.branch,
        description=printable(f"{commit[:12]}{state}, written by {manifest.tool.name}"),
        nondeterministic_keys=manifest.nondeterministic_keys,
        is_sample=bool(manifest.orefval and manifest.orefval.is_sample),
    )


def _warnings(manifests: list[Manifest]) -> Iterator[str]:
    a, b = (manifest.trio for manifest in manifests)
    if a and b and a.commit and a.commit == b.commit and not (a.dirty or b.dirty):
        yield "both trees are from the same commit"
    for letter, manifest in zip("AB", manifests, strict=True):
        options = manifest.options
        if not manifest.orefval and (options.limit or options.functions or options.timezones):
            yield f"{letter} holds a subset of its corpus: it was made with --limit, --function or --timezone"
        if manifest.counts.skipped:
            yield f"the run that made {letter} skipped {counted(manifest.counts.skipped, 'file')}"


def _raise(error: OSError) -> None:
    raise error
