"""Evidence of a dataset's tissue: its expression levels or, in centered input, its undetected genes."""

import numpy as np
import pandas as pd

from speciesbridge.model.cohort import Cohort
from speciesbridge.model.membership import is_member
from speciesbridge.model.signature import Signature
from speciesbridge.preprocessing.scales import is_relative_scale

_UNEXPRESSED_STATUS = "too weakly expressed"
_TIE_DECIMALS = 6
_MIN_TIED_FRACTION = 0.05  # of the genes; rounding alone ties fewer
_OFFSET_GENE_COUNT = 2000


def get_expression_levels(dataset: Cohort | Signature) -> pd.Series | None:
    """By own symbol, the mean expression, or -inf for a gene that loading dropped as unexpressed.

    Return None for centered values, ratios, z-scores and results tables without levels.
    """
    if isinstance(dataset, Cohort):
        means = pd.Series(dataset.expression.to_numpy().mean(axis=0), dataset.expression.columns)
    elif dataset.significant_only:  # its most expressed genes are not those of its tissue
        return None
    else:
        means = dataset.genes.get("mean_expression", pd.Series(dtype=float)).dropna()
    if means.empty or dataset.scale in ("ratio", "zscore") or is_relative_scale(means.to_numpy()[None]):
        return None
    features = dataset.features
    dropped = features["symbol"].array[(features["status"] == _UNEXPRESSED_STATUS).to_numpy()].dropna()
    if not len(dropped):
        return means
    dropped = pd.Index(dropped[~is_member(dropped, means.index)].unique())
    return pd.Series(np.append(means, np.full(len(dropped), -np.inf)), means.index.append(dropped))


def find_undetected_genes(cohort: Cohort) -> pd.Series | None:
    """By own symbol, whether several samples tie at the gene's minimum, as zero counts do after centering.

    Return None if too few genes have ties, as on an array.
    """
    values = cohort.expression.to_numpy()
    # Leveling shifts each sample. Genes that are zero in two samples share the most common difference.
    subset = values[:, :: max(1, values.shape[1] // _OFFSET_GENE_COUNT)]
    offsets = np.array([_find_mode(row - subset[0]) for row in subset])
    minima = np.full(values.shape[1], np.inf)
    for row, offset in zip(values, offsets, strict=True):
        np.minimum(minima, row - offset, out=minima)
    limits = minima + 10.0 ** (1 - _TIE_DECIMALS)
    tie_counts = np.sum([row - offset <= limits for row, offset in zip(values, offsets, strict=True)], axis=0)
    is_undetected = pd.Series(tie_counts > 1, cohort.expression.columns)
    return is_undetected if is_undetected.mean() >= _MIN_TIED_FRACTION else None


def _find_mode(values: np.ndarray) -> float:
    distinct, counts = np.unique(values.round(_TIE_DECIMALS), return_counts=True)
    return float(distinct[counts.argmax()]) if counts.max() > 1 else 0.0
