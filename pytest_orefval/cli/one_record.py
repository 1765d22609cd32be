"""Commands that work on a single record: `run-one`, `bisect` and `minimize`."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.guard import NEW_FILE, FileKind, Output
from pytest_orefval.base.private import write_private
from pytest_orefval.base.settings import RevisionCount, Settings
from pytest_orefval.base.text import counted, printable, shorten
from pytest_orefval.base.values import render
from pytest_orefval.cli import flags as shared
from pytest_orefval.compare.accept_file import read_rules
from pytest_orefval.compare.exact import read_key
from pytest_orefval.corpus.records import read_input
from pytest_orefval.corpus.zones import known_zones, require_known_zones
from pytest_orefval.explain.bisect import Bisection
from pytest_orefval.explain.minimize import Minimised
from pytest_orefval.explain.minimize import minimize as cut_down
from pytest_orefval.explain.one_record import RecordQuery
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.replay.sides import Sides
from pytest_orefval.report.examples import example_lines
from pytest_orefval.verdict.outputs import claim_outputs
from pytest_orefval.verdict.trees.envelope import ENVELOPE, enveloped


@click.command("run-one")
@shared.rev_option()
@shared.record_option()
@click.option("--output", type=shared.FILE, help="in place of standard output")
@click.option("--log", is_flag=True, help="show the algorithm's own log on standard error")
@click.option("--force-timezone", metavar="ZONE", help="replay in this zone, not the record's own")
@shared.strip_option()
@shared.plugin_options(*shared.REVISION_OPTIONS)
@shared.talk_options()
def run_one(output: Path | None, log: bool, force_timezone: str | None, **flags: Any) -> None:
    """Replay one record, and print its envelope.

    Exits 0 if it got an answer, 1 if it failed, and 2 otherwise.
    """

    settings, announce = _claim(flags, 1, output, ENVELOPE), shared.announcer(flags)
    entry = read_input(flags["file"], settings.known_functions)
    if force_timezone is None:
        require_known_zones([entry.record])
    elif force_timezone in known_zones():
        announce(f"replaying in {force_timezone}, though the record is from {entry.record.timezone}")
    else:
        raise OrefvalError(f"--force-timezone: {force_timezone!r} is no IANA zone, such as Europe/Berlin.")
    zone = force_timezone or entry.record.timezone
    with closing(Sides(settings)) as sides:
        (side,) = sides.start(zone, announce, samples=[entry])
        with Replayer([side], settings.timeout, log=_show_log if log else None) as replayer:
            ((answer,),) = replayer.replay([entry], zone=zone)
    stripped = side.nondeterministic_keys.get(entry.record.function, []) if flags["strip"] else None
    answer, envelope = enveloped(entry.content, answer, stripped)
    if output:
        write_private(output, envelope)
    else:
        click.echo(envelope, nl=sys.stdout.isatty())  # A pipe gets the very bytes of the file in a tree.
    if not answer.is_ok:
        click.echo(answer.describe(), err=True)
        raise SystemExit(1)


def _common_options() -> Callable[[shared.Command], shared.Command]:
    return shared.stacked(
        click.argument("a"),
        click.argument("b", required=False),
        shared.record_option(),
        click.option(
            "--key",
            "keys",
            metavar="PATH",
            multiple=True,
            help="count only this key, such as output.rate; repeatable",
        ),
        shared.plugin_options("accept", *shared.REVISION_OPTIONS),
        click.option("--quiet", "-q", is_flag=True, help="no progress on standard error"),
    )


@click.command()
@_common_options()
def bisect(**flags: Any) -> None:
    """Find the first commit from A to B that changes a record's result.

    Exits 0 if it names one commit, 1 if commits that do not build leave a range, and 2 otherwise.
    """
    settings, query = _prepare(flags)
    bisection = Bisection(settings, query, shared.announcer(flags))
    before, suspects = bisection.run()

    def named(commit: str) -> str:
        return shorten(printable(bisection.repository.show(commit, "%H %as %s")), 160)

    if len(suspects) == 1:
        click.echo(f"first commit that changes the result: {named(suspects[0])}")
    else:
        click.echo(f"the first change is in a range of {len(suspects)} commits; only the last can be tested:")
        for commit in suspects:
            why = bisection.untestable.get(commit, "it has the change")
            click.echo(f"  {named(commit)}\n      {printable(why)}")
    for note in bisection.notes:
        click.echo(note)
    click.echo(f"\nfrom {before[:12]} to {suspects[-1][:12]}:")
    _show(bisection.query, bisection.answers[before], bisection.answers[suspects[-1]], ("before", "after"))
    click.echo(f"\ncommits tested: {len(bisection.answers)}   stepped over: {len(bisection.untestable)}")
    raise SystemExit(int(len(suspects) > 1))


@click.command()
@_common_options()
@shared.plugin_options(*shared.SIDE_OPTIONS)
@click.option("--output", required=True, type=shared.FILE, help="the small record")
@click.option(
    "--seconds",
    default=100,
    type=click.IntRange(min=1),
    help="stop cutting after this long, and write the smallest so far (default: 100)",
)
@click.option(
    "--settings",
    "with_settings",
    is_flag=True,
    help="also put settings back to their defaults, and name those that matter",
)
def minimize(output: Path, seconds: int, with_settings: bool, **flags: Any) -> None:
    """Cut a record's lists down, while A and B both answer and still differ in the same keys.

    Exits 0 if it wrote the record, and 2 otherwise.
    """
    (settings, query), announce = _prepare(flags, output), shared.announcer(flags)
    with closing(Sides(settings)) as sides:
        started = sides.start(query.entry.record.timezone, announce, samples=[query.entry])
        small = cut_down(started, query, seconds, announce, with_settings=with_settings)
    write_private(output, small.content)
    before, after = len(query.entry.content), len(small.content)
    size = f"{after:,} bytes, {after / before:.1%} of {before:,}"
    click.echo(printable(f"wrote {output}: {size}, in {counted(small.trials, 'trial')}"))
    if small.stopped_by:
        click.echo(f"It was stopped by {small.stopped_by}. Minimise the new file to go on.")
    if with_settings:
        _show_settings(small)
    a, b = small.answers
    if (dose := small.original.dose) and dose.has_changed:
        click.echo(f"the original record shows: {dose.summary()}")
    _show(small.query, a, b, "AB", str(output))
    click.secho(
        "warning: the result is still health data. It keeps the record's times, settings and ids: "
        "read it before you share it.",
        fg="yellow",
    )


def _show_settings(small: Minimised) -> None:
    left = small.settings()
    heading = "settings not yet put back" if small.stopped_by else "settings that matter"
    click.echo(
        f"{heading}:" if left else "no setting matters: the difference shows with all at their defaults"
    )
    for name, value in left.items():
        default = f"default {json.dumps(SETTINGS[name].default)}" if name in SETTINGS else "default not known"
        click.echo(printable(f"  {shorten(name, 60)} = {shorten(render(value), 60)} ({default})"))


def _claim(flags: shared.Flags, revisions: RevisionCount, output: Path | None, kind: FileKind) -> Settings:
    outputs = [Output("--output", output, kind)] if output else []
    return claim_outputs(
        shared.options_of(flags), revisions, *outputs, inputs=[flags["file"]], output_file=output
    )


def _prepare(flags: shared.Flags, output: Path | None = None) -> tuple[Settings, RecordQuery]:
    settings = _claim(flags, 2, output, NEW_FILE)
    entry = read_input(flags["file"], settings.known_functions)
    require_known_zones([entry.record])
    try:
        keys = {read_key(key.strip()) for key in flags["keys"]}
    except ValueError as error:
        raise OrefvalError(f"--key: {error}.") from None
    return settings, RecordQuery(entry, settings.timeout, read_rules(settings), keys)


def _show(query: RecordQuery, a: Answer, b: Answer, names: Sequence[str], file: str | None = None) -> None:
    judgement = replace(query, rules=()).judge(a, b)
    judgement.outcome = msgspec.structs.replace(judgement.outcome, path=file or judgement.outcome.path)
    judgement.answers = judgement.answers or (a, b)
    click.echo("\n".join(example_lines(judgement, query.masks.get(judgement.outcome.function, ()), names)))


def _show_log(log: bytes) -> None:
    click.echo(log, err=True, nl=False)
