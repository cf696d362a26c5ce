from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from anndata import read_h5ad
from scipy import stats
from scipy.spatial import distance
from threadpoolctl import threadpool_limits

import speciesbridge as sb
from speciesbridge.datasets.simulation import PLANTED_PATHWAYS, simulate_pair
from speciesbridge.signatures.fitting import fit_default_contrast
from speciesbridge.signatures.mapping import map_signature

EFFECT = np.random.default_rng(1).normal(size=400) * (np.arange(400) % 2)


def get_statistics(result, column="value"):
    return result.agreement.set_index("statistic")[column]


def replace_sheet(cohort, **columns):
    return replace(cohort, samples=pd.DataFrame(columns, cohort.samples.index))


@pytest.fixture(scope="module")
def scenario(simulate_cohort):
    """Sources with a null, half-shared, negated and identical effect, and their target."""
    rng = np.random.default_rng(0)
    effects = {
        "none": 0 * EFFECT,
        "half": EFFECT * (np.arange(400) < 200),
        "negated": -EFFECT,
        "matched": EFFECT,
    }
    sources = [simulate_cohort(rng, 8, 8, 2 * effect, name=name) for name, effect in effects.items()]
    return sources, simulate_cohort(rng, 20, 20, 2 * EFFECT, name="target")


def test_agreement_statistics_match_scipy(comparison, mice, labeled_humans):
    humans = map_signature(fit_default_contrast(labeled_humans)).genes
    humans = humans.add_suffix("_human").assign(q=stats.false_discovery_control(humans["p"]))
    shared = map_signature(fit_default_contrast(mice)).genes.join(humans, how="inner")
    seok = shared.query("q < 0.001 and abs(effect_human) >= 1")
    takao = shared.query(
        f"p < 0.05 and p_human < 0.05 and abs(effect) > {np.log2(1.2)} and abs(effect_human) > 1"
    )
    value, genes = get_statistics(comparison), get_statistics(comparison, "genes")
    assert value["cosine"] == pytest.approx(1 - distance.cosine(shared["effect"], shared["effect_human"]))
    assert value["seok_r"] == pytest.approx(seok["effect"].corr(seok["effect_human"]))
    assert value["takao_rho"] == pytest.approx(stats.spearmanr(takao["effect"], takao["effect_human"])[0])
    assert genes[["cosine", "seok_r", "takao_rho"]].tolist() == [len(shared), len(seok), len(takao)]
    assert comparison.tables["selected_genes"].query("seok")["gene"].tolist() == seok.index.tolist()


@pytest.mark.parametrize(
    ("case", "control", "shared_status"), [("case", "control", "mimics"), ("control", "case", "reverses")]
)
def test_simulated_pathways_get_the_expected_status(case, control, shared_status):
    pair = simulate_pair(genes=4000, humans=(24, 16))
    target = sb.load_cohort(pair.human_counts, samples=pair.human_samples)
    status_by_direction = {
        (1, 1): shared_status,
        (-1, -1): shared_status,
        (0, 1): "lacks",
        (0, -1): "lacks",
        (1, 0): "model only",
    }
    expected = {pathway: status_by_direction[directions] for pathway, directions in PLANTED_PATHWAYS.items()}
    source = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples, case=case, control=control)
    status = sb.compare(source, target, permutations=200).pathways.set_index("pathway")["status"]
    assert status[list(PLANTED_PATHWAYS)].to_dict() == expected


def test_disease_component_is_predictive_and_enriched_for_a_simulated_pathway(comparison):
    best = comparison.components.loc[comparison.components["source_auc"].idxmax()]
    assert best["predictive"] and best["target_auc"] > 0.9
    assert "Neutrophil degranulation" in best["pathways_high"] or "Interferon" in best["pathways_high"]
    assert get_statistics(comparison)["transcompr_auc"] > get_statistics(comparison)["random_components_auc"]
    scores = comparison.tables["projections"].query(f"component == '{best['component']}'")
    assert scores.groupby("group")["score"].mean().idxmax() == "case"


def test_components_and_p_values_use_exactly_the_genes_of_each_pair(scenario):
    (null, half, *_), target = scenario
    genes = target.expression.columns
    target = replace(target, expression=target.expression[genes[40:]])
    sources = [
        replace(null, expression=null.expression[genes[:330]]),
        replace(half, expression=half.expression[genes[100:]]),
    ]
    result = sb.compare(sources, target, permutations=50)
    shared = genes[40:330]
    source_z, target_z = (stats.zscore(each.expression[shared].to_numpy()) for each in (null, target))
    expected = target_z @ np.linalg.svd(source_z)[2][0]
    scores = result.tables["projections"].query("source == 'none' and component == 'PC1'")["score"]
    np.testing.assert_allclose(scores * np.sign(scores @ expected), expected, atol=1e-4)
    alone = sb.compare(sources[0], target, permutations=50).agreement
    pd.testing.assert_frame_equal(result.agreement.query("source == 'none'").reset_index(drop=True), alone)


