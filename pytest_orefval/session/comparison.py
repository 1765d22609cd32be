"""A comparison inside pytest: its records as items, its verdict in the exit code, terminal and JUnit."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import pytest

from pytest_orefval.base.options import Options
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import counted
from pytest_orefval.corpus.routing import skipped_lines
from pytest_orefval.oref.record import Record
from pytest_orefval.replay.lender import WorkerLender
from pytest_orefval.report.junit import JUnit
from pytest_orefval.report.progress import Progress
from pytest_orefval.report.report_files import write_junit, write_reports
from pytest_orefval.report.review import Review
from pytest_orefval.report.terminal import side_lines, summary_lines, warning_lines
from pytest_orefval.report.verdict_line import verdict_line
from pytest_orefval.session.arguments import Arguments, names_of_record
from pytest_orefval.session.at_scale import (
    LeanReports,
    ProgressInPlaceOfDots,
    collecting_quickly,
    forget_item_ids,
)
from pytest_orefval.session.check_items import NOT_RUN, OwnItem, OwnItems, OwnResults, own_item_id
from pytest_orefval.session.controller import Controller, Line
from pytest_orefval.session.items import (
    PAIR_WAS_USED,
    ROOT_ID,
    CorpusCollector,
    PairOfRun,
    RecordItem,
    RecordItems,
    replay_items_with,
    take_observation,
)
from pytest_orefval.session.lanes import (
    MOST_KEPT_ITEMS_WITHOUT_LANES,
    Assignment,
    Lane,
    Place,
    cut_into_batches,
    cut_into_lanes,
)
from pytest_orefval.verdict.judging import LaneJudge
from pytest_orefval.verdict.outputs import tell_cause
from pytest_orefval.verdict.run import Run


class _Own(NamedTuple):
    check: str
    name: str


class Comparison(Controller):
    def __init__(self) -> None:
        super().__init__()
        self.run: Run | None = None
        self._settings: Settings | None = None
        self.review: Review | None = None
        """Once the run has a verdict."""
        self._progress: Progress | None = None
        self._selected: Sequence[Record] = ()
        self._own_results: OwnResults = {}
        self._is_collected = self._pair_was_used = self._filters_left_nothing = False

    def pytest_report_header(self) -> list[str]:
        result = self.run.result if self.run else None
        lines = (*side_lines(result.sides), *warning_lines(result.warnings)) if result else ()
        return [f"orefval: {line}" for line in lines]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """This follows every other selection, so that the shards of one command add up to its plan."""
        if self.run is None:
            return
        items = [item for item in session.items if isinstance(item, RecordItem)]
        if items and any(self._own_results.values()):
            self._selected = list(
                {
                    msgspec.structs.replace(item.record, check=""): None
                    for item in items
                    if item.record.function
                }
            )
            self._keep_own_items(self.run, items[0])
        if self.run.settings.shard is None:
            return
        mine = set(self.run.shard_of([item.record for item in items]))
        others = {item for item in items if item.record not in mine}
        session.items[:] = [item for item in session.items if item not in others]
        self._filters_left_nothing |= not mine
        self._config.hook.pytest_deselected(items=list(others))

    def _keep_own_items(self, run: Run, of_a_record: RecordItem) -> None:
        """Whoever asks for a search and selects records means a search from those records."""
        theirs = replace(run.settings, functions=tuple({record.function for record in self._selected}))
        wanted = {own_item_id(*each) for each in _own_items(run, theirs, self._selected)}
        wanted -= {item.nodeid for item in self._session.items}
        refused = tuple(self._config.getoption("deselect") or ())
        root = of_a_record.getparent(CorpusCollector)
        assert root is not None
        self._session.items[:0] = kept = [
            item
            for collector in OwnItems.under(root, self._own_results, wanted)
            for item in collector.collect()
            if not item.nodeid.startswith(refused)
        ]
        if self._terminal and (deselected := self._terminal.stats.get("deselected")):
            ids = {item.nodeid for item in kept}
            deselected[:] = [item for item in deselected if item.nodeid not in ids]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._pair_was_used |= hasattr(report, PAIR_WAS_USED)
        observation = take_observation(report)
        if isinstance(observation, str):
            self._fail(observation)
        elif observation is not None and self.run is not None:
            with self._failing_cleanly():
                self.run.add(observation)
                if self._progress is not None:
                    self._progress.advance(observation.outcome)

    @property
    def _jobs(self) -> int:
        return self._distribution.jobs if self._distribution else 1

    def _open(self, options: Options, settings: Settings) -> None:
        self._settings, self._arguments = settings, Arguments.of(self._config, settings)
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
                self._jobs,
                has_hosts=bool(self._distribution and self._distribution.has_hosts),
                announce=None if self._is_dry_run else self._announce,
            )
            self._filters_left_nothing = not (selected or run.result.is_trial_alone)
            self._selected, own = selected, _own_items(run, run.settings, selected)
            for check, name in own:
                self._own_results.setdefault(check, {})[name] = NOT_RUN
            both: Sequence[Record | _Own] = [*run.with_checks(selected), *own]
            named = self._arguments.narrow(both, _names_of, run.result.corpus.skipped)
            named_ids = {own_item_id(*each) for each in named if isinstance(each, _Own)}
            records = [each for each in named if isinstance(each, Record)]
            RecordItems(
                self._config, records, lambda root: OwnItems.under(root, self._own_results, named_ids)
            )
        forget_item_ids(self._config)
        LeanReports(self._config)
        with collecting_quickly(self._config):
            self._session.perform_collect()
        self._is_collected = True
        run.plan([item.record for item in self._session.items if isinstance(item, RecordItem)])

    def _get_ready(self) -> None:
        run, items = self.run, self._session.items
        assert run is not None
        own = [item for item in items if isinstance(item, OwnItem)]
        if not self._is_dry_run and (
            run.records or own or any("orefval_pair" in getattr(i, "fixturenames", ()) for i in items)
        ):
            run.start(self._announce, own_items_from=self._selected if own else None)
        for name, check in run.checks.items() if run.recorder else ():
            if names := [item.name for item in own if item.check == name]:
                check.run_own_items(names, self._selected, run.context(self._jobs, self._announce))
                self._own_results[name].update(check.own_results())
        if run.recorder and run.records:
            for check in run.checks.values():
                check.begin(run.context(self._jobs, self._announce))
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
            return Assignment(self._off_limits, own_results=self._own_results)
        moved_from = self._config.invocation_params.dir if place.has_own_folder else None
        host = run.host_plan(moved_from) if place.is_other_host else None
        plan = run.lane_plan(lane.records, lane.batches, host) if run.pair else None
        return Assignment(self._off_limits, records=lane.records, plan=plan)

    def _conclude(self) -> int | None:
        run = self.run
        if (
            self.error
            and (settings := run.settings if run else self._settings)
            and not (run and run.recorder)
        ):
            tell_cause(settings, self.error)
        if run is not None and (run.records or run.recorder or run.result.shard):
            if not self.error and self._session.exitstatus == pytest.ExitCode.TESTS_FAILED:
                run.look_for_noise()
            run.result.error, decision = self.error, None
            with self._failing_cleanly():
                decision = run.finish(self._jobs)
            run.result.error = self.error
            if run.recorder or (run.records and not self.error):
                self.review = Review(run.result, decision)
                with self._failing_cleanly():
                    write_reports(run.settings, self.review, run.recorder)
                    if run.settings.junit and run.recorder and self._junit is None:
                        write_junit(run.settings.junit, self.review, run.recorder)
                return self.review.verdict.exit_code
        if self._filters_left_nothing:
            return pytest.ExitCode.NO_TESTS_COLLECTED
        return pytest.ExitCode.OK if self._pair_was_used else None

    def _complete(self, junit: JUnit) -> None:
        if self.run is not None:
            junit.describe(self.run.result)
        if self.run is not None and self.review is not None:
            if self.run.settings.compact_junit:
                junit.add_passed_groups(self.review)
            junit.add_verdict(self.review, self.run.recorder)
        elif not junit.is_red:
            kind = "error" if self._session.exitstatus else "skipped"
            junit.add_case("verdict", kind, "Nothing was compared, so there is no verdict.")

    def _worst_first(self) -> Iterable[str]:
        return (outcome.item_id for outcome in self.review.examples) if self.review else ()

    def _summary(self) -> Iterator[Line]:
        run, review = self.run, self.review
        if run is not None and review is not None:
            verbose = self._config.get_verbosity() > 0
            yield from map(Line, summary_lines(review, run.recorder, run.settings, verbose=verbose))
            yield Line(verdict_line(review), "red" if review.verdict.exit_code else "green")
        elif run is not None and self._is_collected and not (run.records or self.error):
            yield from map(
                Line, (*warning_lines(run.result.warnings), *skipped_lines(run.result.corpus.skipped))
            )
            why = (
                f"none of the corpus's {counted(run.result.corpus.records, 'record')} is selected. "
                "See the --orefval- filters, the shard, and pytest's -k, -m and --lf, in addopts too"
                if self._arguments.name_records
                else "only ordinary tests were named. Add the argument `orefval` to replay the corpus too"
            )
            what = "Only orefval_pair compared records" if self._pair_was_used else "Nothing was compared"
            yield Line(f"{what}, so there is no verdict: {why}.", "yellow")


def _own_items(run: Run, settings: Settings, records: Sequence[Record]) -> list[_Own]:
    return [
        _Own(check, name) for check, each in run.checks.items() for name in each.own_items(settings, records)
    ]


def _names_of(each: Record | _Own) -> list[str]:
    return (
        names_of_record(each)
        if isinstance(each, Record)
        else [f"{ROOT_ID}::{each.check}", own_item_id(*each)]
    )
