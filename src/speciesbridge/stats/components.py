"""Standardization and principal component analysis."""

import numpy as np
from scipy.linalg import eigh

_MAX_GRAM_SAMPLES = 1000  # above this, the iterative solver is faster, its import included


def compute_z_scores(values: np.ndarray, *, overwrite: bool = False) -> np.ndarray:
    """Each column with mean 0 and standard deviation 1; a constant column becomes 0."""
    is_varying = np.ptp(values, axis=0) > 0
    centered = np.subtract(values, values.mean(axis=0), out=values if overwrite else None)
    sd = np.sqrt(np.einsum("sg,sg->g", centered, centered) / (len(values) - 1))
    centered /= np.where(is_varying, sd, np.inf)
    return centered


def compute_principal_components(centered: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples' scores on the first `k` components, and their explained variance ratios."""
    if len(centered) <= _MAX_GRAM_SAMPLES:
        first = max(len(centered) - k, 0)
        variances, vectors = eigh(centered @ centered.T, subset_by_index=(first, len(centered) - 1))
        singular_values = np.sqrt(np.maximum(variances, 0))
    else:
        from scipy.sparse.linalg import svds

        initial_vector = np.random.default_rng(0).normal(size=min(centered.shape))
        vectors, singular_values, _ = svds(centered, k=k, v0=initial_vector)
    order = np.argsort(-singular_values)
    scores = (vectors * singular_values)[:, order]
    scores *= np.sign((scores**3).sum(axis=0))  # the solver's sign is arbitrary
    return scores, singular_values[order] ** 2 / np.einsum("sg,sg->", centered, centered)
