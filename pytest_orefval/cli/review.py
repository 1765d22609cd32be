"""`orefval review` goes from a branch to a decision."""

from pathlib import Path
from typing import Any

import click

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.options import Options
from pytest_orefval.base.settings import REVIEW, Settings, read_settings
from pytest_orefval.cli import flags as shared
from pytest_orefval.cli.printing import print_comparison
from pytest_orefval.cli.replaying import replayed
from pytest_orefval.revisions.git import Repository
from pytest_orefval.revisions.resolve import base_branch
from pytest_orefval.verdict.outputs import claim_outputs
from pytest_orefval.verdict.rerun import from_here


def _claim(flags: shared.Flags) -> Settings:
    more = {REVIEW: True, "search": flags.get("seconds")}
    options = shared.options_of(flags, *shared.FOLDERS, "search", "loop", "invariants", **more)
    problem = None
    try:
        a, b = _revisions(flags.get("revisions", ()), flags.get("base"), read_settings(options, None))
    except OrefvalError as error:
        a, b, problem = None, None, str(error)
    junit = flags.get("junitxml")
    named = Options.of({"a": a, "b": b}, problem).over(options)
    return claim_outputs(named, 2, saves_result=True, junit=junit and Path(junit).absolute())


def _revisions(typed: tuple[str, ...], base: str | None, settings: Settings) -> tuple[str, str | None]:
    if typed[2:] or (base and (typed[1:] or "..." in "".join(typed))):
        raise OrefvalError("name a branch, or BASE...BRANCH, or A and B. --base goes only with the first.")
    if typed[1:] or "..." in "".join(typed):
        return typed[0], typed[1] if typed[1:] else None
    repository = Repository.of(settings)
    base = base or base_branch(repository)
    if typed:
        return f"{base}...{typed[0]}", None
    _, branch, is_dirty = repository.state()
    return (
        (f"{base}...HEAD", f"dir:{from_here(repository.root)}")
        if is_dirty
        else (f"{base}...{branch or 'HEAD'}", None)
    )


@shared.command_with_verdict(_claim)
@click.argument("revisions", nargs=-1, metavar="[BRANCH | BASE...BRANCH | A B]")
@click.option("--base", metavar="BRANCH", help="default: dev, the remote's default branch, main or master")
@click.option(
    "--seconds", metavar="N", type=click.IntRange(min=1), help="the most for the search (default: 60)"
)
@click.option("--junitxml", type=shared.FILE, help="write the JUnit file here")
@click.option("--jobs", "-n", type=click.IntRange(min=1), help="jobs at once (default: all cores)")
@shared.plugin_options("trial", *shared.TRIAL_OPTIONS)
@shared.plugin_options("seed", "input", "output", "function", "limit", "strict", "algorithm", "callers")
@shared.plugin_options(
    "dose-limits", "coverage", *shared.REPORT_OPTIONS, *shared.REVISION_OPTIONS, *shared.SIDE_OPTIONS
)
@shared.talk_options()
def review(**flags: Any) -> None:
    """Test a change in every way that we know, and say whether it alters the algorithm's answers.

    With no argument, the checkout as it stands is compared with the commit at which it left its base branch.
    The comment, the page and the JUnit file go to the output folder.

    Exits 0 if it is equivalent or accepted, 1 if it is different, and 2 if changed code went untested.
    """
    with replayed(_claim(flags), flags) as (run, found):
        print_comparison(found, run.recorder, run.settings, verbose=flags["verbose"])
