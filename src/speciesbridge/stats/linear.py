"""Linear models of every gene with variances moderated across genes (Smyth 2004)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import digamma, ndtri, polygamma, stdtr

from speciesbridge.parallel import list_blocks

_BLOCK_SIZE = 2**16


class ModeratedFit(NamedTuple):
    """By gene: the predictor's coefficient, its moderated t, the two-sided p and the degrees of freedom."""

    effect: np.ndarray
    t: np.ndarray
    p: np.ndarray
    df: np.ndarray


def fit_moderated_t(
    values: np.ndarray,
    predictor: np.ndarray,
    covariates: np.ndarray | None = None,
    subjects: np.ndarray | None = None,
    *,
    trend: bool = False,
) -> ModeratedFit:
    """Test one predictor in every column of a samples-by-genes matrix.

    Where the design cannot estimate the predictor, every effect is 0 and every p is 1.

    Parameters
    ----------
    predictor
        By sample: case or not, or any quantity.
    covariates
        Samples by design columns, without an intercept.
    subjects
        By sample, equal for samples of one subject. Repeats of a subject at one value of the predictor are
        averaged. The contrasts within and between subjects are then weighted by their precision, so a
        paired design gives the paired test and replicates give the test of subject means.
    trend
        Let the prior variance follow mean expression, as suits log counts.
    """
    gene_count = values.shape[1]
    design = np.column_stack([predictor] if covariates is None else [predictor, covariates]).astype(float)
    mean_expression = values.mean(axis=0, dtype=np.float64) if trend else None
    fits = (_fit_stratum(*each, mean_expression) for each in _split_error_strata(values, design, subjects))
    if not (estimable := [fit for fit in fits if fit is not None]):
        return ModeratedFit(*np.zeros((2, gene_count)), *np.ones((2, gene_count)))
    effects, variances, stratum_dfs = map(np.array, zip(*estimable, strict=True))
    variance = 1 / (1 / variances).sum(axis=0)
    weights = variance / variances
    effect = (weights * effects).sum(axis=0)
    df = 1 / (weights**2 / stratum_dfs[:, None]).sum(axis=0)  # Satterthwaite
    t = effect / np.sqrt(variance)
    return ModeratedFit(effect, t, 2 * stdtr(df, -np.abs(t)), df)


