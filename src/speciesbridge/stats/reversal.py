"""The share of a disease response that a treatment reverses, with its interval and permutation test.

With the arm means C, D and T, the share is <D - T, D - C> / <D - C, D - C>. The noise of D is in both factors
of the numerator, and that of D and C in both of the denominator, so each product has its estimated noise term
subtracted. Without covariates, this equals taking products between distinct subjects only.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtrit

from speciesbridge.stats.jackknife import Jackknife
from speciesbridge.stats.linear import build_group_mean_matrix, index_subject_cells
from speciesbridge.stats.permutation import TwoGroupDesign

ARMS = ("control", "disease", "treated", "treated_control")
CONTROL, DISEASE, TREATED, TREATED_CONTROL = range(4)
ALPHA = 0.05
CERTAIN_RESPONSE_P = 0.001

# Contrasts, as weights of the arms.
DISEASE_RESPONSE = (-1.0, 1.0, 0.0, 0.0)
REVERSAL = (0.0, 1.0, -1.0, 0.0)
DISEASE_SPECIFIC_REVERSAL = (-1.0, 1.0, -1.0, 1.0)

_TREND_BIN_COUNT = 20
_MIN_GENES_PER_BIN = 100
_BLOCK_ELEMENT_COUNT = 2**17  # of a stack of design matrices

type ArmWeights = tuple[float, ...]
# From design matrices (stack by cells by terms) and their pseudoinverses, the terms of each ratio.
type TermFunction = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Reversal(NamedTuple):
    """`estimate` and its 95% interval are NaN unless `response_p_value` is below `ALPHA`.

    The bounds are infinite if the size of the response is too uncertain to divide by.

    Attributes
    ----------
    p_value, worsening_p_value
        One-sided, by permutation between the disease and treated arms.
    response_p_value
        That the disease arm differs from the controls.
    """

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan
    worsening_p_value: float = np.nan
    response_p_value: float = np.nan


@dataclass(frozen=True, eq=False)
class ArmDesign:
    """By sample: the index of its arm in `ARMS`, its subject, and its covariates without an intercept."""

    arms: np.ndarray
    subjects: np.ndarray
    covariates: np.ndarray


class ReversalModel:
    """The linear model of the arms. Its unit is the cell: the mean of a subject's samples in one arm.

    Attributes
    ----------
    values
        Cells by genes, centered.
    precisions
        By gene, the inverse of the residual variance that is typical of its expression level. A gene's own
        variance would correlate with the subtracted noise term, and bias the share.
    min_p_value
        The smallest p-value that the permutations can give.
    """

    def __init__(
        self, values: np.ndarray, design: ArmDesign, permutations: int, rng: np.random.Generator
    ) -> None:
        self.cells, self.subjects, self.arms = index_subject_cells(design.subjects, design.arms)
        cell_means = build_group_mean_matrix(self.cells)
        self.values = cell_means @ values
        levels = self.values.mean(axis=0)
        self.values -= levels
        covariates = cell_means @ (design.covariates - design.covariates.mean(axis=0))
        norms = np.linalg.norm(covariates, axis=0)
        self._covariates = covariates / np.where(norms > 0, norms, 1)
        self._arm_count = int(self.arms.max()) + 1
        self._design = self._build_designs(self.arms[None])[0]
        self._rank = np.linalg.matrix_rank(self._design)
        self._is_same_subject = self.subjects[:, None] == self.subjects
        self._inverse = np.linalg.pinv(self._design)
        residuals = self._design @ (self._inverse @ self.values)
        residuals -= self.values
        self.precisions = _compute_trend_precisions(np.einsum("sg,sg->g", residuals, residuals), levels)
        scaled = np.multiply(self.values, np.sqrt(self.precisions), out=residuals)
        self._gram = scaled @ scaled.T
        self._permuted_arms = self._draw_permuted_arms(permutations, rng)
        self.min_p_value = 1 / len(self._permuted_arms)

    @property
    def is_estimable(self) -> bool:
        """Whether the covariates leave every arm's mean estimable, and two residual degrees of freedom."""
        covariate_rank = np.linalg.matrix_rank(self._covariates) if self._covariates.size else 0
        return bool(self._rank == self._arm_count + covariate_rank <= len(self.arms) - 2)

    @property
    def treated_share(self) -> float:
        """The treated arm's fraction of the cells in the disease and treated arms."""
        return float(np.mean(self.arms[np.isin(self.arms, (DISEASE, TREATED))] == TREATED))

    def estimate_reversal(self, contrast: ArmWeights = REVERSAL) -> Reversal:
        """Estimate `contrast` as a share of the disease response, along that response."""

        def compute_terms(designs: np.ndarray, inverses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            response, change = (self._get_cell_weights(inverses, x) for x in (DISEASE_RESPONSE, contrast))
            signal = response @ self._gram - self._multiply_noise(designs, inverses, response)
            return np.vecdot(change, signal), np.vecdot(response, signal)

        return self._test_ratio(compute_terms, degree=2, is_permutable=contrast == REVERSAL)

    def estimate_projected_reversal(self, direction: np.ndarray) -> Reversal:
        """Estimate the share along `direction`, which holds effects by gene from independent data."""
        scores = self.values @ (direction * self.precisions)

        def compute_terms(designs: np.ndarray, inverses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            change, response = (self._get_cell_weights(inverses, x) for x in (REVERSAL, DISEASE_RESPONSE))
            return change @ scores, response @ scores

        return self._test_ratio(compute_terms, degree=1, is_permutable=True)

    def compute_disease_scores(self) -> np.ndarray:
        """By sample, its position from the controls (0) to the disease arm (1), from other subjects' axis."""
        covariate_fit = self._covariates @ self._inverse[self._arm_count :]
        adjustment = np.eye(len(self.arms)) - covariate_fit
        gram = adjustment @ self._gram @ adjustment.T
        control, disease = (
            np.mean(gram, axis=1, where=~self._is_same_subject & (self.arms == arm))
            for arm in (CONTROL, DISEASE)
        )
        scores = disease - control
        scores -= scores[self.arms == CONTROL].mean()
        return (scores / scores[self.arms == DISEASE].mean())[self.cells]

    def _multiply_noise(self, designs: np.ndarray, inverses: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each design, multiply the noise term of the Gram matrix by its row of `weights`.

        That term is the residuals' Gram matrix within subjects. HC2 scaling gives each arm its own variance.
        """
        # With the hat matrix H, (I - H) G (I - H) is G - designs @ corrections.mT - its transpose.
        projected = (inverses.reshape(-1, len(self.arms)) @ self._gram).reshape(inverses.shape).mT
        corrections = projected - designs @ (inverses @ projected) / 2
        rows, columns = np.nonzero(self._is_same_subject)
        noise = self._gram[rows, columns] - np.einsum(
            "kst,kst->ks", designs[:, rows], corrections[:, columns]
        )
        noise -= np.einsum("kst,kst->ks", corrections[:, rows], designs[:, columns])
        variances = 1 - np.einsum("kst,kts->ks", designs, inverses)
        scales = 1 / np.sqrt(np.where(variances > 1e-9, variances, np.inf))
        row_starts = np.searchsorted(rows, np.arange(len(self.arms)))
        return scales * np.add.reduceat(noise * (scales * weights)[:, columns], row_starts, axis=1)

    def _test_response(self) -> float:
        """Return the p of Dempster's test of disease against control, which is not limited at 3 per arm."""
        weights = self._get_cell_weights(self._inverse[None], DISEASE_RESPONSE)[0]
        noise = weights * self._multiply_noise(self._design[None], self._inverse[None], weights[None])[0]
        residual_maker = np.eye(len(self.arms)) - self._design @ self._inverse
        if len(self.arms) > self.subjects.max() + 1:  # a subject's other arms would repeat its residual
            residual_maker = residual_maker[self.arms <= DISEASE]
        residual_gram, df = residual_maker @ self._gram @ residual_maker.T, max((residual_maker**2).sum(), 2)
        trace = np.trace(residual_gram) / df
        squared_trace = ((residual_gram**2).sum() - df * trace**2) / ((df - 1) * (df + 2))
        dimension = np.clip(trace**2 / max(squared_trace, 1e-300), 1, self.values.shape[1])
        arm_noise, arm_df = np.bincount(self.arms, noise), np.bincount(self.arms) - 1
        noise_df = min(df, noise.sum() ** 2 / max((arm_noise**2 / arm_df).sum(), 1e-300))
        return float(fdtrc(dimension, dimension * noise_df, weights @ self._gram @ weights / noise.sum()))

    def _build_designs(self, arms: np.ndarray) -> np.ndarray:
        covariates = np.broadcast_to(self._covariates, (len(arms), *self._covariates.shape))
        return np.concatenate([np.eye(self._arm_count)[arms], covariates], axis=2)

    def _get_cell_weights(self, inverses: np.ndarray, contrast: ArmWeights) -> np.ndarray:
        return np.array(contrast[: self._arm_count]) @ inverses[:, : self._arm_count]

    def _draw_permuted_arms(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return the observed arms, then those permutations that the covariates leave estimable."""
        rows = np.flatnonzero(np.isin(self.arms, (DISEASE, TREATED)))
        two_groups = TwoGroupDesign(self.arms[rows] == TREATED, self.subjects[rows])
        signs = two_groups.draw_permutation_contrasts(count, rng)
        arms = np.tile(self.arms, (len(signs), 1))
        # The weight is 0 for unpaired subjects that are all in one arm.
        arms[:, rows] = np.select([signs > 1e-6, signs < -1e-6], [TREATED, DISEASE], self.arms[rows])
        if not self._covariates.size:  # a permutation keeps the size of each arm
            return arms
        ranks = [np.linalg.matrix_rank(self._build_designs(block)) for block in self._split_stack(arms)]
        return arms[np.concatenate(ranks) >= self._rank]

    def _split_stack(self, stack: np.ndarray) -> list[np.ndarray]:
        """Split rows that each give a design matrix, to bound the memory of those matrices."""
        step = max(1, _BLOCK_ELEMENT_COUNT // self._design.size)
        return np.split(stack, range(step, len(stack), step))

    def _test_ratio(self, compute_terms: TermFunction, *, degree: int, is_permutable: bool) -> Reversal:
        """Test and bound a ratio whose terms are polynomials of `degree` in the values."""

        def compute_stacked_terms(blocks: Iterable[np.ndarray]) -> np.ndarray:
            return np.hstack([compute_terms(designs, np.linalg.pinv(designs)) for designs in blocks])

        (numerator,), (denominator,) = compute_terms(self._design[None], self._inverse[None])
        result = Reversal()
        if is_permutable:
            null = compute_stacked_terms(map(self._build_designs, self._split_stack(self._permuted_arms)))[0]
            tolerance = 1e-9 * np.abs(null).max()
            result = result._replace(
                p_value=float(np.mean(null >= null[0] - tolerance)),
                worsening_p_value=float(np.mean(null <= null[0] + tolerance)),
            )
        jackknife = Jackknife(self.subjects, self.arms)
        is_kept = self.subjects != np.arange(self.subjects.max() + 1)[:, None]
        replicates = compute_stacked_terms(
            self._design * kept[:, :, None] for kept in self._split_stack(is_kept)
        )
        numerators, denominators = map(jackknife.compute_deviations, replicates)
        response_p = (
            jackknife.test_positive(denominator, denominators) if degree == 1 else self._test_response()
        )
        if degree == 1 and response_p >= CERTAIN_RESPONSE_P:
            # A weak response passes by the noise of the disease arm, which would then look like a reversal.
            # The mean of the disease and treated arms is independent of their difference.
            share = self.treated_share
            pooled = denominator - share * numerator, denominators - share * numerators
            response_p = jackknife.test_positive(*pooled) if denominator > 0 else response_p
        result = result._replace(response_p_value=float(response_p))
        if not result.response_p_value < ALPHA:
            return result
        estimate = numerator / denominator
        errors = (numerators - estimate * denominators) / denominator
        # Dividing both terms by the response's length makes them linear, as Fieller's theorem assumes.
        scale_errors = denominators / denominator / degree
        low, high = _solve_fieller(errors, scale_errors, stdtrit(jackknife.count_df(errors), 1 - ALPHA / 2))
        return result._replace(estimate=float(estimate), low=estimate + low, high=estimate + high)


def _solve_fieller(errors: np.ndarray, scale_errors: np.ndarray, t: float) -> tuple[float, float]:
    """Return the bounds of x in x² <= t² |errors - x scale_errors|²."""
    quadratic = 1 - t**2 * scale_errors @ scale_errors
    if quadratic <= 0:
        return -np.inf, np.inf
    center = -(t**2) * errors @ scale_errors / quadratic
    radius = np.sqrt(center**2 + t**2 * errors @ errors / quadratic)
    return float(center - radius), float(center + radius)


def _compute_trend_precisions(variances: np.ndarray, levels: np.ndarray) -> np.ndarray:
    bin_count = np.clip(len(levels) // _MIN_GENES_PER_BIN, 1, _TREND_BIN_COUNT)
    bins = np.array_split(np.argsort(levels, kind="stable"), bin_count)
    means = np.array([variances[each].mean() for each in bins])
    # The floor keeps genes at the detection limit, which hardly vary, from dominating.
    means = np.maximum(means, np.median(means) / 2 or 1)
    return 1 / np.interp(levels, [levels[each].mean() for each in bins], means)
