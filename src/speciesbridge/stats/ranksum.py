"""The Wilcoxon-Mann-Whitney test of every gene, for any number of labelings."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr

from speciesbridge.parallel import run_in_blocks

_MIN_ASYMPTOTIC_SAMPLES = 20  # MATLAB's default, which the paper used
_TIE_TOLERANCE = 1e-12  # equal counts differ by rounding error after normalization
_BLOCK_SIZE = 2**17  # a block and its temporaries stay in cache
_MAX_FLOAT32_SAMPLES = 8000  # float32 represents every sum of centered ranks exactly


class RankSum:
    """Ranks each column of a finite samples-by-genes matrix once; a labeling then costs one matrix product.

    Values tie within about 1e-12, or within `sample_count` * 1e-18 of their column's largest magnitude.

    Attributes
    ----------
    ranks
        Samples by genes: midranks, centered on zero.
    """

    def __init__(self, values: np.ndarray) -> None:
        sample_count, gene_count = values.shape
        by_gene = np.empty(values.shape[::-1], np.float32 if sample_count <= _MAX_FLOAT32_SAMPLES else float)
        step = _BLOCK_SIZE // sample_count
        run_in_blocks(lambda genes: _rank_columns(values[:, genes], by_gene[genes]), gene_count, step)
        self.ranks = by_gene.T

    @cached_property
    def _sum_of_squares(self) -> np.ndarray:
        return np.einsum("sg,sg->g", self.ranks, self.ranks, dtype=np.float64)

    def test_groups(self, is_case: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return z, positive where cases rank higher, and the two-sided p.

        The p is exact under 20 samples, ties included. Otherwise it is normal, corrected for ties and
        continuity. A constant gene or an empty group gives p = 1.
        """
        n, case_count = len(is_case), int(is_case.sum())
        rank_sum = (is_case.astype(self.ranks.dtype) @ self.ranks).astype(np.float64)
        sd = np.sqrt(self._sum_of_squares * case_count * (n - case_count) / (n * (n - 1)))
        sd[sd == 0] = np.inf
        if n < _MIN_ASYMPTOTIC_SAMPLES:
            return rank_sum / sd, _compute_exact_p(self.ranks, rank_sum, case_count)
        return rank_sum / sd, 2 * ndtr(-np.maximum(np.abs(rank_sum) - 0.5, 0) / sd)


def _rank_columns(columns: np.ndarray, out: np.ndarray) -> None:
    """Write the centered midranks of each column to a row of `out`."""
    width, gene_count = columns.shape
    # Sorting integers that hold the value in their high bits and the index in their low bits is several
    # times faster than `argsort`.
    index_bits = width.bit_length()
    magnitudes = np.maximum(columns.max(axis=0), -columns.min(axis=0)).astype(np.float64)
    resolution = np.maximum(_TIE_TOLERANCE, magnitudes / 2.0 ** (61 - index_bits))
    keys = np.empty((gene_count, width), np.int64)
    np.multiply(columns.T, 1 / resolution[:, None], out=keys, casting="unsafe")
    keys <<= index_bits
    keys |= np.arange(width)
    keys.sort(axis=1)
    order = keys & ((1 << index_bits) - 1)
    order += np.arange(0, keys.size, width)[:, None]
    keys >>= index_bits
    ranks = np.tile(np.arange(width, dtype=out.dtype) - (width - 1) / 2, gene_count)
    equals_next = np.diff(keys.ravel()) <= 1
    equals_next[width - 1 :: width] = False
    tied = np.flatnonzero(equals_next)
    if len(tied):
        is_run_start = np.diff(tied, prepend=-2) > 1
        first, last = tied[is_run_start], tied[np.roll(is_run_start, -1)] + 1
        midranks = ((ranks[first] + ranks[last]) / 2)[is_run_start.cumsum() - 1]
        ranks[tied] = ranks[tied + 1] = midranks
    out.ravel()[order.ravel()] = ranks


def _compute_exact_p(ranks: np.ndarray, rank_sum: np.ndarray, case_count: int) -> np.ndarray:
    sample_count = len(ranks)
    if 2 * case_count > sample_count:
        case_count, rank_sum = sample_count - case_count, -rank_sum
    # Doubled zero-based ranks are integers. Genes with one tie pattern share a null distribution.
    doubled = np.sort((2 * ranks.T + sample_count - 1).astype(np.int64), axis=1)
    tie_code = (np.diff(doubled, axis=1) == 0) @ (1 << np.arange(sample_count - 1))
    _, representatives, pattern = np.unique(tie_code, return_index=True, return_inverse=True)
    counts = np.array([_count_subset_sums(doubled[gene], case_count) for gene in representatives])
    cumulative = counts.cumsum(axis=1)
    observed = (2 * rank_sum + case_count * (sample_count - 1)).astype(np.int64)
    total = cumulative[pattern, -1]
    lower = cumulative[pattern, observed]
    upper = total - lower + counts[pattern, observed]
    return np.minimum(2 * np.minimum(lower, upper) / total, 1)


def _count_subset_sums(ranks: np.ndarray, size: int) -> np.ndarray:
    width = 2 * len(ranks) * size + 2 * len(ranks)
    counts = np.zeros((size + 1, width), np.int32)
    counts[0, 0] = 1
    for rank in ranks:
        counts[1:, rank:] += counts[:-1, : width - rank]
    return counts[size]
