"""Group-blind normalization of unlogged values to log2. Matrices are samples by genes.

TMM follows Robinson and Oshlack 2010 (Genome Biology 11:R25), with edgeR's default trims.
"""

import math

import numpy as np

from speciesbridge.preprocessing.sample_kernels import map_blocks, map_samples
from speciesbridge.preprocessing.scales import select_representative_samples
from speciesbridge.stats.matrices import compute_quantile

LOG_RATIO_TRIM, ABUNDANCE_TRIM = 0.3, 0.05
PRIOR_COUNT = 2


def find_expressed_genes(matrix: np.ndarray, library_sizes: np.ndarray, floor: float) -> np.ndarray:
    """Return a mask of the genes that reach `floor`, at the median library size, in enough samples."""
    min_samples = max(1, min(3, len(matrix) // 2), math.ceil(len(matrix) / 20))
    cutoffs = (floor * library_sizes / np.median(library_sizes) * (1 - 1e-12))[:, None]
    sample_counts = sum(
        map_blocks(lambda block: (matrix[block] >= cutoffs[block]).sum(axis=0, dtype=np.int32), matrix),
        np.zeros(matrix.shape[1], dtype=np.int32),
    )
    return sample_counts >= min_samples


def compute_count_floor(library_sizes: np.ndarray) -> float:
    """Return the count equal to 1 CPM at the median library size, clipped to [3, 10]."""
    return float(np.clip(np.median(library_sizes) / 1e6, 3, 10))


def compute_linear_floor(matrix: np.ndarray) -> float:
    """Estimate the noise floor of FPKM, TPM or intensities. It is 1 unless the values suggest another."""
    subset = select_representative_samples(matrix, matrix.max(axis=1))
    floor = min(1.0, np.maximum(subset, 0).mean() / 5)
    if (subset < 0).mean() > 0.001:  # background-subtracted: negative values estimate the noise
        return float(max(floor, -np.median(subset[subset < 0])))
    if (subset == 0).mean() > 0.01:  # sequencing data, possibly in a unit far smaller than TPM
        return float(max(floor, np.median(subset.sum(axis=1)) / 1e6))
    return float(floor)


def compute_tmm_factors(matrix: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
    """Compute the trimmed mean of M-values (TMM) scaling factor of each library. `sizes` are their sums."""
    sizes = matrix.sum(axis=1) if sizes is None else sizes
    quartiles = map_samples(lambda i: compute_quantile(matrix[i], 0.75), matrix) / sizes
    distance = (
        np.abs(quartiles - quartiles.mean()) if np.median(quartiles) > 0 else -np.sqrt(matrix).sum(axis=1)
    )
    # Break ties by library size, so that the reference does not depend on the sample order.
    index = np.argmax(np.where(np.isclose(distance, distance.min(), rtol=1e-9, atol=0), sizes, 0))
    reference, reference_size = matrix[index], sizes[index]
    divisor = np.where(reference > 0, reference, np.inf)

    def compute_log_factor(i: int) -> float:
        # Ratios and products of counts rank as M and A do, need no logarithm, and tie exactly.
        ratios = matrix[i] / divisor
        zero_count = len(ratios) - int(np.count_nonzero(ratios > 0))
        if zero_count == len(ratios):
            return 0.0
        is_central_m = _compute_trim_mask(ratios, zero_count, LOG_RATIO_TRIM)
        is_central_a = _compute_trim_mask(matrix[i] * reference, zero_count, ABUNDANCE_TRIM)
        kept = np.flatnonzero(is_central_m & is_central_a)
        if not kept.size:
            return 0.0
        ratios = ratios.take(kept)
        # 1 / count + 1 / reference, with count = ratio * reference.
        variances = (1 + ratios) / matrix[i].take(kept) - (1 / sizes[i] + 1 / reference_size)
        weights = 1 / np.maximum(variances, 1e-200)
        weighted_mean = (weights * np.log2(ratios)).sum() / weights.sum()
        return weighted_mean + np.log2(reference_size / sizes[i])

    log_factors = map_samples(compute_log_factor, matrix)
    return 2 ** (log_factors - log_factors.mean())


def _compute_trim_mask(values: np.ndarray, zero_count: int, trim: float) -> np.ndarray:
    """Return a mask of the positive values whose rank is inside the trimmed range. Ties get the mean rank."""
    trim_count = int((len(values) - zero_count) * trim)
    first, last = zero_count + trim_count, len(values) - trim_count - 1
    # Nonnegative floats sort as their bits do. Two single partitions of integers are the fastest form.
    upper = np.partition(values.view(np.int64), first)[first:]
    low = upper.view(np.float64)[0]
    upper.partition(last - first)
    high = upper.view(np.float64)[last - first]
    ge_low, gt_low, le_high, lt_high = values >= low, values > low, values <= high, values < high
    low_rank = len(values) - (np.count_nonzero(ge_low) + np.count_nonzero(gt_low) + 1) / 2
    high_rank = (np.count_nonzero(le_high) + np.count_nonzero(lt_high) - 1) / 2
    is_above = ge_low if low_rank >= first and low > 0 else gt_low
    return is_above & (le_high if high_rank <= last else lt_high)


def _compute_effective_sizes(matrix: np.ndarray, sums: np.ndarray | None) -> np.ndarray:
    sums = matrix.sum(axis=1) if sums is None else sums
    return sums * compute_tmm_factors(matrix, sums)


def to_log_cpm(matrix: np.ndarray, sums: np.ndarray | None = None) -> None:
    """Overwrite counts with TMM-normalized log2 counts per million, as in edgeR's `cpm(log=TRUE)`."""
    sizes = _compute_effective_sizes(matrix, sums)
    priors = PRIOR_COUNT * sizes / sizes.mean()
    _log_transform(matrix, 1e6 / (sizes + 2 * priors), 1e6 * PRIOR_COUNT / (sizes.mean() + 2 * PRIOR_COUNT))


def to_log_linear(matrix: np.ndarray, floor: float, sums: np.ndarray | None = None) -> None:
    """Overwrite linear values with log2(value + floor), after TMM scaling to the median library size."""
    sizes = _compute_effective_sizes(matrix, sums)
    _log_transform(matrix, np.median(sizes) / sizes, floor)


def _log_transform(matrix: np.ndarray, factors: np.ndarray, offset: float) -> None:
    """Apply log2(factor * value + offset) in place. The shared offset keeps zeros equal."""

    def transform_block(block: slice) -> None:
        values = matrix[block]
        values *= factors[block, None]
        values += offset
        np.log2(values, out=values)

    list(map_blocks(transform_block, matrix))
