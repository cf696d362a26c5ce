"""Recognition of single cells from their values. Matrices are observations by genes."""

import re

import numpy as np
import pandas as pd

MIN_CELL_COUNT, MIN_GENE_COUNT = 50, 200
MIN_ZERO_FRACTION = 0.4
MIN_SINGLETON_FRACTION = 0.4
MIN_DROPOUT_FRACTION = 0.2
_BARCODE = re.compile(r"[ACGT]{14}")


def are_single_cells(preview: np.ndarray, names: pd.Index) -> bool:
    """Whether `preview`, some rows of a matrix with the row `names`, holds cells rather than bulk samples.

    The values may be counts, normalized, logged or scaled. The number of rows alone is no evidence.
    """
    if len(names) < MIN_CELL_COUNT:
        return False
    if all(_BARCODE.search(str(name)) for name in names[:: len(names) // MIN_CELL_COUNT]):
        return True
    minima, maxima = preview.min(axis=0), preview.max(axis=0)
    is_variable = np.isfinite(minima) & np.isfinite(maxima) & (maxima > minima)
    if is_variable.sum() < MIN_GENE_COUNT or minima[is_variable].min() > 0:
        return False
    if minima[is_variable].min() < 0:  # scaled by gene, so that a zero has become the gene's minimum
        return bool(np.quantile((preview == minima).mean(axis=0)[is_variable], 0.2) > 0.3)
    zero_fractions = np.array([np.count_nonzero((row == 0) & is_variable) for row in preview])
    zero_fractions = zero_fractions / is_variable.sum()
    if zero_fractions[zero_fractions < 1].mean() < MIN_ZERO_FRACTION:
        return False
    values = preview[np.ix_(zero_fractions < 1, is_variable)]
    return (
        compute_singleton_fraction(values) > MIN_SINGLETON_FRACTION
        or compute_dropout_fraction(values) > MIN_DROPOUT_FRACTION
    )


def compute_singleton_fraction(values: np.ndarray) -> float:
    """The share of a row's detected genes that have its smallest value: one molecule, in droplet data."""
    smallest = values.min(axis=1, where=values > 0, initial=values.max(), keepdims=True)
    return float(np.median((values == smallest).sum(axis=1) / (values > 0).sum(axis=1)))


def compute_dropout_fraction(values: np.ndarray) -> float:
    """The share of zeros among the most abundant tenth of the genes, which bulk samples always detect."""
    means = (values / values.sum(axis=1, keepdims=True)).mean(axis=0)
    return float((values[:, means >= np.quantile(means, 0.9)] == 0).mean())
