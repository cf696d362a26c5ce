"""The one-sided Fisher test of many gene sets at once."""

import numpy as np


def compute_overlap_p(
    hits: np.ndarray, sizes: np.ndarray, call_count: int, log_factorials: np.ndarray
) -> np.ndarray:
    """Return the chance of at least `hits` of `call_count` random genes in sets of `sizes`.

    The last axis of `hits` is the set. `log_factorials` runs from 0 to the number of genes.
    """

    def compute_log_comb(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
        return log_factorials[n] - log_factorials[k] - log_factorials[n - k]

    gene_count, width = len(log_factorials) - 1, int(hits.max(initial=0)) + 1
    # One distribution for each distinct size, with the terms of all of them in one vector.
    sizes, size_indices = np.unique(sizes, return_inverse=True)
    min_overlaps = np.maximum(sizes + call_count - gene_count, 0)
    term_counts = np.minimum(sizes, call_count) - min_overlaps + 1
    rows, size = np.arange(len(sizes)).repeat(term_counts), sizes.repeat(term_counts)
    overlap = np.arange(len(rows)) + (min_overlaps + term_counts - term_counts.cumsum()).repeat(term_counts)
    log_counts = compute_log_comb(size, overlap) + compute_log_comb(gene_count - size, call_count - overlap)
    terms = np.exp(log_counts - compute_log_comb(gene_count, call_count))
    # Columns are in descending order of overlap, so the smallest terms are added first.
    cells = rows * width + np.maximum(width - 1 - overlap, 0)
    tails = np.bincount(cells, terms, len(sizes) * width).reshape(-1, width).cumsum(axis=1)
    return np.minimum(tails[size_indices, width - 1 - hits], 1.0)
