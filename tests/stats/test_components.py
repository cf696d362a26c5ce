import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.decomposition import PCA

from speciesbridge.stats.components import compute_principal_components, compute_z_scores


@pytest.mark.parametrize("sample_count", [15, 1001])  # one for each solver
def test_z_scores_and_pca_match_scipy_and_scikit_learn(sample_count):
    values = np.random.default_rng(0).gamma(2, size=(sample_count, 80))
    z_scores = compute_z_scores(values)
    assert_allclose(z_scores, stats.zscore(values, ddof=1))
    scores, variance_ratios = compute_principal_components(z_scores, 2)
    reference = PCA(2, svd_solver="full")
    assert_allclose(np.abs(scores), np.abs(reference.fit_transform(z_scores)), atol=1e-8)
    assert_allclose(variance_ratios, reference.explained_variance_ratio_)


def test_z_score_of_constant_gene_is_zero():
    assert (compute_z_scores(np.full((7, 1), 0.1)) == 0).all()
