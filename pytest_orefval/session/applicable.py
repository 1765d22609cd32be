"""An option that a run would ignore is an error. A configuration file only gives defaults, for any run."""

from collections.abc import Iterator, Sequence

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.options import OPTIONS, Options

_ONLY_JETLAG = {"planner", "plans", "journeys", "variations", "baseline", "fail-on"}
_FOR_REVISIONS = {"repo", "build", "build-a", "build-b", "harness", "env"}
_BOTH_HALVES = {
    "a",
    "b",
    "cache",
    "output",  # A script may give the same folders to both halves.
    "no-cache",
    "timeout",
    "strict",
    "junit",
    "markdown",
    "html",
    *_FOR_REVISIONS,
}
# Users may well take these to add up. For the rest, the last one given wins, as with pytest's own.
_ONCE = {
    "planner": "For several, keep their plans with `orefval jetlag plan`, and use --orefval-plans.",
    "baseline": "One evaluation can hold several systems.",
}


def require_applicable(options: Options, typed: Sequence[str], command_line: Sequence[str]) -> None:
    """`typed` are the options given for this very run, and `command_line` those among its arguments."""
    problems = [
        *(
            f"--orefval-{name} is given twice. {hint}"
            for name, hint in _ONCE.items()
            if command_line.count(name) > 1
        ),
        *(
            f"{option.flag} does not apply: {why}."
            for option in OPTIONS
            if option.name in typed and option.name in options
            for why in _objections(option.name, options, typed)
        ),
    ]
    if problems:
        raise OrefvalError("\n".join(problems))


def _objections(name: str, options: Options, typed: Sequence[str]) -> Iterator[str]:
    if "planner" not in options and "plans" not in options:
        if name in _ONLY_JETLAG:
            yield "it is for jet-lag planners, and neither --orefval-planner nor --orefval-plans is given"
    elif name not in _ONLY_JETLAG | _BOTH_HALVES:
        switches = [each for each in ("planner", "plans") if each in options]
        configured = " ".join(f"-o orefval_{each}=" for each in switches if each not in typed)
        hint = f". The configuration asks for that: {configured} switches it off" if configured else ""
        yield f"it is for comparing oref, and this run judges jet-lag plans{hint}"
    elif name in _FOR_REVISIONS and "a" not in options:
        yield "it is for revisions, and --orefval-a and --orefval-b are not given"
    elif "planner" not in options and (
        name == "timeout" or (name == "variations" and options.whole_number(name, 0))
    ):
        yield "it is for --orefval-planner, and files of plans run no planner"
    elif (
        name == "fail-on"
        and options.choice(name, "any", "new") == "new"
        and not ("a" in options or "baseline" in options)
    ):
        yield "to tell what is new, give --orefval-baseline, or --orefval-a and --orefval-b"


def set_aside(options: Options, typed: Sequence[str]) -> Options:
    """Drop the configured defaults that the options typed for this run rule out."""
    has_typed_revisions = "a" in typed or "b" in typed
    if has_typed_revisions:
        return options if "baseline" in typed else options.without("baseline")
    if "planner" in options:
        return options.without("a", "b") if "baseline" in typed else options
    return options.without("a", "b") if "plans" in typed else options
