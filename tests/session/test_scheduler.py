"""The scheduler against workers that are no processes. test_scheduling.py has whole runs."""

from collections import deque

from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.session.lanes import Lane
from pytest_orefval.session.scheduler import ZoneScheduler


class FakeNode:
    def __init__(self, lane):
        self.lane, self.queue, self.shutting_down = lane, deque(), False

    def send_runtest_some(self, indices):
        self.queue.extend(indices)

    def shutdown(self):
        self.shutting_down = True


class FakePool:
    is_stopping = False

    def __init__(self, sizes, jobs):
        self.jobs, self.nodes, self.ran, self.errors = jobs, [], [], []
        self.lanes = [
            Lane(zone, False, ids=[f"{zone}{n}" for n in range(size)], pending=deque(range(size)))
            for zone, size in sizes.items()
        ]
        self.scheduler = ZoneScheduler(self.lanes, self, self.errors.append)
        self.starting = []
        self.scheduler.fill_jobs()

    def start(self, lane):
        self.starting.append(node := FakeNode(lane))
        self.scheduler.assign(node, lane)

    def step(self, number=0, *, crash=False):
        """One worker does its next thing. False when none is left."""
        while self.starting:
            self.nodes.append(node := self.starting.pop(0))
            self.scheduler.add_node(node)
            self.scheduler.add_node_collection(node, node.lane.ids)
        if not self.nodes:
            return False
        assert len(self.nodes) <= self.jobs
        node = self.nodes[number % len(self.nodes)]
        if crash and node.queue:
            self.scheduler.note_crash(node)
            self.nodes.remove(node)
            self.ran.append((node, self.scheduler.remove_node(node)))
            self.start(node.lane)
        elif node.queue:
            assert node.shutting_down or len(node.queue) > 1, "xdist runs an item only once it knows the next"
            self.ran.append((node, node.lane.ids[index := node.queue.popleft()]))
            self.scheduler.mark_test_complete(node, index, 1.0)
        else:
            assert node.shutting_down
            self.nodes.remove(node)
            self.scheduler.remove_node(node)
        return True

    def workers_by_zone(self):
        turn = 0
        while self.step(turn := turn + 1):
            pass
        return {lane.zone: len({node for node, _ in self.ran if node.lane is lane}) for lane in self.lanes}


@given(
    st.dictionaries(st.sampled_from("abcd"), st.integers(1, 30), min_size=1),
    st.integers(1, 4),
    st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=30),
)
def test_each_item_runs_once_in_a_worker_of_its_zone_whatever_the_order_and_the_crashes(sizes, jobs, steps):
    pool = FakePool(sizes, jobs)
    for number, crash in steps:
        pool.step(number, crash=crash)
    pool.workers_by_zone()
    assert sorted(item for _, item in pool.ran) == sorted(item for lane in pool.lanes for item in lane.ids)
    assert all(item.startswith(node.lane.zone) for node, item in pool.ran)
    assert (pool.errors, pool.scheduler.tests_finished) == ([], True)


def test_all_jobs_share_a_single_zone():
    assert FakePool({"a": 12}, jobs=3).workers_by_zone() == {"a": 3}


def test_a_free_job_moves_on_to_the_next_zone_and_then_joins_the_longest():
    assert FakePool({"a": 20, "b": 1, "c": 1}, jobs=2).workers_by_zone() == {"a": 2, "b": 1, "c": 1}


def test_once_the_run_is_stopping_no_other_zone_starts():
    pool = FakePool({"a": 9, "b": 9}, jobs=1)
    pool.step()
    pool.is_stopping = True
    assert pool.workers_by_zone() == {"a": 1, "b": 0}
