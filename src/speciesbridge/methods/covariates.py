"""Regression of covariates out of the target, unless they are confounded with the source signature."""

from collections.abc import Sequence

import numpy as np

from speciesbridge.methods.source_weights import SourceWeights
from speciesbridge.methods.target import PreparedTarget
from speciesbridge.parallel import list_blocks
from speciesbridge.stats.linear import compute_orthonormal_basis

MAX_ADJUSTED_R2 = 0.5  # a variable that explains more of a score than this is confounded with it
_MIN_ALIGNMENT_Z = 3  # in standard deviations of a sum over genes with random signs
_BLOCK_ROW_COUNT = 64


def find_confounded_covariates(target: PreparedTarget, weights: SourceWeights) -> list[str]:
    """Name the covariates whose effect is aligned with the source signature, singly or else jointly."""
    if not target.covariates:
        return []
    score, top_weights = weights.score_samples(target.values), weights.select_top_weights()

    def is_confounded(matrix: np.ndarray) -> bool:
        if compute_adjusted_r2(score, matrix) <= MAX_ADJUSTED_R2:
            return False
        # A large batch effect shifts any score, but its signs are unrelated to those of the signature.
        basis = _compute_centered_basis(matrix)
        effect = basis @ (basis.T @ score) @ target.values
        products = top_weights * (effect - np.median(effect))
        return bool(products.sum() > _MIN_ALIGNMENT_Z * np.linalg.norm(products))

    confounded = [name for name, matrix in target.covariates.items() if is_confounded(matrix)]
    others = [matrix for name, matrix in target.covariates.items() if name not in confounded]
    return list(target.covariates) if len(others) > 1 and is_confounded(np.hstack(others)) else confounded


def compute_covariate_basis(target: PreparedTarget, excluded: Sequence[str]) -> np.ndarray:
    """Return centered orthonormal columns, by sample, that span the covariates not in `excluded`."""
    matrices = [matrix for name, matrix in target.covariates.items() if name not in excluded]
    return _compute_centered_basis(np.hstack(matrices)) if matrices else np.empty((len(target.values), 0))


def regress_out(basis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the residuals of `values` on orthonormal columns, and the coefficients."""
    basis = basis.astype(values.dtype)
    coefficients = basis.T @ values
    if not basis.size:
        return values, coefficients
    residuals = np.empty_like(values)
    for rows in list_blocks(len(values), _BLOCK_ROW_COUNT):  # in blocks, to avoid a second full temporary
        np.subtract(values[rows], basis[rows] @ coefficients, out=residuals[rows])
    return residuals, coefficients


def compute_adjusted_r2(score: np.ndarray, matrix: np.ndarray) -> float:
    """Return the adjusted R² of `score` on the columns of `matrix`, at least 0."""
    basis = _compute_centered_basis(matrix)
    centered = score - score.mean()
    residual_df = len(score) - 1 - basis.shape[1]
    if residual_df < 1 or not centered.any():
        return 0.0
    unexplained = 1 - ((basis.T @ centered) ** 2).sum() / (centered @ centered)
    return float(max(0, 1 - unexplained * (len(score) - 1) / residual_df))


def _compute_centered_basis(matrix: np.ndarray) -> np.ndarray:
    varying = matrix[:, np.ptp(matrix, axis=0) > 0]
    return compute_orthonormal_basis(varying - varying.mean(axis=0))