def test_result_is_independent_of_the_thread_count(scenario):
    results = []
    for thread_count in (1, 3):
        with threadpool_limits(thread_count):
            results.append(sb.compare(*scenario, permutations=50, resamples=20).tables)
    for name, table in results[0].items():
        pd.testing.assert_frame_equal(table, results[1][name], check_exact=True)


def test_gene_sets_without_enough_shared_genes_give_no_pathways(scenario):
    sources, target = scenario
    result = sb.compare(
        sources[-1], target, permutations=20, gene_sets={"tiny": target.expression.columns[:2].tolist()}
    )
    assert result.pathways.empty and not result.components["pathways_high"].any()


def test_sources_are_ranked_by_cosine(scenario):
    result = sb.compare(*scenario)
    ranking = result.ranking.set_index("source")
    assert ranking.index.tolist() == ["matched", "half", "none", "negated"]
    assert result.record["credible"] == ["matched", "half"]
    assert ranking.loc["matched", "low"] > ranking.loc["half", "high"]
    assert ranking.loc["matched", ["first_share", "rank_high"]].tolist() == [1, 1]
    assert result.summary().startswith("matched is the best credible model of target")
    negated = result.agreement.query("source == 'negated'").set_index("statistic")
    assert negated.loc["seok_r", "value"] < -0.8 and negated.loc["d_score", "p_value"] < 0.01


def test_progress_is_reported_after_each_source(scenario):
    calls = []
    sb.compare(*scenario, permutations=20, resamples=0, progress=lambda *counts: calls.append(counts))
    assert calls == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_summary_reports_that_no_source_is_credible(scenario, simulate_cohort):
    (null, _, negated, _), target = scenario
    rng = np.random.default_rng(0)
    independent = [simulate_cohort(rng, 8, 8, 2 * rng.permutation(EFFECT)) for _ in range(6)]
    result = sb.compare([null, negated, *independent], target, permutations=200)
    assert result.record["credible"] == []
    assert result.summary().startswith("No source is shown to be a credible model")


def test_ranking_does_not_favor_a_source_filtered_for_differential_expression(simulate_cohort):
    rng = np.random.default_rng(0)
    effect = rng.normal(size=1500) * (np.arange(1500) < 300)
    sources = [
        simulate_cohort(rng, 8, 8, effect, name="whole"),
        simulate_cohort(rng, 8, 8, 0.5 * effect[:300], name="panel"),
    ]
    result = sb.compare(sources, simulate_cohort(rng, 10, 10, effect), permutations=50)
    pair_cosines = result.agreement.query("statistic == 'cosine'").set_index("source")["value"]
    assert pair_cosines["panel"] > pair_cosines["whole"]
    assert result.ranking["source"].tolist() == ["whole", "panel"]
    assert result.ranking["genes"].tolist() == [1500, 300]
    assert result.ranking["score"].iloc[0] == pytest.approx(pair_cosines["whole"])
    assert "for a panel of responsive genes" in result.ranking["evidence"].iloc[1]


def test_three_per_group_attains_the_minimum_p_value_and_is_credible(simulate_cohort, scenario):
    result = sb.compare(simulate_cohort(np.random.default_rng(0), 3, 3, 2 * EFFECT), scenario[1])
    cosine = result.agreement.set_index("statistic").loc["cosine"]
    assert cosine["p_source"] == cosine["smallest_p_source"] == cosine["p_value"] == 1 / 20
    assert cosine["smallest_p_target"] == 1 / 1001
    assert result.ranking["credible"].all() and (result.pathways["status"] == "mimics").any()


def test_three_pairs_report_insufficient_permutations(simulate_cohort, scenario):
    source = simulate_cohort(np.random.default_rng(0), 3, 3, 2 * EFFECT, animal=[1, 2, 3] * 2)
    result = sb.compare(source, scenario[1], subject="animal")
    assert not result.ranking["credible"].any() and not (result.pathways["status"] == "mimics").any()
    assert "only 8 labellings" in result.ranking["not_credible_reason"].item()
    assert "only 8 labellings" in result.record["notes"][0]


@pytest.mark.parametrize("overrides", [{}, {"scale": "zscore"}])
def test_every_missing_value_has_a_reason(simulate_cohort, overrides):
    rng = np.random.default_rng(0)
    source, target = (replace(simulate_cohort(rng, 3, 3, 0 * EFFECT), **overrides) for _ in range(2))
    result = sb.compare(source, target, resamples=0)
    reasons = get_statistics(result, "reason")
    assert ("z-scored" if overrides else "a correlation needs 10") in reasons["seok_r"]
    assert "needs 5 subjects in each group, and one has 3" in reasons["transcompr_auc"]
    for name in ("ranking", "agreement", "pathways", "components"):
        table = result.tables[name]
        assert (table.isna().any(axis=1) == (table.get("reason", "") != "")).all()


def test_covariate_adjustment_removes_agreement_due_to_batch(simulate_cohort, scenario):
    batch = np.repeat([1, 0, 1, 0], [17, 3, 3, 17])
    target = simulate_cohort(
        np.random.default_rng(0), 20, 20, 0 * EFFECT, shift=np.outer(batch, EFFECT), batch=batch
    )
    assert get_statistics(sb.compare(scenario[0][-1], target))["cosine"] > 0.7
    adjusted = sb.compare(scenario[0][-1], target, covariates="batch")
    assert abs(get_statistics(adjusted)["cosine"]) < 0.3 and get_statistics(adjusted)["transcompr_auc"] < 0.75
    assert not adjusted.components["predictive"].any()


