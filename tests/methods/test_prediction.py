from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from speciesbridge.methods.prediction.levels import remove_level_trend
from speciesbridge.methods.prediction.ranking import predict_ranking
from speciesbridge.methods.prediction.reference import (
    PreparedReference,
    compute_components,
    compute_residuals,
)
from speciesbridge.methods.prediction.source import GeneStatistics, pool_sources
from speciesbridge.methods.prediction.trust import estimate_trust

GENE_COUNT, ORTHOLOG_COUNT, TOP_COUNT = 3000, 2400, 150


class Simulation:
    """A human response that varies between reference subjects, and a source that shares part of it."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.response = rng.normal(size=GENE_COUNT) * (rng.random(GENE_COUNT) < 0.2)
        self.levels = rng.normal(8, 2, GENE_COUNT)
        effect = 0.6 * self.response[:ORTHOLOG_COUNT] + 0.5 * rng.normal(size=ORTHOLOG_COUNT)
        self.source = GeneStatistics(np.arange(ORTHOLOG_COUNT), effect, effect / 0.2)

    def draw_values(self, count=20, signal=0.4):
        factors = self.rng.normal(size=(count, 3)) @ self.rng.normal(0, 0.15, (3, GENE_COUNT))
        noise = self.rng.normal(0, 0.3, (count, GENE_COUNT))
        return self.levels + signal * np.outer(self.rng.normal(size=count), self.response) + factors + noise

    def rank_genes(self, *references, prior=None, **options):
        prior = np.ones(GENE_COUNT) if prior is None else prior
        return predict_ranking([self.source], references, prior, **{"resample_count": 0} | options)

    def compute_hit_rate(self, scores):
        top = np.argsort(-np.abs(scores))[:TOP_COUNT]
        return np.mean(np.sign(scores[top]) * self.response[top] > 0.5)

    def compute_gain(self, *references):
        ranking = self.rank_genes(*references)
        return self.compute_hit_rate(ranking.score) / self.compute_hit_rate(ranking.source.weights[0])


def prepare_reference(values, columns=None):
    columns = np.arange(values.shape[1]) if columns is None else columns
    return PreparedReference(columns, compute_residuals(values), values.mean(axis=0), is_same_tissue=True)


@pytest.fixture(params=[0, 1, 2])
def simulation(request):
    return Simulation(request.param)


def test_reference_raises_hit_rate_and_ranks_genes_without_ortholog(simulation):
    reference = prepare_reference(simulation.draw_values())
    ranking = simulation.rank_genes(reference)
    assert simulation.compute_gain(reference) > 1.5
    assert ranking.fits[0].trust.weight > 0.9
    assert np.corrcoef(ranking.score[ORTHOLOG_COUNT:], simulation.response[ORTHOLOG_COUNT:])[0, 1] > 0.7
    assert set(ranking.classify_evidence()[ORTHOLOG_COUNT:]) == {"human"}


@pytest.mark.parametrize("defect", ["noise", "shuffled_genes", "unrelated_coexpression"])
def test_uninformative_reference_falls_back_to_source(simulation, defect):
    rng = simulation.rng
    values = {
        "noise": simulation.levels + rng.normal(size=(20, GENE_COUNT)) * rng.uniform(0.1, 2, GENE_COUNT),
        "shuffled_genes": rng.permutation(simulation.draw_values(), axis=1),
        "unrelated_coexpression": simulation.draw_values(signal=0),
    }[defect]
    ranking = simulation.rank_genes(prepare_reference(values))
    assert ranking.fits[0].trust.weight == 0
    np.testing.assert_array_equal(ranking.score, ranking.source.weights[0])
    assert set(ranking.classify_evidence()) == {"animal", "none"}


def test_merged_studies_still_raise_hit_rate(simulation):
    values = simulation.draw_values(30)
    values[15:] += simulation.rng.normal(0, 1.5, GENE_COUNT)
    assert simulation.compute_gain(prepare_reference(values)) > 1.2


def test_shuffled_signature_earns_no_trust(simulation):
    reference = prepare_reference(simulation.draw_values())
    simulation.source = simulation.source._replace(columns=simulation.rng.permutation(ORTHOLOG_COUNT))
    assert simulation.rank_genes(reference).fits[0].trust.weight == 0


def test_trust_rises_gradually_with_signal():
    trusts = []
    for signal in np.linspace(0, 0.25, 11):
        simulation = Simulation(0)
        trusts.append(
            simulation.rank_genes(prepare_reference(simulation.draw_values(signal=signal))).fits[0].trust
        )
    weights = np.array([trust.weight for trust in trusts])
    assert (np.diff(weights) >= 0).all()
    assert weights[0] == 0 < weights[weights < 0.8].max()
    assert weights[-1] > 0.9


def test_held_out_correlation_matches_refitted_ridge():
    rng = np.random.default_rng(0)
    components = compute_components(compute_residuals(rng.normal(size=(8, 60))), np.ones(60, bool))
    features = components.loadings.T.astype(float)
    response = features[:, -1] + rng.normal(size=60)
    predictions = [
        Ridge(20, fit_intercept=False).fit(np.delete(features, gene, 0), np.delete(response, gene)).coef_
        @ row
        for gene, row in enumerate(features)
    ]
    expected = predictions @ response / np.linalg.norm(predictions) / np.linalg.norm(response)
    assert estimate_trust(components, response, 20).held_out_correlation == pytest.approx(expected, rel=1e-4)


def test_untrusted_reference_does_not_dilute_trusted_one(simulation):
    values = simulation.draw_values()
    informative, shuffled = (
        prepare_reference(values),
        prepare_reference(simulation.rng.permutation(values, axis=1)),
    )
    np.testing.assert_array_equal(
        simulation.rank_genes(informative, shuffled).score, simulation.rank_genes(informative).score
    )


def test_several_references_are_better_than_each(simulation):
    references = [prepare_reference(simulation.draw_values(12, signal=0.2)) for _ in range(3)]
    correlations = [
        np.corrcoef(simulation.rank_genes(*each).score, simulation.response)[0, 1]
        for each in [references, *zip(references, strict=True)]
    ]
    assert correlations[0] > max(correlations[1:])


def test_panel_genes_do_not_displace_other_genes(simulation):
    columns = np.arange(600)
    assert simulation.compute_gain(prepare_reference(simulation.draw_values()[:, columns], columns)) > 1


@pytest.mark.parametrize("reference_count", [1, 3])
def test_unverified_references_together_have_five_percent_of_the_weight(simulation, reference_count):
    references = [prepare_reference(simulation.draw_values())] * reference_count
    verified = simulation.rank_genes(*references)
    unverified = simulation.rank_genes(*(replace(each, is_same_tissue=False) for each in references))
    weights = verified.source.weights[0]
    np.testing.assert_allclose(unverified.score - weights, (verified.score - weights) / 20, atol=1e-4)


def test_level_trend_is_removed_from_scores(simulation):
    reference = prepare_reference(simulation.draw_values())
    detrended = remove_level_trend(simulation.response - 0.5 * simulation.levels, [reference])
    assert np.corrcoef(detrended, simulation.response)[0, 1] > 0.95
    unchanged = remove_level_trend(simulation.response, [replace(reference, levels=None)])
    np.testing.assert_array_equal(unchanged, simulation.response)


def test_covariates_are_removed_from_residuals():
    rng = np.random.default_rng(0)
    values, batch = rng.normal(size=(10, 50)), np.repeat([[0.0], [1.0]], 5, axis=0)
    shifted = values + batch * rng.normal(size=50)
    np.testing.assert_allclose(compute_residuals(shifted, batch), compute_residuals(values, batch), atol=1e-5)
    assert np.abs(compute_residuals(shifted) - compute_residuals(values)).max() > 0.5


@pytest.mark.parametrize("subject_count", [15, 80])
def test_resamples_vary_as_independent_references_do(simulation, subject_count):
    references = [prepare_reference(simulation.draw_values(subject_count)) for _ in range(8)]
    independent = np.array([simulation.rank_genes(reference).score for reference in references])
    resampled = simulation.rank_genes(references[0], resample_count=20).resampled_scores
    resampled_sd, independent_sd = (
        np.median((scores / scores.std(axis=1, keepdims=True))[:, ORTHOLOG_COUNT:].std(axis=0, ddof=1))
        for scores in (resampled, independent)
    )
    assert 0.55 < resampled_sd / independent_sd < 1.3


def test_stability_counts_each_direction_separately(simulation):
    scores = np.array([[9, 8, 1, -1, -2], [8, 9, 1, -2, -1], [9, 1, -8, 2, -1], [9, 1, 1, -1, -2]])
    observed = {"source_term": scores[0], "human_term": np.zeros(5), "resampled_scores": scores}
    ranking = replace(simulation.rank_genes(), **observed)
    assert list(ranking.compute_stability(1)) == [0.75, 0.25, 0, 0.25, 0.5]
    assert list(ranking.compute_resampled_ranks()[2, :3] < 5) == [True, True, False]


def test_seed_changes_only_resamples(simulation):
    reference = prepare_reference(simulation.draw_values())
    first, second = (simulation.rank_genes(reference, seed=seed, resample_count=3) for seed in (0, 1))
    np.testing.assert_array_equal(first.score, second.score)
    assert not np.array_equal(first.resampled_scores, second.resampled_scores)


def test_source_weight_is_geometric_mean_in_any_unit():
    effect, t = np.array([2.0, -1.0, 0.5, 0.0]), np.array([3.0, -8.0, 1.0, 0.0])
    expected = np.sign(t) * np.abs(effect) ** 0.75 * np.abs(t) ** 0.25
    source = pool_sources(
        [GeneStatistics(np.arange(4), 10 * effect, t)], np.ones(4), 0, np.random.default_rng(0)
    )
    np.testing.assert_allclose(source.weights[0], expected / np.sqrt(np.mean(expected**2)), rtol=1e-6)
