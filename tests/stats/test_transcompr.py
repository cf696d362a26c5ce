from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from speciesbridge.stats import transcompr
from speciesbridge.stats.accuracy import compute_auc
from speciesbridge.stats.gene_subset import GeneSubset
from speciesbridge.stats.permutation import TwoGroupDesign


def select_all_genes(values):
    return GeneSubset(np.ascontiguousarray(values.T), np.arange(values.shape[1]))


def test_projections_match_the_transcompr_package_up_to_sign():
    reference = np.load(Path(__file__).parent / "references" / "transcompr.npz")
    source, target = (transcompr.standardize_columns(reference[name]) for name in ("mice", "humans"))
    is_case = np.arange(8) < 4
    projection = transcompr.project_target(source, is_case, select_all_genes(target))
    signs = np.sign(np.vecdot(projection.loadings, reference["loadings"]))
    np.testing.assert_allclose(projection.loadings * signs[:, None], reference["loadings"], atol=1e-9)
    np.testing.assert_allclose(projection.source_scores * signs, reference["mouse_scores"], atol=1e-9)
    np.testing.assert_allclose(projection.target_scores * signs, reference["human_scores"], atol=1e-9)
    np.testing.assert_allclose(projection.target_variance, reference["human_scores"].var(axis=0) / 60)
    assert projection.source_variance.sum() == pytest.approx(1)
    assert (projection.source_scores[is_case].mean(axis=0) > 0).all()


def test_auc_and_coefficients_match_scikit_learn():
    scores, is_case = np.random.default_rng(0).normal(size=(30, 4)).round(1), np.arange(30) < 11
    expected = [roc_auc_score(is_case, column) for column in scores.T]
    np.testing.assert_allclose(compute_auc(scores, is_case), expected)
    ridge = Ridge(alpha=0.1 * 30).fit(transcompr.standardize_columns(scores), is_case)
    np.testing.assert_allclose(
        transcompr.fit_coefficients(scores, TwoGroupDesign(is_case, np.arange(30))), ridge.coef_
    )


@pytest.mark.parametrize("prefers_gram", [True, False])
def test_random_scores_have_the_covariance_of_explicit_random_projections(prefers_gram, monkeypatch):
    monkeypatch.setattr(GeneSubset, "prefers_gram", lambda *_: prefers_gram)
    rng = np.random.default_rng(0)
    target = transcompr.standardize_columns(rng.normal(size=(6, 2)) @ rng.normal(size=(2, 50))).astype("f")
    directions = rng.normal(size=(50, 20_000))
    expected = target @ (directions / np.linalg.norm(directions, axis=0))
    np.testing.assert_allclose(
        np.cov(transcompr.compute_random_scores(select_all_genes(target), 20_000, rng)),
        np.cov(expected),
        atol=0.1,
    )


@pytest.mark.parametrize("component_count", [3, 20])  # fewer and more terms than held-out samples
def test_cross_validated_auc_matches_scikit_learn(component_count):
    is_case, fold_rng = np.arange(40) < 15, np.random.default_rng(1)
    scores = np.random.default_rng(0).normal(size=(40, component_count)) + 0.3 * is_case[:, None]
    standardized, expected = transcompr.standardize_columns(scores), []
    for _ in range(transcompr.REPEAT_COUNT):
        folds, predictions = np.lexsort([fold_rng.random(40), is_case]).argsort() % 5, np.empty(40)
        for fold in range(5):
            ridge = Ridge(alpha=0.1 * 40).fit(standardized[folds != fold], is_case[folds != fold])
            predictions[folds == fold] = (
                ridge.predict(standardized[folds == fold]) - is_case[folds != fold].mean()
            )
        expected.append(roc_auc_score(is_case, predictions))
    design = TwoGroupDesign(is_case, np.arange(40))
    [auc] = transcompr.compute_cross_validated_auc(scores[:, None], design, np.random.default_rng(1))
    assert auc == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("replicate_count", [1, 4])
def test_cross_validated_auc_is_unbiased_with_noise_components_and_replicates(replicate_count):
    rng = np.random.default_rng(0)
    design = TwoGroupDesign(
        np.repeat(np.arange(30) < 10, replicate_count), np.repeat(np.arange(30), replicate_count)
    )
    scores = (
        design.cell_mean_matrix @ rng.normal(size=(30, 200 * 25)).repeat(replicate_count, axis=0)
    ).reshape(30, 200, 25)
    assert transcompr.compute_cross_validated_auc(scores, design, rng).mean() == pytest.approx(0.5, abs=0.04)
    scores[:, :, :3] += 3 * design.is_case[:, None, None]
    assert transcompr.compute_cross_validated_auc(scores, design, rng).mean() > 0.9
