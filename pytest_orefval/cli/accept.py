"""`orefval accept suggest` drafts rules from a mismatch file."""

from pathlib import Path

import click

from pytest_orefval.base.files import write_file
from pytest_orefval.base.guard import NEW_FILE, Output, check_outputs
from pytest_orefval.cli import flags as shared
from pytest_orefval.explain.suggest import suggest_rules
from pytest_orefval.verdict.mismatches import MismatchFile


@click.group()
def accept() -> None:
    """Work with accept rules."""


@accept.command()
@click.argument("mismatch_file", type=shared.FILE)
@click.option("--output", type=shared.FILE, help="a new file, in place of standard output")
def suggest(mismatch_file: Path, output: Path | None) -> None:
    """Draft rules for the differences in a comparison's mismatch file, but never for a dose.

    Review them, and fill in the reasons.
    """
    check_outputs([Output("--output", output, NEW_FILE)] if output else [], inputs=[mismatch_file])
    file = MismatchFile.load(mismatch_file)
    drafts = suggest_rules(
        ((each.function, each.answers) for each in (*file.mismatches, *file.accepted)), file.masks
    )
    if output:
        write_file(output, drafts.encode(errors="backslashreplace"))
    else:
        click.echo(drafts, nl=False)
