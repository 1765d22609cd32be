"""Saved results are read here. Each earlier version is migrated to the next, by its number alone."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.options import CHECKS
from pytest_orefval.checks.interface import check_named
from pytest_orefval.checks.invariants.check import checked_item
from pytest_orefval.checks.invariants.outcome import Standing
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.replay.answer import Source
from pytest_orefval.search.results import ORIGIN
from pytest_orefval.verdict.result import VERSION, Result

_LIMITS_OF_VERSION_1 = ["number", "low-glucose", "stale-glucose", "max-iob", "microbolus", "max-basal"]


class _Head(msgspec.Struct):
    format: Literal["orefval-result"]
    version: int
    checks: dict[str, msgspec.Raw] = {}


def load_result(path: Path) -> Result:
    with explaining_os_errors("read a saved result"):
        saved = path.read_bytes()
    try:
        head = msgspec.json.decode(saved, type=_Head)
        if head.version == 1:
            saved = msgspec.json.encode(_from_version_1(msgspec.json.decode(saved)))
            head = msgspec.json.decode(saved, type=_Head)
        if head.version != VERSION:
            raise ValueError(f"its version is {head.version}. Upgrade pytest-orefval")
        if unknown := head.checks.keys() - {option.name for option in CHECKS}:
            raise ValueError(f"it has the unknown check {min(unknown)!r}. Upgrade pytest-orefval")
        result = msgspec.json.decode(saved, type=Result)
        result.checks = {
            name: msgspec.json.decode(fields, type=check_named(name)) for name, fields in head.checks.items()
        }
    except (msgspec.DecodeError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise OrefvalError(f"{path} is not a result that this version can read: {error}.") from None
    return result


def _from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    """Many of its keys are optional, since the first release did not write them."""
    skipped, checks = old.get("skipped", {}), _checks_of_version_1(old)
    invariants = msgspec.convert(
        old.get("invariants", []), list[tuple[str, str, str, Standing, Standing, tuple[Source, ...], float]]
    )
    for survey in old.get("surveys", {}).values():
        # Its ratios are of unknown processes, and so count as one sample.
        survey["timings"] = [
            *survey.get("timings", ()),
            *([[[], r] for r in [survey.get("timeRatios")] if r]),
        ]
    texts = {"run": old.get("unchecked", []), "trees": old.get("doubts", []), "shards": old.get("gaps", [])}
    texts["run"] += (old.get("search") or {}).get("shortfalls", [])
    on_errors = {
        rule["number"] for rule in old.get("rules", ()) if rule.get("statuses") == ["error", "error"]
    }
    if any(on_errors.intersection(each.rules) for each in msgspec.convert(old["outcomes"], list[Outcome])):
        texts["run"].append("An earlier release accepted two errors without comparing them: run it again.")
    return old | {
        "version": 2,
        "corpus": {
            "records": old["corpusRecords"],
            "functions": old.get("corpusFunctions", {}),
            "isSubset": old.get("isSubset", False),
            "skipped": skipped,
            "skippedUnnamed": old.get("skippedUnnamed", 0),
            "brokenFiles": old.get("brokenFiles", len(skipped.get("not JSON", ()))),
        },
        "checks": checks,
        "outcomes": [
            *old.get("outcomes", []),
            *(e["outcome"] for e in checks.get(ORIGIN, {}).get("found", ())),
        ],
        "items": [checked_item(*each) for each in invariants],
        "noise": {"replayedAgain": old.get("replayedAgain", 0), "keys": old.get("noise", [])},
        "rerun": {
            "options": [each for each in old.get("rerun", []) if "=" in each],
            "folder": old.get("rerunFrom", ""),
            "isPartial": old.get("rerunIsPartial", False),
        },
        "shortfalls": [{"text": text, "of": of} for of in texts for text in texts[of]],
    }


def _checks_of_version_1(old: dict[str, Any]) -> dict[str, Any]:
    def mode(key: str) -> str:
        return "require" if old.get(key) else "report"

    checked = _LIMITS_OF_VERSION_1 if old.get("hasLimits") else []
    checks: dict[str, Any] = {"dose-limits": {"mode": mode("requiresLimits"), "checked": checked}}
    if "--orefval-loop" in old.get("rerun", ()):
        checks["loop"] = {"mode": "on"}
    if old.get("hasInvariants"):
        checks["invariants"] = {"mode": "on", "notes": old.get("doubtful", [])}
    if search := old.get("search"):
        for finding in search["found"]:
            finding["outcome"] = msgspec.structs.replace(
                msgspec.convert(finding["outcome"], Outcome),
                origin=ORIGIN,
                is_synthetic=not finding["start"],
                is_beyond_limits=bool(finding.get("beyondLimits")),
            )
        checks[ORIGIN] = {**search, "mode": str(search["seconds"])}
    return checks | {"coverage": {"mode": mode("requiresCoverage"), "coverage": old.get("coverage")}}
