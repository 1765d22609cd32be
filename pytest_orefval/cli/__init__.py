"""The `orefval` command."""

import click

from pytest_orefval import __version__
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.text import printable_lines
from pytest_orefval.cli.cache import cache
from pytest_orefval.cli.investigating import bisect, minimize
from pytest_orefval.cli.jetlag import jetlag
from pytest_orefval.cli.one_record import run_one
from pytest_orefval.cli.replaying import compare, run
from pytest_orefval.cli.samples import demo, synth
from pytest_orefval.cli.trees import diff, merge


class _SetupError(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            with explaining_os_errors("go on"):
                return super().invoke(ctx)
        except OrefvalError as error:
            # Messages name the plugin's options, which here have no prefix.
            raise _SetupError(printable_lines(str(error)).replace("--orefval-", "--")) from None
        except KeyboardInterrupt:
            # click's own exit code would be 1, which means that the revisions differ.
            raise _SetupError("interrupted.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="orefval")
def main() -> None:
    """Compare two revisions of oref over recorded inputs."""


for command in (compare, run, run_one, bisect, minimize, diff, merge, cache, jetlag, demo, synth):
    command = click.version_option(__version__, prog_name="orefval")(command)
    main.add_command(command)
