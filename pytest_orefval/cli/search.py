"""`orefval search`."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.guard import NEW_FOLDER, Output
from pytest_orefval.base.processes import usable_cores
from pytest_orefval.base.text import printable
from pytest_orefval.cli import flags as shared
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.corpus.routing import skipped_lines
from pytest_orefval.coverage.measure import measure_coverage
from pytest_orefval.report.changed_lines import coverage_lines, verdict_remarks
from pytest_orefval.report.searching import search_lines, search_verdict_line
from pytest_orefval.report.terminal import side_lines, warning_lines
from pytest_orefval.search.search import Budget, Search
from pytest_orefval.search.starts import choose_starts, functions_to_search
from pytest_orefval.verdict.outputs import claim_outputs
from pytest_orefval.verdict.run import Run
from pytest_orefval.verdict.samples import sample_inputs

_SECONDS = 20


@click.command()
@click.argument("a")
@click.argument("b")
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
@click.option("--seed", default=0, help="another seed makes other tries (default: 0)")
@click.option("--jobs", "-n", type=click.IntRange(min=1), help="jobs at once (default: all cores)")
@click.option("--fail-fast", "-x", is_flag=True, help="stop at the first difference")
@shared.plugin_options(
    "function", "timezone", "accept", "dose-limits", *shared.REVISION_OPTIONS, *shared.SIDE_OPTIONS
)
@click.option("--quiet", "-q", is_flag=True, help="no progress on standard error")
def search(output: Path, seed: int, **flags: Any) -> None:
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
        starts = choose_starts(functions_to_search(settings, records), records, seed)
        zone = next(iter(starts.values()))[0].record.timezone
        sides = run.sides.start(zone, announce, with_coverage=True, samples=sample_inputs(settings, records))
        run.sides.stop_workers()
        pair = PairSetup(sides, settings.timeout, run.result.rules, settings.known_functions)
        output.mkdir(parents=True, exist_ok=True)
        search = Search(run.sides, pair, starts, settings, seed, announce)
        budget = Budget(seconds, flags["tries"], flags["fail_fast"])
        searched = search.run(budget, jobs, output, needs_each=bool(settings.functions))
        coverage = measure_coverage(run.sides, search.covered_by_side)
    result = run.result
    for line in (
        *side_lines(result.sides),
        *warning_lines(result.warnings),
        *skipped_lines(result.skipped),
        "",
    ):
        click.echo(line)
    click.echo("\n".join(search_lines(searched, str(output))))
    click.echo("\n".join(coverage_lines(coverage)).replace(", which --orefval-html lists", ""))
    if searched.found:
        click.echo(printable(f"to replay them: {shlex.join(['pytest', *replay_options(run, output)])}"))
    verdict = " ".join([search_verdict_line(searched), *verdict_remarks(coverage)])
    click.secho(verdict, bold=True, fg="red" if searched.exit_code else "green")
    raise SystemExit(searched.exit_code)


def replay_options(run: Run, folder: Path) -> list[str]:
    others = ("--orefval-input=", "--orefval-output=")
    return [*(each for each in run.result.rerun if not each.startswith(others)), f"--orefval-input={folder}"]
