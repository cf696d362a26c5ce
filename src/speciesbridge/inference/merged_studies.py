"""Detection of clusters that differ as two studies, platforms or tissues do: in nearly every gene."""

from typing import NamedTuple

import numpy as np

MAX_MEDIAN_DIFFERENCE = 1.25  # in within-cluster standard deviations
_MIN_CLUSTER_SIZE = 3
_MAX_ITERATIONS = 10
_NULL_MEDIAN_SQUARE = 0.455  # the median of a squared standard normal


class Clustering(NamedTuple):
    """`codes` gives each sample's cluster; `difference` is that of the median gene across the first split."""

    codes: np.ndarray
    difference: float


def find_clusters(values: np.ndarray, start: np.ndarray) -> Clustering:
    """Split the rows of `values` by 2-means from the boolean `start`, and measure how the halves differ.

    A half that itself consists of two studies is split again, since its variance would hide the difference.
    """
    is_first = _run_two_means(values, start)
    codes = is_first.astype(int)
    for code, rows in enumerate((is_first, ~is_first), start=2):
        half = values[rows]
        if len(half) < 4 * _MIN_CLUSTER_SIZE:  # any split of fewer samples looks wide
            continue
        centered = half - half.mean(axis=0)
        farthest = centered[np.einsum("sg,sg->s", centered, centered).argmax()]
        split = _run_two_means(half, centered @ farthest > 0)
        if compute_median_difference(half, split, split) > MAX_MEDIAN_DIFFERENCE:
            codes[np.flatnonzero(rows)[split]] = code
    return Clustering(codes, compute_median_difference(values, is_first, codes))


def compute_median_difference(values: np.ndarray, is_first: np.ndarray, codes: np.ndarray) -> float:
    """Return the median gene's standardized difference between two halves, less its null expectation.

    The variance is that within the clusters `codes`. Return 0 if a half has too few samples.
    """
    sizes = np.array([is_first.sum(), (~is_first).sum()])
    if sizes.min() < _MIN_CLUSTER_SIZE:
        return 0.0
    clusters = [values[codes == code] for code in np.unique(codes)]
    # Square-root weights let a few heterogeneous tumors count against many uniform controls.
    weights = np.sqrt([len(cluster) - 1 for cluster in clusters])
    variance = np.average([cluster.var(axis=0, ddof=1) for cluster in clusters], axis=0, weights=weights)
    difference = values[is_first].mean(axis=0) - values[~is_first].mean(axis=0)
    squares = (difference - np.median(difference)) ** 2 / (variance + 1e-12)
    return float(np.sqrt(max(np.median(squares) - _NULL_MEDIAN_SQUARE * (1 / sizes).sum(), 0)))


def _run_two_means(values: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    precision = (values.std(axis=0) + 1e-6) ** -2
    for _ in range(_MAX_ITERATIONS):
        if is_first.all() or not is_first.any():
            break
        first, second = np.array([is_first / is_first.sum(), ~is_first / (~is_first).sum()]) @ values
        direction = (first - second) * precision
        updated = values @ direction > (first + second) / 2 @ direction
        if (updated == is_first).all():
            break
        is_first = updated
    return is_first
