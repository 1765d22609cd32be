"""`orefval search`."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.guard import NEW_FOLDER, Output
from pytest_orefval.base.private import IGNORE_FILE
from pytest_orefval.base.processes import usable_cores
from pytest_orefval.checks.search import SearchCheck
from pytest_orefval.cli import flags as shared
from pytest_orefval.cli.printing import print_comparison
from pytest_orefval.report.review import Review
from pytest_orefval.report.terminal import warning_lines
from pytest_orefval.search.results import Budget
from pytest_orefval.verdict.outputs import claim_outputs
from pytest_orefval.verdict.rerun import rerun_command
from pytest_orefval.verdict.run import Run

_SECONDS = 20


@click.command()
@click.argument("a")
@click.argument("b", required=False)
@click.option(
    "--output",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="for the findings: new or empty",
)
@click.option(
    "--input", "orefval_input", metavar="DIR", help="the corpus to start from (default: synthetic records)"
)
@click.option(
    "--seconds", metavar="N", type=click.IntRange(min=1), help=f"search for this long (default: {_SECONDS})"
)
@click.option("--tries", type=click.IntRange(min=1), help="or make this many tries, the same ones every time")
@click.option("--jobs", "-n", type=click.IntRange(min=1), help="jobs at once (default: all cores)")
@click.option("--fail-fast", "-x", is_flag=True, help="stop at the first difference")
@shared.plugin_options(
    "seed",
    "algorithm",
    "function",
    "timezone",
    "accept",
    "dose-limits",
    *shared.REVISION_OPTIONS,
    *shared.SIDE_OPTIONS,
)
@shared.talk_options()
def search(output: Path, **flags: Any) -> None:
    """Vary records until revisions A and B disagree, and write a record for each finding.

    Exits 1 if it found a difference, 0 if it found none, and 2 otherwise.
    """
    options, announce = shared.options_of(flags), shared.announcer(flags)
    settings = claim_outputs(
        options, 2, Output("--output", output, NEW_FOLDER), output_file=output.absolute()
    )
    if flags["seconds"] and flags["tries"]:
        raise OrefvalError("give --seconds or --tries, not both.")
    if settings.timezones and "input" not in options:
        raise OrefvalError("--timezone selects among the records of a corpus. Name one with --input.")
    seconds = None if flags["tries"] else flags["seconds"] or _SECONDS
    jobs = flags["jobs"] or usable_cores()
    with closing(Run(settings)) as run:
        records = run.route(jobs) if "input" in options else []
        if "input" in options and not records:
            raise OrefvalError(
                "\n".join(["no record is selected to start from.", *warning_lines(run.result.warnings)])
            )
        check = SearchCheck(str(seconds), seed=settings.seed)
        run.checks["search"] = check
        run.start(announce, own_items_from=records)
        run.sides.stop_workers()
        budget = Budget(seconds, flags["tries"], flags["fail_fast"])
        check.search(check.own_items(settings, records), records, run.context(jobs, announce), budget, output)
        if not check.found:
            (output / IGNORE_FILE).unlink(missing_ok=True)  # The next search needs an empty folder.
        review = Review(run.result, run.finish(jobs))
        replay = [f"to replay them: {rerun_command(run.result.rerun, corpus=output.absolute())}"]
        print_comparison(
            review, run.recorder, settings, *(replay if check.found else ()), verbose=flags["verbose"]
        )
    raise SystemExit(review.verdict.exit_code)
