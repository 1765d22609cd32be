"""Each `orefval jetlag` command imports what it needs, so that `validate` loads no planner."""

import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import write_file
from pytest_orefval.base.guard import PAGE, FileKind, Output, check_outputs
from pytest_orefval.base.marks import has_mark
from pytest_orefval.base.options import Options
from pytest_orefval.base.section import Step
from pytest_orefval.base.settings import read_settings
from pytest_orefval.base.text import counted, printable_lines
from pytest_orefval.cli.flags import FILE, Command
from pytest_orefval.jetlag.outputs import (
    EVALUATION,
    FAULTS,
    PLANS,
    RESOLVED_JOURNEYS,
    STABILITY,
    jetlag_inputs,
)

if TYPE_CHECKING:
    from pytest_orefval.jetlag.journey import Journey


def _journeys_option() -> Callable[[Command], Command]:
    return click.option("--journeys", "own", type=FILE, help="your own journeys, in place of the frozen ones")


def _output_option(holds: str, *, required: bool = False) -> Callable[[Command], Command]:
    return click.option("--output", type=FILE, required=required, help=f"write {holds} to this file")


def _once(_: click.Context, __: click.Parameter, values: tuple[object, ...]) -> object:
    if values[1:]:
        raise click.BadParameter("it is given twice, and only one can be used.")
    return values[0] if values else None


def _journeys(own: Path | None) -> "list[Journey]":
    from pytest_orefval.jetlag.journeys import frozen_journeys, read_journeys

    return read_journeys(own) if own else frozen_journeys()


def _guard(output: Path | None, kind: FileKind, html: Path | None = None, **read: object) -> None:
    """`read` names the inputs, as the plugin's options would."""
    named = (("--output", output, kind), ("--html", html, PAGE))
    options = Options.of(read).naming_files()
    written = [Output(option, file, its_kind) for option, file, its_kind in named if file]
    check_outputs(written, read_settings(options, None), jetlag_inputs(options))


def _conclude(lines: Iterable[str], report: object, output: Path | None, exit_code: int) -> None:
    if output:
        write_file(output, msgspec.json.format(msgspec.json.encode(report), indent=1) + b"\n")
    for line in lines:
        click.echo(line)
    raise SystemExit(exit_code)


@click.group()
def jetlag() -> None:
    """Judge jet-lag planners. Exit 0 is clean, 1 a hard finding, and 2 bad input."""


@jetlag.command()
@click.argument("file", type=FILE, required=False)
@_output_option("the journeys, resolved,")
def validate(file: Path | None, output: Path | None) -> None:
    """Check the frozen journeys, or those in FILE."""
    from pytest_orefval.jetlag import journeys

    _guard(output, RESOLVED_JOURNEYS, journeys=file)
    resolved, lines = journeys.validate(file)
    _conclude(lines, msgspec.json.decode(journeys.journeys_file(resolved)), output, 0)


@jetlag.command()
@click.option(
    "--planner",
    required=True,
    multiple=True,
    callback=_once,
    help="reference, dawnward:PATH, MODULE:FUNCTION or a command",
)
@_output_option("the plans", required=True)
@_journeys_option()
@click.option(
    "--timeout", default=120.0, type=click.FloatRange(0, 1e6, min_open=True), help="seconds a journey"
)
def plan(planner: str, output: Path, own: Path | None, timeout: float) -> None:
    """Run a planner on the journeys and keep its plans, unjudged."""
    from pytest_orefval.jetlag.plan_files import plans_file
    from pytest_orefval.jetlag.planners.planner import Planner
    from pytest_orefval.jetlag.planners.spec import planner_spec

    _guard(output, PLANS, journeys=own, planner=planner)
    journeys = _journeys(own)
    with closing(Planner(planner_spec(planner, Path.cwd()), timeout)) as running:
        plans = running.plan_each(journeys)
    statuses = {made.status for made in plans}
    if "failed" in statuses and "supported" not in statuses and has_mark(output, PLANS.ours):
        first = next(made for made in plans if made.status == "failed")
        raise OrefvalError(
            printable_lines(
                f"the planner made no plan, so {output} was left as it is. {first.scenario}: {first.reason}"
            )
        )
    write_file(output, plans_file(plans))
    for made in plans:
        if made.status != "supported":
            click.echo(printable_lines(f"{made.scenario}: {made.status}: {made.reason}"))
    supported = sum(made.status == "supported" for made in plans)
    click.echo(
        f"Wrote {counted(len(plans), 'plan')} to {output}, {supported} of them supported. None is judged yet."
    )


