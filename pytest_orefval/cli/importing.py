"""`orefval import`."""

import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.guard import NEW_FOLDER, Output, check_outputs
from pytest_orefval.base.text import Announce, shorten
from pytest_orefval.cli import flags as shared
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.choices import Choices
from pytest_orefval.importing.doubts import KINDS
from pytest_orefval.importing.fidelity import Ask, Audit
from pytest_orefval.importing.given_settings import read_given_settings
from pytest_orefval.importing.importer import Import
from pytest_orefval.importing.period import period_between
from pytest_orefval.importing.values import zone_named
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.replay.sides import Sides
from pytest_orefval.verdict.outputs import claim_outputs

_SECONDS_BETWEEN_LINES = 3


@click.command("import")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--output",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="for the corpus: new or empty",
)
@click.option("--timezone", metavar="ZONE", help="for sources that name none, such as Europe/Berlin")
@click.option(
    "--settings", type=shared.FILE, help="what the sources lack, such as max_iob: TOML, JSON or Trio's CSV"
)
@click.option(
    "--every",
    default=Choices.every_minutes,
    metavar="MINUTES",
    type=click.IntRange(min=1, max=10**7),
    help="how far apart a Nightscout export's records are (default: 60)",
)
@click.option("--from", "start", metavar="DATE", help="no record before this day or time, such as 2025-01-15")
@click.option("--to", "end", metavar="DATE", help="no record after this day or time")
@click.option(
    "--take",
    multiple=True,
    type=click.Choice([*KINDS, "all"], case_sensitive=False),
    help="import the moments with this doubt all the same; may be repeated",
)
@click.option(
    "--rev", "a", metavar="REV", help="replay the app's decisions on this revision, and keep them as records"
)
@shared.plugin_options(*shared.REVISION_OPTIONS)
@click.option("--quiet", "-q", is_flag=True, help="no progress on standard error")
def import_(sources: tuple[Path, ...], output: Path, timezone: str | None, **flags: Any) -> None:
    """Make a corpus from Nightscout exports, Trio's batches, OpenAPS rigs or AndroidAPS's replay files.

    A SOURCE is a file, a folder or a zip. Exits 0 if it wrote a record, and 2 otherwise.
    """
    check_outputs([Output("--output", output, NEW_FOLDER)])
    if timezone is not None and not zone_named(timezone):
        raise OrefvalError(f"--timezone: {shorten(timezone, 60)!r} is no IANA zone, such as Europe/Berlin.")
    account, announce = Account(), shared.announcer(flags)
    given = read_given_settings(flags["settings"], account) if flags["settings"] else {}
    taken, period = (
        KINDS if "all" in flags["take"] else flags["take"],
        period_between(flags["start"], flags["end"]),
    )
    with ExitStack() as held:
        revision = None
        if flags["a"] is not None:
            settings = claim_outputs(shared.options_of(flags), 1, output_file=output.absolute())
            sides = held.enter_context(closing(Sides(settings)))

            def revision(zone: str) -> Ask:
                replayer = Replayer(sides.start(zone, announce), settings.timeout, running=sides.running)
                return partial(held.enter_context(replayer).ask, 0)

        choices = Choices(zone_named(timezone), given, flags["settings"], flags["every"], period)
        try:
            fidelity = Import(choices, account, Audit(taken, revision), _now_and_then(announce)).run(
                sources, output
            )
        except OrefvalError as error:
            raise OrefvalError("\n".join([str(error), *account.left_out_lines()])) from None
    if account.imported:
        account.note(
            f"wrote {output}. Its records are health data, though they hold no note, name or device id."
        )
    click.echo("\n".join([*account.lines(), *fidelity]))
    if not account.imported:
        raise OrefvalError("nothing was imported. The lines above say what was left out, and why.")


def _now_and_then(announce: Announce) -> Announce:
    due = 0.0

    def show(message: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            announce(message)

    return show
