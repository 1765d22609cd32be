"""The plugin inside an xdist worker: it collects one lane, as the controller planned it."""

import gc
import os

import msgspec
import pytest

from pytest_orefval.base.child import BorrowedChild
from pytest_orefval.base.options import WORKER_INPUT_KEY
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.replay.replayer import Running, open_engine
from pytest_orefval.session.arguments import OffLimits
from pytest_orefval.session.at_scale import LeanReports, forget_item_ids
from pytest_orefval.session.check_items import OwnItems
from pytest_orefval.session.items import PairOfRun, RecordItems, replay_items_with
from pytest_orefval.session.lanes import Assignment
from pytest_orefval.session.warm_parent import loans
from pytest_orefval.session.xdist_private import send_heartbeats, send_in_bundles
from pytest_orefval.verdict.judging import LaneJudge


def _with_lent_workers(pair: PairSetup, zone: str) -> Running:
    warm = {side: BorrowedChild(loan) for side, loan in loans.items()}
    return {
        zone: [open_engine(side, zone, pair.timeout, None, warm.get(n)) for n, side in enumerate(pair.sides)]
    }


class LaneWorker:
    def __init__(self, config: pytest.Config) -> None:
        packed = config.workerinput.pop(WORKER_INPUT_KEY)  # type: ignore[attr-defined]
        assignment = msgspec.msgpack.decode(packed, type=Assignment)
        config.args = list(map(os.fsdecode, assignment.arguments))
        # With --dist=loadgroup, some versions of xdist would give tests other ids here than in the plan.
        config.option.loadgroup = False
        config.option.no_header = True  # Nobody sees it, and it reads every plugin's metadata.
        OffLimits(config, assignment.off_limits)
        self._collected: list[pytest.Item] = []
        if assignment.is_watched:
            send_heartbeats(config)
        if assignment.jetlag:
            from pytest_orefval.jetlag.checks import CheckPlan
            from pytest_orefval.session.jetlag.items import JetlagItems

            JetlagItems(config, msgspec.json.decode(assignment.jetlag, type=CheckPlan))
        self._has_records = bool(assignment.records)
        if assignment.records or assignment.own_results:
            RecordItems(config, assignment.records, lambda root: OwnItems.under(root, assignment.own_results))
        if assignment.plan:
            running = (
                _with_lent_workers(assignment.plan.pair, assignment.records[0].timezone) if loans else None
            )
            replay_items_with(config, LaneJudge(assignment.plan, running))
        if assignment.pair:
            PairOfRun(config, assignment.pair)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        forget_item_ids(session.config)
        LeanReports(session.config)
        # With -v, the start of an item is shown as it happens.
        if self._has_records and session.config.get_verbosity() <= 0:
            send_in_bundles(session.config)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected.append(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # The controller has selected already. A plugin that samples or splits must not do so again.
        kept = set(session.items)
        session.items += [item for item in self._collected if item not in kept]
        if self._has_records:
            gc.freeze()  # The items last as long as the process, so there is no use in scanning them.
