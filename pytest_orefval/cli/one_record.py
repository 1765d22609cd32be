"""Commands that work on a single record."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import lies_in, replacing
from pytest_orefval.cli import flags as shared

if TYPE_CHECKING:
    from pytest_orefval.base.settings import Settings


@click.command("run-one")
@shared.rev_option()
@shared.record_option()
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="in place of standard output")
@click.option("--log", is_flag=True, help="show the algorithm's own log on standard error")
@click.option("--force-timezone", metavar="ZONE", help="replay in this zone, not the record's own")
@shared.strip_option()
@shared.plugin_options(*shared.REVISION_OPTIONS)
@shared.talk_options()
def run_one(
    rev: str | None, file: Path, output: Path | None, log: bool, force_timezone: str | None, **flags: Any
) -> None:
    """Replay one record, and print its envelope.

    Exits 0 if it got an answer, 1 if it failed, and 2 otherwise.
    """
    from pytest_orefval.base.settings import read_settings
    from pytest_orefval.corpus.zones import known_zones
    from pytest_orefval.replay.replayer import read_input, replay_one
    from pytest_orefval.report.examples import describe_answer

    settings = read_settings(shared.given_options(flags, a=rev), Path.cwd(), Path.cwd(), single=True)
    settings = replace(settings, strip=flags["strip"], report_files=(output,) if output else ())
    given, announce = read_input(file, settings), shared.announcer(flags)
    if output:
        require_safe_output(output, settings)
    if force_timezone is not None:
        if force_timezone not in known_zones():
            raise OrefvalError(
                f"--force-timezone: {force_timezone!r} is no IANA zone, such as Europe/Berlin."
            )
        announce(f"replaying in {force_timezone}, though the record is from {given.record.timezone}")
    said, envelope = replay_one(
        given, settings, zone=force_timezone, log=_show if log else None, announce=announce
    )
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        with replacing(output) as stream:
            stream.write(envelope)
    else:
        # A pipe gets the very bytes of the file in a tree.
        click.echo(envelope, nl=sys.stdout.isatty())
    if said.status != "ok":
        click.echo(describe_answer(*said), err=True)
        raise SystemExit(1)


def require_safe_output(output: Path, settings: "Settings") -> None:
    from pytest_orefval.corpus.records import is_record_file

    if is_record_file(output):
        raise OrefvalError(f"--output would overwrite the record {output}. Name another file.")
    if settings.accept and lies_in(output, settings.accept):
        raise OrefvalError(f"--output would overwrite the accept file {output}. Name another file.")
    if lies_in(output, settings.corpus):
        raise OrefvalError(f"--output lies in the corpus {settings.corpus}. Name a file outside it.")


def _show(log: bytes) -> None:
    click.echo(log, err=True, nl=False)
