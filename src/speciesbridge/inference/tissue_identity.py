"""Identification of a dataset's tissue from the expression ranks of marker genes."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from speciesbridge.genes.tissue_markers import LEUKOCYTE_TISSUE, load_tissue_markers
from speciesbridge.model.membership import is_member

MIN_TISSUE_SCORE = 0.9
MAX_SCORE_GAP = 0.4
_SCORE_FRACTION = 1 / 4  # of a tissue's markers; tumors and cultures retain only some
_MIN_MARKER_COUNT = 3
_MEDIAN_QUANTILE = 0.5
_DETECTED_QUANTILE = 0.8  # for a gene of unknown level: it neither identifies a tissue nor contradicts one


class MarkerProfile(NamedTuple):
    """The marker genes of a dataset, by tissue with at least `_MIN_MARKER_COUNT` measured ones.

    Attributes
    ----------
    quantiles
        Each marker's quantile among the expression levels, in descending order.
    scores
        The quantile that a quarter of the markers reach.
    """

    quantiles: dict[str, dict[str, float]]
    scores: dict[str, float]

    def is_expressed(self, tissue: str, min_score: float) -> bool:
        """Whether the tissue's score reaches `min_score`, and so do enough markers to rule out chance."""
        marker_count = sum(quantile >= min_score for quantile in self.quantiles[tissue].values())
        return self.scores[tissue] >= min_score and marker_count >= _MIN_MARKER_COUNT

    def identify_tissue(self, min_score: float = MIN_TISSUE_SCORE) -> str | None:
        """Return the expressed tissue with the highest score."""
        tissues = (tissue for tissue in self.scores if self.is_expressed(tissue, min_score))
        return max(tissues, key=self.scores.__getitem__, default=None)

    def find_lost_markers(self, other: MarkerProfile) -> dict[str, bool]:
        """For the identified tissue's markers, whether `other` has them below its median.

        Markers that are measured but not highly expressed in this profile are left out.
        """
        tissue = self.identify_tissue() or ""
        own, others = self.quantiles.get(tissue, {}), other.quantiles.get(tissue, {})
        return {
            gene: others[gene] < _MEDIAN_QUANTILE
            for gene in own | others
            if gene in others and own.get(gene, 1) >= MIN_TISSUE_SCORE
        }


def build_marker_profile(evidence: pd.Series, species: str) -> MarkerProfile:
    """`evidence` holds, by own symbol, expression levels or booleans that mark the undetected genes."""
    markers = load_tissue_markers(species)
    all_values = evidence.to_numpy()
    measured = evidence[is_member(evidence.index, markers["symbol"])].to_dict()
    markers = markers[markers["symbol"].isin(measured)]
    values = np.array([measured[symbol] for symbol in markers["symbol"]])
    if evidence.dtype == bool:
        # Stray reads make a gene detected, so a tissue is absent once most of its markers are undetected.
        ranks, fraction = np.where(values, 0, _DETECTED_QUANTILE), 1 / 2
    else:
        expressed = np.sort(all_values[all_values > -np.inf])
        ranks, fraction = np.searchsorted(expressed, values) / len(expressed), _SCORE_FRACTION
    quantiles: dict[str, dict[str, float]] = {}
    tissues, genes = markers["tissue"].tolist(), markers["human"].tolist()
    for row in np.argsort(-ranks, kind="stable"):  # the highest of several paralogs counts
        quantiles.setdefault(tissues[row], {}).setdefault(genes[row], float(ranks[row]))
    quantiles = {tissue: each for tissue, each in quantiles.items() if len(each) >= _MIN_MARKER_COUNT}
    scores = {
        tissue: list(each.values())[math.ceil(fraction * len(each)) - 1] for tissue, each in quantiles.items()
    }
    return MarkerProfile(quantiles, scores)


def are_different_tissues(
    first: MarkerProfile,
    second: MarkerProfile,
    *,
    min_score: float = MIN_TISSUE_SCORE,
    max_gap: float = MAX_SCORE_GAP,
) -> bool | None:
    """Compare the identified tissues. Return None if the markers do not decide.

    The gap is the score that each side's identified tissue loses on the other side, summed over the sides.
    """
    tissues = first.identify_tissue(min_score), second.identify_tissue(min_score)
    if tissues[0] and tissues[0] == tissues[1]:
        return False
    # A dissection may contain several tissues. Leukocytes are no such evidence, as they infiltrate any.
    solid_tissues = (first.scores.keys() & second.scores.keys()) - {LEUKOCYTE_TISSUE}
    if any(
        first.is_expressed(each, min_score) and second.is_expressed(each, min_score) for each in solid_tissues
    ):
        return None
    gap = sum(
        own.scores[tissue] - other.scores[tissue]
        for tissue, own, other in zip(tissues, (first, second), (second, first), strict=True)
        if tissue and tissue in other.scores
    )
    return True if gap > max_gap else None


def are_markers_detected(with_levels: MarkerProfile, without_levels: MarkerProfile) -> bool:
    """Whether `without_levels` detects every measured marker of the tissue that `with_levels` identifies."""
    is_lost = with_levels.find_lost_markers(without_levels)
    if not is_lost or any(is_lost.values()):
        return False
    if with_levels.identify_tissue() != LEUKOCYTE_TISSUE:
        return True
    # Leukocytes infiltrate solid tissues, so their markers must outnumber those of every other tissue.
    detected_counts = {
        tissue: sum(quantile > 0 for quantile in quantiles.values())
        for tissue, quantiles in without_levels.quantiles.items()
    }
    return detected_counts.pop(LEUKOCYTE_TISSUE) > max(detected_counts.values(), default=0)
