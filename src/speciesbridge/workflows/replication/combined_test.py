"""The test of a change in several targets. Arrays are targets by genes.

With two or three targets, a gene's own between-target variance has one or two degrees of freedom. Where it is
too small the test is liberal, and where it is too large a small target gets the weight of a large one. So the
variance is estimated from all genes, and a gene's own disagreement is tested separately.
"""

import numpy as np
from scipy.special import ndtr, ndtri

MAX_REPLICATION_P = 0.05
_REPLICATION_Z = float(-ndtri(MAX_REPLICATION_P / 2))
_MAX_COMPARABLE_WEIGHT = 2 / 3
_MIN_UNTAPERED_WEIGHT = 1 / 4  # of the targets other than the most precise
_MAX_LIKELIHOOD_RATIO = 100
_MIN_DISPERSION_GENE_COUNT = 100


def compute_combined_p(
    z: np.ndarray, standard_errors: np.ndarray, direction: np.ndarray, random_effects_p: np.ndarray
) -> np.ndarray:
    """Return the two-sided p of a change in `direction`. Both arrays are NaN where a target lacks a gene."""
    z, scales = np.nan_to_num(z) * direction, np.nan_to_num(1 / standard_errors)
    shrinkage = 1 / np.sqrt(1 + _estimate_shared_tau_squared(z, scales) * scales**2)
    p = np.maximum(
        _compute_two_sided_p(_combine_z(z * shrinkage, scales * shrinkage)), _test_other_targets(z, scales)
    )
    return np.where((z < -_REPLICATION_Z).any(axis=0), np.maximum(p, random_effects_p), p)


def _estimate_shared_tau_squared(z: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """By gene, the DerSimonian-Laird variance, with Cochran's Q averaged over genes.

    The average is over the half of the genes with the smallest combined |z|. In the other half, Q also grows
    with differences in disease severity, which cause no false calls.
    """
    df = np.count_nonzero(scales, axis=0) - 1
    tau_squared, genes = np.zeros(len(df)), np.flatnonzero(df > 0)
    if len(genes) < _MIN_DISPERSION_GENE_COUNT:
        return tau_squared
    z, precisions, df = z[:, genes], scales[:, genes] ** 2, df[genes]
    squared_z = _combine_z(z, scales[:, genes]) ** 2
    is_central = squared_z <= np.median(squared_z)
    dispersion = ((z**2).sum(axis=0) - squared_z)[is_central].sum() / df[is_central].sum()
    total = precisions.sum(axis=0)
    weights = precisions / total
    # Where one target has nearly all the weight, Q measures the noise of the others, so the estimate tapers.
    taper = np.minimum((1 - weights.max(axis=0)) / _MIN_UNTAPERED_WEIGHT, 1) ** 3
    scale = total * np.maximum(1 - (weights**2).sum(axis=0), np.finfo(float).eps)
    tau_squared[genes] = taper * max(dispersion - 1, 0) * df / scale
    return tau_squared


def _test_other_targets(z: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return the p of the targets other than that with the largest z, or 0 where they raise no doubt."""
    leading, genes = np.where(scales > 0, z, -np.inf).argmax(axis=0), np.arange(z.shape[1])
    other_scales = np.where(np.arange(len(z))[:, None] == leading, 0, scales)
    other_z = _combine_z(z, other_scales)
    precision_ratio = (other_scales**2).sum(axis=0) / scales[leading, genes] ** 2
    is_comparable = 1 / (1 + precision_ratio) <= _MAX_COMPARABLE_WEIGHT
    # In the other targets, the log likelihood ratio of no change to the leading target's change.
    expected_z = z[leading, genes] * np.sqrt(precision_ratio)
    is_contradicted = expected_z * (expected_z / 2 - other_z) > np.log(_MAX_LIKELIHOOD_RATIO)
    return np.where(
        is_contradicted | (is_comparable & (other_z < _REPLICATION_Z)), _compute_two_sided_p(other_z), 0
    )


def _combine_z(z: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return the z of the inverse-variance mean, or 0 if no target measures the gene."""
    norms = np.linalg.norm(scales, axis=0)
    return (z * scales).sum(axis=0) / np.where(norms > 0, norms, 1)


def _compute_two_sided_p(z: np.ndarray) -> np.ndarray:
    return np.minimum(2 * ndtr(-z), 1)
