"""Lanes on another machine, which builds for itself and must prove that it has what the controller has."""

import os
import platform
from dataclasses import replace
from pathlib import Path

import msgspec

from pytest_orefval import __version__
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import Settings, default_cache
from pytest_orefval.corpus.records import Record
from pytest_orefval.replay.kept import open_keeping
from pytest_orefval.replay.sides import Sides
from pytest_orefval.revisions.revision import RevisionSpec
from pytest_orefval.verdict.judging import Setup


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


def set_up_host(plan: HostPlan, controllers: Setup, first: Record) -> Setup:
    try:
        return _set_up(plan, controllers, first)
    except OrefvalError as error:
        raise OrefvalError(f"on the host {platform.node()}: {error}") from None


def _set_up(plan: HostPlan, controllers: Setup, first: Record) -> Setup:
    zone = first.timezone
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
    for theirs, revision, content in zip(controllers.sides, sides.revisions, plan.contents, strict=True):
        if revision.content != content:
            raise OrefvalError(f"{theirs.label} has other files than on the controller. Bring it up to date.")
    started = sides.start(zone, lambda _: None)
    if [report.sources for report in sides.reports] != plan.sources:
        raise OrefvalError("the harness or the worker has other files than the controller's. Update it.")
    for theirs, own in zip(controllers.sides, started, strict=True):
        assert own.declared is not None
        theirs.require_same_keys(zone, own.declared)
    labelled = [
        msgspec.structs.replace(own, label=theirs.label)
        for theirs, own in zip(controllers.sides, started, strict=True)
    ]
    keeping = controllers.keeping and open_keeping(
        settings, labelled, sides.builds, {first.path, *controllers.keeping.sample}
    )
    return msgspec.structs.replace(
        controllers, corpus=os.fsencode(settings.corpus), sides=labelled, keeping=keeping
    )
