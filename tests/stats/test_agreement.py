import numpy as np
import pytest
from scipy import stats
from scipy.spatial import distance

from speciesbridge.stats import agreement
from speciesbridge.stats.gene_subset import GeneSubset
from speciesbridge.stats.permutation import TwoGroupDesign


def test_correlations_match_scipy_with_ties():
    first, second = np.random.default_rng(0).normal(1, 1, (2, 200)).round(1)
    assert agreement.compute_cosine(first, second) == pytest.approx(1 - distance.cosine(first, second))
    assert agreement.compute_pearson(first, second) == pytest.approx(stats.pearsonr(first, second)[0])
    assert agreement.compute_spearman(first, second) == pytest.approx(stats.spearmanr(first, second)[0])
    assert agreement.compute_cosine(first, 0 * second) == 0


@pytest.mark.parametrize(("case_count", "control_count"), [(5, 5), (3, 5), (20, 20)])
def test_packed_sign_agreement_matches_explicit_signs(case_count, control_count):
    rng, indices = np.random.default_rng(0), np.arange(case_count + control_count)
    contrasts = TwoGroupDesign(indices < case_count, indices).draw_permutation_contrasts(399, rng)
    values, columns = rng.normal(size=(len(indices), 2501)), rng.permutation(2501)[:2000]
    values[:, :50], fixed_effect = 0, rng.normal(size=2000).round(1)
    signs = agreement.compute_permuted_signs(contrasts, values)
    np.testing.assert_allclose(
        agreement.compute_permuted_sign_agreement(signs, columns, fixed_effect),
        np.sign(contrasts @ values[:, columns] * fixed_effect).mean(axis=1),
    )


@pytest.mark.parametrize("prefers_gram", [True, False])
def test_contrast_cosines_match_cosines_of_explicit_effects(prefers_gram, monkeypatch):
    monkeypatch.setattr(GeneSubset, "prefers_gram", lambda *_: prefers_gram)
    rng = np.random.default_rng(0)
    first_contrasts, first, second_contrasts, second = (
        rng.normal(size=shape) for shape in [(9, 6), (6, 80), (9, 20), (20, 80)]
    )
    expected = [
        1 - distance.cosine(*effects)
        for effects in zip(first_contrasts @ first, second_contrasts @ second, strict=True)
    ]
    subsets = [GeneSubset(np.ascontiguousarray(each.T), np.arange(80)) for each in (first, second)]
    np.testing.assert_allclose(
        agreement.compute_contrast_cosines(first_contrasts, second_contrasts, *subsets), expected
    )
    np.testing.assert_allclose(
        agreement.compute_permuted_cosines(first_contrasts, subsets[0], second[0]),
        [1 - distance.cosine(effect, second[0]) for effect in first_contrasts @ first],
    )


def test_spearman_is_unaffected_by_one_huge_value():
    first, second = np.random.default_rng(0).normal(size=(2, 200))
    first[0] = 1e20
    assert agreement.compute_spearman(first, second) == pytest.approx(stats.spearmanr(first, second)[0])
