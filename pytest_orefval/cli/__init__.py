"""The `orefval` command."""

import click

from pytest_orefval import __version__
from pytest_orefval.cli.samples import demo, synth
from pytest_orefval.errors import OrefvalError
from pytest_orefval.text import printable_lines


class _SetupError(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except OrefvalError as error:
            raise _SetupError(printable_lines(str(error))) from None
        except KeyboardInterrupt:
            # click's own exit code would be 1, which means that the revisions differ.
            raise _SetupError("interrupted.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="orefval")
def main() -> None:
    """Companion to the pytest-orefval plugin, which compares two revisions of oref over recorded inputs."""


main.add_command(demo)
main.add_command(synth)
