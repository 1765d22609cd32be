"""Which of Trio's two algorithms a revision holds, told from the names of its files."""

from collections.abc import Collection

_BUNDLE_FOLDERS = ("Trio/Resources/javascript/", "FreeAPS/Resources/javascript/", "")
_SWIFT_GENERATORS = tuple(
    f"{name}Generator.swift"
    for name in ("Autosens", "Determination", "DetermineBasal", "Iob", "Meal", "Profile")
)


def holds_bundles(paths: Collection[str]) -> bool:
    """The JavaScript that the app ran. `trio-oref/lib` is a reference copy, which it never did."""
    return any(
        all(any(path.startswith(f"{folder}{part}/") for path in paths) for part in ("bundle", "prepare"))
        for folder in _BUNDLE_FOLDERS
    )


def holds_swift_algorithm(paths: Collection[str]) -> bool:
    return any(
        path.endswith(_SWIFT_GENERATORS)
        or not {"OpenAPSSwift", "AlgorithmPackage"}.isdisjoint(path.split("/"))
        for path in paths
    )
