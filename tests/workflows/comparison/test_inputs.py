"""Results tables, slopes, strata and several targets, and the checks of tissue and batch."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared

import speciesbridge as sb

FAST = {"permutations": 99, "resamples": 20}
FASTEST = {"permutations": 99, "resamples": 0, "gene_sets": "hallmark"}
EFFECT = 2 * np.random.default_rng(1).normal(size=1200) * (np.arange(1200) % 4 == 0)


@pytest.fixture(scope="module")
def cohorts(simulate_cohort):
    rng = np.random.default_rng(0)
    sizes_and_effects = {"source": (8, EFFECT), "null": (8, 0 * EFFECT), "target": (15, EFFECT)}
    return {
        name: simulate_cohort(rng, size, size, effect, name=name)
        for name, (size, effect) in sizes_and_effects.items()
    }


def load_table(cohort, form="full"):
    genes = sb.fit_signature(cohort).genes
    table = {"full": genes, "significant": genes.query("q_value < 0.05"), "ranked": genes[["t"]]}[form]
    return sb.load_signature(table.reset_index(), species="human", name=cohort.name)


@cache
def load_shared(name):
    directory = SHARED / "cohorts" / name
    return sb.load_cohort(directory / "expression.tsv.gz", samples=directory / "samples.tsv", name=name)


@pytest.mark.parametrize("role", ["source", "target"])
def test_full_table_gives_the_score_and_gene_statuses_of_its_matrix(role, cohorts):
    inputs = {key: cohorts[key] for key in ("source", "target")}
    expected, actual = (
        sb.compare(**each, **FAST) for each in (inputs, inputs | {role: load_table(inputs[role])})
    )
    assert actual.ranking["score"].item() == pytest.approx(expected.ranking["score"].item())
    assert actual.ranking["credible"].item()
    pd.testing.assert_frame_equal(actual.genes, expected.genes)
    assert "needs samples" in actual.agreement.set_index("statistic").loc["transcompr_auc", "reason"]
    assert (actual.pathways["status"] == "mimics").any()


@pytest.mark.parametrize(
    ("source_form", "target_form", "reason"),
    [
        ("full", "full", ""),
        ("ranked", "full", ""),
        ("full", "significant", ""),
        ("significant", "significant", "only significant genes"),
        ("ranked", "ranked", "cannot be tested"),
    ],
)
def test_two_tables_are_compared_and_reported(source_form, target_form, reason, cohorts, tmp_path):
    source, target = load_table(cohorts["source"], source_form), load_table(cohorts["target"], target_form)
    result = sb.compare(source, target, pilot=True, **FAST)
    row = result.ranking.iloc[0]
    assert row["credible"] == (not reason) and reason in row["not_credible_reason"]
    assert (result.genes["status"] == "conserved").any() == (source_form != "ranked")
    assert (result.agreement["reason"] != "")[result.agreement["p_value"].isna()].all()
    assert "needs samples" in result.pilot["reason"].item()
    assert sb.load_result(result.save(tmp_path / "run")).summary() == result.summary()


def test_absent_gene_of_a_filtered_table_is_not_measured_and_gives_no_advantage(cohorts):
    filtered = replace(load_table(cohorts["source"], "significant"), name="filtered")
    result = sb.compare([filtered, cohorts["source"]], cohorts["target"], **FAST)
    genes = result.genes.query("source == 'filtered'")
    assert (genes["status"][~genes["gene"].isin(filtered.genes.index)] == "not_measured").all()
    assert result.ranking["source"].tolist() == ["source", "filtered"]


def test_table_of_a_null_experiment_fails_its_own_test(cohorts):
    result = sb.compare(load_table(cohorts["null"]), cohorts["target"], **FAST)
    assert result.agreement.set_index("statistic").loc["c_score", "p_source"] > 0.05
    assert not result.ranking["credible"].any() and result.shortlist.empty


@pytest.mark.parametrize("role", ["source", "target"])
def test_slope_is_accepted_in_either_role(role, cohorts, simulate_cohort, tmp_path):
    stage = np.arange(30) % 5
    shift = np.outer(stage, EFFECT / 4)
    cohort = simulate_cohort(np.random.default_rng(0), 30, 0, 0 * EFFECT, shift=shift, stage=stage)
    slope = sb.fit_signature(cohort, design="~ stage", contrast="stage")
    result = sb.compare(**{"source": cohorts["source"], "target": cohorts["target"], role: slope}, **FAST)
    row = result.ranking.iloc[0]
    assert row["credible"] and 0.6 < row["low"] < row["score"] < row["high"]
    assert (result.genes["status"] == "conserved").sum() > 100
    assert result.pathways.query("status == 'mimics'")["reproduced"].between(0.3, 3).all()
    assert "slope over" in (result.save(tmp_path / "run") / "report.html").read_text("utf-8")


def test_slope_is_accepted_against_an_unlabeled_target(cohorts, simulate_cohort):
    dose = np.arange(12) % 4
    cohort = simulate_cohort(
        np.random.default_rng(0), 12, 0, 0 * EFFECT, shift=np.outer(dose, EFFECT), dose=dose
    )
    sources = [sb.fit_signature(cohort, contrast="dose"), load_table(cohorts["null"])]
    ranking = sb.compare(sources, cohorts["target"], unlabelled=True, resamples=20).ranking
    assert ranking["source"].iloc[0] == sources[0].name and ranking["credible"].iloc[0]
    assert ranking["low"].notna().all()


def test_split_by_ranks_the_strata_and_skips_a_small_one(cohorts, simulate_cohort):
    day = np.repeat([2, 7, 14, 0], [5, 5, 2, 5])
    shift = np.outer(day == 7, EFFECT)
    source = simulate_cohort(np.random.default_rng(0), 12, 5, 0 * EFFECT, shift=shift, day=day, name="dss")
    result = sb.compare(source, cohorts["target"], split_by="day", **FAST)
    assert result.ranking["source"].tolist() == ["dss, day 7", "dss, day 2"]
    assert result.record["credible"] == ["dss, day 7"] and "Skipped dss, day 14" in result.summary()


def test_labeled_targets_are_analyzed_separately_and_pooled(cohorts, simulate_cohort, tmp_path):
    rng, sources = np.random.default_rng(2), [cohorts["null"], cohorts["source"]]
    targets = [simulate_cohort(rng, 10, 10, effect, name="humans") for effect in (EFFECT, EFFECT[:800])]
    unlabeled = replace(cohorts["target"], samples=cohorts["target"].samples[[]])
    result = sb.compare(sources, [unlabeled, *targets], **FAST)
    alone = sb.compare(sources, targets[1], **FAST)
    rankings = result.tables["target_rankings"]
    assert rankings["target"].nunique() == 3 and result.record["credible"] == ["source"]
    np.testing.assert_allclose(rankings.query("target == 'humans (5)'")["score"], alone.ranking["score"])
    np.testing.assert_allclose(
        result.pathways.query("target == 'humans (5)'")["q_value"], alone.pathways["q_value"]
    )
    genes = result.genes.query("source == 'source'").set_index("gene").loc[targets[0].expression.columns]
    effects = result.effects.loc[genes.index, ["humans (4)", "humans (5)"]]
    pooled = genes["human_log2_fold_change"]
    assert pooled.between(effects.min(axis=1) - 1e-9, effects.max(axis=1) + 1e-9).all()
    assert (pooled - effects.mean(axis=1)).abs().mean() < 0.2 * effects.std(axis=1).mean()
    assert genes["heterogeneity"].notna().tolist() == [True] * 800 + [False] * 400
    assert genes["replication_count"].max() == 2 and "leave out 'target'" in result.summary()
    assert "forest" in result.figure_names
    assert sb.load_result(result.save(tmp_path / "run")).summary() == result.summary()


def test_pooled_genes_match_those_of_translate(cohorts, simulate_cohort):
    small = simulate_cohort(np.random.default_rng(2), 6, 6, EFFECT[:800] / 2, name="small")
    targets = [sb.fit_signature(each) for each in (cohorts["target"], small)]
    result = sb.compare(cohorts["source"], targets, **FAST)
    expected = sb.translate(cohorts["source"], targets, gene_sets="hallmark").genes
    actual = result.genes.set_index("gene").rename(columns=lambda name: name.removeprefix("human_"))
    columns = ["log2_fold_change", "q_value", "heterogeneity", "replication_count"]
    np.testing.assert_allclose(actual.loc[expected.index, columns], expected[columns])
    gene = small.expression.columns[0]
    rows = json.loads(result.figure("forest", genes=[gene]).to_dict()["datasets"]["forest"])
    assert [row["target"] for row in rows] == ["target", "small", "Combined"]
    effects = [each.genes.loc[gene, "log2_fold_change"] for each in targets]
    assert [row["effect"] for row in rows] == pytest.approx(
        [*effects, expected["log2_fold_change"][gene]], 1e-5
    )


@pytest.mark.parametrize("first_is_table", [True, False])
def test_duplicate_results_table_counts_once(first_is_table, cohorts):
    table = replace(load_table(cohorts["target"]), name="copy")
    first = load_table(cohorts["target"]) if first_is_table else cohorts["target"]
    result, alone = (sb.compare(cohorts["source"], each, **FAST) for each in ([first, table], first))
    pd.testing.assert_frame_equal(result.genes, alone.genes)
    assert "leave out 'copy'" in result.summary()


def test_unlabeled_targets_are_averaged(cohorts):
    targets = [cohorts["target"], cohorts["null"]]
    result = sb.compare(cohorts["source"], targets, unlabelled=True)
    assert result.ranking["score"].item() == pytest.approx(result.tables["target_rankings"]["score"].mean())
    assert "supported in 1 of the 2" in result.ranking["not_credible_reason"].item()


def test_source_confounded_with_a_batch_ranks_last(cohorts, simulate_cohort):
    batch = np.repeat(["b1", "b2"], 20)
    confounded = simulate_cohort(np.random.default_rng(0), 20, 20, EFFECT, batch=batch, name="confounded")
    result = sb.compare([confounded, cohorts["null"]], cohorts["target"], **FAST)
    last = result.ranking.iloc[-1]
    assert last["source"] == "confounded" and last["score"] > 0.8 and not last["credible"]
    assert "batch" in last["not_credible_reason"] and result.shortlist.empty
    assert (result.genes["status"] == "conserved").any()


def test_covariates_are_rejected_for_a_fitted_target(cohorts):
    with pytest.raises(sb.InputError, match="already fitted"):
        sb.compare(cohorts["source"], load_table(cohorts["target"]), covariates="batch")


@needs_shared
@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("mouse_kidney_uuo_GSE118339", "human_ibd_GSE6731", "different"),
        ("pig_endotoxemia_Liu2019", "human_tb_GSE28623", "same"),
        ("mouse_crc_akp_LorenzoMartin2024", "human_ibd_GSE6731", "same"),
    ],
)
def test_tissue_check_needs_no_second_source(source, target, expected):
    result = sb.compare(load_shared(source), load_shared(target), **FASTEST)
    (row,) = result.ranking.itertuples()
    assert row.tissue == expected
    assert expected == "same" or not row.credible


@needs_shared
def test_source_of_another_tissue_ranks_first_only_with_cross_tissue():
    colitis, kidney = load_shared("mouse_colitis_dss_GSE131032"), load_shared("mouse_kidney_uuo_GSE118339")
    values = ((kidney.expression - kidney.expression.mean()) / kidney.expression.std()).dropna(axis=1)
    z_scored = sb.Cohort(values, kidney.samples, species="mouse", scale="zscore", name="z-scored")
    target = load_shared("human_ibd_GSE6731")
    ranking = sb.compare([kidney, z_scored, colitis], target, **FASTEST).ranking.set_index("source")
    assert ranking.index[0] == colitis.name and not ranking["credible"].iloc[1:].any()
    assert "different tissues" in ranking.loc[kidney.name, "not_credible_reason"]
    assert (
        sb.compare([kidney, colitis], target, cross_tissue=True, **FASTEST).record["credible"][0]
        == kidney.name
    )


def test_samples_that_two_targets_share_count_once(mice, labeled_humans):
    names = labeled_humans.expression.index
    first, second = (
        labeled_humans.select_samples(each) for each in (names[::2], names[1::2].union(names[:8:2]))
    )
    result = sb.compare(mice, [first, second], **FAST)
    assert result.record["other_targets"][0]["samples"] == len(names) // 2
    assert "shares 4 samples" in result.summary()


def test_z_scored_target_is_pooled_in_standard_deviations(cohorts, simulate_cohort):
    other = simulate_cohort(np.random.default_rng(2), 8, 8, EFFECT, name="z-scored")
    other = replace(
        other,
        expression=(other.expression - other.expression.mean()) / other.expression.std(),
        scale="zscore",
    )
    result = sb.compare(cohorts["source"], [cohorts["target"], other], **FASTEST)
    assert result.record["effect_unit"] == "standard deviations"
    assert result.genes["human_log2_fold_change"].abs().max() < 2.1
    weights = result.tables["target_genes"].groupby("gene")["weight"].sum()
    np.testing.assert_allclose(weights, 2)  # the two targets, and their combination
