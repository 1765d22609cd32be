"""A merge joins the output folders of shards into one result."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.options import CHECKS
from pytest_orefval.base.text import counted, first_of, printable
from pytest_orefval.checks.interface import checks_for, item_names
from pytest_orefval.compare.judgement import Judgement, Outcome
from pytest_orefval.explain.inputs.contrasts import join_shards
from pytest_orefval.explain.noise import Noise
from pytest_orefval.replay.answer import Answer
from pytest_orefval.verdict.mismatches import read_mismatches
from pytest_orefval.verdict.outputs import RESULT_FILES, latest_results, saved_file
from pytest_orefval.verdict.recorder import Observation, Recorder
from pytest_orefval.verdict.result import Result, Shortfall
from pytest_orefval.verdict.stored import load_result
from pytest_orefval.verdict.survey import Survey


def plan_digest(paths: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(paths)).encode()).hexdigest()


class Merge:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._shards = [(folder, load_result(_result_file(folder))) for folder in folders]
        shards = [shard for _, shard in self._shards]
        # A shard with no records may never have started its workers, and then knows no masks.
        first = next((shard for shard in shards if shard.planned), shards[0])
        times = Counter(path for shard in shards for path in shard.planned)
        modes = {name: check.mode for shard in shards for name, check in shard.checks.items()}
        modes |= {
            name: "require" for each in shards for name, check in each.checks.items() if check.is_required
        }
        self.result = msgspec.structs.replace(
            first,
            shard=None,
            planned=sorted(times),
            planned_checks=sum(shard.planned_checks for shard in shards),
            strict=any(shard.strict for shard in shards),
            checks=checks_for({each.name: modes[each.name] for each in CHECKS if each.name in modes}),
            outcomes=[],
            items=[item for shard in shards for item in shard.items],
            surveys={},
            noise=Noise(),
            warnings=list(dict.fromkeys(line for shard in shards for line in shard.warnings)),
            shortfalls=[each for shard in shards for each in shard.shortfalls],
            error=next((shard.error for shard in shards if shard.error), None),
        )
        for text in self._mismatched_terms(first, times):
            self.refuse(text)
        if first.shard and not first.shard.content_digest:
            self.result.warnings.append(
                "the shards are from a release that did not check their records' content"
            )

    def refuse(self, why: str) -> None:
        """The shards are not one whole run."""
        self.result.shortfalls.append(Shortfall(printable(f"{why}."), "shards"))

    def gather(self, recorder: Recorder, output: Path) -> None:
        started = [
            each for each in self._shards if any(side.worker for side in each[1].sides)
        ] or self._shards
        renamed = {
            name: check.join([(folder, shard.checks.get(name)) for folder, shard in started], output)
            for name, check in self.result.checks.items()
        }
        for folder, shard in self._shards:
            for outcome, answers in _with_answers(folder, shard):
                if path := renamed.get(outcome.check, {}).get((folder, outcome.path)):
                    outcome = msgspec.structs.replace(outcome, path=path)
                recorder.add(Observation(Judgement(outcome, answers)))
            for function, survey in shard.surveys.items():
                self.result.surveys.setdefault(function, Survey()).absorb(survey)
            self.result.noise.absorb(shard.noise)
        inputs = [shard.inputs for _, shard in self._shards]
        self.result.inputs = join_shards(inputs, self.result.evidence().planned)
        if self.result.missing():
            self.refuse("A shard did not finish")

    def _mismatched_terms(self, first: Result, times: Counter[str]) -> Iterator[str]:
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


def _with_answers(folder: Path, shard: Result) -> Iterator[tuple[Outcome, tuple[Answer, ...]]]:
    evidence = shard.evidence()
    waiting = {outcome.key: outcome for outcome in (*evidence.accepted, *evidence.differing)}
    file = saved_file(folder, "mismatches", [side.name for side in shard.sides])
    if evidence.of_the_plan(waiting.values()) or (waiting and file.exists()):
        yield from ((waiting.pop(key), answers) for key, answers in read_mismatches(file) if key in waiting)
    if lacking := [outcome.key for outcome in evidence.of_the_plan(waiting.values())]:
        raise OrefvalError(f"{file} lacks {first_of(lacking, 3)}. Is it from another run?")
    # Version 1 kept no answers for the findings of a search.
    yield from ((outcome, ()) for outcome in (*waiting.values(), *evidence.identical))


def _terms(result: Result) -> dict[str, object]:
    """All shards must share these. Each stands under the words for not sharing it."""
    shard, sides = result.shard, result.sides
    plan = (shard.of, shard.plan_digest) if shard else plan_digest(result.planned)
    return {
        "another plan": (plan, result.corpus.records, result.corpus.skipped),
        "records with other content": shard and shard.content_digest,
        "other revisions": [(side.commit, side.sources, side.worker) for side in sides],
        "other masks": [
            {f: sorted(keys) for f, keys in side.nondeterministic_keys.items()} for side in sides
        ],
        "other accept rules": result.rules,
        "other checks": sorted(name for name, check in result.checks.items() if item_names(check)),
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
