"""TransComp-R (Brubaker 2020): the target's samples on the source's principal components."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky

from speciesbridge.stats.accuracy import compute_auc
from speciesbridge.stats.components import compute_z_scores
from speciesbridge.stats.gene_subset import GeneSubset
from speciesbridge.stats.permutation import TwoGroupDesign, normalize_columns

MAX_COMPONENTS = 50
FOLD_COUNT = 5
REPEAT_COUNT = 5
_RIDGE_PENALTY = 0.1  # for unit-norm columns: it halves the coefficient of a direction with eigenvalue 0.1


class Projection(NamedTuple):
    """Loadings (components by genes), sample scores, and each cohort's explained variance ratios."""

    loadings: np.ndarray
    source_scores: np.ndarray
    target_scores: np.ndarray
    source_variance: np.ndarray
    target_variance: np.ndarray


def standardize_columns(values: np.ndarray) -> np.ndarray:
    """Z-scores with ddof=0, as in the TransCompR package."""
    scores = compute_z_scores(values)
    scores *= np.sqrt(len(values) / (len(values) - 1))
    return scores


def project_target(source: np.ndarray, is_case: np.ndarray, target: GeneSubset) -> Projection:
    """Project standardized `target` on the components of `source`, oriented so that cases score higher."""
    eigenvalues, eigenvectors = np.linalg.eigh(source @ source.T)
    retained = np.flatnonzero(eigenvalues > 1e-8 * eigenvalues[-1])[::-1][:MAX_COMPONENTS]
    eigenvalues, eigenvectors = eigenvalues[retained], eigenvectors[:, retained]
    eigenvectors *= np.where(is_case @ eigenvectors < 0, -1, 1)
    loadings = (eigenvectors / np.sqrt(eigenvalues)).T @ source
    scores = target.combine_genes(loadings).T.astype(np.float64)
    return Projection(
        loadings,
        eigenvectors * np.sqrt(eigenvalues),
        scores,
        eigenvalues / source.size,
        (scores**2).sum(axis=0) / (len(scores) * len(target.rows)),
    )


def compute_random_scores(target: GeneSubset, count: int, rng: np.random.Generator) -> np.ndarray:
    """The samples' scores on `count` directions drawn uniformly from the unit sphere in gene space.

    These scores are normal with the Gram matrix as covariance, so few samples need no directions.
    """
    if not target.prefers_gram(count):
        directions = rng.standard_normal((count, len(target.rows)), np.float32)
        return target.combine_genes(directions).T / np.sqrt(len(target.rows))
    gram = np.divide(target.gram, len(target.rows), dtype=np.float64)
    gram[np.diag_indices(len(gram))] += 1e-3  # the centered Gram matrix is singular, or indefinite in float32
    # The transpose is in Fortran order, which LAPACK factors without a copy.
    factor = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return factor @ rng.standard_normal((len(gram), count))


def fit_coefficients(scores: np.ndarray, design: TwoGroupDesign) -> np.ndarray:
    """The ridge regression of the labels on all components: change in the label per standard deviation."""
    [matrix] = _build_design_matrices(scores[:, None], design)
    coefficients = np.linalg.solve(_compute_penalized_gram(matrix), design.is_case @ matrix)
    return coefficients[1:] / np.sqrt(len(scores))


def compute_cross_validated_auc(
    scores: np.ndarray, design: TwoGroupDesign, rng: np.random.Generator
) -> np.ndarray:
    """For each set of components in `scores` (cells by sets by components), the AUC on held-out subjects.

    Every component enters the ridge regression, and labels are used only inside the training folds.
    """
    matrices, labels = _build_design_matrices(scores, design), design.is_case.astype(float)
    # In this basis the penalized Gram matrix of all cells is the identity, and a fold downdates it.
    whitened = matrices @ np.linalg.inv(np.linalg.cholesky(_compute_penalized_gram(matrices))).mT
    moments = labels @ whitened
    predictions = np.empty((REPEAT_COUNT, *matrices.shape[:2]))
    for repeat in range(REPEAT_COUNT):
        # Stratified folds: subjects are ranked by stratum, in random order within each.
        subject_ranks = np.lexsort([rng.random(len(design.strata)), design.strata]).argsort()
        for fold in range(FOLD_COUNT):
            is_held_out = subject_ranks[design.subjects] % FOLD_COUNT == fold
            held_out = whitened.compress(is_held_out, axis=1)
            fitted = _predict_held_out(held_out, moments - labels[is_held_out] @ held_out)
            predictions[repeat][:, is_held_out] = fitted - labels[~is_held_out].mean()
    aucs = compute_auc(predictions.reshape(-1, len(labels)).T, design.is_case)
    return aucs.reshape(REPEAT_COUNT, -1).mean(axis=0)


def _predict_held_out(held_out: np.ndarray, training_moments: np.ndarray) -> np.ndarray:
    """For each set's rows W and moments b, return W (I - W'W)⁻¹ b = (I - WW')⁻¹ W b, by the smaller solve."""
    cell_count, term_count = held_out.shape[1:]
    moments = training_moments[..., None]
    if cell_count <= term_count:
        return np.linalg.solve(np.eye(cell_count) - held_out @ held_out.mT, held_out @ moments)[..., 0]
    return (held_out @ np.linalg.solve(np.eye(term_count) - held_out.mT @ held_out, moments))[..., 0]


def _build_design_matrices(scores: np.ndarray, design: TwoGroupDesign) -> np.ndarray:
    """Sets by cells by terms: an intercept, then the covariate-adjusted scores."""
    columns = normalize_columns(design.residualize(scores.reshape(len(scores), -1), keep_pair_effects=True))
    return np.ascontiguousarray(np.insert(columns.reshape(scores.shape), 0, 1, axis=2).transpose(1, 0, 2))


def _compute_penalized_gram(matrices: np.ndarray) -> np.ndarray:
    return matrices.mT @ matrices + _RIDGE_PENALTY * np.diag(np.arange(matrices.shape[-1]) > 0)
