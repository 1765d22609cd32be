"""`orefval trial`."""

from pathlib import Path
from typing import Any

import click

from pytest_orefval.base.settings import TRIAL, Settings
from pytest_orefval.cli import flags as shared
from pytest_orefval.cli.printing import print_comparison
from pytest_orefval.cli.replaying import replayed
from pytest_orefval.verdict.outputs import claim_outputs


def _claim(flags: shared.Flags) -> Settings:
    options, junit = shared.options_of(flags, "output", **{TRIAL: True}), flags.get("junitxml")
    return claim_outputs(options, 2, saves_result=True, is_trial=True, junit=junit and Path(junit).absolute())


@shared.command_with_verdict(_claim)
@click.argument("a")
@click.argument("b", required=False)
@shared.plugin_options(*shared.TRIAL_OPTIONS, "seed", "output", "html", "markdown")
@click.option("--junitxml", type=shared.FILE, help="write a JUnit file")
@click.option("--jobs", "-n", type=click.IntRange(min=1), help="jobs at once (default: all cores)")
@shared.plugin_options("shard", "dose-limits", "coverage", "algorithm", "cache-limit")
@shared.plugin_options(*shared.REVISION_OPTIONS, *shared.SIDE_OPTIONS)
@shared.talk_options()
def trial(**flags: Any) -> None:
    """Let revisions A and B dose the same virtual people, and say whether anybody fares worse under B.

    Exits 0 if no harm is found, 1 if B is worse, and 2 if an episode has no result.
    """
    with replayed(_claim(flags), flags) as (run, review):
        print_comparison(review, run.recorder, run.settings, verbose=flags["verbose"])
