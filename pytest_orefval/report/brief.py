"""The brief opens a report with the decision, in a few rows that a reviewer can act on."""

import shlex
from collections import Counter
from collections.abc import Iterator

from pytest_orefval.base.section import Brief, Entry, Step, Text, for_public, for_user, link_to_record, quoted
from pytest_orefval.base.settings import REVIEW, TRIAL
from pytest_orefval.base.text import counted, first_of
from pytest_orefval.checks.review import ReviewCheck
from pytest_orefval.checks.search import SearchCheck, edits_in_words
from pytest_orefval.compare.dose import CONSEQUENCES, Dose
from pytest_orefval.compare.exact import compare
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.report.contrasts import condition_of
from pytest_orefval.report.examples import both_values, telling_differences
from pytest_orefval.report.review import Review
from pytest_orefval.search.found_folder import FOUND
from pytest_orefval.search.results import ORIGIN, Finding
from pytest_orefval.verdict.decision import Verdict
from pytest_orefval.verdict.recorder import Recorder
from pytest_orefval.verdict.rerun import from_here

_LONGEST_TITLE = 70


def brief_of(review: Review, recorder: Recorder | None) -> Brief:
    rows: dict[str, Text] = {}
    worst, when = next(iter(review.examples), None), None
    if worst:
        when = _when(worst, review)
        rows["Worst" if not worst.accepted else "Accepted"] = _what_changed(worst, review, recorder)
        rows |= {"When": when} if when else {}
        rows["How often"] = _how_often(worst, review)
    assessments = sorted(
        review.decision.assessments, key=lambda each: (not each.has_failed, not each.is_urgent)
    )
    rows |= {label: text for each in assessments for label, text in each.brief.items()}
    others = [each.text for each in review.decision.shortfalls if each.of == "run"]
    if review.verdict is Verdict.INCOMPLETE and not any(
        each.next_step and each.shortfalls for each in assessments
    ):
        rows |= {"No pass": " ".join(others)} if others else {}
    return Brief(_title(review, worst, when), rows, list(_steps(review, recorder)))


def _title(review: Review, worst: Outcome | None, when: Text | None) -> str:
    assessments, check = review.decision.assessments, review.result.checks.get(REVIEW)
    if review.verdict is Verdict.NO_HARM_FOUND:
        return next(each.opening for each in assessments if each.opening).rstrip(".")
    if review.verdict is Verdict.INCOMPLETE:
        is_untested = any(each.next_step and each.shortfalls for each in assessments)
        return "changed code is not tested" if is_untested else "there are no grounds for a pass"
    if review.verdict.exit_code and not (worst and not worst.passed):
        return next((each.opening for each in assessments if each.has_failed), "a check failed.").rstrip(".")
    if worst is None:
        is_outside = isinstance(check, ReviewCheck) and check.is_outside
        return "the change lies outside the algorithm" if is_outside else "no answer changed"
    if worst.accepted:
        return "only what the accept rules allow has changed"
    if worst.failed:
        what = "no answer from " + " or ".join(
            side for side, each in zip("AB", worst.statuses, strict=True) if each != "ok"
        )
    elif worst.dose:
        what = CONSEQUENCES[worst.dose.consequences[0]]
    else:
        what = f"other answers from {quoted(worst.function)}"
    condition = for_public(when or "")
    return f"{what} {condition}" if worst.is_synthetic and 0 < len(condition) < _LONGEST_TITLE else what


def _what_changed(outcome: Outcome, review: Review, recorder: Recorder | None) -> Entry:
    answers = recorder.judgement(outcome).answers if recorder else ()
    public = (
        outcome.dose.effect
        if outcome.dose and outcome.changes_dose
        else quoted(outcome.difference(with_values=False), 300)
    )
    if outcome.dose and outcome.changes_dose:
        text = _both_doses(outcome.dose)
    elif answers and outcome.failed:
        failures = zip("AB", answers, strict=True)
        text = "; ".join(f"{side}: {quoted(each.describe().splitlines()[0])}" for side, each in failures)
    elif answers:
        comparison = compare(answers[0].body, answers[1].body, review.result.masks.get(outcome.function, ()))
        changes = (
            f"{quoted(each.path.removeprefix('output.'))} of {quoted(outcome.function)} goes from "
            + " to ".join(quoted(value, 130) for value in both_values(each))
            for each in telling_differences(outcome, comparison)
        )
        text = next(changes, public)
    else:
        text = public
    after = (
        f", after a change in {first_of(list(map(quoted, outcome.differed_earlier)), 3)}"
        if outcome.differed_earlier
        else ""
    )
    after += outcome.limits_mark
    return Entry(
        text + after,
        (text if outcome.is_synthetic else public) + after,
        link=link_to_record(outcome.kind, outcome.path),
    )


def _both_doses(dose: Dose) -> str:
    a, b, parts = dose.a, dose.b, []
    if a.units != b.units:
        bolus = f"a microbolus of {b.microbolus}" if b.units else "no microbolus"
        parts.append(f"{bolus}, where A gives {a.microbolus}")
    if a.temp_basal != b.temp_basal:
        parts.append(
            f"a temp basal of {b.temp_basal}"
            if b.rate and not b.cancels
            else f"no new temp basal ({b.temp_basal})"
        )
        parts[-1] += (
            f", where A has {a.temp_basal}"
            if a.rate and not a.cancels
            else f", where A sets none ({a.temp_basal})"
        )
    size = dose.size().rpartition("; ")[2]
    return "; ".join(parts or [dose.effect]) + (f" ({size})" if size else "")


