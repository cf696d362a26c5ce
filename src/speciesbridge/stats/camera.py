"""Competitive gene-set tests that allow for inter-gene correlation (Wu and Smyth 2012)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr, stdtr

DEFAULT_CORRELATION = 0.01  # limma's default for `inter.gene.cor`


class CameraResult(NamedTuple):
    """By set: the gene count, the test statistic (positive if the set is up) and the two-sided p."""

    size: np.ndarray
    statistic: np.ndarray
    p: np.ndarray


def run_camera_test(
    statistics: np.ndarray,
    members: sparse.csr_array,
    correlation: float | np.ndarray = DEFAULT_CORRELATION,
    *,
    use_ranks: bool = False,
    df: float | None = None,
) -> CameraResult:
    """Test whether each set's statistics differ from those of all other genes, as limma's `cameraPR` does.

    A set that is empty or holds every gene has statistic 0 and p 1, as do all sets of constant `statistics`.

    Parameters
    ----------
    statistics
        By gene, finite and signed.
    members
        Sets by genes, with a stored 1 for each member.
    correlation
        The mean correlation between a set's genes, for all sets or by set. As in `camera`, a negative
        value counts as 0.
    use_ranks
        Use the rank-sum test in place of the two-sample t-test.
    df
        The residual degrees of freedom behind an estimated `correlation`. None if it is a constant.
    """
    statistics = np.asarray(statistics, dtype=np.float64)
    size = np.diff(members.indptr).astype(np.int64)
    compare = _compute_rank_sum_terms if use_ranks else _compute_t_terms
    with np.errstate(divide="ignore", invalid="ignore"):
        difference, variance = compare(statistics, members, size.astype(float), np.maximum(correlation, 0))
        is_testable = (size > 0) & (size < len(statistics)) & (np.ptp(statistics) > 0)
        statistic = np.where(is_testable, difference / np.sqrt(np.maximum(variance, 0)), 0.0)
    if df is None and use_ranks:
        return CameraResult(size, statistic, 2 * ndtr(-np.abs(statistic)))
    df = min(np.inf if df is None else df, len(statistics) - 2)
    return CameraResult(size, statistic, 2 * stdtr(df, -np.abs(statistic)))


def estimate_inter_gene_correlation(residuals: np.ndarray, members: sparse.csr_array) -> np.ndarray:
    """By set, the mean correlation between its genes, as limma's `interGeneCorrelation` gives it.

    `residuals` are samples by genes, from a model with an intercept. Genes whose residuals are all 0 are
    ignored, and a set with fewer than two other genes has correlation 0.
    """
    norms = np.sqrt(np.einsum("sg,sg->g", residuals, residuals))
    is_variable = norms > 0
    # The sparse product is three times slower in float64.
    unit_vectors = np.array(residuals.T, np.float32, order="C")
    unit_vectors *= np.divide(1, norms, out=np.zeros(len(norms), np.float32), where=is_variable)[:, None]
    members = sparse.csr_array(
        (members.data.astype(np.float32), members.indices, members.indptr), members.shape
    )
    sums, size = members @ unit_vectors, (members @ is_variable.astype(np.float32)).astype(np.float64)
    pair_sums = np.einsum("ks,ks->k", sums, sums, dtype=np.float64) - size
    return np.divide(pair_sums, size * (size - 1), out=np.zeros(len(size)), where=size > 1)


def _compute_t_terms(
    statistics: np.ndarray, members: sparse.csr_array, size: np.ndarray, correlation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By set, its mean minus the other genes' mean, and the variance of that difference."""
    gene_count, centered = len(statistics), statistics - statistics.mean()
    other_count = gene_count - size
    difference = (members @ centered) * gene_count / (size * other_count)
    pooled = (centered @ centered - difference**2 * size * other_count / gene_count) / (gene_count - 2)
    return difference, pooled * ((1 + (size - 1) * correlation) / size + 1 / other_count)


def _compute_rank_sum_terms(
    statistics: np.ndarray, members: sparse.csr_array, size: np.ndarray, correlation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By set, its continuity-corrected rank sum minus the expected one, and the variance of that sum."""
    gene_count = float(len(statistics))
    other_count = gene_count - size
    _, inverse, tie_counts = np.unique(statistics, return_inverse=True, return_counts=True)
    ranks = (tie_counts.cumsum() - (tie_counts - 1) / 2)[inverse]
    excess = members @ ranks - size * (gene_count + 1) / 2
    pair_terms = np.arcsin(correlation / 2) * (other_count - 1) + np.arcsin((correlation + 1) / 2)
    angles = np.arcsin(1) + np.arcsin(0.5) * (other_count - 1) + (size - 1) * pair_terms
    tie_factor = 1 - (tie_counts.astype(float) ** 3 - tie_counts).sum() / (gene_count**3 - gene_count)
    variance = size * other_count * angles / (2 * np.pi) * tie_factor
    return np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0), variance
