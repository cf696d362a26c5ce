"""The options of `compare`."""

from dataclasses import dataclass

from speciesbridge.errors import InputError
from speciesbridge.hints import Hint
from speciesbridge.model.options import declare_option
from speciesbridge.workflows.options import PairOptions

MIN_DRAWS, MAX_DRAWS = 20, 20_000


@dataclass(frozen=True, kw_only=True, eq=False)
class CompareOptions(PairOptions):
    """How sources are tested and ranked."""

    permutations: int = declare_option(
        "integer", "Permutations of each cohort's labels.", default=1000, bounds=(MIN_DRAWS, MAX_DRAWS)
    )
    resamples: int | None = declare_option(
        "integer",
        "Bootstrap draws for the ranking, or 0. Default: 1000, or 20 if the target has no groups.",
        bounds=(0, MAX_DRAWS),
    )
    unlabelled: bool = declare_option(
        "flag", "Ignore the target's groups, and rank by the verdict's evidence.", default=False
    )
    pilot: bool = declare_option(
        "flag", "Add the curve of stability against animals per group.", default=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resamples and self.resamples < MIN_DRAWS:
            raise InputError(
                t"{Hint(resamples=...)} must be 0 or at least {MIN_DRAWS}, not {self.resamples}.", "resamples"
            )
