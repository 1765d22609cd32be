"""Workers that outlast a lane. Each job has its own, and lends them to its lanes in turn."""

from collections.abc import Sequence

from pytest_orefval.base.child import Child, Loan
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.protocol import start_child
from pytest_orefval.replay.replayer import Running, released


class WorkerLender:
    """It lends only workers that move between zones. Node takes seconds to optimise an algorithm anew."""

    def __init__(self, sides: Sequence[Side], running: Running) -> None:
        """The first job takes over what is running."""
        self._sides = sides
        engines = next(iter(running.values()), ())
        self._children = {(0, side): child for side, child in enumerate(map(released, engines)) if child}

    def lend(self, job: int, zone: str) -> dict[int, Loan]:
        """They are listed by side."""
        return {n: self._alive(job, n, zone).loan for n, side in enumerate(self._sides) if side.moves_zones}

    def close(self) -> None:
        while self._children:
            self._children.popitem()[1].close()

    def _alive(self, job: int, side: int, zone: str) -> Child:
        if (child := self._children.get((job, side))) and child.has_exited:
            self._children.pop((job, side)).close()
        if (job, side) not in self._children:
            self._children[job, side] = start_child(self._sides[side], zone)
        return self._children[job, side]
