"""Two finished trees are compared, record by record."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from pytest_orefval.base.child import MAX_REPLY_BYTES
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import identity, short_hash
from pytest_orefval.base.json_text import as_text, has_more_values
from pytest_orefval.base.marks import MANIFEST
from pytest_orefval.base.settings import Settings, file_safe_names
from pytest_orefval.base.text import counted, display_path, first_of, printable
from pytest_orefval.base.values import UnreadableError, Value, compact, parse
from pytest_orefval.checks.interface import checks_for
from pytest_orefval.compare.accept import rule_warning_lines
from pytest_orefval.compare.accept_file import read_rules
from pytest_orefval.compare.exact import compare
from pytest_orefval.compare.judgement import judge
from pytest_orefval.oref.determination import is_trios_runtime
from pytest_orefval.replay.answer import MAX_VALUES, Answer, AnswerJson
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.verdict.recorder import Observation
from pytest_orefval.verdict.result import CorpusSize, Rerun, Result, Shortfall
from pytest_orefval.verdict.survey import Variety
from pytest_orefval.verdict.trees.envelope import DURATION
from pytest_orefval.verdict.trees.manifest import Manifest, Provenance, read_manifest
from pytest_orefval.verdict.trees.rerun import rerun_options
from pytest_orefval.verdict.trees.superseded import is_superseded, note_beside

MAX_ENVELOPE_BYTES = MAX_REPLY_BYTES + 2**20


@dataclass(frozen=True)
class _Tree:
    folder: Path
    manifest: Manifest
    files: dict[str, Path]
    edited: list[str] = field(default_factory=list)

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

    def objection(self) -> str | None:
        """Each says why its files may not be those that its run wrote."""
        counts, ledger, held = self.manifest.counts, self.manifest.orefval, len(self.files)
        if is_superseded(self.folder):
            return (
                f"{self.folder} is older than a run that was to replace it. Run that again, or delete "
                f"{note_beside(self.folder).name} beside it if you mean the older revision"
            )
        if held < counts.total:
            return f"{self.folder} has {counted(held, 'envelope')}, but its manifest counts {counts.total}"
        if ledger and (strays := sorted(self.files.keys() - ledger.records.keys())):
            return f"{self.folder} has files that its run did not write: {first_of(strays, 3)}"
        # oref-validator leaves older files in place, whichever revision they came from.
        if held > counts.total:
            return f"{self.folder} has {held} envelopes, but its run wrote {counts.total}: some may be stale"
        return None


@dataclass(frozen=True)
class _Envelope:
    answer: Answer
    rest: dict[str, Value]
    """Its keys other than the status and the output or error."""
    null_keys: frozenset[str] = frozenset()
    """The output lost these, if the envelope was stripped."""


class TreeDiff:
    def __init__(self, a: Path, b: Path, settings: Settings) -> None:
        rules, names = read_rules(settings), file_safe_names([tree.resolve().name for tree in (a, b)])
        self._trees = [_Tree.open(folder) for folder in (a, b)]
        if identity(a) == identity(b):
            raise OrefvalError(f"{a} and {b} are the same folder, which always agrees with itself.")
        manifests = [tree.manifest for tree in self._trees]
        planned = sorted(self._trees[0].files.keys() | self._trees[1].files.keys())
        ledgers = [manifest.orefval for manifest in manifests if manifest.orefval]
        self.result = Result(
            sides=[_side(tree, name) for tree, name in zip(self._trees, names, strict=True)],
            corpus=CorpusSize(
                max([len(planned), *(ledger.corpus_records for ledger in ledgers)]),
                dict.fromkeys(settings.known_functions, 0),
                is_subset=any(map(_is_their_subset, manifests)),
                skipped_unnamed=max(manifest.counts.skipped for manifest in manifests),
                broken_files=max((ledger.broken_files for ledger in ledgers), default=0),
            ),
            planned=planned,
            strict=settings.strict,
            rules=rules,
            checks=checks_for(settings.checks),
            rerun=Rerun(
                rerun_options(manifests, settings.accept),
                printable(str(Path.cwd())),
                is_partial=any(not m.orefval or m.orefval.options is None for m in manifests),
            ),
            warnings=[*_warnings(manifests), *rule_warning_lines(rules)],
        )
        for why in filter(None, (*(tree.objection() for tree in self._trees), _other_records(manifests))):
            self._distrust(why)
        self._runs_in_trio = all(
            not m.orefval or is_trios_runtime(m.orefval.origin.runtime) for m in manifests
        )
        self._masks, self._variety = self.result.masks, Variety()
        self._ignored = set.intersection(*(set(m.nondeterministic_envelope_keys) for m in manifests))

    def observations(self) -> Iterator[Observation]:
        yield from map(self._judge, self.result.planned)
        for tree in self._trees:
            if tree.edited:
                self._distrust(f"Changed since {tree.folder} was written: {first_of(tree.edited, 3)}")

    def _distrust(self, why: str) -> None:
        self.result.shortfalls.append(Shortfall(printable(f"{why}."), "trees"))

    def _judge(self, path: str) -> Observation:
        a, b = envelopes = [_read_envelope(tree, path) for tree in self._trees]
        function, timezone = (
            printable(str(a.rest.get(key) or b.rest.get(key) or "unknown"))
            for key in ("function", "timezone")
        )
        masked = self._masks.get(function, [])
        also: set[str] = set()
        if a.answer.is_ok and b.answer.is_ok:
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
        answers = (a.answer, b.answer)
        judgement = judge(
            path,
            function,
            timezone,
            answers,
            masked,
            self.result.rules,
            also,
            runs_in_trio=self._runs_in_trio,
        )
        return Observation(judgement, self._variety.news(function, answers, masked))


def _read_envelope(tree: _Tree, path: str) -> _Envelope:
    file, ledger = tree.files.get(path), tree.manifest.orefval
    if file is None:
        return _Envelope(Answer.failure("missing", "this tree has no such file"), {})
    try:
        if not file.is_file() or file.stat().st_size > MAX_ENVELOPE_BYTES:
            raise UnreadableError(f"not a regular file of at most {MAX_ENVELOPE_BYTES >> 20} MiB")
        saved = file.read_bytes()
        if ledger and path in ledger.records and ledger.records[path].envelope != short_hash(saved):
            tree.edited.append(path)
        content = as_text(saved).encode()
        if has_more_values(content, MAX_VALUES + 100):
            raise UnreadableError(f"it has more than the limit of {MAX_VALUES:,} values")
        rest, written = parse(content), msgspec.json.decode(content, type=AnswerJson)
        assert isinstance(rest, dict)
        if objection := written.objection():
            raise UnreadableError(objection)
        del rest["status"]
        body = rest.pop("output" if written.status == "ok" else "error")
        compact(rest)
        stripped = body if rest.get(DURATION) is None and isinstance(body, dict) else {}
        nulls = frozenset(key for key, value in stripped.items() if value is None)
        return _Envelope(Answer(written.status, compact(body)), rest, nulls)
    except (UnreadableError, UnicodeError, msgspec.DecodeError, RecursionError) as error:
        return _Envelope(Answer.failure("garbled", f"the file is no envelope: {error}"), {})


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
        is_dirty=bool(trio.dirty),
        is_sample=bool(manifest.orefval and manifest.orefval.is_sample),
    )


def _is_their_subset(manifest: Manifest) -> bool:
    """Only our own manifests say how large the corpus was."""
    options = manifest.options
    return not manifest.orefval and bool(options.limit or options.functions or options.timezones)


def _other_records(manifests: list[Manifest]) -> str | None:
    in_a, in_b = (manifest.orefval.records if manifest.orefval else {} for manifest in manifests)
    hashes = ((path, in_a[path].record, in_b[path].record) for path in in_a if path in in_b)
    if changed := [path for path, one, other in hashes if one and other and one != other]:
        return f"These records changed between the two runs: {first_of(changed, 3)}"
    return None


def _warnings(manifests: list[Manifest]) -> Iterator[str]:
    a, b = (manifest.trio for manifest in manifests)
    if a and b and a.commit and a.commit == b.commit and not (a.dirty or b.dirty):
        yield "both trees are from the same commit"
    for letter, manifest in zip("AB", manifests, strict=True):
        if _is_their_subset(manifest):
            yield f"{letter} holds a subset of its corpus: it was made with --limit, --function or --timezone"
        if not manifest.orefval and manifest.options.resume:
            yield f"{letter} was resumed by oref-validator, which does not check where older files came from"
        if manifest.counts.skipped:
            yield f"the run that made {letter} skipped {counted(manifest.counts.skipped, 'file')}"


def _raise(error: OSError) -> None:
    raise error