def test_unlabeled_score_equals_verdict_strength(scenario):
    (null, _, _, matched), target = scenario
    result = sb.compare([null, matched], replace_sheet(target), resamples=20)
    verdicts = [sb.translate(source, target).verdict for source in (matched, null)]
    assert result.ranking["source"].tolist() == ["matched", "none"]
    assert result.ranking["score"].tolist() == pytest.approx([each.evidence["strength"] for each in verdicts])
    assert result.ranking["credible"].tolist() == [each.supported for each in verdicts]
    assert (result.ranking["low"] <= result.ranking["score"]).all()
    assert result.pathways.empty and "needs the target's cases" in result.agreement["reason"].iloc[1]


def test_covariate_adjustment_is_independent_between_sources(scenario):
    sources, target = scenario
    # The batch is confounded with the groups, so it is adjusted for with some sources only.
    target = replace_sheet(target, batch=np.repeat([1, 0, 1, 0], [19, 1, 1, 19]))
    scores = sb.compare(sources, target, covariates="batch", resamples=0).ranking.set_index("source")["score"]
    for source in sources:
        verdict = sb.translate(source, target, covariates="batch").verdict
        assert scores[source.name] == pytest.approx(verdict.evidence["strength"])


def test_unlabelled_option_ignores_target_labels(mice, labeled_humans):
    humans = replace_sheet(labeled_humans, batch=labeled_humans.samples["batch"])
    without_labels, ignoring_labels = (
        sb.compare(mice, humans),
        sb.compare(mice, labeled_humans, unlabelled=True),
    )
    for name, table in without_labels.tables.items():
        pd.testing.assert_frame_equal(table, ignoring_labels.tables[name])
    assert "cases" not in ignoring_labels.record["target"]


def test_ambiguous_group_column_is_rejected_and_batch_column_is_accepted(simulated, mice):
    sheet = simulated.human_samples
    ambiguous = sheet.assign(arm=sheet["group"].map({"case": "A", "control": "B"})).drop(columns="group")
    with pytest.raises(sb.InputError, match=r"'arm'.*unlabelled=True"):
        sb.compare(mice, sb.load_cohort(simulated.human_counts, samples=ambiguous))
    batches = sb.load_cohort(simulated.human_counts, samples=sheet[["batch"]])
    assert not sb.compare(mice, batches).record["labelled"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"permutations": 5}, "permutations= must be a whole number from 20 to 20,000"),
        ({"permutations": 10**9}, "permutations"),
        ({"permutations": 100.5}, "permutations"),
        ({"resamples": 1}, "resamples"),
        ({"seed": -1}, "seed"),
        ({"gene_sets": "absent.gmt", "unlabelled": True}, "absent.gmt"),
        ({"covariates": "ward"}, "are confounded with 'ward'"),
        ({"covariates": "group"}, "cannot be a covariate"),
    ],
)
def test_invalid_options_are_rejected(mice, labeled_humans, options, message):
    groups = labeled_humans.samples["group"]
    with pytest.raises(sb.InputError, match=message):
        sb.compare(mice, replace_sheet(labeled_humans, group=groups, ward=groups + " ward"), **options)


def test_single_group_or_missing_target_is_rejected(mice, labeled_humans):
    with pytest.raises(sb.InputError, match=r"Every sample of patients is a case.*unlabelled=True"):
        sb.compare(mice, replace_sheet(labeled_humans, group="case"))
    with pytest.raises(sb.InputError, match="needs a target"):
        sb.compare(mice, None)


def test_result_is_invariant_to_sample_and_gene_order(comparison, mice, labeled_humans):
    reversed_target = replace(
        labeled_humans,
        expression=labeled_humans.expression.iloc[::-1, ::-1],
        samples=labeled_humans.samples[::-1],
    )
    for name, table in sb.compare(mice, reversed_target).tables.items():
        pd.testing.assert_frame_equal(table, comparison.tables[name])


@pytest.mark.parametrize("unlabelled", [False, True])
def test_result_round_trips_through_directory_and_h5ad(scenario, tmp_path, unlabelled):
    sources = [replace(scenario[0][-1], name="gene"), replace(scenario[0][0], name="NA")]
    result = sb.compare(sources, scenario[1], unlabelled=unlabelled, permutations=50, resamples=0)
    loaded = sb.load_result(result.save(tmp_path / "run", report=False))
    assert isinstance(loaded, sb.Comparison) and loaded.summary() == result.summary()
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, rtol=1e-6)
    loaded.to_anndata().write_h5ad(tmp_path / "effects.h5ad")
    data = read_h5ad(tmp_path / "effects.h5ad")
    assert data.obs["role"].tolist() == ["source", "source", "target"][: 3 - unlabelled]
    np.testing.assert_allclose(data.X.T, result.effects, rtol=1e-6)
