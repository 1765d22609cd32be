"""A comparison inside pytest: its records as items, its verdict in the exit code, terminal and JUnit."""

import os
from collections.abc import Iterable, Iterator, Sequence

import pytest

from pytest_orefval.base.options import Options
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import counted
from pytest_orefval.corpus.routing import skipped_lines
from pytest_orefval.oref.record import Record
from pytest_orefval.replay.lender import WorkerLender
from pytest_orefval.report.junit import JUnit
from pytest_orefval.report.progress import Progress
from pytest_orefval.report.report_files import write_reports
from pytest_orefval.report.review import Review, verdict_line
from pytest_orefval.report.searching import (
    NOT_SEARCHED,
    ItemResult,
    effort_lines,
    item_results,
    search_verdict_line,
)
from pytest_orefval.report.terminal import side_lines, summary_lines, warning_lines
from pytest_orefval.session.arguments import Arguments, names_of_record
from pytest_orefval.session.at_scale import (
    LeanReports,
    ProgressInPlaceOfDots,
    collecting_quickly,
    forget_item_ids,
)
from pytest_orefval.session.controller import Controller, Line
from pytest_orefval.session.items import (
    PAIR_WAS_USED,
    PairOfRun,
    RecordItem,
    RecordItems,
    replay_items_with,
    take_finding,
)
from pytest_orefval.session.lanes import (
    MOST_KEPT_ITEMS_WITHOUT_LANES,
    Assignment,
    Lane,
    Place,
    cut_into_batches,
    cut_into_lanes,
)
from pytest_orefval.session.search_items import SearchCollector, SearchItem, names_of_search
from pytest_orefval.verdict.judging import LaneJudge
from pytest_orefval.verdict.noise import look_for_noise
from pytest_orefval.verdict.run import Run


