"""The options of `assess_treatment`."""

from dataclasses import dataclass
from typing import ClassVar

from speciesbridge.errors import InputError
from speciesbridge.hints import Hint
from speciesbridge.model.options import declare_option
from speciesbridge.workflows.comparison.options import MAX_DRAWS, MIN_DRAWS
from speciesbridge.workflows.options import PairOptions


@dataclass(frozen=True, kw_only=True, eq=False)
class TreatmentOptions(PairOptions):
    """The arms of the experiment, and how they are tested."""

    split_by: ClassVar[None] = None  # type: ignore[misc]  # removes the inherited option
    covariates: tuple[str, ...] = declare_option(
        "column",
        "Column of the animals to adjust for, such as batch.",
        default=(),
        repeatable=True,
        aliases=("--covariate",),
    )
    group: str | None = declare_option("column", "Column of the arms, or two joined as diet:drug. Required.")
    control: tuple[object, ...] = declare_option(
        "text", "Its value for healthy, untreated animals. Required.", default=(), repeatable=True
    )
    disease: tuple[object, ...] = declare_option(
        "text", "Its value for diseased, untreated animals. Required.", default=(), repeatable=True
    )
    treated: tuple[object, ...] = declare_option(
        "text", "Its value for diseased, treated animals. Required.", default=(), repeatable=True
    )
    treated_control: tuple[object, ...] = declare_option(
        "text", "Its value for healthy, treated animals, if there are any.", default=(), repeatable=True
    )
    permutations: int = declare_option(
        "integer",
        "Permutations between the disease and treated arms.",
        default=2000,
        bounds=(MIN_DRAWS, MAX_DRAWS),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("group", "control", "disease", "treated"):
            if not getattr(self, name):
                example = Hint(group="arm", control="sham", disease="vehicle", treated="drug")
                raise InputError(t"{Hint(**{name: ...})} is required. Name the arms, as in {example}.", name)
