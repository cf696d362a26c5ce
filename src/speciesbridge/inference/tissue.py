"""The check that a source and a target come from one tissue."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from speciesbridge.genes.orthologs import map_to_human
from speciesbridge.inference.tissue_identity import (
    are_different_tissues,
    are_markers_detected,
    build_marker_profile,
)
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.membership import find_indices
from speciesbridge.model.signature import Signature
from speciesbridge.model.verdict import Check
from speciesbridge.preprocessing.tissues import find_undetected_genes, get_expression_levels

_MAX_MISMATCH = 0.09
_TOP_FRACTION = 0.01  # a tissue's own products are among its most abundant transcripts
_LOW_FRACTION = 1 / 3
_MIN_SHARED_GENES = 2000
_EXAMPLE_COUNT = 3


class TissueComparison(NamedTuple):
    """For each side's most expressed genes, in descending order: whether the other side lacks them."""

    is_different: bool
    source_genes: dict[str, bool]
    target_genes: dict[str, bool]
    threshold: float | None = None


def check_tissue(
    source: Signature,
    target: Cohort | Signature,
    *,
    cross_tissue: bool = False,
    orthologs: Path | None = None,
) -> Check:
    """Compare the tissues by their marker genes or, if those do not decide, by the most expressed genes.

    The code is `tissue_unchecked` if the levels are unknown. Otherwise it is `tissue`, with the details
    `is_different` and `is_confirmed`, which means that the evidence shows one tissue.
    `observed` is the fraction of the compared genes that the other side lacks. The check fails only if the
    tissues differ and `cross_tissue` is False.
    """
    names = {"source": source.name}
    source_evidence, target_evidence = get_tissue_evidence(source), get_tissue_evidence(target)
    if target_evidence is None:
        return Check("tissue_unchecked", True, details=names | {"without_levels": "the target"})
    if source_evidence is None or source_evidence.dtype == target_evidence.dtype == bool:
        return Check("tissue_unchecked", True, details=names | {"without_levels": source.name})
    source_markers = build_marker_profile(source_evidence, source.species)
    target_markers = build_marker_profile(target_evidence, target.species)
    is_different = are_different_tissues(source_markers, target_markers)
    comparison: TissueComparison | None = TissueComparison(
        bool(is_different),
        source_markers.find_lost_markers(target_markers),
        target_markers.find_lost_markers(source_markers),
    )
    tissues = {
        "source_tissue": source_markers.identify_tissue(),
        "target_tissue": target_markers.identify_tissue(),
    }
    if is_different is None:
        comparison = compare_top_genes(
            index_by_human_gene(source_evidence, source.species, orthologs),
            index_by_human_gene(target_evidence, target.species, orthologs),
        )
    if comparison is None:
        return Check("tissue_unchecked", True, details=names | {"without_levels": None})
    is_lost = [*comparison.source_genes.values(), *comparison.target_genes.values()]
    is_confirmed = not comparison.is_different
    # With levels on one side only, other tissues pass the comparison too.
    if target_evidence.dtype == bool:
        is_confirmed &= are_markers_detected(source_markers, target_markers)
    elif source_evidence.dtype == bool:
        is_confirmed &= are_markers_detected(target_markers, source_markers)
    details = {
        "is_different": comparison.is_different,
        "is_confirmed": is_confirmed,
        "source_genes": _list_examples(comparison.source_genes),
        "target_genes": _list_examples(comparison.target_genes),
    }
    return Check(
        "tissue",
        cross_tissue or not comparison.is_different,
        sum(is_lost) / max(1, len(is_lost)),
        comparison.threshold,
        names | details | (tissues if is_different is not None else {}),
    )


def get_tissue_evidence(dataset: Cohort | Signature) -> pd.Series | None:
    """By own symbol, the expression levels or, failing that, booleans that mark the undetected genes."""
    if (levels := get_expression_levels(dataset)) is not None:
        return levels
    cohort = dataset if isinstance(dataset, Cohort) else dataset.cohort
    return None if cohort is None else find_undetected_genes(cohort)


def index_by_human_gene(evidence: pd.Series, species: str, orthologs: Path | None) -> pd.Series:
    if species == "human":
        return evidence
    human = map_to_human(evidence.index, species, table=orthologs)["human"]
    paralogs = evidence.groupby(human.array)
    return paralogs.all() if evidence.dtype == bool else paralogs.max()


def compare_top_genes(source: pd.Series, target: pd.Series) -> TissueComparison | None:
    """Compare the evidence of two datasets, by human gene. Return None without levels or enough genes."""
    rows = find_indices(source.index, target.index)
    source, target = source[rows >= 0], target.iloc[rows[rows >= 0]]
    if len(source) < _MIN_SHARED_GENES or source.dtype == target.dtype == bool:
        return None
    source_genes, target_genes = _find_lost_genes(source, target), _find_lost_genes(target, source)
    is_lost = [*source_genes.values(), *target_genes.values()]
    mismatch = float(np.mean(is_lost))
    # One standard error of margin, since a small panel has few top genes.
    threshold = _MAX_MISMATCH + float(np.sqrt(mismatch * (1 - mismatch) / len(is_lost)))
    return TissueComparison(mismatch > threshold, source_genes, target_genes, threshold)


def _find_lost_genes(own: pd.Series, other: pd.Series) -> dict[str, bool]:
    """By top gene of `own`, whether it is low in `other`, which has the same index."""
    if own.dtype == bool:
        return {}
    top = np.argsort(-own.to_numpy(), kind="stable")[: int(_TOP_FRACTION * len(own))]
    is_low = other.to_numpy()[top]
    if other.dtype != bool:
        ordered = np.sort(other.to_numpy())
        midranks = (ordered.searchsorted(is_low, "left") + ordered.searchsorted(is_low, "right") + 1) / 2
        is_low = midranks / len(ordered) < _LOW_FRACTION
    return dict(zip(own.index[top].tolist(), is_low.tolist(), strict=True))


def _list_examples(is_lost: dict[str, bool]) -> list[str]:
    return [gene for gene in is_lost if is_lost[gene]][:_EXAMPLE_COUNT]
