from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import stats

from speciesbridge.stats.reversal import DISEASE_SPECIFIC_REVERSAL, ArmDesign, ReversalModel

GENE_COUNT = 300


def simulate_arms(rng, sizes, share, response_size=1.0):
    """Return values with correlated genes and noisier diseased arms, the arms, and the true response."""
    arms = np.repeat(np.arange(len(sizes)), sizes)
    response = response_size * rng.normal(size=GENE_COUNT) * (rng.random(GENE_COUNT) < 0.3)
    noise = rng.normal(size=(len(arms), 4)) @ rng.normal(0, 0.25, (4, GENE_COUNT))
    noise = (noise + rng.normal(size=noise.shape)) * np.array([0.4, 0.5, 0.5, 0.4])[arms, None]
    return noise + np.outer(np.array([0, 1, 1 - share, 0])[arms], response), arms, response


def build_model(values, arms, subjects=None, covariates=None, permutation_count=100):
    subjects = np.arange(len(arms)) if subjects is None else subjects
    covariates = np.empty((len(arms), 0)) if covariates is None else covariates
    design = ArmDesign(arms, subjects, covariates)
    return ReversalModel(values, design, permutation_count, np.random.default_rng(0))


def compute_distinct_sample_terms(control, disease, treated):
    def average_products(rows):
        return np.mean([left @ right for left, right in permutations(rows, 2)])

    c, d, t = (each.mean(axis=0) for each in (control, disease, treated))
    numerator = average_products(disease) - d @ c - t @ d + t @ c
    return numerator, average_products(disease) - 2 * d @ c + average_products(control)


@pytest.mark.parametrize("seed", range(3))
def test_estimate_and_p_match_products_of_distinct_samples(seed):
    values, arms, _ = simulate_arms(np.random.default_rng(seed), (3, 4, 3), 0.05)
    model = build_model(values, arms)
    scaled = values * np.sqrt(model.precisions)
    control, diseased = scaled[:3], scaled[3:]
    terms = [
        compute_distinct_sample_terms(control, diseased[list(rows)], np.delete(diseased, rows, axis=0))
        for rows in combinations(range(7), 4)
    ]
    result = model.estimate_reversal()
    assert result.estimate == pytest.approx(terms[0][0] / terms[0][1])
    assert result.p_value == pytest.approx(np.mean([each[0] >= terms[0][0] for each in terms]))
    assert model.min_p_value == 1 / 35


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("arm_size", [3, 5, 8])
def test_estimate_is_centered_and_interval_covers(arm_size, share):
    rng = np.random.default_rng(arm_size)
    results = [
        build_model(*simulate_arms(rng, [arm_size] * 3, share)[:2]).estimate_reversal() for _ in range(100)
    ]
    estimates, low, high, p_values = np.array(results).T[:4]
    assert np.median(estimates) == pytest.approx(share, abs=0.04)
    assert np.mean((low <= share) & (share <= high)) >= 0.9
    assert np.median(high - low) < 3 / arm_size
    if share == 0:
        assert stats.kstest(p_values, "uniform").pvalue > 0.005
    elif arm_size > 3:
        assert np.mean(p_values < 0.05) > 0.9


def test_noise_alone_rarely_gives_an_estimate():
    rng = np.random.default_rng(0)
    results = [build_model(*simulate_arms(rng, [4] * 3, 0, 0)[:2]).estimate_reversal() for _ in range(100)]
    assert np.mean([np.isfinite(each.estimate) for each in results]) <= 0.12
    assert np.mean([each.low > 0 and each.p_value < 0.05 for each in results]) <= 0.03


def test_repeated_samples_add_no_evidence():
    values, arms, _ = simulate_arms(np.random.default_rng(0), [4] * 3, 0.5)
    repeated = build_model(values.repeat(2, axis=0), arms.repeat(2), np.arange(12).repeat(2))
    assert repeated.estimate_reversal() == pytest.approx(build_model(values, arms).estimate_reversal())


def test_paired_subjects_are_permuted_within_pairs():
    rng = np.random.default_rng(0)
    subjects = np.r_[:12, 6:12]
    estimates = []
    for _ in range(30):
        values, arms, _ = simulate_arms(rng, [6] * 3, 0.5)
        model = build_model(values + rng.normal(size=(12, GENE_COUNT))[subjects], arms, subjects)
        estimates.append(model.estimate_reversal().estimate)
    assert model.min_p_value == 1 / 2**6
    assert np.mean(estimates) == pytest.approx(0.5, abs=0.05)


def test_covariate_removes_a_batch_that_imitates_reversal():
    values, arms, response = simulate_arms(np.random.default_rng(0), [8] * 3, 0)
    batch = np.repeat([0, 1, 0, 1, 0, 1], [6, 2, 6, 2, 2, 6])[:, None]
    values -= batch * response
    assert build_model(values, arms).estimate_reversal().estimate > 0.35
    assert abs(build_model(values, arms, covariates=batch).estimate_reversal().estimate) < 0.12
    assert not build_model(values, arms, covariates=(arms == 2)[:, None] * 1.0).is_estimable


def test_projection_measures_only_its_own_genes():
    values, arms, response = simulate_arms(np.random.default_rng(0), [8] * 3, 0)
    reversed_part = response * (np.arange(GENE_COUNT) < GENE_COUNT / 2)
    model = build_model(values - np.outer(arms == 2, reversed_part), arms)
    assert model.estimate_projected_reversal(reversed_part).estimate == pytest.approx(1, abs=0.2)
    assert model.estimate_projected_reversal(response - reversed_part).estimate == pytest.approx(0, abs=0.2)
    assert np.isnan(model.estimate_projected_reversal(-response).estimate)


def test_shift_shared_with_healthy_animals_is_not_disease_specific():
    values, arms, response = simulate_arms(np.random.default_rng(0), [8] * 4, 0)
    model = build_model(values - 0.6 * np.outer(arms >= 2, response), arms)
    assert model.estimate_reversal().estimate == pytest.approx(0.6, abs=0.1)
    assert model.estimate_reversal(DISEASE_SPECIFIC_REVERSAL).estimate == pytest.approx(0, abs=0.12)


def test_mean_disease_score_of_the_treated_is_the_remaining_share():
    values, arms, _ = simulate_arms(np.random.default_rng(0), (4, 5, 6), 0.5)
    model = build_model(values, arms)
    remaining = model.compute_disease_scores()[arms == 2].mean()
    assert remaining == pytest.approx(1 - model.estimate_reversal().estimate)


def test_weak_projected_response_does_not_select_a_false_reversal():
    rng, arms = np.random.default_rng(0), np.repeat(np.arange(3), 5)
    design, direction = ArmDesign(arms, np.arange(15), np.empty((15, 0))), np.full(25, 0.2)
    estimates = [
        ReversalModel(rng.normal(size=(15, 25)) + np.outer(arms > 0, direction), design, 20, rng)
        .estimate_projected_reversal(direction)
        .estimate
        for _ in range(400)
    ]
    assert 0.3 < np.isnan(estimates).mean() < 0.7
    assert abs(np.nanmedian(estimates)) < 0.12
