"""Commands that explain one record's difference: `bisect` and `minimize`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import replacing
from pytest_orefval.base.text import counted, printable, shorten
from pytest_orefval.cli import flags as shared
from pytest_orefval.cli.one_record import require_safe_output

if TYPE_CHECKING:
    from pytest_orefval.base.settings import Settings
    from pytest_orefval.investigate.probes import Probe, Reply


def _common_options() -> Callable[[shared.Command], shared.Command]:
    return shared.stacked(
        click.argument("a"),
        click.argument("b"),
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
    from pytest_orefval.investigate.bisect import Bisection
    from pytest_orefval.revisions.history import title

    settings, probe = _prepare(flags)
    bisection = Bisection(settings, probe, shared.announcer(flags))
    before, suspects = bisection.run()

    def named(commit: str) -> str:
        return shorten(printable(title(bisection.repository, commit)), 160)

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
    _show(bisection.probe, bisection.replies[before], bisection.replies[suspects[-1]], ("before", "after"))
    click.echo(f"\ncommits tested: {len(bisection.replies)}   stepped over: {len(bisection.untestable)}")
    raise SystemExit(int(len(suspects) > 1))


@click.command()
@_common_options()
@click.option(
    "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="the small record"
)
@click.option(
    "--seconds",
    default=100,
    type=click.IntRange(min=1),
    help="stop cutting after this long, and write the smallest so far (default: 100)",
)
def minimize(output: Path, seconds: int, **flags: Any) -> None:
    """Cut a record's lists down, while A and B both answer and still differ in the same keys.

    Exits 0 if it wrote the record, and 2 otherwise.
    """
    from pytest_orefval.investigate.minimize import minimize as cut_down

    settings, probe = _prepare(flags)
    settings = replace(settings, report_files=(output,))
    require_safe_output(output, settings)
    if output.is_file() and output.stat().st_size:
        raise OrefvalError(f"--output would overwrite {output}. Name a new file.")
    output.parent.mkdir(parents=True, exist_ok=True)
    small = cut_down(settings, probe, seconds, shared.announcer(flags))
    with replacing(output) as stream:
        stream.write(small.content)
    before, after = len(probe.given.content), len(small.content)
    size = f"{after:,} bytes, {after / before:.1%} of {before:,}"
    click.echo(printable(f"wrote {output}: {size}, in {counted(small.trials, 'trial')}"))
    if small.stopped_by:
        click.echo(f"It was stopped by {small.stopped_by}. Minimise the new file to go on.")
    a, b = small.replies
    if (dose := small.original.dose) and dose.has_changed:
        click.echo(f"the original record shows: {dose.summary()}")
    _show(small.probe, a, b, "AB", str(output))
    click.secho(
        "warning: the result is still health data. It keeps the record's times, settings and ids: "
        "read it before you share it.",
        fg="yellow",
    )


def _prepare(flags: Mapping[str, Any]) -> "tuple[Settings, Probe]":
    from pytest_orefval.base.settings import read_settings
    from pytest_orefval.compare.accept_file import read_rules
    from pytest_orefval.compare.exact import read_key
    from pytest_orefval.corpus.zones import require_known_zones
    from pytest_orefval.investigate.probes import Probe
    from pytest_orefval.replay.replayer import read_input

    settings = read_settings(shared.given_options(flags, a=flags["a"], b=flags["b"]), Path.cwd(), Path.cwd())
    given = read_input(flags["file"], settings)
    require_known_zones([given.record])
    try:
        keys = {read_key(key.strip()) for key in flags["keys"]}
    except ValueError as error:
        raise OrefvalError(f"--key: {error}.") from None
    rules = read_rules(settings.accept, settings.known_functions) if settings.accept else []
    return settings, Probe(given, settings.timeout, rules, keys)


def _show(probe: "Probe", a: "Reply", b: "Reply", names: Sequence[str], file: str | None = None) -> None:
    import msgspec

    from pytest_orefval.report.examples import example_lines
    from pytest_orefval.verdict.mismatches import Mismatch

    judgement = replace(probe, rules=()).judge(a, b)
    mismatch = msgspec.json.decode(judgement.mismatch, type=Mismatch)
    mismatch.path = file or mismatch.path
    click.echo("\n".join(example_lines(judgement.outcome, mismatch, probe.masked, names)))
