"""Permutation tests and the stratified bootstrap of a two-group contrast or a slope, as matrix products."""

from abc import ABC, abstractmethod
from itertools import combinations, product
from math import comb, factorial, prod

import numpy as np
from scipy.special import stdtrit

from speciesbridge.stats.fdr import compute_q_values
from speciesbridge.stats.linear import build_group_mean_matrix, compute_orthonormal_basis, index_subject_cells

_TIE_TOLERANCE = 1e-5  # statistics lie in [-1, 1] and come from float32 products
_BLOCK_PERMUTATION_COUNT = 128  # a block stays in cache, and its counts fit in uint8
_BINS_PER_UNIT = 2**16  # of the pooled null's histogram; a bin is about as wide as `_TIE_TOLERANCE`


class ContrastDesign(ABC):
    """One predictor, given subjects and covariates.

    The unit of analysis is the cell: the mean of a subject's samples at one value of the predictor.

    Attributes
    ----------
    cell_mean_matrix
        Cells by samples: the linear map from sample values to cell means.
    predictor, subjects
        By cell. Subjects are numbered from 0.
    strata
        By subject: 0 for a control or a single cell of a slope, 1 for a case, and 2 for several cells.
    contrast
        By cell, the weights that give case minus control or, for a slope, the change over two standard
        deviations of the predictor, as between equal groups. All 0 if the covariates determine the predictor.
    """

    def __init__(
        self, predictor: np.ndarray, subjects: np.ndarray, covariates: np.ndarray | None = None
    ) -> None:
        cell_indices, self.subjects, self.predictor = index_subject_cells(subjects, predictor)
        self.cell_mean_matrix = build_group_mean_matrix(cell_indices)
        is_binary = predictor.dtype == bool
        case_counts = np.bincount(self.subjects, self.predictor * is_binary).astype(int)
        self.strata = np.where(np.bincount(self.subjects) > 1, 2, case_counts)
        self._is_paired = self.strata[self.subjects] == 2

        terms = np.ones((len(self.predictor), 1))
        if covariates is not None:
            terms = np.column_stack([terms, self.cell_mean_matrix @ (covariates - covariates.mean(axis=0))])
        self._covariate_basis = compute_orthonormal_basis(terms)
        pair_indicators = self.subjects[:, None] == np.flatnonzero(self.strata == 2)
        self._nuisance_basis = compute_orthonormal_basis(np.column_stack([terms, pair_indicators]))
        scaled = self.predictor / (1 if is_binary else 2 * self.predictor.std())
        self._unit_contrast = normalize_columns(self.residualize(scaled[:, None]))[:, 0]
        self.contrast = self._unit_contrast / (self._unit_contrast @ scaled or 1)
        self.degrees_of_freedom = len(self.predictor) - self._nuisance_basis.shape[1] - 1

    @property
    @abstractmethod
    def permutation_count(self) -> int:
        """The number of distinct permutations of the predictor."""

    @abstractmethod
    def _draw_predictors(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return the observed predictor and up to `count` permutations of it, as rows."""

    def residualize(self, values: np.ndarray, *, keep_pair_effects: bool = False) -> np.ndarray:
        """Regress the intercept, covariates and pair effects out of values by cell. Uses no labels."""
        basis = self._covariate_basis if keep_pair_effects else self._nuisance_basis
        return values - basis @ (basis.T @ values)

    def draw_permutation_contrasts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return unit-norm contrasts as rows: the observed predictor, then up to `count` permutations."""
        return normalize_columns(self.residualize(self._draw_predictors(count, rng).T)).T.astype(np.float32)

    def draw_bootstrap_contrasts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return `count` contrasts as rows, of subjects drawn with replacement within `strata`.

        Drawing n - 1 of n subjects (the Rao-Wu bootstrap) removes the downward bias of the variance.
        """
        subject_weights = np.ones((count, len(self.strata)))
        for stratum in range(3):
            members = np.flatnonzero(self.strata == stratum)
            if (size := len(members)) > 1:
                draw_counts = rng.multinomial(size - 1, np.full(size, 1 / size), count)
                subject_weights[:, members] = draw_counts * size / (size - 1)
        perturbations = self._compute_residuals(((subject_weights[:, self.subjects] - 1) * self.contrast).T)
        return (self.contrast + perturbations.T).astype(np.float32)

    def compute_upper_confidence_limit(self, values: np.ndarray) -> np.ndarray:
        """By column, the one-sided 95% upper confidence limit of the contrast."""
        scale = np.linalg.norm(self.contrast) * np.linalg.norm(self._compute_residuals(values), axis=0)
        df = self.degrees_of_freedom
        return self.contrast @ values + stdtrit(df, 0.95) * scale / np.sqrt(df)

    def _compute_residuals(self, values: np.ndarray) -> np.ndarray:
        basis = np.column_stack([self._nuisance_basis, self._unit_contrast])
        return values - basis @ (basis.T @ values)


class TwoGroupDesign(ContrastDesign):
    """Cases against controls. A subject with a cell in each group is a pair."""

    @property
    def is_case(self) -> np.ndarray:
        return self.predictor

    @property
    def permutation_count(self) -> int:
        control_count, case_count, pair_count = np.bincount(self.strata, minlength=3).tolist()
        return 2**pair_count * comb(control_count + case_count, case_count)

    def _draw_predictors(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Permute among unpaired subjects and flip within pairs, exhaustively if `count` allows."""
        unpaired_labels, pair_count = self.is_case[~self._is_paired], int(self._is_paired.sum()) // 2
        if self.permutation_count <= count + 1:
            cases_first = np.argsort(~unpaired_labels, kind="stable")
            case_indices = np.array(list(combinations(cases_first, int(unpaired_labels.sum()))), int)
            permuted_labels = np.zeros((len(case_indices), len(unpaired_labels)), bool)
            np.put_along_axis(permuted_labels, case_indices, True, axis=1)
            pair_flips = np.array(list(product([False, True], repeat=pair_count)), bool)
            flip_count, pair_flips = len(pair_flips), np.tile(pair_flips, (len(permuted_labels), 1))
            permuted_labels = permuted_labels.repeat(flip_count, axis=0)
        else:
            permuted_labels = rng.permuted(np.tile(unpaired_labels, (count + 1, 1)), axis=1)
            pair_flips = rng.random((count + 1, pair_count)) < 0.5
            permuted_labels[0], pair_flips[0] = unpaired_labels, False
        labels = np.empty((len(permuted_labels), len(self.is_case)))
        labels[:, ~self._is_paired] = permuted_labels
        labels[:, self._is_paired] = self.is_case[self._is_paired] ^ pair_flips.repeat(2, axis=1)
        return labels


class SlopeDesign(ContrastDesign):
    """A numeric predictor, which is permuted among the subjects with one cell and within each other one."""

    @property
    def permutation_count(self) -> int:
        blocks = [np.unique_counts(self.predictor[cells]).counts.tolist() for cells in self._list_blocks()]
        return prod(factorial(sum(counts)) // prod(map(factorial, counts)) for counts in blocks)

    def _draw_predictors(self, count: int, rng: np.random.Generator) -> np.ndarray:
        predictors = np.tile(self.predictor.astype(float), (count + 1, 1))
        for cells in self._list_blocks():
            predictors[1:, cells] = rng.permuted(predictors[1:, cells], axis=1)
        return predictors

    def _list_blocks(self) -> list[np.ndarray]:
        blocks = np.where(self._is_paired, self.subjects, -1)
        return [np.flatnonzero(blocks == block) for block in np.unique(blocks)]


def build_contrast_design(
    predictor: np.ndarray, subjects: np.ndarray, covariates: np.ndarray | None = None
) -> ContrastDesign:
    """Return the design of two groups if `predictor` is boolean, and else of a slope."""
    return (TwoGroupDesign if predictor.dtype == bool else SlopeDesign)(predictor, subjects, covariates)


def compute_inverse_norms(values: np.ndarray) -> np.ndarray:
    """By column, the reciprocal of its norm, or 0 if the norm is only rounding error."""
    norms = np.sqrt(np.einsum("sg,sg->g", values, values))
    return 1 / np.where(norms > 1e-9, norms, np.inf)


def normalize_columns(values: np.ndarray) -> np.ndarray:
    """Scale each column to unit norm. A column whose norm is only rounding error becomes 0."""
    return values * compute_inverse_norms(values)


def compute_upper_tail_p(statistics: np.ndarray) -> np.ndarray:
    """By column, the fraction of permutations (rows) whose statistic is at least the observed one (row 0)."""
    return (statistics >= statistics[0] - _TIE_TOLERANCE).mean(axis=0)


def run_pooled_permutation_tests(contrasts: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Test each column of `scores`. Return p and q, as tails (upper, then lower) by columns.

    The statistic is the cosine with each of the unit-norm `contrasts`, the observed one first. The q-values
    use a null that is pooled over all columns. That resolves p-values below 1 / permutations, which a
    correction for thousands of tests requires.
    """
    scores = np.ascontiguousarray(normalize_columns(scores) * _BINS_PER_UNIT)
    observed, tolerance = contrasts[0] @ scores, _TIE_TOLERANCE * _BINS_PER_UNIT
    minima, maxima, center = observed - tolerance, observed + tolerance, _BINS_PER_UNIT + 64
    counts, histogram = np.zeros((2, len(observed))), np.zeros(2 * center, np.intp)
    statistics = np.empty((_BLOCK_PERMUTATION_COUNT, len(observed)), observed.dtype)
    bins = np.empty(statistics.shape, np.intp)
    for start in range(0, len(contrasts), _BLOCK_PERMUTATION_COUNT):
        rows = contrasts[start : start + _BLOCK_PERMUTATION_COUNT]
        block = np.matmul(rows, scores, out=statistics[: len(rows)])
        for tail, is_extreme in enumerate((block >= minima, block <= maxima)):
            counts[tail] += is_extreme.view(np.uint8).sum(axis=0, dtype=np.uint8)
        np.add.at(histogram, np.add(block, center, out=bins[: len(rows)], casting="unsafe").ravel(), 1)
    # Each tail includes the whole bin of its bound, which is conservative.
    upper_counts = histogram[::-1].cumsum()[::-1][(minima + center).astype(np.intp)]
    lower_counts = histogram.cumsum()[(maxima + center).astype(np.intp)]
    q = [compute_q_values(each / (len(contrasts) * len(observed))) for each in (upper_counts, lower_counts)]
    return counts / len(contrasts), np.array(q)
