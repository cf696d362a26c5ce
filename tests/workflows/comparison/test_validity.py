"""Error rates and coverage, by simulation with strongly correlated genes."""

import numpy as np
import pytest

import speciesbridge as sb
from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.signatures.fitting import fit_default_contrast
from speciesbridge.signatures.mapping import map_signature
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.workflows.comparison.agreement import run_permutation_tests
from speciesbridge.workflows.comparison.pathways import build_pathway_table
from speciesbridge.workflows.comparison.prepared_cohort import prepare_cohort
from speciesbridge.workflows.comparison.ranking import build_ranking_table
from speciesbridge.workflows.comparison.scoring import score_by_cosine

SIMULATION_COUNT = 60
EFFECT = np.random.default_rng(1).normal(size=300)
NULL_EFFECT = 0 * EFFECT


def fit_and_prepare(cohort, rng, *, subject="sample", covariates=()):
    signature = map_signature(fit_default_contrast(cohort, subject=subject, covariates=covariates))
    return prepare_cohort(signature, rng, permutations=99, resamples=100)


def simulate_null_cohort(design, simulate_cohort, rng):
    """Simulate a cohort with no group effect, whose nuisance effects are parallel to `EFFECT`."""
    if design == "three per group":
        return fit_and_prepare(simulate_cohort(rng, 3, 3, NULL_EFFECT), rng)
    if design == "confounded":
        age = rng.normal(size=24) + 1.5 * (np.arange(24) < 8)
        cohort = simulate_cohort(rng, 8, 16, NULL_EFFECT, shift=np.outer(age, EFFECT), age=age)
        return fit_and_prepare(cohort, rng, covariates=["age"])
    if design == "slope":
        cohort = simulate_cohort(rng, 9, 9, NULL_EFFECT, dose=np.arange(18) % 4)
        signature = map_signature(sb.fit_signature(cohort, contrast="dose", subject="sample"))
        return prepare_cohort(signature, rng, permutations=99, resamples=0)
    subject_ids = np.arange(24) % 12 if design == "paired" else np.arange(24) // 3
    shift = np.outer(rng.normal(size=24)[subject_ids], EFFECT)
    return fit_and_prepare(
        simulate_cohort(rng, 12, 12, NULL_EFFECT, shift=shift, subject_ids=subject_ids),
        rng,
        subject="subject_ids",
    )


@pytest.mark.parametrize("design", ["three per group", "confounded", "paired", "replicates", "slope"])
def test_p_values_are_uniform_under_the_null(design, simulate_cohort):
    rng = np.random.default_rng(0)
    non_null = fit_and_prepare(simulate_cohort(rng, 6, 6, EFFECT), rng)
    p = []
    for _ in range(SIMULATION_COUNT):
        null = simulate_null_cohort(design, simulate_cohort, rng)
        p.append([row["p_target"] for row in run_permutation_tests(non_null, null).values()])
    assert ((np.array(p) <= 0.05).mean(axis=0) <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / SIMULATION_COUNT)).all()
    np.testing.assert_allclose(np.mean(p, axis=0), 0.51, atol=3 * np.sqrt(1 / 12 / SIMULATION_COUNT))


def test_pathway_status_controls_the_error_rate_under_the_null(simulate_cohort):
    rng = np.random.default_rng(0)
    non_null = fit_and_prepare(simulate_cohort(rng, 20, 20, EFFECT), rng)
    enrichment = Enrichment(load_gene_sets(), non_null.genes.index)
    nulls = [fit_and_prepare(simulate_cohort(rng, 4, 4, NULL_EFFECT), rng) for _ in range(SIMULATION_COUNT)]
    for pairs in ([(null, non_null) for null in nulls], [(non_null, null) for null in nulls]):
        tables = [build_pathway_table(source, target, enrichment) for source, target in pairs]
        assert np.mean([table["status"].isin(["mimics", "reverses"]).any() for table in tables]) <= 0.1
        assert np.mean([table["p_value"] <= 0.05 for table in tables]) <= 0.05


@pytest.fixture(scope="module")
def independent_targets(simulate_cohort):
    rng = np.random.default_rng(2)
    return [fit_and_prepare(simulate_cohort(rng, 15, 15, EFFECT / 2), rng) for _ in range(SIMULATION_COUNT)]


@pytest.mark.parametrize("group_size", [3, 8])
def test_bootstrap_intervals_cover_the_expected_score(group_size, simulate_cohort, independent_targets):
    rng = np.random.default_rng(0)
    scores = [
        score_by_cosine(
            fit_and_prepare(simulate_cohort(rng, group_size, group_size, EFFECT / 2), rng), target
        )
        for target in independent_targets
    ]
    table = build_ranking_table(scores, min_score=-1)
    mean = table["score"].mean()
    assert ((table["low"] < mean) & (mean < table["high"])).mean() >= 0.85
    assert (table["high"] - table["low"]).mean() < 8 * table["score"].std()
