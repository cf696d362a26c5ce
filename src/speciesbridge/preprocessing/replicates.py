"""Detection of technical replicates, and of columns that group similar samples, from expression values.

Replicates are much closer to each other than to any other sample. So are the animals of one arm, but those
still differ most in the most variable genes, whereas measurement noise is as large in ordinary genes.
"""

import math
from typing import NamedTuple

import numpy as np

from speciesbridge.preprocessing.scales import is_relative_scale
from speciesbridge.stats.matrices import compute_row_medians

MAX_SCORE = 0.5
MAX_SYSTEMATIC_SCORE = 0.85  # applies if `MIN_SYSTEMATIC_REPEATS` samples are repeats by that threshold
MIN_SYSTEMATIC_REPEATS = 3
_MAX_SET_FRACTION = 0.75  # a larger set is isolated only because the remaining samples are outliers
_MIN_GENE_COUNT = 200
_MAX_GENE_COUNT = 4000
_ZSCORE_DISTANCE_RATIO = 1.5  # z-scores hide which genes are variable, so a biological ratio is assumed
_MIN_SIMILARITY_Z = 3
_BLOCK_ROW_COUNT = 64


class SampleDistances(NamedTuple):
    """Root mean square differences, over the most variable tenth of the genes and over the next half."""

    variable: np.ndarray
    ordinary: np.ndarray


def compute_sample_distances(values: np.ndarray) -> SampleDistances | None:
    """Return the distances between the rows of `values`, or None if too few genes vary."""
    means = values.mean(axis=0)
    genes = np.argsort(means, kind="stable")
    if not is_relative_scale(means[None]):
        genes = genes[len(genes) // 2 :]  # in weakly expressed genes, noise is what varies most
    subset = values.take(genes[:: math.ceil(len(genes) / _MAX_GENE_COUNT)], axis=1)
    subset = subset - subset.mean(axis=0)
    subset -= compute_row_medians(subset)[:, None]
    variances = np.einsum("sg,sg->g", subset, subset)
    order = np.argsort(-variances, kind="stable")[: np.count_nonzero(variances)]
    if len(order) < _MIN_GENE_COUNT:
        return None
    tenth = len(order) // 10
    return SampleDistances(
        *(_compute_rms(subset.take(part, axis=1)) for part in (order[:tenth], order[tenth : 6 * tenth]))
    )


def find_replicate_sets(
    distances: SampleDistances, excluded: set[frozenset[int]], *, is_zscored: bool = False
) -> list[frozenset[int]]:
    """Return the disjoint sets of row indices that are replicates of one sample, other than `excluded`."""
    sample_count = len(distances.variable)
    if sample_count < 4:
        return []
    member_scores: dict[bytes, list[float]] = {}
    for start in range(0, sample_count, _BLOCK_ROW_COUNT):  # blocks avoid eight samples-by-samples arrays
        for neighbors, scores in zip(*_score_neighborhoods(distances, start, is_zscored), strict=True):
            key = np.sort(neighbors[: scores.argmin() + 2]).astype(np.int32).tobytes()
            member_scores.setdefault(key, []).append(scores.min())
    candidates = {
        frozenset(rows.tolist()): score
        for key, each in member_scores.items()
        if len(each) == len(rows := np.frombuffer(key, np.int32))
        and (score := float(np.median(each))) < MAX_SYSTEMATIC_SCORE
    }
    # Two sets that make up the cohort are its groups or batches, which the verdict judges.
    if len(candidates) == 2 and sum(map(len, candidates)) == sample_count:
        return []
    candidates = {
        members: score
        for members, score in candidates.items()
        if members not in excluded and len(members) <= _MAX_SET_FRACTION * sample_count
    }
    is_systematic = sum(len(members) - 1 for members in candidates) >= MIN_SYSTEMATIC_REPEATS
    return [members for members, score in candidates.items() if is_systematic or score < MAX_SCORE]


def groups_similar_samples(distances: SampleDistances, codes: np.ndarray) -> bool:
    """Whether samples with equal `codes` are closer than chance allows, and often nearest neighbors."""
    sample_count = len(codes)
    ranks = np.argsort(np.argsort(distances.variable - np.eye(sample_count), axis=1), axis=1)
    is_pair = (codes[:, None] == codes) & ~np.eye(sample_count, dtype=bool)
    if not is_pair.any():
        return False
    # Under the null a relative rank is uniform, with variance 1/12, and each pair appears twice.
    z = (0.5 - ranks[is_pair].mean() / sample_count) * math.sqrt(12 * is_pair.sum() / 2)
    neighbor_fraction = (is_pair & (ranks == 1)).sum() / is_pair.any(axis=1).sum()
    return bool(z > _MIN_SIMILARITY_Z and neighbor_fraction >= 0.5)


def _score_neighborhoods(
    distances: SampleDistances, start: int, is_zscored: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For the block of rows from `start`, return the samples by distance, itself first, and the scores."""
    blocks = [each[start : start + _BLOCK_ROW_COUNT] for each in distances]
    is_self = np.eye(len(blocks[0]), len(distances.variable), start)
    neighbors = np.argsort(blocks[0] - is_self, axis=1, kind="stable")
    variable, ordinary = (np.take_along_axis(each, neighbors[:, 1:], axis=1) + 1e-6 for each in blocks)
    # Column k scores a sample with its k + 1 nearest neighbors: their isolation, times the squared ratio.
    inner_sums = ordinary.cumsum(axis=1)
    ratios = (
        _ZSCORE_DISTANCE_RATIO if is_zscored else np.maximum(variable.cumsum(axis=1) / inner_sums, 1)[:, :-1]
    )
    outer = np.minimum.accumulate(ordinary[:, ::-1], axis=1)[:, -2::-1]
    return neighbors, np.maximum.accumulate(ordinary, axis=1)[:, :-1] / outer * ratios**2


def _compute_rms(values: np.ndarray) -> np.ndarray:
    products = values @ values.T
    squares = products.diagonal().copy()
    for square, row in zip(squares, products, strict=True):  # in place, as the matrix may be large
        row[:] = np.sqrt(np.maximum(square + squares - 2 * row, 0) / values.shape[1])
    return products
