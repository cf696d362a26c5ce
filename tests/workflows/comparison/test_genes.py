from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import speciesbridge as sb
from speciesbridge.signatures.mapping import map_signature
from speciesbridge.workflows.comparison.genes import build_gene_table
from speciesbridge.workflows.comparison.pooled_target import pool_targets
from speciesbridge.workflows.comparison.prepared_cohort import prepare_cohort

FAST = {"permutations": 50, "resamples": 0}
EXPECTED_STATUSES = np.repeat(["conserved", "opposite", "human_only", "source_only", "undetermined"], 60)
HUMAN_EFFECT, SOURCE_EFFECT = np.repeat([[2.0, 2, -2, 0, 0], [2, -2, 0, 2, 0]], 60, axis=1)


def build_table(source, *targets):
    """Return the gene table in name order, which is the order of a simulated cohort's genes."""
    source, *targets = (
        map_signature(each if isinstance(each, sb.Signature) else sb.fit_signature(each, subject="sample"))
        for each in (source, *targets)
    )
    target = pool_targets(targets, "combined").signature if len(targets) > 1 else targets[0]
    rng = np.random.default_rng(0)
    prepared = (prepare_cohort(each, rng, permutations=1, resamples=0) for each in (source, target))
    return build_gene_table(*prepared).sort_index()


def test_planted_genes_get_their_status_although_the_source_is_not_credible(simulate_cohort):
    rng = np.random.default_rng(0)
    source = simulate_cohort(rng, 90, 90, SOURCE_EFFECT)
    target = simulate_cohort(rng, 90, 90, np.append(HUMAN_EFFECT, np.full(20, 2.0)))
    result = sb.compare(source, target, **FAST)
    status = result.genes.set_index("gene")["status"][target.expression.columns]
    assert not result.ranking["credible"].any()
    assert (status[:300] == EXPECTED_STATUSES).groupby(EXPECTED_STATUSES).mean().min() > 0.7
    assert (status[300:] == "not_measured").all()
    assert set(result.shortlist["gene"]) == set(status.index[status == "conserved"])


@pytest.mark.parametrize("null_is_source", [True, False])
def test_conserved_controls_the_error_of_a_claim_about_both_species(null_is_source, simulate_cohort):
    """The least favorable case: most genes change strongly in one species, and not at all in the other."""
    rng, is_true = np.random.default_rng(0), np.arange(400) < 40
    false_fractions, recalls = [], []
    for _ in range(15):
        cohorts = simulate_cohort(rng, 5, 5, 3.0 * is_true), simulate_cohort(rng, 15, 15, np.full(400, 3.0))
        is_called = build_table(*cohorts[:: 1 if null_is_source else -1])["status"] == "conserved"
        false_fractions.append((is_called & ~is_true).sum() / max(is_called.sum(), 1))
        recalls.append(is_called[is_true].mean())
    assert np.mean(false_fractions) <= 0.05 and np.mean(recalls) > 0.6


@pytest.mark.parametrize("cohort_count", [2, 3])
def test_conserved_controls_its_error_with_heterogeneous_cohorts(cohort_count, simulate_cohort):
    """Every gene changes in the animal. In humans most change on average by 0, but not so in any cohort."""
    rng, is_true = np.random.default_rng(cohort_count), np.arange(1200) % 8 == 0
    false_fractions, recalls = [], []
    for _ in range(5):
        effects = 2 * is_true + rng.normal(0, 0.4, (cohort_count, 1200))
        targets = [simulate_cohort(rng, 20, 20, each, name=str(index)) for index, each in enumerate(effects)]
        source = simulate_cohort(rng, 8, 8, np.full(1200, 4.0))
        is_called = build_table(source, *targets)["status"] == "conserved"
        false_fractions.append((is_called & ~is_true).sum() / is_called.sum())
        recalls.append(is_called[is_true].mean())
    assert np.mean(false_fractions) <= 0.05 and np.mean(recalls) > 0.8


def simulate_flat_cohort(genes, platform):
    """Return an experiment without a change, whose first half of `genes` is at the background level."""
    rng, is_expressed = np.random.default_rng(0), np.arange(len(genes)) >= len(genes) // 2
    sheet = pd.DataFrame({"group": np.repeat(["case", "control"], 60)}).rename(index="s{}".format)
    levels = np.where(is_expressed, rng.uniform(7, 13, len(genes)), rng.normal(2, 0.2, len(genes)))
    if platform == "counts":  # about 4 reads pass the filter of `load_cohort`
        counts = pd.DataFrame(rng.poisson(2**levels, (len(sheet), len(genes))), sheet.index, genes)
        return sb.load_cohort(counts.T, samples=sheet, species="human")
    values = pd.DataFrame(rng.normal(levels, 0.2, (len(sheet), len(genes))), sheet.index, genes)
    return sb.Cohort(values - values.mean() * (platform == "centered"), sheet, species="human", name="flat")


