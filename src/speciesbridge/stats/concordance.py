"""Concordance and discordance scores in the manner of CAMO (Zong 2023), with a mixture fitted by EM."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from speciesbridge.stats.fdr import compute_q_values

# Components with |mean| < 2 are not identifiable from the null component.
_COMPONENT_MEANS = np.array([0, *range(2, 9), *range(-2, -9, -1)])
_Z_GRID = np.linspace(-8, 8, 321)
_EM_ITERATION_COUNT = 200
_SELECTION_MAX_Q = 0.3
_MIN_SELECTED_GENES = 1000
_MIN_SELECTED_PER_SET = 4


class ChangeProbabilities(NamedTuple):
    """By gene: the posterior probabilities of up- and downregulation, and whether it ranks high by p."""

    up: np.ndarray
    down: np.ndarray
    selected: np.ndarray


def fit_change_probabilities(z: np.ndarray, p: np.ndarray) -> ChangeProbabilities:
    """Fit the weights of a Gaussian mixture by EM: a standard normal null and unit normals at ±2 to ±8."""
    position = (np.clip(z, _Z_GRID[0], _Z_GRID[-1]) - _Z_GRID[0]) / (_Z_GRID[1] - _Z_GRID[0])
    fractions = np.bincount(np.rint(position).astype(int), minlength=len(_Z_GRID)) / len(z)
    densities = np.exp(-((_Z_GRID[:, None] - _COMPONENT_MEANS) ** 2) / 2)
    weights = np.where(_COMPONENT_MEANS == 0, 0.5, 0.5 / (len(_COMPONENT_MEANS) - 1))
    for _ in range(_EM_ITERATION_COUNT):
        weights = np.maximum(weights * (fractions / densities.dot(weights)).dot(densities), 1e-12)
    posteriors = densities * weights / (densities @ weights)[:, None]
    # The grid is uniform, so the interpolation needs no search.
    lower = np.minimum(position.astype(int), len(_Z_GRID) - 2)
    upper_weight = np.minimum(position - lower, 1)
    curves = (posteriors[:, mask].sum(axis=1) for mask in (_COMPONENT_MEANS > 0, _COMPONENT_MEANS < 0))
    up, down = (curve[lower] * (1 - upper_weight) + curve[1:][lower] * upper_weight for curve in curves)
    return ChangeProbabilities(up, down, _select_top_genes(p))


def compute_concordance(
    first: ChangeProbabilities, second: ChangeProbabilities, members: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """The c-score and the d-score of each set (a row of `members`): 0 by chance and at most 1."""
    joint = _combine_directions(first.up, first.down, second.up, second.down)
    recall, precision = (_compute_recalls(joint, changes, members) for changes in (first, second))
    observed = 2 * recall * precision / (recall + precision)
    means = [posterior.mean() for posterior in (*first[:2], *second[:2])]
    expected = 2 * np.array(_combine_directions(*means)) / sum(means)
    c_score, d_score = ((observed - expected) / np.maximum(1 - expected, 1e-9)).T
    return c_score, d_score


def _select_top_genes(p: np.ndarray) -> np.ndarray:
    """Mask the genes with q < `_SELECTION_MAX_Q`, and at least `_MIN_SELECTED_GENES` in order of p."""
    ordered = np.sort(p)
    count = max(int((compute_q_values(ordered) < _SELECTION_MAX_Q).sum()), min(_MIN_SELECTED_GENES, len(p)))
    selected = p < ordered[count - 1]
    selected[np.flatnonzero(p == ordered[count - 1])[: count - selected.sum()]] = True
    return selected


def _combine_directions(
    up: np.ndarray, down: np.ndarray, other_up: np.ndarray, other_down: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the probabilities of a concordant and of a discordant change."""
    return up * other_up + down * other_down, up * other_down + down * other_up


def _compute_recalls(
    joint: tuple[np.ndarray, np.ndarray], changes: ChangeProbabilities, members: sparse.csr_array
) -> np.ndarray:
    """By set, each `joint` fraction of the expected changes: in its selected genes, or all if too few."""
    terms = [*joint, changes.up + changes.down]
    sums = members @ np.array([*terms, *(term * changes.selected for term in terms), changes.selected]).T
    sums = np.where(sums[:, 6:] >= _MIN_SELECTED_PER_SET, sums[:, 3:6], sums[:, :3])
    return sums[:, :2] / sums[:, 2:]