@jetlag.command()
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1)
@_output_option("the evaluation")
@click.option("--html", type=FILE, help="draw the plans and findings on this page")
@_journeys_option()
@click.option("--self-test", is_flag=True, help="run the evaluator's boundary cases")
@click.option("--strict", is_flag=True, help="an advisory fails too")
@click.option(
    "--baseline",
    type=FILE,
    multiple=True,
    callback=_once,
    help="an earlier evaluation, to tell new findings from known ones",
)
@click.option(
    "--fail-on",
    type=click.Choice(["any", "new"], case_sensitive=False),
    help="which findings fail (default: any)",
)
@click.option("-v", "--verbose", is_flag=True, help="list every finding, and the limits in full")
def evaluate(
    files: tuple[Path, ...],
    output: Path | None,
    html: Path | None,
    own: Path | None,
    self_test: bool,
    strict: bool,
    baseline: Path | None,
    fail_on: str | None,
    verbose: bool,
) -> None:
    """Judge the plans in each FILE."""
    from pytest_orefval.jetlag import evaluation
    from pytest_orefval.jetlag.changes import Changes
    from pytest_orefval.jetlag.decision import Conclusion, decide, findings_in
    from pytest_orefval.jetlag.gate import against_baseline
    from pytest_orefval.jetlag.plan_files import read_plans
    from pytest_orefval.jetlag.rulings import Verdict
    from pytest_orefval.jetlag.self_test import run_self_test
    from pytest_orefval.jetlag.summary import summary_lines, verdict_line

    if not files and (output or html or own or strict or baseline or fail_on or verbose or not self_test):
        raise click.UsageError("name at least one file of plans, or give --self-test alone.")
    if baseline is None and fail_on == "new":
        raise click.UsageError("--fail-on=new does not apply without --baseline.")
    if self_test:
        passed, lines = run_self_test()
        click.echo("\n".join(lines))
        if not (passed and files):
            raise SystemExit(0 if passed else 1)
    _guard(output, EVALUATION, html, journeys=own, plans=files, baseline=baseline)
    journeys = _journeys(own)
    plans = read_plans(files, journeys)
    judged = evaluation.evaluate(journeys, plans, strict=strict)
    report, changes = msgspec.to_builtins(judged), Changes()
    if baseline:
        changes, verdict = against_baseline(judged, journeys, plans, baseline, only_new=fail_on == "new")
        report["changes"] = changes
    else:
        verdict = Verdict(judged.exit_code, verdict_line(judged))
    steps = [] if html else [Step("To see it on a timeline, add", "--html plans.html")]
    failing = [] if fail_on == "new" else findings_in(judged)
    decision = decide(verdict, changes, failing, judged, journeys, lambda _: steps)
    if html:
        from pytest_orefval.jetlag.picture import render_page

        write_file(html, render_page(judged, journeys, plans, changes, decision).encode())
    most = 0 if baseline else sys.maxsize if verbose else 10
    summary = summary_lines(Conclusion(changes, verdict, decision), judged, most_findings=most, whole=verbose)
    _conclude([*summary, verdict.line], report, output, verdict.exit_code)


@jetlag.command()
@click.argument("file", type=FILE)
@_output_option("every control")
@_journeys_option()
def faults(file: Path, output: Path | None, own: Path | None) -> None:
    """Inject a fault for each hard rule into the plans in FILE, and see each one caught."""
    from pytest_orefval.jetlag.faults import fault_lines, inject_faults
    from pytest_orefval.jetlag.plan_files import read_plans

    _guard(output, FAULTS, journeys=own, plans=file)
    journeys = _journeys(own)
    report = inject_faults(journeys, read_plans([file], journeys))
    _conclude(fault_lines(report), report, output, report.exit_code)


@jetlag.command()
@click.argument("before", type=FILE)
@click.argument("after", type=FILE)
@click.option("--require-identical", is_flag=True, help="exit 1 on any difference")
@click.option("-v", "--verbose", is_flag=True, help="list every difference")
@_output_option("the report")
@_journeys_option()
def stability(
    before: Path, after: Path, require_identical: bool, verbose: bool, output: Path | None, own: Path | None
) -> None:
    """Compare the accepted advice and phase traces in two files of plans."""
    from pytest_orefval.jetlag.plan_files import read_plans
    from pytest_orefval.jetlag.stability import by_journey, compare_plans

    _guard(output, STABILITY, journeys=own, plans=[before, after])
    journeys = _journeys(own)
    report = compare_plans(
        journeys, *(by_journey(read_plans([f], journeys), str(f)) for f in (before, after))
    )
    hint = [] if require_identical or report.identical else ["Give --require-identical to exit 1 on this."]
    _conclude(
        [*report.lines(whole=verbose), *hint], report, output, int(require_identical and not report.identical)
    )