@pytest.mark.parametrize("platform", ["array", "counts", "table"])
@pytest.mark.parametrize("status", ["human_only", "source_only"])
def test_gene_at_background_level_is_not_shown_to_be_unchanged(platform, status, simulate_cohort):
    changed = simulate_cohort(np.random.default_rng(0), 30, 30, np.resize([3.0, -3.0], 400))
    flat = simulate_flat_cohort(changed.expression.columns, platform)
    if platform == "table":
        flat = sb.load_signature(sb.fit_signature(flat).to_table(), species="human")
    table = build_table(*[flat, changed][:: 1 if status == "human_only" else -1])
    statuses = table["status"][changed.expression.columns]
    assert (statuses[:200] == "undetermined").mean() > 0.95 and not (statuses[:200] == status).any()
    assert (statuses[200:] == status).mean() > 0.9


def test_background_in_one_pooled_target_rules_out_source_only(simulate_cohort):
    source = simulate_cohort(np.random.default_rng(0), 30, 30, np.resize([3.0, -3.0], 400))
    genes = source.expression.columns
    first = simulate_flat_cohort(genes, "array")
    second = replace(simulate_flat_cohort(np.roll(genes, 100), "array"), name="second")
    is_unchanged = build_table(source, first, second)["status"][genes] == "source_only"
    assert is_unchanged[200:300].mean() > 0.9 and is_unchanged.sum() == is_unchanged[200:300].sum()


def test_centered_array_gives_no_human_only_gene_and_a_note(simulate_cohort):
    target = simulate_cohort(np.random.default_rng(0), 30, 30, np.resize([3.0, -3.0], 400))
    result = sb.compare(simulate_flat_cohort(target.expression.columns, "centered"), target, **FAST)
    assert not (result.genes["status"] == "human_only").any()
    assert "flat do not show which genes are expressed" in result.summary()


def test_noisy_source_is_undetermined_and_not_human_only(simulate_cohort):
    rng = np.random.default_rng(0)
    target = simulate_cohort(rng, 30, 30, np.full(400, 2.0))
    table = build_table(simulate_cohort(rng, 3, 3, np.full(400, 0.6)), target)
    assert (table["source_q_value"] > 0.05).mean() > 0.9
    assert (table["status"] == "human_only").sum() == 0


def test_shortlist_ranks_genes_by_the_number_of_conserving_sources(simulate_cohort):
    rng, effect = np.random.default_rng(0), np.resize([3.0, -3.0], 300)
    sources = [simulate_cohort(rng, 10, 10, effect * (np.arange(300) < n), name=f"m{n}") for n in (100, 200)]
    target = simulate_cohort(rng, 20, 20, effect)
    shortlist = sb.compare(sources, target, **FAST).shortlist
    assert shortlist["gene"].head(100).isin(target.expression.columns[:100]).mean() > 0.95
    assert shortlist["credible_count"].is_monotonic_decreasing
    assert shortlist["conserved_in"].iloc[0] == "m200; m100"


def test_gene_table_keeps_the_source_symbol_and_statistics(comparison, mice):
    measured = comparison.genes.dropna(subset="source_q_value")
    own = sb.fit_signature(mice).genes.loc[measured["source_gene"]]
    np.testing.assert_allclose(measured["source_log2_fold_change"], own["log2_fold_change"])
    np.testing.assert_allclose(measured["source_q_value"], own["q_value"])
    assert not comparison.genes.duplicated(["source", "gene"]).any()


def test_pathway_statuses_match_their_definitions(comparison):
    table = comparison.pathways
    mimics = table.query("status == 'mimics'")
    assert len(mimics) and (mimics["reproduced"] > 0).all()
    assert not (mimics["target_direction"] + mimics["source_direction"]).isin(["updown", "downup"]).any()
    assert (table.query("status == 'lacks'")["reproduced_high"] < 1 / 3).all()
    assert not (table.query("status == 'unclear'")["reproduced_high"] < 1 / 3).any()


def test_all_patients_run_is_checked_against_a_numeric_outcome(simulate_cohort, tmp_path):
    rng = np.random.default_rng(0)
    effect, stage = rng.normal(size=400) * (np.arange(400) % 2), np.arange(40) % 5
    patients = simulate_cohort(rng, 40, 0, 0 * effect, shift=np.outer(stage, effect), stage=stage, age=stage)
    run = sb.translate(simulate_cohort(rng, 8, 8, 2 * effect), patients, all_patients=True)
    outcome = pd.Series(stage, patients.samples.index)
    scores = sb.evaluate(run, outcome).loc["translation"]
    expected = stats.spearmanr(outcome, run.samples["score"][outcome.index])
    assert scores[["spearman", "p_value"]].tolist() == pytest.approx(list(expected), rel=1e-4, abs=0)
    assert scores["spearman"] > 0.9 and scores["effect_correlation"] > 0.9
    checked = run.with_truth(-outcome).with_truth("stage")
    loaded = sb.load_result(checked.save(tmp_path / "run", report=False))
    assert loaded.summary().count("Spearman correlation of") == 1 and "correlation of 0.9" in loaded.summary()
    with pytest.raises(sb.InputError, match="several: 'stage'"):
        run.with_truth(patients.samples)