def compute_signed_z(effect: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Return the z-score with the sign of `effect` and the two-sided p-value `p`."""
    return -np.sign(effect) * ndtri(np.maximum(p, 1e-300) / 2)


def _split_error_strata(
    values: np.ndarray, design: np.ndarray, subjects: np.ndarray | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the between- and within-subject strata as (values, design), with the predictor in column 0."""
    if subjects is None or len(np.unique(subjects)) == len(subjects):
        return [(values, np.column_stack([design, np.ones(len(design))]))]
    cell, subject, _ = index_subject_cells(subjects, design[:, 0])
    cell_means, subject_means = build_group_mean_matrix(cell), build_group_mean_matrix(subject)
    values, design = cell_means @ values, cell_means @ design
    between = np.column_stack([subject_means @ design, np.ones(subject.max() + 1)])
    is_repeated = np.bincount(subject)[subject] > 1
    indicators = subject[is_repeated, None] == np.unique(subject[is_repeated])
    within = np.column_stack([design[is_repeated], indicators])
    return [(subject_means @ values, between), (values[is_repeated], within)]


def index_subject_cells(
    subjects: np.ndarray, predictor: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A *cell* holds one subject's samples at one value of the predictor, and is the unit of analysis.

    Returns each sample's cell, then each cell's subject and value. Cells and subjects are numbered from zero.
    """
    _, first, cell = np.unique(
        np.column_stack([subjects, predictor]), axis=0, return_index=True, return_inverse=True
    )
    return cell.ravel(), np.unique(subjects[first], return_inverse=True)[1], predictor[first]


def build_group_mean_matrix(group: np.ndarray) -> sparse.csr_array:
    """Return the sparse matrix that averages rows by `group`, which holds integer codes from 0."""
    return sparse.csr_array((1 / np.bincount(group)[group], (group, np.arange(len(group)))))


def _fit_stratum(
    values: np.ndarray, design: np.ndarray, mean_expression: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, float] | None:
    """Return effects, their moderated variances and the df; None if the predictor is not estimable."""
    if len(design) < 3:
        return None
    nuisance_basis = compute_orthonormal_basis(design[:, 1:])
    contrast = design[:, 0] - nuisance_basis @ (nuisance_basis.T @ design[:, 0])
    norm = np.linalg.norm(contrast)
    df = len(design) - nuisance_basis.shape[1] - 1
    if df < 1 or norm <= 1e-8 * np.linalg.norm(design[:, 0]):
        return None
    basis = np.column_stack([contrast / norm, nuisance_basis])
    effect, rss = np.empty((2, values.shape[1]))
    for block in list_blocks(values.shape[1], _BLOCK_SIZE // len(values)):
        # The intercept absorbs this shift, which prevents cancellation in the sum of squares.
        shifted = np.subtract(values[:, block], values[0, block], dtype=np.float64)
        projections = basis.T @ shifted
        effect[block] = projections[0] / norm
        rss[block] = np.einsum("sg,sg->g", shifted, shifted) - np.einsum("kg,kg->g", projections, projections)
    variance, total_df = squeeze_variances(np.maximum(rss, 0) / df, df, mean_expression)
    return effect, variance / norm**2, total_df


def compute_orthonormal_basis(columns: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of `columns`, which may be linearly dependent."""
    norms = np.linalg.norm(columns, axis=0)
    left, singular, _ = np.linalg.svd(columns[:, norms > 0] / norms[norms > 0], full_matrices=False)
    return left[:, singular > 1e-10]


def squeeze_variances(
    variances: np.ndarray, df: float, mean_expression: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """Return empirical Bayes posterior variances and their df. The prior may follow `mean_expression`."""
    gene_count = len(variances)
    floored = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    log_variances = np.log(floored) - digamma(df / 2) + np.log(df / 2)
    if mean_expression is None:
        fitted, rank = np.full(gene_count, log_variances.mean()), 1
    else:
        basis = compute_orthonormal_basis(_build_natural_spline_basis(mean_expression))
        fitted, rank = basis @ (basis.T @ log_variances), basis.shape[1]
    residual_variance = ((log_variances - fitted) ** 2).sum() / max(gene_count - rank, 1)
    excess_variance = residual_variance - polygamma(1, df / 2)
    if excess_variance <= 0:
        prior = np.full(gene_count, floored.mean()) if mean_expression is None else np.exp(fitted)
        return prior, df * gene_count
    prior_df = 2 * _invert_trigamma(excess_variance)
    prior = np.exp(fitted + digamma(prior_df / 2) - np.log(prior_df / 2))
    return (prior_df * prior + df * variances) / (prior_df + df), min(prior_df + df, df * gene_count)


def _build_natural_spline_basis(x: np.ndarray) -> np.ndarray:
    knots = np.unique(np.quantile(x, [0, 1 / 3, 2 / 3, 1]))
    distances = np.maximum(x - knots[:, None], 0)
    cubes = distances * distances * distances  # several times faster than `** 3`
    differences = (cubes[:-1] - cubes[-1:]) / (knots[-1] - knots[:-1, None])
    return np.vstack([np.ones(len(x)), x - x.mean(), differences[:-1] - differences[-1:]]).T


def _invert_trigamma(x: float) -> float:
    # Newton's method on 1 / trigamma, which is nearly linear.
    y = 0.5 + 1 / x
    for _ in range(50):
        value = polygamma(1, y)
        step = value * (1 - value / x) / polygamma(2, y)
        y += step
        if abs(step) < 1e-10 * y:
            break
    return float(y)
