"""Lanes on another machine, which builds for itself and must prove that it has what the controller has."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import msgspec

from pytest_orefval import __version__
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import RevisionSpec, Settings, default_cache
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.sides import Sides
from pytest_orefval.revisions.builds import Build


class HostPlan(msgspec.Struct, frozen=True):
    version: str
    settings: bytes
    has_default_cache: bool
    contents: list[str]
    sources: list[str]


def plan_for_host(settings: Settings, sides: Sides, moved_from: Path | None) -> HostPlan:
    """Paths under `moved_from` are to be found under the host's current folder, and others as they are."""

    def portable(path: Path) -> bytes:
        return os.fsencode(
            path.relative_to(moved_from) if moved_from and path.is_relative_to(moved_from) else path
        )

    # By commit, since the host's branches may be elsewhere.
    pinned = tuple(
        RevisionSpec("dir:.", spec.folder)
        if spec.folder
        else RevisionSpec(("" if spec.is_git else "npm:") + revision.commit, spec.base)
        for spec, revision in zip(settings.revisions, sides.revisions, strict=True)
    )
    return HostPlan(
        __version__,
        msgspec.msgpack.encode(replace(settings, revisions=pinned), enc_hook=portable),
        settings.cache == default_cache(),
        [revision.content for revision in sides.revisions],
        [report.sources for report in sides.reports],
    )


def start_on_host(
    plan: HostPlan, controllers: Sequence[Side], zone: str, held: ExitStack
) -> tuple[Settings, list[Side], list[Build]]:
    if plan.version != __version__:
        raise OrefvalError(
            f"pytest-orefval is {__version__}, not {plan.version}. Install the same everywhere."
        )
    settings = msgspec.msgpack.decode(
        plan.settings, type=Settings, dec_hook=lambda _, path: Path.cwd() / os.fsdecode(path)
    )
    if plan.has_default_cache:
        settings = replace(settings, cache=default_cache())
    sides = Sides(settings)
    held.callback(sides.close)
    for theirs, revision, content in zip(controllers, sides.revisions, plan.contents, strict=True):
        if revision.content != content:
            raise OrefvalError(f"{theirs.label} has other files than on the controller. Bring it up to date.")
    started = sides.start(zone, lambda _: None, with_coverage=controllers[0].is_asked_for_coverage)
    sides.stop_workers()
    if [report.sources for report in sides.reports] != plan.sources:
        raise OrefvalError(
            "the harness, the build or the worker has other files than the controller's, or a variable of "
            "--orefval-env has another value. Update it."
        )
    for theirs, own in zip(controllers, started, strict=True):
        assert own.declared is not None
        theirs.require_same_keys(zone, own.declared)
    labelled = [
        msgspec.structs.replace(own, label=theirs.label)
        for theirs, own in zip(controllers, started, strict=True)
    ]
    return settings, labelled, sides.builds
