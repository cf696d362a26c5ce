"""Detection of the scale of a matrix from its values. Matrices are samples by genes."""

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.hints import Hint
from speciesbridge.preprocessing.sample_kernels import compute_gene_sums
from speciesbridge.stats.matrices import compute_quantile

# No assay spans 2**50, and nearly every unlogged sample spans more than 50. A range is shift-invariant.
MAX_LOG_RANGE = 50
MAX_INTEGER_LOG = 25
MAX_ABSOLUTE_VALUE = 1e100  # squares and sums of anything smaller stay finite


def select_representative_samples(matrix: np.ndarray, maxima: np.ndarray, count: int = 16) -> np.ndarray:
    """Select up to `count` samples at even quantiles of `maxima`, independently of the sample order."""
    if len(matrix) <= count:
        return matrix
    return matrix[np.argsort(maxima)[np.linspace(0, len(matrix) - 1, count).astype(int)]]


def is_zscored(matrix: np.ndarray) -> bool:
    """Whether the genes share one mean and have a standard deviation of one."""
    with np.errstate(all="ignore"):
        means = compute_gene_sums(matrix) / len(matrix)
        is_finite = np.isfinite(means)
        if len(matrix) < 3 or is_finite.sum() < 4 or _compute_iqr(means[is_finite]) > 0.25:
            return False
        variances = np.einsum("ij,ij->j", matrix, matrix)[is_finite] / len(matrix) - means[is_finite] ** 2
    std_devs = np.sqrt(variances[(variances > 1e-9) & np.isfinite(variances)])
    return len(std_devs) > 0 and 0.8 < np.median(std_devs) < 1.1 and _compute_iqr(std_devs) < 0.15


def _compute_iqr(values: np.ndarray) -> float:
    return float(np.ptp(np.quantile(values, [0.25, 0.75])))


def is_relative_scale(matrix: np.ndarray) -> bool:
    """Whether logged values are centered or are ratios, so that a gene's mean is not its expression level."""
    means = compute_gene_means(matrix)
    is_around_zero = abs(np.median(means)) < 0.3 and (means < 0).mean() > 0.1
    return bool(means.std() < (1.3 if is_around_zero else 0.3))


def compute_gene_means(matrix: np.ndarray) -> np.ndarray:
    """Return the means of the observed values. Every gene must have one."""
    means = matrix.mean(axis=0)
    has_missing = np.isnan(means)
    means[has_missing] = np.nanmean(matrix[:, has_missing], axis=0)
    return means


def _are_unlogged_ratios(subset: np.ndarray, values: np.ndarray) -> bool:
    """Whether the values are positive and scatter around 1, in every gene alike."""
    if (values <= 0).mean() > 0.01 or values.min() < 0 or subset.shape[1] < 20:
        return False
    positive = values[values > 0]
    if abs(np.log2(compute_quantile(positive, 0.5))) > 0.6:
        return False
    lower, upper, tail = np.log2(np.quantile(positive, [0.25, 0.75, 0.999]))
    logs = np.log2(subset[:, (subset > 0).all(axis=0)])
    if upper - lower > 2 or not logs.size:
        return False
    # Intensities in log10 also lie near 1, but they differ mostly between genes and stay below 7.
    return bool(logs.mean(axis=0).var() < 3 * logs.var(axis=0).mean() or tail > np.log2(7))


def detect_scale(
    matrix: np.ndarray, minima: np.ndarray, maxima: np.ndarray, samples: pd.Index, name: str
) -> str:
    """Return `counts`, `linear`, `ratio` or, for any log base, `log2`. Mixed scales are an InputError."""
    ranges = maxima - minima
    subset = select_representative_samples(matrix, maxima)
    values = subset[~is_missing] if (is_missing := np.isnan(subset)).any() else subset.ravel()
    if minima.min() >= 0 and (values == np.rint(values)).all():
        # A real library of 200 or more genes has counts above any log value.
        return "log2" if maxima.max() <= MAX_INTEGER_LOG and matrix.shape[1] >= 200 else "counts"
    if _are_unlogged_ratios(subset, values):
        return "ratio"
    # Require a long upper tail too, since the log of a tiny pseudocount also widens the range.
    is_wide = (ranges > MAX_LOG_RANGE) & (maxima - compute_quantile(values, 0.75) > MAX_LOG_RANGE / 2)
    is_log = is_wide.mean() < 0.5 and np.mean([_is_skewed(row[~np.isnan(row)]) for row in subset]) < 0.5
    is_outlier = ranges > 2 * MAX_LOG_RANGE if is_log else ~is_wide & (ranges < np.median(ranges) / 200)
    if is_outlier.any():
        raise InputError(
            t"The values of {name} are not on one scale: most look {'log2' if is_log else 'unlogged'}, but "
            t"those of {format_items(samples[is_outlier])} range from {minima[is_outlier].min():g} to "
            t"{maxima[is_outlier].max():g}. Correct or remove these samples, or give {Hint(scale=...)}.",
            "scale",
        )
    if is_log:
        return "log2"
    if (subset == np.rint(subset)).all(axis=1).sum() > 1:
        _check_mixed_units(matrix, samples, name)
    return "counts" if minima.min() >= 0 and are_estimated_counts(values, len(subset)) else "linear"


def detect_table_scale(values: pd.DataFrame, name: str) -> str | None:
    """Return the scale of an unvalidated table of features by samples, or None if it is ambiguous."""
    matrix = values.to_numpy().T
    matrix = matrix[:, (np.abs(matrix) < MAX_ABSOLUTE_VALUE).all(axis=0)]
    if not matrix.size:
        return None
    if is_zscored(matrix):
        return "zscore"
    try:
        return detect_scale(matrix, matrix.min(axis=1), matrix.max(axis=1), values.columns, name)
    except InputError:
        return None


def _is_skewed(values: np.ndarray) -> bool:
    """Whether the upper tail is as long as that of unlogged values, such as proportions."""
    positive = values[values > 0]
    if values.min() < 0 or not positive.size:
        return False
    return compute_quantile(positive, 0.999) > 20 * compute_quantile(positive, 0.75)


def are_estimated_counts(values: np.ndarray, sample_count: int) -> bool:
    """Estimated counts are fractional, extend down to single reads, and sum to more than FPKM and TPM do."""
    positive = values[values > 0]
    if (positive == np.rint(positive)).mean() > 0.5 and positive.min() <= 1:
        return True
    has_low_counts = (values == 0).mean() > 0.002 and compute_quantile(positive, 0.01) < 10
    return bool(has_low_counts and values.sum() / sample_count > 3e6)


def _check_mixed_units(matrix: np.ndarray, samples: pd.Index, name: str) -> None:
    """Some sequencing services list each sample twice, as counts and as FPKM."""
    fractional = np.array([int((row > np.floor(row)).sum()) / max(1, int((row > 0).sum())) for row in matrix])
    if (fractional > 0.9).sum() == (fractional == 0).sum():
        raise InputError(
            t"In {name}, {format_items(samples[fractional == 0], 2)} contain counts, but "
            t"{format_items(samples[fractional > 0.9], 2)} do not. If each sample is listed twice, select "
            t"one unit with {Hint(where={'sample': '*_count'})}. Otherwise give {Hint(scale=...)}.",
            "scale",
        )
