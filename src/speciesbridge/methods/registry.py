"""The labeling methods by name. Implementations are imported on first use, so `--help` can list them."""

from dataclasses import dataclass
from numbers import Real
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal

from speciesbridge.errors import InputError

if TYPE_CHECKING:
    from speciesbridge.methods.protocol import LabelingMethod


@dataclass(frozen=True)
class MethodEntry:
    """A labeling method and its capabilities.

    Attributes
    ----------
    implementation
        A `LabelingMethod`, as `module:name` below `speciesbridge.methods`.
    gene_test
        The rule in `inference.gene_calls` that applies to its labels.
    has_continuous_score
        Whether its score is meaningful in a target without controls.
    """

    implementation: str
    gene_test: Literal["cross_fitted", "rank_sum"] = "rank_sum"
    uses_l1_ratio: bool = False
    has_continuous_score: bool = False

    def import_function(self) -> LabelingMethod:
        return resolve_name(f"speciesbridge.methods.{self.implementation}")


DEFAULT_METHOD = "anchored"
PAPER_METHODS = ("knn", "svm", "rf", "nn", "ssknn", "sssvm", "ssrf", "ssnn")
METHODS = {
    DEFAULT_METHOD: MethodEntry(
        "anchored.labeling:label_anchored", "cross_fitted", has_continuous_score=True
    ),
    **dict.fromkeys(PAPER_METHODS, MethodEntry("brubaker.labeling:label_brubaker", uses_l1_ratio=True)),
}


def check_l1_ratio(l1_ratio: float) -> None:
    """Require 0 < `l1_ratio` <= 1. Zero is ridge regression, which would select every gene."""
    if not isinstance(l1_ratio, Real) or not 0 < l1_ratio <= 1:
        raise InputError(f"l1_ratio (α) must be above 0 and at most 1, not {l1_ratio!r}.", "l1_ratio")
