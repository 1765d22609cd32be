"""The entry points that a record can be for."""

from collections.abc import Collection

from pytest_orefval.base.errors import OrefvalError

OREF_FUNCTIONS = ("autosens", "determineBasal", "iob", "makeProfile", "meal")


def function_named(spelling: str, known: Collection[str]) -> str:
    """The function that a user means by `meal` or `mealInput`."""
    for name in (spelling, spelling.removesuffix("Input")):
        if name in known:
            return name
    raise OrefvalError(
        f"unknown function {spelling!r}. Choose from {', '.join(sorted(known))}, "
        "or declare your own with --orefval-known-function."
    )
