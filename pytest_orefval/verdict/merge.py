"""Joining the output folders of shards into one result."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import counted, first_of, printable
from pytest_orefval.compare.judgement import Judgement
from pytest_orefval.coverage.measure import NOT_STORED, join_coverage
from pytest_orefval.explain.inputs.contrasts import join_shards
from pytest_orefval.search.found_folder import FOUND, clear_found, read_found, write_found
from pytest_orefval.search.results import join_searches
from pytest_orefval.verdict.mismatches import read_mismatches
from pytest_orefval.verdict.outputs import RESULT_FILES, latest_results, saved_file
from pytest_orefval.verdict.recorder import Observation, Recorder
from pytest_orefval.verdict.result import Result
from pytest_orefval.verdict.survey import Survey
from pytest_orefval.verdict.tally import Tally


def plan_digest(paths: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(paths)).encode()).hexdigest()


class Merge:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._shards = [(folder, Result.load(_result_file(folder))) for folder in folders]
        # A shard with no records never started its workers, and knows no masks.
        first = next((shard for _, shard in self._shards if shard.planned), self._shards[0][1])
        times = Counter(path for _, shard in self._shards for path in shard.planned)
        self.result = msgspec.structs.replace(
            first,
            shard=None,
            planned=sorted(times),
            planned_checks=sum(shard.planned_checks for _, shard in self._shards),
            outcomes=[],
            has_invariants=any(shard.has_invariants for _, shard in self._shards),
            invariants=[each for _, shard in self._shards for each in shard.invariants],
            doubtful=[each for _, shard in self._shards for each in shard.doubtful],
            surveys={},
            search=join_searches([shard.search for _, shard in self._shards if shard.search]),
            replayed_again=sum(shard.replayed_again for _, shard in self._shards),
            noise=list(dict.fromkeys(noise for _, shard in self._shards for noise in shard.noise)),
            warnings=list(dict.fromkeys(line for _, shard in self._shards for line in shard.warnings)),
            error=next((shard.error for _, shard in self._shards if shard.error), None),
            doubts=[doubt for _, shard in self._shards for doubt in shard.doubts],
            gaps=[
                *(gap for _, shard in self._shards for gap in shard.gaps),
                *map(printable, self._gaps(first, times)),
            ],
            strict=any(shard.strict for _, shard in self._shards),
            coverage=join_coverage(
                [s.coverage or NOT_STORED for _, s in self._shards if s.planned] or [NOT_STORED]
            ),
            has_limits=all(shard.has_limits for _, shard in self._shards),
            requires_limits=any(shard.requires_limits for _, shard in self._shards),
            requires_coverage=any(shard.requires_coverage for _, shard in self._shards),
        )
        if first.shard and not first.shard.content_digest:
            self.result.warnings.append(
                "the shards are from a release that did not check their records' content"
            )

    def gather(self, findings: Recorder) -> None:
        for folder, shard in self._shards:
            tally = Tally.of(shard)
            failed = {outcome.key: outcome for outcome in (*tally.accepted, *tally.differing)}
            if failed:
                file = saved_file(folder, "mismatches", [side.name for side in shard.sides])
                for path, answers in read_mismatches(file):
                    if path in failed:
                        findings.add(Observation(Judgement(failed.pop(path), answers)))
                if failed:
                    raise OrefvalError(f"{file} lacks {first_of(list(failed), 3)}. Is it from another run?")
            self.result.outcomes += tally.identical
            for function, survey in shard.surveys.items():
                self.result.surveys.setdefault(function, Survey()).absorb(survey)
        inputs = [shard.inputs for _, shard in self._shards]
        self.result.inputs = join_shards(inputs, Tally.of(self.result).outcomes)
        answered = {outcome.key for outcome in self.result.outcomes}
        answered.update(outcome.key for outcome in self.result.invariants)
        if not answered.issuperset(self.result.planned):
            self.result.gaps.append("A shard did not finish")

    def gather_found(self, output: Path) -> None:
        """The guard has seen its `found/` if a shard has one."""
        if self.result.search:
            found = [
                (finding, read_found(folder, finding))
                for folder, shard in self._shards
                for finding in (shard.search.found if shard.search else ())
            ]
            if any((folder / FOUND).exists() for folder, _ in self._shards):
                clear_found(output)
            self.result.search.found = write_found(output / FOUND, found)

    def _gaps(self, first: Result, times: Counter[str]) -> Iterator[str]:
        for folder, shard in self._shards:
            for (what, expected), found in zip(_terms(first).items(), _terms(shard).values(), strict=True):
                if found != expected and (shard.planned or what not in ("other revisions", "other masks")):
                    yield f"{folder} had {what}"
        if twice := [path for path, count in times.items() if count > 1]:
            yield f"{counted(len(twice), 'record')} came more than once: {first_of(twice, 2)}"
        if first.shard and plan_digest(times) != first.shard.plan_digest:
            present = {shard.shard.number for _, shard in self._shards if shard.shard}
            absent = [f"{n}/{first.shard.of}" for n in range(1, first.shard.of + 1) if n not in present]
            missing = f" (missing shards: {first_of(absent, 10)})" if absent else ""
            yield f"The plan has {first.shard.plan_size} records, and the shards {len(times)}{missing}"


def _terms(result: Result) -> dict[str, object]:
    """What all shards must share, each under the words for not sharing it."""
    shard, sides = result.shard, result.sides
    plan = (shard.of, shard.plan_digest) if shard else plan_digest(result.planned)
    return {
        "another plan": (plan, result.corpus_records, result.skipped),
        "records with other content": shard and shard.content_digest,
        "other revisions": [(side.commit, side.sources, side.worker) for side in sides],
        "other masks": [
            {f: sorted(keys) for f, keys in side.nondeterministic_keys.items()} for side in sides
        ],
        "other accept rules": result.rules,
        "another choice of --orefval-invariants": result.has_invariants,
    }


def _result_file(folder: Path) -> Path:
    files = latest_results(folder)
    if len(files) != 1:
        held = first_of([file.name for file in files], 4) or "none"
        stale = " from its latest run" if not files and any(folder.glob(RESULT_FILES)) else ""
        raise OrefvalError(
            f"INCOMPLETE: {folder} must hold the saved result of one run, and holds {held}{stale}. "
            "Give each shard an output folder of its own, and see that it ran."
        )
    return files[0]