def _when(worst: Outcome, review: Review) -> Text | None:
    """A finding has only the edits that it needs, and so says more than a pattern among records."""
    search = review.result.checks.get(ORIGIN)
    found = (
        [each for each in search.found if not each.outcome.passed] if isinstance(search, SearchCheck) else []
    )
    own = [each for each in found if worst in (each.outcome, each.followed)]
    pattern = condition_of(review, worst) if not own else None
    alike = [each for each in found if not each.beyond_limits and _is_alike(each, worst)]
    finding = next(iter(own or sorted(alike, key=lambda each: len(each.edits))), None)
    if finding is None:
        return pattern
    words = edits_in_words(finding)
    if own and worst.assumed:
        words = Entry(*(f"{each}, and {worst.assumed}" for each in (words.text, words.public)))
    if own:
        return words
    examples = [f"for example {each}" for each in (words.text, words.public)]
    if pattern is None:
        return Entry(*examples)
    return Entry(f"{for_user(pattern).text}; {examples[0]}", f"{for_public(pattern)}; {examples[1]}")


def _is_alike(finding: Finding, worst: Outcome) -> bool:
    if worst.dose and worst.changes_dose:
        dose = finding.dosing.dose if finding.dosing else None
        return dose is not None and dose.consequences[0] == worst.dose.consequences[0]
    return finding.outcome.function == worst.function


def _how_often(worst: Outcome, review: Review) -> str:
    evidence = review.evidence
    if worst.changes_dose:
        alike = [each for each in review.examples if each.changes_dose]
        total = sum(each.function == DOSING_FUNCTION for each in evidence.planned)
        changed = len(evidence.of_the_plan(alike)) or "none"
        parts = [f"{changed} of {counted(total, 'determination')}"] if total else []
    else:
        alike = [each for each in review.examples if not each.followed_from]
        counts = Counter(each.function for each in alike if not each.origin)
        parts = [f"{n} of {review.records[name]} {quoted(name)} records" for name, n in counts.most_common(3)]
        parts = parts or ([f"none of {evidence.amounts()}"] if evidence.planned else [])
    if followed := sum(each.check not in (ORIGIN, TRIAL) and bool(each.followed_from) for each in alike):
        parts.append(f"{followed} that a differing record led to")
    if episodes := sum(each.check == TRIAL for each in alike):
        parts.append(f"{counted(episodes, 'episode')} of the trial")
    if found := sum(each.check == ORIGIN for each in alike):
        parts.append(f"{found} that search found")
    return f"{'the dose' if worst.changes_dose else 'an answer'} changed in {', and in '.join(parts)}"


def _steps(review: Review, recorder: Recorder | None) -> Iterator[Step]:
    check, verdict, (a, b) = review.result.checks.get(REVIEW), review.verdict, review.result.sides
    if not isinstance(check, ReviewCheck):
        are_commits = all(len(side.commit) >= 40 and side.commit.isalnum() for side in (a, b))
        names = f"{a.commit[:12]}{'...' if b.behind else ' '}{b.commit[:12]}" if are_commits else "A B"
        yield Step("To test the change in every way", f"orefval review {names}")
        return

    def again(flags: str) -> Entry:
        return Entry(f"{check.command} {flags}", f"{check.public_command} {flags}")

    if TRIAL not in review.result.checks and any(each.changes_dose for each in review.examples):
        search = review.result.checks.get(ORIGIN)
        lender = search.lender() if isinstance(search, SearchCheck) else None
        lent = (
            [
                f" --settings-from {shlex.quote(each)}"
                for each in (from_here(lender[0]) or "", f"output/{FOUND}/{lender[0].name}")
            ]
            if lender
            else ["", ""]
        )
        commands = zip((check.trial_command, check.public_trial_command), lent, strict=True)
        yield Step("To see whether the changed doses send anybody low", Entry(*map("".join, commands)))
    if verdict is Verdict.DIFFERENT:
        yield Step("To see it again", again(f"--seed {check.seed}"))
        if review.evidence.differing and recorder and recorder.mismatch_file:
            files = (from_here(recorder.mismatch_file), "output/mismatches-*.json")
            draft = Entry(*(f"orefval accept suggest {file} --output accept.toml" for file in files))
            yield Step("If it is meant, draft the rules to give with --accept", draft)
    elif verdict is Verdict.INCOMPLETE:
        advice = [
            each.next_step for each in review.decision.assessments if each.next_step and each.shortfalls
        ]
        if any(each.may_be_searched_for for each in review.decision.assessments):
            yield Step("To search for longer", again("--seconds 300"))
        yield from (Step(words, again("--accept accept.toml")) for words in advice)
        if not advice:
            yield Step("Once that is mended", again(f"--seed {check.seed}"))
    else:
        yield Step("Nothing here stands against a merge. To look further", again(f"--seed {check.seed + 1}"))
