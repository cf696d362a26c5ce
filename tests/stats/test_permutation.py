import numpy as np
import pytest
from scipy import stats

from speciesbridge.stats.linear import fit_moderated_t
from speciesbridge.stats.permutation import (
    TwoGroupDesign,
    compute_upper_tail_p,
    normalize_columns,
    run_pooled_permutation_tests,
)


def build_unpaired_design(case_count, control_count):
    return TwoGroupDesign(
        np.arange(case_count + control_count) < case_count, np.arange(case_count + control_count)
    )


@pytest.mark.parametrize(
    ("is_case", "subjects", "permutation_count"),
    [
        ([0, 1, 0, 1, 1, 0], [0, 1, 2, 3, 4, 5], 20),
        ([0, 1, 1, 0, 0, 1, 0, 1], [0, 0, 1, 1, 2, 2, 3, 3], 16),
        ([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 1, 2, 3, 3, 4, 5], 20),
        ([0, 1, 0, 1, 0, 1, 1], [0, 0, 1, 1, 2, 3, 4], 12),
    ],
)
def test_exact_test_enumerates_each_permutation_once_with_observed_first(
    is_case, subjects, permutation_count
):
    design = TwoGroupDesign(np.array(is_case, bool), np.array(subjects))
    contrasts = design.draw_permutation_contrasts(1000, np.random.default_rng(0))
    assert (
        design.permutation_count
        == len(contrasts)
        == len(np.unique(contrasts.round(5), axis=0))
        == permutation_count
    )
    np.testing.assert_allclose(contrasts[0], design.contrast / np.linalg.norm(design.contrast), atol=1e-6)


def test_permutations_flip_pairs_and_preserve_unpaired_group_sizes():
    subjects = np.r_[np.repeat(np.arange(10), 2), np.arange(10, 22)]
    design = TwoGroupDesign(np.r_[np.tile([False, True], 10), np.arange(12) < 4], subjects)
    contrasts = design.draw_permutation_contrasts(200, np.random.default_rng(0))
    assert len(contrasts) == 201
    np.testing.assert_allclose(contrasts[:, :20:2], -contrasts[:, 1:20:2], atol=1e-6)
    assert ((contrasts[:, 20:] > 0).sum(axis=1) == 4).all()
    assert 0.4 < (contrasts[:, :20:2] > 0).mean() < 0.6


def test_exact_p_value_matches_scipy():
    values, design = np.random.default_rng(0).normal(size=(9, 5)), build_unpaired_design(4, 5)
    p = compute_upper_tail_p(
        design.draw_permutation_contrasts(1000, np.random.default_rng(0))
        @ normalize_columns(design.residualize(values))
    )
    exact = stats.permutation_test(
        (values[:4], values[4:]), lambda a, b, axis: a.mean(axis) - b.mean(axis), alternative="greater"
    )
    np.testing.assert_allclose(p, exact.pvalue)


@pytest.mark.parametrize("subjects", [np.arange(24), np.arange(24) % 12, np.arange(24) // 2])
def test_contrast_matches_linear_model_effect(subjects):
    rng = np.random.default_rng(0)
    values, is_case = rng.normal(size=(24, 30)), np.arange(24) < 12
    covariates = rng.normal(size=(24, 1))[subjects] * 1e6
    design = TwoGroupDesign(is_case, subjects, covariates)
    expected = fit_moderated_t(values, is_case, covariates, subjects).effect
    np.testing.assert_allclose(design.contrast @ design.cell_mean_matrix @ values, expected, atol=1e-9)


def test_collinear_covariate_gives_zero_contrast():
    is_case = np.arange(10) < 4
    assert not TwoGroupDesign(is_case, np.arange(10), 3.0 * is_case[:, None]).contrast.any()


def test_bootstrap_variance_matches_welch_with_three_per_group():
    values = np.array([1.0, 4, 6, 0, 1, 3])
    replicates = (
        build_unpaired_design(3, 3).draw_bootstrap_contrasts(20_000, np.random.default_rng(0)) @ values
    )
    assert replicates.mean() == pytest.approx(7 / 3, abs=0.04)
    assert replicates.var() == pytest.approx((values[:3].var(ddof=1) + values[3:].var(ddof=1)) / 3, rel=0.04)


def test_upper_confidence_limit_matches_t_test():
    values = np.random.default_rng(0).normal(size=(11, 4))
    expected = stats.ttest_ind(values[:5], values[5:], alternative="less").confidence_interval().high
    np.testing.assert_allclose(build_unpaired_design(5, 6).compute_upper_confidence_limit(values), expected)


def test_pooled_null_detects_one_signal_among_thousands_of_tests():
    rng, design = np.random.default_rng(0), build_unpaired_design(30, 30)
    scores = rng.normal(size=(60, 3000))
    scores[:, 7] += 3 * design.is_case
    _, q = run_pooled_permutation_tests(
        design.draw_permutation_contrasts(99, rng), design.residualize(scores)
    )
    assert np.argwhere(q < 0.05).tolist() == [[0, 7]]


@pytest.mark.parametrize("group_size", [3, 20])
def test_pooled_tests_match_explicit_counts(group_size):
    rng, design = np.random.default_rng(0), build_unpaired_design(group_size, group_size)
    scores = design.residualize(
        rng.normal(size=(2 * group_size, 50)) + np.outer(design.is_case, range(-25, 25)) / 20
    )
    scores[:, 0], scores[:, 1], scores[:, 2] = 0, design.contrast, -design.contrast
    contrasts = design.draw_permutation_contrasts(300, rng)
    statistics = contrasts @ normalize_columns(scores)
    p, q = run_pooled_permutation_tests(contrasts, scores.astype(np.float32))
    for tail, signed in enumerate((statistics, -statistics)):
        pooled_p = (signed.reshape(-1, 1) >= signed[0] - 1e-5).mean(axis=0)
        np.testing.assert_allclose(p[tail], compute_upper_tail_p(signed))
        np.testing.assert_allclose(q[tail], stats.false_discovery_control(pooled_p), rtol=0.02)
