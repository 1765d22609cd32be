"""Revisions published as npm packages."""

import re
import tempfile
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.tools import run_tool
from pytest_orefval.revisions.revision import Revision

INSTALL_OPTIONS = ("--ignore-scripts", "--no-audit", "--no-fund")

_SPEC = re.compile(r"npm:(?P<name>(?:@\w[\w.-]*/)?\w[\w.-]*)@(?P<version>\w[\w.+-]*)", re.ASCII)
_EXACT_VERSION = re.compile(r"\d+\.\d+\.\d+.*")


def resolve_package(spec: str) -> Revision:
    parts = _SPEC.fullmatch(spec)
    if parts is None:
        raise OrefvalError(f"{spec!r} is not of the form npm:NAME@VERSION, such as npm:oref0@0.7.1.")
    name, wanted = parts["name"], parts["version"]
    # A published version never changes, so npm need not be asked about it. A tag such as `latest` moves.
    package = f"{name}@{wanted if _EXACT_VERSION.fullmatch(wanted) else _version_of(spec)}"

    def lay_out(folder: Path) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            # The shallow strategy puts the package's dependencies inside its own folder.
            options = (*INSTALL_OPTIONS, "--install-strategy=shallow")
            run_npm(Path(staging), f"install {spec}", "install", *options, f"--prefix={staging}", package)
            Path(staging, "node_modules", name).rename(folder)

    return Revision(
        spec=spec,
        kind="package",
        commit=package,
        description=f"{package} from npm",
        content=f"npm {package}",
        lay_out=lay_out,
    )


def _version_of(spec: str) -> str:
    with tempfile.TemporaryDirectory() as neutral:
        query = ("view", "--json", "--prefer-online", spec.removeprefix("npm:"), "version")
        found = msgspec.json.decode(run_npm(Path(neutral), f"find {spec}", *query).strip() or b"[]")
    versions = found if isinstance(found, list) else [found]
    if len(versions) != 1:
        raise OrefvalError(f"{spec} matches {len(versions)} releases. Give one exact version.")
    return str(versions[0])


def run_npm(cwd: Path, doing: str, *arguments: str) -> bytes:
    return run_tool(["npm", "--no-update-notifier", *arguments], cwd, doing)
