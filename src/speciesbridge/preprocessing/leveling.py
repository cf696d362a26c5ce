"""Group-blind removal of differences in level between logged samples. Matrices are samples by genes."""

import math

import numpy as np

from speciesbridge.preprocessing import normalization
from speciesbridge.stats.matrices import compute_quantile, compute_row_medians

MIN_GENE_COUNT = 100  # in a smaller panel, most genes may change together
MAX_REFERENCE_GENES = 4000
STRATUM_COUNT = 20
MIN_FLOOR_FRACTION = 0.002


def estimate_levels(matrix: np.ndarray, *, is_relative: bool) -> np.ndarray:
    """Estimate each sample's additive offset, with mean zero, as the median residual of the stable genes.

    The median over all genes is biased if many change in one direction, and those genes vary the most.
    An array's least variable probes measure its background, so stable genes are taken at every intensity.
    """
    means = matrix.mean(axis=0)
    if is_relative:
        strata, stable_fraction = np.arange(len(means))[None], 0.7
    else:
        # Genes at even ranks of the mean: neither an offset nor the gene order changes the choice.
        genes = np.argsort(means)[:: math.ceil(len(means) / MAX_REFERENCE_GENES)]
        strata, stable_fraction = genes[len(genes) % STRATUM_COUNT :].reshape(STRATUM_COUNT, -1), 0.5
    residuals = matrix.take(strata, axis=1)
    residuals -= means[strata]
    levels = compute_row_medians(residuals.reshape(len(residuals), -1))
    for _ in range(3):
        variances = _compute_variances(residuals, levels)
        limits = np.quantile(variances, stable_fraction, axis=1, keepdims=True)
        stable = np.flatnonzero(variances <= limits + 1e-12)
        levels = np.array([compute_quantile(row.take(stable), 0.5) for row in residuals])
    return levels - levels.mean()


def _compute_variances(residuals: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return each gene's variance after subtracting `levels`, given `residuals` with gene means of zero."""
    levels = levels - levels.mean()
    squares = np.einsum("s...,s...->...", residuals, residuals)
    return (squares - 2 * np.einsum("s,s...->...", levels, residuals) + levels @ levels) / len(levels)


def find_floors(matrix: np.ndarray) -> np.ndarray | None:
    """Return each sample's value for an undetected gene, such as log(0 + 1), if most samples have one."""
    minima, tie_counts = np.array(
        [(low := np.fmin.reduce(row), np.count_nonzero(row == low)) for row in matrix]
    ).T
    has_floor = tie_counts >= max(5, MIN_FLOOR_FRACTION * matrix.shape[1])
    if has_floor.mean() < 0.5:
        return None
    return np.where(has_floor, minima, np.minimum(minima, np.median(minima[has_floor])))


def remove_pseudocounts(matrix: np.ndarray, floors: np.ndarray) -> None:
    """Overwrite log2(value + pseudocount) with value / pseudocount. `floors` is log2(pseudocount)."""
    matrix -= floors[:, None]
    np.exp2(matrix, out=matrix)
    matrix -= 1


def level_samples(matrix: np.ndarray, *, is_relative: bool) -> float:
    """Level log2 samples in place, and return the largest change of a sample's mean."""
    floors = None if is_relative else find_floors(matrix)
    if floors is None:
        levels = estimate_levels(matrix, is_relative=is_relative)
        matrix -= levels[:, None]
        return float(np.abs(levels).max())
    # Zeros stay zeros at any depth, so the factor applies to the values without their pseudocount.
    means = matrix.mean(axis=1)
    remove_pseudocounts(matrix, floors)
    normalization.to_log_linear(matrix, 1)
    matrix += np.median(floors)
    return float(np.abs(matrix.mean(axis=1) - means).max())
