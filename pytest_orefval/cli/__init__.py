"""The `orefval` command."""

from importlib import import_module
from keyword import iskeyword

import click

from pytest_orefval import __version__
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.text import printable_lines

# A command's module is imported when it runs, so that `diff` does not wait for pytest to load.
_MODULES = {
    "review": "review",
    "compare": "replaying",
    "run": "replaying",
    "diff": "trees",
    "merge": "trees",
    "run-one": "one_record",
    "bisect": "one_record",
    "minimize": "one_record",
    "search": "search",
    "trial": "trial",
    "import": "importing",
    "accept": "accept",
    "cache": "cache",
    "jetlag": "jetlag",
    "demo": "samples",
    "synth": "samples",
}
_with_version = click.version_option(__version__, prog_name="orefval")


class _SetupError(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in _MODULES and name not in self.commands:
            module = import_module(f"{__name__}.{_MODULES[name]}")
            self.add_command(_with_version(getattr(module, name.replace("-", "_") + "_" * iskeyword(name))))
        return self.commands.get(name)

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
@_with_version
def main() -> None:
    """Compare two revisions of oref over recorded inputs."""
