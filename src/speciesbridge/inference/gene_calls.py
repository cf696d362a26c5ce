"""Differential expression between inferred groups."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from speciesbridge.methods.anchored.labeling import label_panel
from speciesbridge.methods.problem import Problem
from speciesbridge.methods.protocol import Labeling, MethodSettings
from speciesbridge.methods.registry import METHODS
from speciesbridge.parallel import open_background_task
from speciesbridge.stats.blas import limit_blas_threads
from speciesbridge.stats.fdr import MAX_Q, apply_paper_thresholds, compute_q_values
from speciesbridge.stats.linear import ModeratedFit, fit_moderated_t
from speciesbridge.stats.ranksum import RankSum

MIN_STABILITY = 0.6
_GENE_FOLD_COUNT = 5
_PERTURBATION_COUNT = 100
_MAX_CRITICAL_FRACTION = 0.99  # of the largest rank correlation of any gene


@dataclass(frozen=True, eq=False)
class GeneCalls:
    """Test results by target gene, before the verdict is applied.

    Attributes
    ----------
    fit
        The linear model of the final labels or score. Its p-values are not cross-fitted, unlike `p`.
    stability
        The fraction of perturbed labelings in which a rank test of the gene has the same direction, at the
        p that corresponds to q = 0.05.
    """

    fit: ModeratedFit
    p: np.ndarray
    q: np.ndarray
    stability: np.ndarray
    called: np.ndarray

    @property
    def effect(self) -> np.ndarray:
        """Cases minus controls in log2, or the slope per standard deviation of a continuous score."""
        return self.fit.effect


def call_genes(problem: Problem, labeling: Labeling, settings: MethodSettings) -> GeneCalls:
    """Test every gene between the groups or along the score, by the method's `gene_test`."""
    is_cross_fitted = METHODS[settings.method].gene_test == "cross_fitted"
    with limit_blas_threads(), open_background_task(RankSum, problem.target.values) as get_ranks:
        fit = _fit_genes(problem, labeling, slice(None))
        if is_cross_fitted:
            p = _compute_cross_fitted_p(problem, labeling, fit, settings.seed)
        else:
            p = _compute_paper_p(problem, labeling, fit, get_ranks())
        q = compute_q_values(p)
        alpha = MAX_Q * max(int((q < MAX_Q).sum()), 1) / len(q)  # the Benjamini-Hochberg cutoff on p
        stability = _estimate_stability(
            problem, labeling, get_ranks().ranks, np.sign(fit.effect), alpha, settings.seed
        )
    called = (q < MAX_Q) & (stability >= MIN_STABILITY) if is_cross_fitted else apply_paper_thresholds(p)
    return GeneCalls(fit, p, q, stability, called)


def _get_predictor(problem: Problem, labeling: Labeling) -> np.ndarray:
    return labeling.score if problem.target.is_continuous else labeling.is_case.astype(float)


def _fit_genes(problem: Problem, labeling: Labeling, genes: slice) -> ModeratedFit:
    target, predictor = problem.target, _get_predictor(problem, labeling)
    return fit_moderated_t(target.values[:, genes], predictor, problem.covariate_basis, target.subjects)


def _compute_cross_fitted_p(problem: Problem, labeling: Labeling, fit: ModeratedFit, seed: int) -> np.ndarray:
    """The larger of each gene's p in `fit` and its p under labels that were learned without its fold."""
    panel, p = problem.panel, fit.p.copy()
    for fold in range(_GENE_FOLD_COUNT):
        relabeled = label_panel(panel.take(np.flatnonzero(panel.columns % _GENE_FOLD_COUNT != fold)), seed)
        if problem.target.is_continuous or (relabeled.is_case != labeling.is_case).any():
            genes = slice(fold, None, _GENE_FOLD_COUNT)
            refit = _fit_genes(problem, relabeled, genes)
            p[genes] = np.where(refit.effect * fit.effect[genes] > 0, np.maximum(refit.p, p[genes]), 1)
    return p


def _compute_paper_p(problem: Problem, labeling: Labeling, fit: ModeratedFit, ranks: RankSum) -> np.ndarray:
    """The rank-sum p, or that of `fit` where covariates or repeated subjects require a linear model."""
    target = problem.target
    needs_linear_model = target.covariates or len(set(target.subjects)) < len(target.values)
    return fit.p if needs_linear_model else ranks.test_groups(labeling.is_case)[1]


def _estimate_stability(
    problem: Problem, labeling: Labeling, ranks: np.ndarray, signs: np.ndarray, alpha: float, seed: int
) -> np.ndarray:
    """By gene, the fraction of perturbations in which its rank test matches `signs` at p < `alpha`."""
    target, basis = problem.target, problem.covariate_basis
    observed = _get_predictor(problem, labeling)
    contrasts = np.vstack([observed, _perturb_predictor(problem, labeling, seed)])
    contrasts -= contrasts.mean(axis=1, keepdims=True)
    contrasts -= contrasts @ basis @ basis.T
    norms = np.linalg.norm(contrasts[:1] if target.is_continuous else contrasts, axis=1, keepdims=True)
    projections = (contrasts / (norms + 1e-12)).astype(ranks.dtype) @ ranks

    # A perturbation scales the partial correlation of one fit, which accounts for repeated subjects.
    t = fit_moderated_t(ranks, observed, basis, target.subjects).t
    df = max(target.subjects.max() - 1 - basis.shape[1], 1)
    correlation, critical_correlation = (
        each / np.sqrt(each**2 + df) for each in (t, -stdtrit(df, alpha / 2))
    )
    # With a small group, even complete separation of the ranks may not reach alpha.
    critical_correlation = min(critical_correlation, _MAX_CRITICAL_FRACTION * np.abs(correlation).max())
    scaled = projections[1:] * (signs * np.abs(correlation)).astype(ranks.dtype)
    return (scaled > critical_correlation * np.abs(projections[0])).mean(axis=0)


def _perturb_predictor(problem: Problem, labeling: Labeling, seed: int) -> np.ndarray:
    """One row per perturbation: the labels at a grid of cutoffs, or a Bayesian bootstrap of a score."""
    if not problem.target.is_continuous:
        # Label errors are dependent: a misplaced threshold mislabels all the samples next to it.
        return labeling.probability > (np.arange(_PERTURBATION_COUNT)[:, None] + 0.5) / _PERTURBATION_COUNT
    subjects = problem.target.subjects
    weights = np.random.default_rng(seed).exponential(size=(_PERTURBATION_COUNT, subjects.max() + 1))
    weights = weights[:, subjects]
    return weights * (labeling.score - (weights @ labeling.score / weights.sum(axis=1))[:, None])
