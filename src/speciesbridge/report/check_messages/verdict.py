"""A verdict, worded from its checks."""

from collections.abc import Iterable

from speciesbridge.hints import Hint, format_message
from speciesbridge.model.verdict import Assessment, Check, Verdict
from speciesbridge.report.check_messages import confounding, evidence, inputs

_DESCRIBERS = confounding.DESCRIBERS | evidence.DESCRIBERS | inputs.DESCRIBERS
# The checks that fail when the target holds no contrast.
_NO_CONTRAST_CODES = {"group_size", "direction", "agreement", "separation", "source_correlation"}
_PREDICTION_ADVICE = (
    t"If the cohort holds only healthy people or only patients, give it as {Hint(reference=...)} in place of "
    t"the target, to get a predicted ranking of human genes."
)


def describe_check(check: Check) -> tuple[str, str]:
    """Return the reason of `check`, and the advice that applies if it failed."""
    reason, advice = _DESCRIBERS[check.code](check)
    return format_message(reason), format_message(advice)


def format_check_notes(checks: Iterable[Check]) -> tuple[str, ...]:
    """Word `checks` as notes, for a result that has no verdict. Absent confounding needs no note."""
    return tuple(
        describe_check(check)[0] if check.passed else "Nothing is called. " + " ".join(describe_check(check))
        for check in checks
        if not (check.passed and check.code == "source_confounding")
    )


def build_verdict(assessment: Assessment) -> Verdict:
    """Word an assessment's checks."""
    wordings = [(check, *describe_check(check)) for check in assessment.checks]
    advice = list(dict.fromkeys(advice for check, _, advice in wordings if not check.passed))
    failed_codes = {check.code for check in assessment.checks if not check.passed}
    if failed_codes & _NO_CONTRAST_CODES and failed_codes.isdisjoint(inputs.DESCRIBERS):
        advice.append(format_message(_PREDICTION_ADVICE))
    return Verdict(
        supported=assessment.supported,
        reasons=[reason for _, reason, _ in wordings],
        advice=advice,
        evidence=assessment.evidence,
        checks=assessment.checks,
    )
