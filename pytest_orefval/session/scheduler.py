"""An xdist scheduler that starts a worker for each lane as jobs come free."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pytest_orefval.base.text import first_of
from pytest_orefval.session.lanes import Lane

# A second worker on a lane pays off only if its share of the work outlasts its own start.
_SECONDS_TO_START = 0.4
# Queued work hides the controller's delay, but -x must wait for it and no other worker can take it.
_SECONDS_QUEUED = 0.25
_MOST_QUEUED = 64
# A worker runs an item only once it knows the next one.
_LEAST_QUEUED = 2


class Node(Protocol):
    @property
    def shutting_down(self) -> bool: ...
    def send_runtest_some(self, indices: Sequence[int]) -> None: ...
    def shutdown(self) -> None: ...


class Pool(Protocol):
    @property
    def jobs(self) -> int: ...

    @property
    def is_stopping(self) -> bool: ...

    def start(self, lane: Lane) -> None:
        """Start a worker, and tell the scheduler of it with `assign`."""


@dataclass
class _Worker:
    lane: Lane
    is_ready: bool = False
    has_crashed: bool = False
    indices: list[int] | None = None
    """Each position in the lane has its index in this worker's own collection."""
    queued: deque[int] = field(default_factory=deque)
    last_batch: int = 0
    """Its size."""

    def take(self, most: int) -> list[int]:
        positions = [self.lane.pending.popleft() for _ in range(min(most, len(self.lane.pending)))]
        self.queued.extend(positions)
        return positions


class ZoneScheduler:
    """Implements xdist's `Scheduling`."""

    collection_is_completed = True
    # True keeps xdist from printing one worker's item count as the run's.
    has_pending = True

    def __init__(self, lanes: Sequence[Lane], pool: Pool, stop: Callable[[str], None]) -> None:
        self._lanes, self._pool, self._stop = lanes, pool, stop
        self._workers: dict[Node, _Worker] = {}

    @property
    def nodes(self) -> list[Node]:
        return [node for node, worker in self._workers.items() if worker.is_ready]

    @property
    def tests_finished(self) -> bool:
        return not self._workers

    def assign(self, node: Node, lane: Lane) -> None:
        self._workers[node] = _Worker(lane)

    def note_crash(self, node: Node) -> None:
        if node in self._workers:
            self._workers[node].has_crashed = True

    def fill_jobs(self) -> None:
        while len(self._workers) < self._pool.jobs and not self._pool.is_stopping:
            lane = self._lane_most_in_need()
            if lane is None:
                return
            self._pool.start(lane)

    def add_node(self, node: Node) -> None:
        self._workers[node].is_ready = True

    def add_node_collection(self, node: Node, collection: Sequence[str], group_names: object = None) -> None:
        worker = self._workers[node]
        indices_of: dict[str, list[int]] = {}
        for index, nodeid in enumerate(collection):
            indices_of.setdefault(nodeid, []).append(index)
        if lacking := [nodeid for nodeid in worker.lane.ids if nodeid not in indices_of]:
            self._stop(
                f"a worker did not collect {first_of(lacking, 3)}. Test ids must be the same in every "
                "process: sort what you parametrize over, or run with -n0."
            )
            return
        # A test that was named twice keeps both of its items.
        worker.indices = [
            indices.pop(0) if len(indices := indices_of[nodeid]) > 1 else indices[0]
            for nodeid in worker.lane.ids
        ]
        self._feed(node)

    def schedule(self) -> None:
        """Each worker was fed when its collection arrived."""

    def mark_test_complete(self, node: Node, item_index: int, duration: float = 0) -> None:
        worker = self._workers[node]
        worker.queued.popleft()
        worker.lane.finished += 1
        worker.lane.seconds += duration
        self._feed(node)
        self.fill_jobs()

    def mark_test_pending(self, item: str) -> None:
        """Plugins call this to run a crashed item again."""
        lane = next(lane for lane in self._lanes if item in lane.ids)
        lane.pending.appendleft(lane.ids.index(item))

    def remove_node(self, node: Node) -> str | None:
        """Returns the item that a crashed worker was running."""
        worker = self._workers.pop(node)
        if worker.has_crashed:
            # xdist starts a replacement on the same lane.
            running = worker.lane.ids[worker.queued.popleft()] if worker.queued else None
            worker.lane.pending.extendleft(reversed(worker.queued))
            return running
        if (worker.queued or worker.indices is None) and not self._pool.is_stopping:
            self._stop(f"the pytest worker for {worker.lane.ids[0]} and its like quit with work left.")
        self.fill_jobs()
        return None

    def _feed(self, node: Node) -> None:
        worker = self._workers[node]
        if node.shutting_down:
            return
        if self._pool.is_stopping:
            node.shutdown()
            return
        assert worker.indices is not None
        lane = worker.lane
        positions = self._next_batch(worker) if lane.batch_ends else self._top_up(worker)
        if positions:
            try:
                node.send_runtest_some([worker.indices[position] for position in positions])
            except OSError:
                return  # It has died. xdist will say so next, and its queue goes back to the lane.
        if not lane.pending:
            node.shutdown()

    def _top_up(self, worker: _Worker) -> list[int]:
        lane, wanted = worker.lane, _LEAST_QUEUED
        if lane.seconds_each is not None:
            fair_share = len(lane.pending) // (2 * self._pool.jobs)
            for_a_while = int(_SECONDS_QUEUED / max(lane.seconds_each, 1e-6))
            wanted = max(wanted, min(fair_share, for_a_while, _MOST_QUEUED))
        return worker.take(wanted - len(worker.queued)) if len(worker.queued) <= wanted // 2 else []

    def _next_batch(self, worker: _Worker) -> list[int]:
        """A batch's first item does all of its work, so the next is sent when that one is done."""
        lane, positions = worker.lane, []
        while lane.pending and (len(worker.queued) < _LEAST_QUEUED or len(worker.queued) < worker.last_batch):
            first = lane.pending[0]
            batch = worker.take(lane.batch_ends[bisect_right(lane.batch_ends, first)] - first)
            worker.last_batch = len(batch)
            positions += batch
        return positions

    def _lane_most_in_need(self) -> Lane | None:
        busy = [worker.lane for node, worker in self._workers.items() if not node.shutting_down]
        waiting = [lane for lane in self._lanes if lane.pending]
        if unserved := next((lane for lane in waiting if lane not in busy), None):
            return unserved

        def share(lane: Lane) -> float:
            return len(lane.pending) / (busy.count(lane) + 1)

        worth_joining = [
            lane
            for lane in waiting
            if lane.can_be_shared
            and share(lane) >= _LEAST_QUEUED
            and (lane.seconds_each is None or share(lane) * lane.seconds_each > _SECONDS_TO_START)
        ]
        return max(worth_joining, key=share, default=None)
