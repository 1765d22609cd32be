"""These commands make something to try the plugin on."""

import shlex
from pathlib import Path

import click

from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.text import counted
from pytest_orefval.synth.corpora import DEFAULT_MIX, MIXES, write_corpus
from pytest_orefval.synth.sample import lay_out


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def demo(folder: Path) -> None:
    """Lay out the sample repository and a synthetic corpus in DIR, which must be new or empty."""
    with explaining_os_errors("lay out the sample"):
        lay_out(folder)
        # It makes DIR pytest's rootdir, whatever project lies around it.
        (folder / "pytest.ini").write_text("[pytest]\n")
    click.echo(
        "The sample algorithm (not Trio, and not for dosing) and a synthetic corpus are ready. Try:\n\n"
        f"    cd {shlex.quote(str(folder))}\n"
        "    pytest --orefval-a dev --orefval-b perf/oref-swift\n"
        "    pytest --orefval-a dev --orefval-b fix/rate-rounding\n"
        "    pytest --orefval-a dev --orefval-b feature/eating-soon\n"
        "    orefval search dev feature/eating-soon --output found"
    )


@click.command()
@click.option("--output", required=True, metavar="DIR", type=click.Path(path_type=Path), help="New or empty.")
@click.option("--count", default=200, show_default=True, type=click.IntRange(min=1), help="How many records.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same bytes.")
@click.option(
    "--mix",
    default=DEFAULT_MIX,
    show_default=True,
    type=click.Choice(list(MIXES)),
    help="wide varies every setting and situation. typical has the real corpus's proportions.",
)
@click.option(
    "--function",
    "functions",
    multiple=True,
    metavar="NAME",
    help="Only this one, such as meal or mealInput; repeatable.",
)
def synth(output: Path, count: int, seed: int, mix: str, functions: tuple[str, ...]) -> None:
    """Write a synthetic corpus."""
    write_corpus(output, count, seed, mix=mix, functions=functions)
    click.echo(f"Wrote {counted(count, 'synthetic record')} to {output}")
