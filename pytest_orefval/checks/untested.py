"""The gate parts the changed lines that did not run into the untested and the excused."""

from collections.abc import Sequence

import msgspec

from pytest_orefval.base.section import quoted
from pytest_orefval.compare.untested import Untested
from pytest_orefval.coverage.measure import Coverage


class Gate:
    def __init__(self, coverage: Coverage, exceptions: Sequence[Untested], *, excuses_harmless: bool) -> None:
        self._exceptions, self.stale = exceptions, list(exceptions)
        parts = {"": Coverage(coverage.why_not)}
        for path, file in coverage.files.items():
            harmless = {change: why for why, changes in file.harmless.items() for change in changes}
            texts = {(row.a, row.b): row.text for row in file.diff}
            unrun = set(file.not_run())
            for a, b in file.changes:
                is_unrun = any(each in unrun for each in (("A", a), ("B", b))) or (b and b in file.no_effect)
                why = (harmless.get((a, b)) if excuses_harmless else "") if is_unrun else ""
                if is_unrun and not why:
                    why = self._excuse(path, f"{texts.get((a, 0), '')}\n{texts.get((0, b), '')}")
                files = parts.setdefault(why or "", Coverage()).files
                (
                    files.get(path) or files.setdefault(path, msgspec.structs.replace(file, changes=[]))
                ).changes.append((a, b))
        for path, cause in coverage.unmeasured.items():
            parts.setdefault(self._excuse(path, ""), Coverage()).unmeasured[path] = cause
        self.untested = parts.pop("")
        self.excused = parts
        """Each reason has the lines that it excuses."""

    def _excuse(self, path: str, text: str) -> str:
        covering = [each for each in self._exceptions if each.covers(path, text)]
        self.stale = [each for each in self.stale if each not in covering]
        return quoted(covering[0].reason) if covering else ""
