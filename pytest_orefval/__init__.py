"""Do two revisions of an algorithm give the same results on a corpus of recorded inputs?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_orefval.base.errors import OrefvalError
    from pytest_orefval.replay.answer import Answer
    from pytest_orefval.verdict.pair import InvariantResult, Pair, PairResult

__version__ = "0.2.0"
__all__ = ["Answer", "InvariantResult", "OrefvalError", "Pair", "PairResult"]

_HOMES = {
    "Answer": "replay.answer",
    "InvariantResult": "verdict.pair",
    "OrefvalError": "base.errors",
    "Pair": "verdict.pair",
    "PairResult": "verdict.pair",
}


def __getattr__(name: str) -> Any:
    # Every pytest run imports the package, so each name is loaded when it is first used.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
