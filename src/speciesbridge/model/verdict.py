"""Checks as data, and the verdict that is worded from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from speciesbridge.hints import Message

type Wording = tuple[Message, Message]  # the reason of a check, and the advice that applies if it failed


@dataclass(frozen=True)
class Check:
    """One condition for support. `report.check_messages` words it, by `code`.

    Attributes
    ----------
    details
        Further JSON values that its message needs, such as a column's name.
    """

    code: str
    passed: bool
    observed: float | None = None
    threshold: float | None = None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Assessment:
    """The checks of a run, failed ones first, and the statistics behind them."""

    checks: list[Check]
    evidence: dict[str, float]

    @property
    def supported(self) -> bool:
        return all(check.passed for check in self.checks)

    def with_checks(self, checks: Sequence[Check]) -> Assessment:
        """Return a copy that also has `checks`. Failed ones among them precede all others."""
        failed, passed = ([check for check in checks if check.passed == state] for state in (False, True))
        return Assessment([*failed, *self.checks, *passed], self.evidence)


@dataclass(frozen=True)
class Verdict:
    """Whether to believe a run.

    Attributes
    ----------
    supported : bool
        Whether every check passed. Otherwise no gene or pathway is called.
    reasons : list of str
        One sentence per check, failed checks first.
    advice : list of str
        What to try when the run is unsupported.
    evidence : dict of float
        The statistics behind the reasons. `strength` summarizes them from 0 to 1, and support needs 0.5.
    checks : list of Check
        The check behind each reason: its `code`, whether it `passed`, the `observed` value, and a `threshold`
        that is a minimum or a maximum according to the check. Empty for a run stored by version 0.2.0.
    """

    supported: bool
    reasons: list[str]
    advice: list[str]
    evidence: dict[str, float]
    checks: list[Check] = field(default_factory=list)
