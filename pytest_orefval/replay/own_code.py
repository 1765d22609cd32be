"""An experiment shows whether a user's worker runs its revision, or a copy that both sides would share.

The worker is started in a scratch copy whose code is spoiled. If it answers as it does in the real copy,
that code is not what it runs. Code is spoiled and not removed, since a worker that rightly prefers its own
folder would otherwise fall back on an installed copy.
"""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, is_text
from pytest_orefval.base.text import first_of, printable
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import STATUSES
from pytest_orefval.replay.engine import Side
from pytest_orefval.replay.fingerprint import files_named_by
from pytest_orefval.replay.protocol import ProtocolEngine
from pytest_orefval.replay.worker_choice import choose_side
from pytest_orefval.revisions.builds import Build
from pytest_orefval.revisions.extent import CODE_SUFFIXES, AlgorithmFiles, is_package, is_test_or_doc

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

_NO_LANGUAGE_ACCEPTS = ")(\n"
_LARGEST_FILE_KEPT = 2**20
_TOP_LEVEL_IMPORT = re.compile(r"(?m)^(?:from (\w+)|import ([\w., ]+))")


@dataclass(frozen=True)
class Experiment:
    side: Side
    build: Build
    zone: str
    timeout: float
    samples: Callable[[], Sequence[Input]]

    def require_own_code(self, other: Build) -> Iterator[str]:
        """Raise if the worker does not run its revision, and yield a warning if that is left in doubt."""
        if any(os.access(self.build.root / path, os.X_OK) for path in self._named - self._sources):
            return  # It is compiled, and could not start without that product.
        if imported := self._imported_modules():
            for module, files in imported.items():
                # Any reply shows that it got past its imports.
                if self._answers_alike(self._sources - files, evidence=STATUSES):
                    raise self._refusal(f"its module {module}")
            return
        build, place = self.build, self.build.revision_root.relative_to(self.build.root)
        scripts = (self._named & self._sources) | set(map(str, build.recipe.scripts))
        changed = sorted(dict(build.revision_files.items() - other.revision_files.items()))
        taken = [path for path in changed if str(place / path) not in scripts]
        has_same_scripts = taken == changed
        if taken:
            taken = list(filter(AlgorithmFiles(build.revision_root, build.revision_files).include, taken))
        # Node reads from package.json what kind of module a script is.
        manifests = {path for path in self._sources if path.rpartition("/")[2] == "package.json"}
        kept = scripts | (manifests - {str(place / path) for path in taken})
        if taken and self._answers_alike(kept, evidence=["ok"]):
            names = first_of(taken, 3)
            if has_same_scripts:
                advice = " If its script is the whole algorithm, A and B do not differ in that."
                raise self._refusal(f"{names}, in which A and B differ", advice)
            yield printable(
                f"the worker of {self.side.label} answers without {names}, in which A and B differ"
            )

    def _refusal(self, spoiled: str, more: str = "") -> OrefvalError:
        return OrefvalError(
            printable(
                f"the worker of {self.side.label} does not run that revision: it gave the same answers in a "
                f"copy without {spoiled}. An editable install, PYTHONPATH or a path in its script may lead "
                f"to a checkout. Have it load the algorithm from its current folder.{more}"
            )
        )

    @cached_property
    def _sources(self) -> set[str]:
        """These are the copy's files that its build did not make, from the copy's root."""
        build, recipe = self.build, self.build.recipe
        place = build.revision_root.relative_to(build.root)
        around = [entry.path for entry in recipe.harness.snapshot.entries] if recipe.harness else []
        return {*around, *map(str, recipe.scripts), *(str(place / path) for path in build.revision_files)}

    @cached_property
    def _named(self) -> set[str]:
        paths = (os.path.relpath(file, self.build.root) for file in files_named_by(self.side))
        return {path for path in paths if path in self.build.files}

    def _imported_modules(self) -> dict[str, set[str]]:
        """Return the files of each of the copy's Python modules that the worker's scripts always import."""
        scripts = [file for file in files_named_by(self.side) if is_text(file) and _is_python(file)]
        names = {name for script in scripts for name in _imports(script)}
        # A helper beside the script may be what imports the algorithm.
        for helper in [script.with_name(f"{name}.py") for script in scripts for name in names]:
            if helper.is_file():
                names |= {name for name in _imports(helper) if not helper.with_name(f"{name}.py").exists()}
        modules: dict[str, set[str]] = {}
        for file in map(PurePosixPath, sorted(self._sources) if names else ()):
            module = (
                file.parent if file.name == "__init__.py" else file.with_name(file.name.removesuffix(".py"))
            )
            is_top_level = module != file and str(module.parent / "__init__.py") not in self._sources
            if is_top_level and module.name in names and not is_test_or_doc(str(file)):
                inside = {path for path in self._sources if path.startswith(f"{module}/")}
                modules.setdefault(module.name, set()).update(inside, [str(file)])
        return modules

    def _answers_alike(self, kept: Collection[str], evidence: Collection[str]) -> bool:
        with (
            explaining_os_errors(f"try the worker of {self.side.label}"),
            tempfile.TemporaryDirectory(dir=self.side.scratch, ignore_cleanup_errors=True) as folder,
        ):
            copy = replace(self.build, root=Path(folder, "root"))
            _copy_spoiled(self.build, copy.root, kept)
            # An honest worker is likely to fail as it starts.
            with suppress(OrefvalError):
                answers = self._answers(choose_side(self.side.label, copy, self.side.worker))
                return any(status in evidence for status, _ in answers) and answers == self._answers(
                    self.side
                )
        return False

    def _answers(self, side: Side) -> list[tuple[str, object]]:
        """Return each sample's status and output. An error's text may name the folder, so it is left out."""
        # If it does import a checkout, Python must leave nothing there.
        side = msgspec.structs.replace(side, variables=side.variables | {"PYTHONDONTWRITEBYTECODE": "1"})
        answers: list[tuple[str, object]] = []
        with closing(ProtocolEngine(side, self.zone, self.timeout, None)) as engine:
            noisy_keys = engine.declaration().nondeterministic_keys
            for sample in self.samples():
                (answer,) = engine.replay([sample])
                output: Any = None
                with suppress(ValueError, RecursionError):
                    output = answer.output
                for key in noisy_keys.get(sample.record.function, ()) if isinstance(output, dict) else ():
                    output.pop(key, None)
                answers.append((answer.status, output))
        return answers


def _is_python(script: Path) -> bool:
    with script.open("rb") as stream:
        return script.suffix == ".py" or bool(re.match(rb"#!.*python", stream.readline(200)))


def _imports(script: Path) -> set[str]:
    statements = _TOP_LEVEL_IMPORT.findall(script.read_text("utf-8", "replace"))
    names = {name for one, several in statements for name in re.findall(r"(?:^|,) *(\w+)", one or several)}
    return names - sys.stdlib_module_names


def _copy_spoiled(build: Build, root: Path, kept: Collection[str]) -> None:
    """Copy what is kept, put nonsense in the place of other code, and leave out the rest."""
    root.mkdir()
    for path in build.files:
        if is_package(path) and path not in kept:
            continue
        original, copy = build.root / path, root / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        if original.is_symlink():
            if not (target := original.readlink()).is_absolute():
                copy.symlink_to(target)
        elif original.is_dir():
            copy.mkdir(exist_ok=True)
        elif path in kept and original.is_file() and original.stat().st_size <= _LARGEST_FILE_KEPT:
            shutil.copy(original, copy)
        elif path.endswith(CODE_SUFFIXES):
            copy.write_text(_NO_LANGUAGE_ACCEPTS)