class Comparison(Controller):
    def __init__(self) -> None:
        super().__init__()
        self.run: Run | None = None
        self.review: Review | None = None
        """Once the run has a verdict."""
        self._progress: Progress | None = None
        self._starts: Sequence[Record] = ()
        self._searches: dict[str, ItemResult] = {}
        self._is_collected = self._pair_was_used = self._filters_left_nothing = False

    def pytest_report_header(self) -> list[str]:
        result = self.run.result if self.run else None
        lines = (*side_lines(result.sides), *warning_lines(result.warnings)) if result else ()
        return [f"orefval: {line}" for line in lines]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """After every other selection, so that the shards of one command add up to its plan."""
        if self.run is None or self.run.settings.shard is None:
            return
        items = [item for item in session.items if isinstance(item, RecordItem)]
        mine = set(self.run.shard_of([item.record for item in items]))
        others = {item for item in items if item.record not in mine}
        session.items[:] = [item for item in session.items if item not in others]
        self._filters_left_nothing |= not mine
        self._config.hook.pytest_deselected(items=list(others))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._pair_was_used |= hasattr(report, PAIR_WAS_USED)
        finding = take_finding(report)
        if isinstance(finding, str):
            self._fail(finding)
        elif finding is not None and self.run is not None:
            with self._failing_cleanly():
                self.run.add(finding)
                if self._progress is not None:
                    self._progress.advance(finding.outcome)

    @property
    def _jobs(self) -> int:
        return self._distribution.jobs if self._distribution else 1

    def _open(self, options: Options, settings: Settings) -> None:
        self._arguments = Arguments.of(self._config, settings)
        self.run = Run(settings)
        self._held.callback(self.run.close)
        if self._junit:
            self._junit.drops_passed_records = settings.compact_junit

    def _collect(self) -> None:
        run = self.run
        assert run is not None
        if self._arguments.name_records:
            if self._distribution and not self._is_dry_run:
                self._distribution.warm_up()
            selected = run.route(
                self._jobs, has_hosts=bool(self._distribution and self._distribution.has_hosts)
            )
            self._filters_left_nothing = not selected
            searches: Sequence[str] = []
            if run.settings.search:
                from pytest_orefval.search.starts import functions_to_search  # Slow to import.

                self._starts, searches = selected, functions_to_search(run.settings, selected)
            both: Sequence[Record | str] = [*run.with_checks(selected), *searches]
            named = self._arguments.narrow(both, _names_of, run.result.skipped)
            self._searches = {each: NOT_SEARCHED for each in named if isinstance(each, str)}
            records = [each for each in named if isinstance(each, Record)]
            RecordItems(self._config, records, lambda root: SearchCollector.under(root, self._searches))
        forget_item_ids(self._config)
        LeanReports(self._config)
        with collecting_quickly(self._config):
            self._session.perform_collect()
        self._is_collected = True
        run.plan([item.record for item in self._session.items if isinstance(item, RecordItem)])

    def _get_ready(self) -> None:
        run, items = self.run, self._session.items
        assert run is not None
        searches = [item.name for item in items if isinstance(item, SearchItem)]
        if not self._is_dry_run and (
            run.records or searches or any("orefval_pair" in getattr(i, "fixturenames", ()) for i in items)
        ):
            run.start(self._announce)
        if searches and run.pair:
            self._search(run, searches)
        if run.findings:
            self._progress = self._replay_begins(run)
        batching = [side.wants_batches for side in run.pair.sides] if run.pair else [False]
        # oref-validator starts a process for each zone itself, and ours on top would only add time.
        lanes = cut_into_lanes(items, by_zone=not all(batching))
        if any(batching):
            cut_into_batches(lanes, self._jobs, stops_early=bool(self._config.getoption("maxfail")))
        if self._distribution:
            if run.store and not (any(batching) or self._distribution.has_hosts):
                self._run_kept_items(run, lanes)
            lender = WorkerLender(run.pair.sides if run.pair else [], run.sides.running)
            self._held.callback(lender.close)
            run.sides.stop_workers()
            self._distribution.hand_over(lanes, self._assignment, lender)
        elif run.pair:
            batches = [batch for lane in lanes for batch in lane.batches]
            replay_items_with(
                self._config, LaneJudge(run.lane_plan(run.records, batches, None), run.sides.running)
            )
            PairOfRun(self._config, run.pair)

    def _run_kept_items(self, run: Run, lanes: Sequence[Lane]) -> None:
        """Here, as far as a lane has nothing to replay. One that is left with no item is never started."""
        if len(run.records) > MOST_KEPT_ITEMS_WITHOUT_LANES:
            return
        session, judge = self._session, LaneJudge(run.lane_plan(run.records, [], None), run.sides.running)
        replay_items_with(self._config, judge)
        item_of = {item.record: item for item in session.items if isinstance(item, RecordItem)}
        for lane in filter(lambda each: each.records, lanes):
            while lane.pending and not (self.error or session.shouldfail or session.shouldstop):
                if not judge.has_kept(record := lane.records[lane.pending[0]]):
                    break
                lane.pending.popleft()
                self._config.hook.pytest_runtest_protocol(item=item_of[record], nextitem=None)

    def _search(self, run: Run, functions: Sequence[str]) -> None:
        from pytest_orefval.verdict.search_in_run import search_in_run

        searched = search_in_run(run, functions, self._starts, self._jobs, self._announce)
        self._searches.update(item_results(searched))
        if searched.was_interrupted:
            raise KeyboardInterrupt

    def _replay_begins(self, run: Run) -> Progress | None:
        sides = zip("AB", run.result.sides, strict=True)
        self._announce("workers: " + ", ".join(f"{letter}: {side.worker}" for letter, side in sides))
        return ProgressInPlaceOfDots(self._config, len(run.records)).progress

    def _assignment(self, lane: Lane, place: Place) -> Assignment:
        run = self.run
        assert run is not None
        if lane.is_ordinary:
            return Assignment(self._off_limits, list(map(os.fsencode, self._config.args)), run.pair)
        if not lane.records:
            return Assignment(self._off_limits, searches=self._searches)
        moved_from = self._config.invocation_params.dir if place.has_own_folder else None
        host = run.host_plan(moved_from) if place.is_other_host else None
        plan = run.lane_plan(lane.records, lane.batches, host) if run.pair else None
        return Assignment(self._off_limits, records=lane.records, plan=plan)

    def _conclude(self) -> int | None:
        run = self.run
        searched = run.result.search if run else None
        if run is not None and (run.records or run.result.shard or (searched and searched.has_failed)):
            if not self.error and self._session.exitstatus == pytest.ExitCode.TESTS_FAILED:
                look_for_noise(run)
            run.result.error = self.error
            with self._failing_cleanly():
                run.finish(self._jobs)
            run.result.error = self.error
            if (run.records or (searched and searched.has_failed)) and (
                run.findings is not None or not self.error
            ):
                self.review = Review(run.result)
                with self._failing_cleanly():
                    write_reports(run.settings, self.review, run.findings)
                return self.review.tally.verdict.exit_code
        if searched:
            return searched.exit_code
        if self._filters_left_nothing:
            return pytest.ExitCode.NO_TESTS_COLLECTED
        return pytest.ExitCode.OK if self._pair_was_used else None

    def _complete(self, junit: JUnit) -> None:
        if self.run is not None:
            junit.describe(self.run.result)
        if self.run is not None and self.review is not None:
            if self.run.settings.compact_junit:
                junit.add_passed_groups(self.review)
            junit.add_verdict(self.review)
        elif self.run is not None and (searched := self.run.result.search) and not junit.is_red:
            junit.add_case(
                "verdict", "error" if searched.exit_code else "skipped", search_verdict_line(searched)
            )
        elif not junit.is_red:
            kind = "error" if self._session.exitstatus else "skipped"
            junit.add_case("verdict", kind, "Nothing was compared, so there is no verdict.")

    def _worst_first(self) -> Iterable[str]:
        return (outcome.item_id for outcome in self.review.examples) if self.review else ()

    def _summary(self) -> Iterator[Line]:
        run, review = self.run, self.review
        if run is not None and review is not None:
            verbose = self._config.get_verbosity() > 0
            yield from map(Line, summary_lines(review, run.findings, run.settings, verbose=verbose))
            yield Line(verdict_line(review), "red" if review.tally.verdict.exit_code else "green")
        elif run is not None and (searched := run.result.search):
            yield from map(Line, effort_lines(searched))
            yield Line(search_verdict_line(searched), "red" if searched.exit_code else "green")
        elif run is not None and self._is_collected and not (run.records or self.error):
            yield from map(Line, (*warning_lines(run.result.warnings), *skipped_lines(run.result.skipped)))
            why = (
                f"none of the corpus's {counted(run.result.corpus_records, 'record')} is selected. "
                "See the --orefval- filters, the shard, and pytest's -k, -m and --lf, in addopts too"
                if self._arguments.name_records
                else "only ordinary tests were named. Add the argument `orefval` to replay the corpus too"
            )
            what = "Only orefval_pair compared records" if self._pair_was_used else "Nothing was compared"
            yield Line(f"{what}, so there is no verdict: {why}.", "yellow")


def _names_of(each: Record | str) -> list[str]:
    return names_of_record(each) if isinstance(each, Record) else names_of_search(each)
