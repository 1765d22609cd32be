"""The course of a comparison, from settings to saved result. It knows nothing of pytest."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from pytest_orefval.corpus.records import Record
from pytest_orefval.corpus.routing import route
from pytest_orefval.corpus.selection import select
from pytest_orefval.corpus.walk import walk
from pytest_orefval.corpus.zones import require_known_zones
from pytest_orefval.errors import OrefvalError
from pytest_orefval.files import explaining_os_errors
from pytest_orefval.replay.sides import choose_side
from pytest_orefval.report.mismatches import MismatchSpool
from pytest_orefval.report.output_folder import open_output_folder
from pytest_orefval.report.result import Result, SideReport, Tally, Verdict
from pytest_orefval.report.terminal import skipped_lines
from pytest_orefval.resources import SAMPLE_MARK
from pytest_orefval.revisions.builds import Build, Builder
from pytest_orefval.revisions.harness import Harness
from pytest_orefval.revisions.resolve import Resolver
from pytest_orefval.revisions.revision import Revision
from pytest_orefval.session.judging import Judgement, Setup, open_engine
from pytest_orefval.settings import Settings
from pytest_orefval.text import first_of, printable


class OutputInCorpusError(OrefvalError):
    def __init__(self, output: Path, corpus: Path) -> None:
        super().__init__(
            f"{output} lies in the corpus {corpus}, where it could overwrite a record or be read as one. "
            "Put reports (--orefval-output, --junitxml) and the cache (--orefval-cache) outside it."
        )
        self.output = output


class Job:
    """Creating one resolves the revisions. Then: `route`, `plan`, `prepare`, `record` each, `finish`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._written = (*settings.report_files, settings.output, settings.cache)
        self._listing = walk(settings.corpus)
        for path in self._written:
            if self._listing.holds(path):
                raise OutputInCorpusError(path, settings.corpus)

        resolver = Resolver(settings.repo, settings.project, (settings.corpus, *self._written))
        # Once each, so that a branch that moves meanwhile still equals itself.
        resolved = {spec: resolver.resolve(spec) for spec in dict.fromkeys(settings.revisions)}
        self._revisions = [resolved[spec] for spec in settings.revisions]
        self.result = Result(
            sides=[
                SideReport(printable(rev.spec), name, rev.commit, rev.branch, printable(rev.description))
                for rev, name in zip(self._revisions, settings.names, strict=True)
            ],
            corpus_records=0,
            warnings=list(map(printable, _warnings_about(self._revisions))),
            planned=[],
        )
        self.mismatches: MismatchSpool | None = None
        self._plan: Sequence[Record] = ()

    def route(self) -> list[Record]:
        """The records that our own filters select."""
        settings = self.settings
        corpus = route(settings.corpus, self._listing.paths, settings.known_functions)
        if not corpus.records:
            advice = f"the corpus {settings.corpus} holds no records. Check --orefval-input."
            raise OrefvalError("\n".join([advice, *skipped_lines(corpus.skipped)]))
        self.result.corpus_records, self.result.skipped = len(corpus.records), corpus.skipped
        for option, wanted, found in (
            ("function", settings.functions, {record.function for record in corpus.records}),
            ("timezone", settings.timezones, {record.timezone for record in corpus.records}),
        ):
            self.result.warnings += [
                printable(f"no record has the {option} {name}. The corpus has {first_of(sorted(found), 20)}")
                for name in wanted
                if name not in found
            ]
        return select(
            corpus.records, functions=settings.functions, timezones=settings.timezones, limit=settings.limit
        )

    def plan(self, records: Sequence[Record]) -> None:
        """From here on, each of these records must get a result."""
        self._plan = records
        self.result.planned = [record.path for record in records]
        require_known_zones(records)

    def prepare(self, announce: Callable[[str], None]) -> Setup:
        """Build both sides, and see their workers start."""
        settings = self.settings
        with explaining_os_errors("use the output folder"):
            open_output_folder(settings.output)
        sides, declarations = [], []
        for letter, report, build in zip("AB", self.result.sides, self._build(announce), strict=False):
            side = choose_side(f"{letter} ({report.revision})", build, settings.worker)
            with closing(open_engine(side, self._plan[0].timezone, settings.timeout)) as engine:
                declared = engine.declaration()
            report.worker, report.runtime = printable(side.worker), declared.runtime
            report.nondeterministic_keys = declared.nondeterministic_keys
            report.is_sample = (build.revision_root / SAMPLE_MARK).exists()
            sides.append(side)
            declarations.append(declared)
        with explaining_os_errors("use the output folder"):
            self.mismatches = MismatchSpool(settings.output)
        return Setup(os.fsencode(settings.corpus), sides, declarations, settings.timeout)

    def record(self, judgement: Judgement) -> None:
        assert self.mismatches is not None
        self.result.outcomes.append(judgement.outcome)
        if judgement.mismatch:
            with explaining_os_errors(f"keep a mismatch in {self.settings.output}"):
                self.mismatches.add(judgement.outcome.path, judgement.mismatch)

    def finish(self) -> None:
        """Write what was found. A run that is merely incomplete keeps the last one's mismatches."""
        if self.mismatches is not None:
            with explaining_os_errors(f"write the reports in {self.settings.output}"):
                verdict = Tally.of(self.result).verdict
                if verdict is Verdict.DIFFERENT:
                    self.mismatches.save(self.settings.mismatch_file, self.result)
                elif verdict is Verdict.EQUIVALENT:
                    self.settings.mismatch_file.unlink(missing_ok=True)
                self.result.save(self.settings.result_file)

    def close(self) -> None:
        if self.mismatches is not None:
            self.mismatches.close()

    def _build(self, announce: Callable[[str], None]) -> list[Build]:
        settings = self.settings
        builds = settings.cache / "builds"
        with explaining_os_errors("use the cache folder"):
            for folder in (settings.cache, builds):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        harness = None
        if settings.harness:
            harness = Harness.take(settings.harness, settings.repo, (settings.corpus, *self._written))
        return Builder(builds.resolve(), settings.build, harness, announce).build(self._revisions)


def _warnings_about(revisions: Sequence[Revision]) -> Iterator[str]:
    a, b = revisions
    if a.commit == b.commit:
        yield f"A and B are the same {a.kind}, so this run can show only that it agrees with itself"
    elif a.content == b.content:
        yield "A and B are different commits, but hold the same files"
    yield from dict.fromkeys(warning for revision in revisions for warning in revision.warnings)
