"""The metrics of the accuracy benchmarks. They use SciPy and pandas, and no statistic of speciesbridge."""

import numpy as np
import pandas as pd
from scipy import stats

MAX_P = 0.05
PAPER_MAX_Q, CALL_MAX_Q = 0.25, 0.05
MIN_TRUE_GENE_COUNT = 200  # with fewer, one label moves F between 0 and 1
RECOVERED_F, FAILED_F = 0.7, 0.5
PRIOR_DEGREES_OF_FREEDOM = 4
MIN_ASYMPTOTIC_SAMPLE_COUNT = 20  # MATLAB's default, which the paper used


def normalize_values(expression: pd.DataFrame, scale: str) -> pd.DataFrame:
    """Return log2 values of the expressed, non-constant genes. `scale` is log, linear or counts."""
    genes, values = expression.index, expression.to_numpy(float)
    if scale != "log":
        values = np.maximum(values, 0)
        if scale == "counts":
            values = values / values.sum(axis=0) * 1e6
        is_expressed = np.count_nonzero(values > 1, axis=1) >= max(3, values.shape[1] / 10)
        genes, values = genes[is_expressed], values[is_expressed]
        positive = values[values.all(axis=1)]
        size_factors = np.exp(np.median(np.log(positive / stats.gmean(positive, axis=1)[:, None]), axis=0))
        values = np.log2(values / size_factors + 1)
    return pd.DataFrame(values, genes, expression.columns)[np.ptp(values, axis=1) > 0]


def run_rank_sum_test(values: pd.DataFrame, is_case: np.ndarray) -> pd.DataFrame:
    """Return each row's `sign` and two-sided `p`. A group of fewer than two samples gives p = 1."""
    cases, controls = values.to_numpy()[:, is_case], values.to_numpy()[:, ~is_case]
    if min(cases.shape[1], controls.shape[1]) < 2:
        return pd.DataFrame({"sign": 0.0, "p": 1.0}, values.index)
    method = "exact" if len(is_case) < MIN_ASYMPTOTIC_SAMPLE_COUNT else "asymptotic"
    test = stats.mannwhitneyu(cases, controls, axis=1, method=method)
    null_mean = cases.shape[1] * controls.shape[1] / 2
    return pd.DataFrame({"sign": np.sign(test.statistic - null_mean), "p": test.pvalue}, values.index)


def select_signs(tests: pd.DataFrame, max_q: float = np.inf) -> np.ndarray:
    """Return `sign` where p < MAX_P and the Benjamini-Hochberg q < `max_q`, and 0 elsewhere."""
    is_significant = (tests["p"] < MAX_P) & (stats.false_discovery_control(tests["p"]) < max_q)
    return tests["sign"].where(is_significant, 0).to_numpy()


def compute_signed_f(signs: np.ndarray, expected: np.ndarray, min_count: int = MIN_TRUE_GENE_COUNT) -> float:
    """Return the F-score of two vectors of +1, -1 and 0, or NaN if `expected` has under `min_count` genes."""
    if np.count_nonzero(expected) < min_count:
        return np.nan
    return 2 * np.count_nonzero(signs * expected > 0) / (np.count_nonzero(signs) + np.count_nonzero(expected))


def compute_confirmed_fraction(signs: np.ndarray, expected: np.ndarray) -> float:
    """Return the fraction of the nonzero `signs` that equal `expected`, or NaN if there are none."""
    return np.count_nonzero(signs * expected > 0) / np.count_nonzero(signs) if signs.any() else np.nan


def compute_auc(scores: np.ndarray, is_case: np.ndarray) -> float:
    """Return the probability that a case scores above a control. A tie counts half."""
    return (1 + np.sign(np.subtract.outer(scores[is_case], scores[~is_case])).mean()) / 2


def compute_effect_sizes(values: pd.DataFrame, is_case: np.ndarray) -> pd.Series:
    """Return each row's signed geometric mean of fold change and moderated t, up to a constant factor."""
    cases, controls = values.to_numpy()[:, is_case], values.to_numpy()[:, ~is_case]
    sum_of_squares = sum(group.var(axis=1) * group.shape[1] for group in (cases, controls))
    prior = PRIOR_DEGREES_OF_FREEDOM * np.median(sum_of_squares) / (len(is_case) - 2)
    return (
        pd.Series(cases.mean(axis=1) - controls.mean(axis=1), values.index) / (sum_of_squares + prior) ** 0.25
    )


def compute_hit_rate(predicted: pd.Series, expected: pd.Series, top_count: int) -> float:
    """Return the fraction of the top predictions that is in the top 10% of `expected`, with its sign."""
    top = predicted.abs().nlargest(top_count).index
    strong_signs = np.sign(expected).where(expected.abs() >= expected.abs().quantile(0.9))
    return (np.sign(predicted[top]) == strong_signs[top]).mean()


def average_by_target(runs: pd.DataFrame, column: str | float) -> float:
    """Return the mean over targets of each target's mean, so that a target with many runs counts once."""
    return runs.groupby("target")[column].mean().mean()
