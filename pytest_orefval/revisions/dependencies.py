"""A Node project that has no build gets the packages that its algorithm requires, with no script run."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from pytest_orefval.base import cache
from pytest_orefval.base.files import hash_of, remove_tree
from pytest_orefval.base.json_text import as_text
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import Announce, first_of
from pytest_orefval.revisions.npm import INSTALL_OPTIONS, run_npm

_REQUIRE = re.compile(r"""\brequire\s*\(\s*["'`]([^"'`\n]+)["'`]""")
_PACKAGE = re.compile(r"(@[^/]+/)?[^/]+")
_LOCKS = ("npm-shrinkwrap.json", "package-lock.json")
_MODULES, _MANIFEST = "node_modules", "package.json"


def install_missing(root: Path, settings: Settings, announce: Announce) -> None:
    """Revisions that name the same packages get copies of one installation, and so the same versions."""
    if not (missing := _missing(root)):
        return
    files = {_MANIFEST: json.dumps({"dependencies": missing}).encode()}
    if lock := next((name for name in _LOCKS if (root / name).is_file()), None):
        files[lock] = (root / lock).read_bytes()  # npm keeps to its versions, and drops what is not named.
    folder = cache.cache_folder(settings.cache, "packages") / f"npm-{hash_of(sorted(files.items()))[:32]}"
    stamp = folder / cache.BUILD_STAMP
    with FileLock(folder.with_suffix(".lock")):
        if not stamp.exists() or (settings.no_cache and stamp.read_text() != settings.run_id):
            announce(f"installing {first_of(list(missing), 5)} with npm")
            remove_tree(folder)
            folder.mkdir()
            for name, content in files.items():
                (folder / name).write_bytes(content)
            doing = (
                f"install {first_of(list(missing), 5)}, which package.json names (or give --orefval-build)"
            )
            run_npm(
                folder,
                doing,
                "install",
                *INSTALL_OPTIONS,
                "--no-bin-links",
                "--install-links",
                f"--prefix={folder}",
            )
            stamp.write_text(settings.run_id)
        for package in (folder / _MODULES).iterdir():
            if package.is_dir() and (package.name[0] == "@" or not (root / _MODULES / package.name).exists()):
                shutil.copytree(package, root / _MODULES / package.name, dirs_exist_ok=True)


def _missing(root: Path) -> dict[str, str]:
    """Return the packages that lib/ requires and package.json names, but the revision does not hold."""
    named: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError, AttributeError):  # The worker then says what it lacks.
        manifest = json.loads(as_text((root / _MANIFEST).read_bytes()))
        named = {**manifest.get("devDependencies", {}), **manifest.get("dependencies", {})}
        named.pop(manifest.get("name"), None)
    files, required = list(root.glob("lib/**/*.js")) if named else [], set()
    for file in files:
        for request in _REQUIRE.findall(file.read_text("utf-8", "replace") if file.is_file() else ""):
            if request.startswith("."):
                other = (file.parent / request.removesuffix(".js")).resolve()
                files += [
                    each
                    for each in (Path(f"{other}.js"), other / "index.js")
                    if each not in files and each.is_file()
                ]
            elif package := _PACKAGE.match(request):
                required.add(package[0])
    wanted = {
        name: named[name] for name in sorted(required & named.keys()) if not (root / _MODULES / name).exists()
    }
    return {
        name: f"file:{root / spec[5:]}" if str(spec).startswith("file:") else spec
        for name, spec in wanted.items()
    }
