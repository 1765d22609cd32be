"""The `cache` command."""

from contextlib import closing
from typing import Any

import click

from pytest_orefval.base import cache as kept
from pytest_orefval.base.settings import read_settings
from pytest_orefval.base.text import counted, printable
from pytest_orefval.cli import flags as shared
from pytest_orefval.replay.store import FILE_NAME, Store


@click.command()
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
@click.option("--clear", is_flag=True, help="the same as the argument `clear`")
@shared.plugin_options("cache")
def cache(action: str, clear: bool, **flags: Any) -> None:
    """Show or clear the kept builds, indexes, answers and scratch copies. Nothing else is touched."""
    folder = read_settings(shared.options_of(flags), None).cache
    click.echo(printable(f"cache: {folder}"))
    for kind in kept.KINDS:
        if clear or action == "clear":
            for entry in list(kept.entries(folder, kind)):
                if not kept.remove(entry):
                    click.echo(printable(f"left {entry}, which another run is using"))
        entries = list(kept.entries(folder, kind))
        size, held = sum(map(kept.size_of, entries)), counted(len(entries), "item")
        if kind == "results" and (file := folder / kind / FILE_NAME) in entries:
            with closing(Store(file)) as store:
                held = counted(store.count(), "answer")
        click.echo(f"{kind:12} {size / 2**20:10.1f} MiB  {held}")
