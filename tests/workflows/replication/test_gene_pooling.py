import numpy as np
import pandas as pd
import pytest
from scipy import stats

from speciesbridge.stats.fdr import compute_q_values
from speciesbridge.workflows.replication.pooling import pool_genes

GENE_COUNT = 20_000


def build_table(effects, standard_error=1.0, p=None):
    effects = np.asarray(effects, float)
    p = 2 * stats.norm.sf(np.abs(effects) / standard_error) if p is None else np.asarray(p)
    q = compute_q_values(p)
    columns = {"effect": effects, "standard_error": standard_error, "p_value": p, "q_value": q}
    return pd.DataFrame(columns).assign(called=q < 0.05, stability=1.0, unit_factor=1.0)


def pool_noisy_effects(true_effects, seed, standard_errors=1.0):
    errors = np.broadcast_to(standard_errors, len(true_effects))
    noisy = (
        true_effects + np.random.default_rng(seed).normal(size=true_effects.shape[::-1]).T * errors[:, None]
    )
    return pool_genes({str(i): build_table(row, errors[i]) for i, row in enumerate(noisy)}).genes


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("target_count", [2, 3])
class TestErrorRates:
    def test_null_p_values_are_not_liberal(self, target_count, seed):
        p = pool_noisy_effects(np.zeros((target_count, GENE_COUNT)), seed)["p_value"]
        assert (p < 0.05).mean() < 0.05
        assert (p < 0.001).mean() < 0.0015

    def test_large_change_in_one_target_is_not_called(self, target_count, seed):
        effects = np.zeros((target_count, GENE_COUNT))
        effects[0, :2000] = 8
        assert pool_noisy_effects(effects, seed)["called"].mean() < 0.001

    def test_common_change_is_called_more_often_than_in_one_target(self, target_count, seed):
        effects = np.zeros((target_count, GENE_COUNT))
        effects[:, :2000] = 3
        called, alone = (pool_noisy_effects(each, seed)["called"] for each in (effects, effects[:1]))
        assert called[:2000].mean() > alone[:2000].mean() + 0.15
        assert called[2000:].sum() / called.sum() < 0.05

    @pytest.mark.parametrize("tau", [1, 2])
    def test_false_discovery_rate_holds_under_heterogeneity(self, target_count, seed, tau):
        effects = np.random.default_rng(seed + 10).normal(0, tau, (target_count, GENE_COUNT))
        effects[:, :2000] += 6
        genes = pool_noisy_effects(effects, seed)
        assert genes["called"][2000:].sum() / genes["called"].sum() < 0.06
        assert genes["called"][:2000].mean() > 0.7
        is_plain_call = compute_q_values(genes["random_effects_p_value"].to_numpy()) < 0.05
        assert is_plain_call[2000:].sum() / is_plain_call.sum() > 0.1


@pytest.mark.parametrize(
    ("small_error", "small_effect", "low", "high"),
    [
        (5, 6, 0.98, 1),
        (5, 0, 0.93, 1),
        (3, 6, 0.98, 1),
        (3, -12, 0, 0.05),
        (1.5, -6, 0, 0.01),
        (1, 0, 0, 0.02),
    ],
)
def test_second_target_removes_calls_only_if_it_contradicts_them(small_error, small_effect, low, high):
    effects = np.outer([6, small_effect], np.arange(GENE_COUNT) < 2000)
    called = pool_noisy_effects(effects, 0, [1, small_error])["called"]
    assert low <= called[:2000].mean() <= high
    assert called[2000:].sum() < 120


def test_significant_opposite_change_in_a_third_target_prevents_the_call():
    tables = {"a": build_table([8, 8]), "b": build_table([8, 8]), "c": build_table([1, -3])}
    assert list(pool_genes(tables).genes["called"]) == [True, False]


def test_change_of_unequal_size_in_every_target_is_called():
    genes = pool_genes({"array": build_table([5, 5]), "counts": build_table([30, -30])}).genes
    assert list(genes["called"]) == [True, False]
    assert list(genes["replication_count"]) == [2, 1]
    assert (genes["random_effects_p_value"] > 0.1).all() and (genes["heterogeneity"] > 0.99).all()


def test_cross_fitted_p_values_limit_the_combined_test():
    table = build_table([5, 5], p=[2 * stats.norm.sf(5), 0.5])
    genes = pool_genes({"a": table, "b": table}).genes
    assert genes["p_value"].tolist() == pytest.approx([2 * stats.norm.sf(np.sqrt(2) * 5), 0.5], 1e-4, 0)
    assert genes["log2_fold_change"].tolist() == [5, 5]
