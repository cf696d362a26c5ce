import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from speciesbridge.stats.ranksum import RankSum


@pytest.mark.parametrize(
    ("case_count", "control_count", "decimals", "method"),
    [(4, 5, 12, "exact"), (13, 6, 12, "exact"), (10, 10, 12, "asymptotic"), (7, 600, 0, "asymptotic")],
)
def test_rank_sum_matches_scipy_mann_whitney(case_count, control_count, decimals, method):
    rng = np.random.default_rng(case_count)
    is_case = rng.permutation(np.repeat([True, False], [case_count, control_count]))
    values = (rng.normal(size=(len(is_case), 500)) + np.outer(is_case, rng.normal(size=500))).round(decimals)
    z, p = RankSum(values).test_groups(is_case)
    expected = stats.mannwhitneyu(values[is_case], values[~is_case], method=method)
    assert_allclose(p, expected.pvalue, rtol=1e-9)
    assert_array_equal(np.sign(z), np.sign(expected.statistic - case_count * control_count / 2))


@pytest.mark.parametrize("case_count", [3, 6])
def test_exact_p_with_ties_equals_full_enumeration(case_count):
    values = np.random.default_rng(1).integers(0, 4, size=(9, 40)).astype(float)
    is_case = np.arange(9) < case_count
    ranks = stats.rankdata(values, axis=0)
    expected = stats.permutation_test(
        (ranks[is_case], ranks[~is_case]), lambda a, b, axis: a.sum(axis), n_resamples=np.inf
    )
    assert_allclose(RankSum(values).test_groups(is_case)[1], expected.pvalue)


@pytest.mark.parametrize("sample_count", [8, 30])
def test_constant_gene_and_empty_group_have_p_value_one(sample_count):
    values = np.column_stack([np.ones(sample_count), np.arange(sample_count)])
    assert RankSum(values).test_groups(np.arange(sample_count) < 4)[1][0] == 1
    assert (RankSum(values).test_groups(np.ones(sample_count, bool))[1] == 1).all()
