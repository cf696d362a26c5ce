"""Which genes a dataset measures above its background, so that a lack of change in them means something."""

import numpy as np

from speciesbridge.model.signature import Signature
from speciesbridge.preprocessing.tissues import find_undetected_genes, get_expression_levels

DETECTED_COLUMN = "detected"  # of a pooled signature, which has no levels of its own
_MIN_COUNT = 10
_MIN_LOG2_ABOVE_FLOOR = 1
_MAX_LOG2_BELOW_TOP = 3


def find_detected_genes(signature: Signature) -> np.ndarray:
    """By row of `signature.genes`, whether it is shown to be expressed. All False without evidence."""
    genes, cohort = signature.genes, signature.cohort
    if DETECTED_COLUMN in genes:
        return genes[DETECTED_COLUMN].to_numpy()
    if (levels := get_expression_levels(signature)) is not None:
        if cohort is not None and cohort.scale == "counts" and cohort.library_size is not None:
            threshold = np.log2(1e6 * _MIN_COUNT / cohort.library_size.median())
        else:
            threshold = estimate_background_level(levels.to_numpy())
        return genes["mean_expression"].to_numpy() > threshold
    if cohort is not None and (is_undetected := find_undetected_genes(cohort)) is not None:
        return ~is_undetected.reindex(genes.index, fill_value=True).to_numpy()
    return np.zeros(len(genes), bool)


def estimate_background_level(levels: np.ndarray) -> float:
    """Return the log2 level that unexpressed genes reach. `levels` is -inf for genes dropped as unexpressed.

    A tissue expresses about half of all genes, and on many arrays the other half forms no separate mode. So
    the level is the median, raised if that is at the floor, and lowered if only expressed genes are listed.
    """
    floor, top = np.quantile(levels[np.isfinite(levels)], [0.01, 0.99])
    median = np.quantile(levels, 0.5, method="lower")
    return float(min(max(median, floor + _MIN_LOG2_ABOVE_FLOOR), top - _MAX_LOG2_BELOW_TOP))
