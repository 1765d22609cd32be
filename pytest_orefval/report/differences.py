"""These sections add up the mismatches: by function, by key, and by the size of the change."""

from collections import Counter
from collections.abc import Iterator

from pytest_orefval.base.section import Row, Section, quoted
from pytest_orefval.base.values import signed
from pytest_orefval.compare.rounding import ROUNDING_NOISE
from pytest_orefval.report.review import Review, most_first


def difference_sections(review: Review) -> Iterator[Section]:
    differing, surveys = review.evidence.differing, sorted(review.result.surveys.items())
    if not review.examples:
        return
    if differing:
        functions = (f"{quoted(name)}: {n}" for name, n in most_first(each.kind for each in differing))
        pairs = (f"({quoted(pair)}): {n}" for pair, n in most_first(", ".join(e.statuses) for e in differing))
        yield Section(
            "kinds of mismatch",
            [f"mismatches by function: {'   '.join(functions)}", f"status pairs (A, B): {'   '.join(pairs)}"],
        )

    patterns = {(each.kind, each.keys, each.rounding_keys) for each in review.examples}
    real = {(kind, key) for kind, keys, rounding in patterns for key in keys if key not in rounding}
    real_keys = {key for _, key in real}
    largest = [(kind, key, most) for kind, survey in surveys for key, most in sorted(survey.largest.items())]
    largest.sort(key=lambda each: each[2].change.copy_abs(), reverse=True)
    slight = Counter(key for each in differing for key in each.rounding_keys if key in each.open_keys)
    sizes = {key: most.change.copy_abs() for _, key, most in reversed(largest)}

    def row(key: str, records: int) -> Row:
        note = f" ({ROUNDING_NOISE} in {slight[key]})" if slight[key] else ""
        if key not in real_keys:
            note = (
                f" ({ROUNDING_NOISE}, at most {sizes[key]:.1e})" if key in sizes else f" ({ROUNDING_NOISE})"
            )
        return Row(f"{records:7}  {quoted(key)}{note}", (quoted(key) + note, records), {"key": key})

    keys = most_first(key for outcome in differing for key in outcome.open_keys)
    yield Section(
        f"differing keys{' outside the rules' if review.result.rules else ''} (record count)",
        columns=("key", "records"),
        rows=[row(*each) for each in sorted(keys, key=lambda each: each[0] not in real_keys)],
    )
    yield Section(
        "largest differences between numbers (B - A)",
        columns=("key", "change"),
        rows=[
            Row(f"{signed(most.change):>14}  {place}", (place, signed(most.change)), {"text": most.path})
            for kind, key, most in largest
            for place in [quoted(f"{kind} {key}") + ("" if (kind, key) in real else f" ({ROUNDING_NOISE})")]
        ],
        is_public=False,
    )
