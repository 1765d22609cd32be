"""Links into the user's checkout. Followed as they stand, they would give both sides the same code."""

import os
from collections import deque
from pathlib import Path

from pytest_orefval.base.files import identity

_MOST_STEPS = 1000


def way_into(folder: Path, link: Path) -> Path | None:
    """If following `link` enters `folder`: the rest of the way, from the moment that it does."""
    if not folder.exists():
        return None
    here, steps = link.parent.resolve(), deque(link.readlink().parts)
    for _ in range(_MOST_STEPS):
        rest = Path(os.path.normpath(Path(*steps)))
        stays_inside = not rest.is_absolute() and ".." not in rest.parts
        if stays_inside and here.exists() and identity(here) == identity(folder):
            return rest
        if not steps:
            break
        step = Path(os.path.normpath(here / steps.popleft()))
        if step.is_symlink():
            steps.extendleft(reversed(step.readlink().parts))
        else:
            here = step
    return None


def point_at_copy(link: Path, original: Path, copy: Path) -> None:
    """Make an absolute link into the folder `original` lead to the same place in `copy`."""
    is_absolute = link.is_symlink() and link.readlink().is_absolute()
    if is_absolute and (inside := way_into(original, link)) is not None:
        link.unlink()
        link.symlink_to(os.path.relpath(copy / inside, link.parent))
