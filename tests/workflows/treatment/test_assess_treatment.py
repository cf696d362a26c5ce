import re
import shlex
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from support import SHARED, needs_shared

import speciesbridge as sb
from speciesbridge.cli import main
from speciesbridge.datasets.treatment import simulate_treatment
from speciesbridge.workflows.treatment.human_weighting import compute_agreement_p

FAST = {"permutations": 100, "gene_sets": "hallmark"}
ARMS = {"group": "arm", "control": "sham", "disease": "vehicle", "treated": "drug"}
CALLS = ["rescued", "not_rescued", "worsened", "off_target"]


def load_experiment(experiment, **columns):
    return sb.load_cohort(experiment.counts, samples=experiment.samples.assign(**columns), name="mice")


@cache
def load_shared_cohort(name):
    directory = SHARED / "cohorts" / name
    return sb.load_cohort(directory / "expression.tsv.gz", samples=directory / "samples.tsv")


@pytest.fixture(scope="module")
def experiment(simulated):
    return simulate_treatment(simulated)


@pytest.fixture(scope="module")
def cohort(experiment):
    return load_experiment(experiment)


@pytest.fixture(scope="module")
def patients(simulated):
    return sb.load_cohort(simulated.human_counts, samples=simulated.human_samples, name="patients")


@pytest.fixture(scope="module")
def result(cohort, patients):
    return sb.assess_treatment(cohort, patients, **ARMS, treated_control="sham_drug")


def test_planted_reversal_is_recovered(result):
    assert result.reversal.estimate == result.reversal["estimate"] == pytest.approx(0.7, abs=0.12)
    for reversal in (result.reversal, result.human_reversal):
        assert 0 < reversal.low < 0.7 < reversal.high
        assert reversal.p_value == pytest.approx(1 / 924)
    assert list(result.tables["reversal"].index) == ["animal", "human_weighted", "disease_specific"]
    assert result.summary().startswith("REVERSED.")


def test_statuses_match_the_planted_genes(result, experiment):
    status = result.genes.set_index("source_gene")["status"]
    truth = experiment.effects.loc[status.index]
    assert (status[truth["disease"].abs() > 1.2] == "rescued").mean() > 0.8
    assert (truth["disease"][status == "rescued"] != 0).mean() > 0.9
    assert (status[truth["off_target"] != 0] == "off_target").mean() > 0.9
    assert result.pathways["status"]["R-HSA-909733"] == "rescued"


def test_human_only_pathways_are_untested(result):
    assert result.untested_pathways["human_status"]["R-HSA-611105"] == "human_only"
    assert "R-HSA-909733" not in result.untested_pathways.index
    assert result.pathways["human_status"]["R-HSA-909733"] == "conserved"
    assert result.genes.iloc[0][["status", "human_status"]].tolist() == ["rescued", "conserved"]


@pytest.mark.parametrize(
    ("share", "outcome", "status"), [(0, "not_reversed", "not_rescued"), (-0.8, "worsened", "worsened")]
)
def test_ineffective_and_harmful_treatments(simulated, share, outcome, status):
    result = sb.assess_treatment(
        load_experiment(simulate_treatment(simulated, reversal=share, arm_size=8)), **ARMS
    )
    counts = result.genes["status"].value_counts()
    assert result.outcome == outcome
    assert counts[status] > 100
    assert counts.get("rescued", 0) <= 2
    assert "'sham_drug' are in no arm" in result.summary()


def test_absent_disease_response_gives_no_estimate(cohort, tmp_path):
    arms = ["a", "b"] * 3 + ["c"] * 6 + [""] * 12
    null = replace(cohort, samples=cohort.samples.assign(arm=arms))
    result = sb.assess_treatment(null, group="arm", control="a", disease="b", treated="c")
    assert result.outcome == "no_response"
    assert result.reversal[["estimate", "low", "high"]].isna().all()
    assert "cannot be distinguished from noise" in (result.save(tmp_path / "run") / "report.html").read_text()


def test_three_per_arm_is_too_small_for_significance(simulated):
    result = sb.assess_treatment(load_experiment(simulate_treatment(simulated, arm_size=3)), **ARMS)
    assert result.reversal.p_value == 0.05
    assert result.outcome != "reversed"
    assert "too small for p < 0.05" in result.summary()


def test_arm_confounded_with_batch_gives_no_calls(experiment, patients, tmp_path):
    cohort = load_experiment(experiment, batch=np.where(experiment.samples["arm"] == "drug", "b2", "b1"))
    result = sb.assess_treatment(cohort, patients, **ARMS)
    assert result.outcome == "confounded"
    assert result.reversal.isna().all()
    assert not pd.concat([result.genes["status"], result.pathways["status"]]).isin(CALLS).any()
    assert "'batch'" in sb.load_result(result.save(tmp_path / "run")).summary()
    with pytest.raises(sb.InputError, match="confounded with 'batch'"):
        sb.assess_treatment(cohort, **ARMS, covariates="batch")


def test_unlabeled_target_is_used_only_if_supported(cohort, humans, patients, result):
    inferred = sb.assess_treatment(cohort, humans, **ARMS)
    assert inferred.human_reversal.estimate == pytest.approx(result.human_reversal.estimate, abs=0.05)
    controls = humans.select_samples(patients.is_case.index[~patients.is_case])
    unsupported = sb.assess_treatment(cohort, controls, **ARMS)
    assert unsupported.human_reversal is None
    assert unsupported.untested_genes is None
    assert "human_status" not in unsupported.genes


def test_signature_target_is_used_only_if_the_model_agrees(cohort, patients, result):
    table = sb.fit_signature(patients).to_table()
    matching = sb.assess_treatment(cohort, sb.load_signature(table, species="human"), **ARMS)
    assert matching.human_reversal.estimate == pytest.approx(result.human_reversal.estimate, abs=0.01)
    shuffled = table.assign(gene=np.random.default_rng(0).permutation(table["gene"]))
    shuffled = shuffled.drop(columns="mean_expression")  # shuffled levels would fail the tissue check first
    unrelated = sb.assess_treatment(cohort, sb.load_signature(shuffled, species="human"), **ARMS)
    assert unrelated.human_reversal is None
    assert "does not reproduce the human response" in unrelated.summary()


def test_weakly_shared_response_is_weighed(cohort, patients):
    """Most of this human response is absent from the model, as in real pairs."""
    genes = sb.fit_signature(patients).to_table()
    is_unchanged = genes["q_value"] > 0.5
    effects = np.resize([7.0, -7.0], is_unchanged.sum())
    genes.loc[is_unchanged, ["log2_fold_change", "t"]] = np.column_stack([effects, effects])
    genes.loc[is_unchanged, ["p_value", "q_value"]] = 1e-6
    result = sb.assess_treatment(cohort, sb.load_signature(genes, species="human"), **ARMS, **FAST)
    assert float(re.search(r"cosine (\S+)", result.summary())[1]) < 0.15
    assert result.human_reversal.low < 0.7 < result.human_reversal.high


def test_agreement_p_is_uniform_if_effects_share_only_their_means_and_variances():
    rng = np.random.default_rng(0)
    scales = rng.lognormal(0, 0.6, 2000)
    p = [compute_agreement_p(*rng.normal(0.3, scales, (2, 2000))) for _ in range(400)]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_gene_at_background_level_is_not_human_only(cohort, patients, result):
    silenced = result.genes.query("human_status == 'human_only'").head(10)
    background = np.random.default_rng(0).normal(cohort.expression.min(axis=None), 0.01, (24, 10))
    expression = cohort.expression.assign(**dict(zip(silenced["source_gene"], background.T, strict=True)))
    actual = sb.assess_treatment(replace(cohort, expression=expression), patients, **ARMS, **FAST)
    assert (actual.untested_genes.loc[silenced.index, "human_status"] == "not_measured").all()


def test_arms_may_be_in_a_column_named_group_or_in_two_columns(experiment, cohort):
    expected, arm = sb.assess_treatment(cohort, **ARMS).reversal, experiment.samples["arm"]
    renamed = sb.load_cohort(experiment.counts, samples=arm.to_frame("group"), case="vehicle", control="sham")
    actual = sb.assess_treatment(renamed, group="group", control="SHAM", disease="veh*", treated=["drug"])
    pd.testing.assert_series_equal(actual.reversal, expected)
    factorial = load_experiment(
        experiment, sick=~arm.str.startswith("sham"), dose=arm.str.endswith("drug") * 5
    )
    actual = sb.assess_treatment(
        factorial, group="sick:dose", control="false:0", disease="true:0", treated="true:5"
    )
    pd.testing.assert_series_equal(actual.reversal, expected)


def test_effects_match_fit_signature_with_covariates_and_subjects(experiment):
    cohort = load_experiment(experiment, batch=["a", "a", "b", "b"] * 6, animal=np.arange(24) // 2)
    result = sb.assess_treatment(cohort, **ARMS, covariates="batch", subject="animal")
    two_arms = cohort.select_samples(cohort.samples.index[cohort.samples["arm"].isin(["drug", "vehicle"])])
    expected = sb.fit_signature(
        two_arms, design="~ batch + arm", contrast=("arm", "drug", "vehicle"), subject="animal"
    )
    actual = result.genes.set_index("source_gene").loc[expected.genes.index]
    np.testing.assert_allclose(
        actual["treatment_log2_fold_change"], expected.genes["log2_fold_change"], atol=1e-6
    )
    np.testing.assert_allclose(actual["treatment_q_value"], expected.genes["q_value"], rtol=1e-4)
    assert "6 samples of 3 subjects" in result.summary()


def test_gene_sets_without_measured_genes_give_no_pathways(cohort, patients, tmp_path):
    result = sb.assess_treatment(cohort, patients, **ARMS, gene_sets={"small": ["TP53", "ACTB"]})
    assert result.pathways.empty
    assert sb.load_result(result.save(tmp_path / "run")).pathways.empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"group": "arms"}, "no column 'arms'"),
        ({"treated": "drugs"}, "No sample has 'drugs'"),
        ({"treated": "*drug", "treated_control": "sham_drug"}, "one arm only"),
        ({"disease": None}, "is required"),
        ({"covariates": "cage"}, "no column 'cage'"),
        ({"subject": "arm"}, "has 1 subjects"),
    ],
)
def test_bad_input_names_its_cause(cohort, arguments, message):
    with pytest.raises(sb.InputError, match=message):
        sb.assess_treatment(cohort, **ARMS | arguments)


def test_result_is_saved_loaded_and_exported(result, tmp_path):
    loaded = sb.load_result(result.save(tmp_path / "run"))
    assert loaded.summary() == result.summary()
    assert '<body class="success">' in (tmp_path / "run" / "report.html").read_text()
    assert len(loaded.figure_names) == 5
    for name in loaded.figure_names:
        assert loaded.figure(name).to_dict()["datasets"]
    assert {"genes", "reversal"} <= set(
        pd.ExcelFile(result.to_excel(tmp_path / "run.xlsx"), engine="calamine").sheet_names
    )
    data = result.to_anndata()
    data.write_h5ad(tmp_path / "run.h5ad")
    assert data.shape == (24, len(result.genes))


def test_unbounded_interval_is_saved_and_exported(result, tmp_path):
    reversals = result.tables["reversal"].assign(low=-np.inf, high=np.inf, outcome="inconclusive")
    unbounded = replace(result, tables=result.tables | {"reversal": reversals})
    assert sb.load_result(unbounded.save(tmp_path / "run")).reversal.high == np.inf
    assert unbounded.to_excel(tmp_path / "run.xlsx").exists()
    assert "interval unbounded" in unbounded.summary()


def test_repeat_command_gives_the_same_tables(experiment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiment.counts.to_csv("counts.csv")
    experiment.samples.to_csv("sheet.csv")
    command = (
        "treatment --source counts.csv --source-samples sheet.csv --group arm --control sham "
        "--disease vehicle --treated drug --treated-control sham_drug --out run --no-report"
    )
    assert CliRunner().invoke(main, command).output.count("REVERSED.") == 1
    repeat = shlex.split(sb.load_result("run").record["command"])[1:]
    assert CliRunner().invoke(main, [*repeat, "--no-report"]).exit_code == 0
    assert (tmp_path / "repeated/genes.tsv").read_bytes() == (tmp_path / "run/genes.tsv").read_bytes()


def test_repeat_code_runs_for_data_in_memory(experiment, cohort):
    result = sb.assess_treatment(cohort, **ARMS)
    names = {"source_1": experiment.counts, "source_1_samples": experiment.samples}
    exec(result.record["command"], names)
    pd.testing.assert_series_equal(names["result"].reversal, result.reversal)


@needs_shared
def test_zinc_reverses_wilson_disease_and_blood_is_no_target():
    cohort = load_shared_cohort("mouse_wilson_atp7b_zinc_GSE125637")
    blood = load_shared_cohort("human_tb_GSE19439")
    result = sb.assess_treatment(
        cohort, blood, group="arm", control="control", disease="Atp7b -/-", treated="*ZN*", **FAST
    )
    assert result.outcome == "reversed"
    assert result.human_reversal is None
    assert "different tissues" in result.summary()
    assert set(result.genes["source_gene"]) == set(cohort.expression.columns)
    assert result.genes.index.is_unique
    unmapped = result.genes[result.genes["human_ortholog"] == ""]
    assert len(unmapped) > 100
    assert (unmapped.index == "mouse:" + unmapped["source_gene"]).all()


@needs_shared
def test_results_table_of_another_tissue_is_not_used():
    cohort = load_shared_cohort("mouse_wilson_atp7b_zinc_GSE125637")
    table = sb.fit_signature(load_shared_cohort("human_tb_GSE19439")).to_table()
    arms = {"group": "arm", "control": "control", "disease": "Atp7b -/-", "treated": "*ZN*"}
    result = sb.assess_treatment(cohort, sb.load_signature(table, species="human"), **arms, **FAST)
    assert "different tissues" in result.summary()
    assert "human_status" not in result.genes


@needs_shared
@pytest.mark.parametrize("share", [0, 0.5])
def test_share_planted_in_random_splits_of_real_animals_is_recovered(share):
    cohort = load_shared_cohort("mouse_nafld_lidpad_Low2024")
    cohort = cohort.select_samples(cohort.samples.index[cohort.samples["time"] != "1 weeks"])
    expression, is_case = cohort.expression.iloc[:, ::8], cohort.is_case
    response = expression[is_case].mean() - expression[~is_case].mean()
    target = sb.fit_signature(load_shared_cohort("human_nafld_GSE135251"), contrast="nas_score")
    is_measured = target.genes.index.isin(expression.columns.str.upper())
    target = replace(target, genes=target.genes[is_measured].drop(columns="mean_expression"), samples=None)
    rng, results = np.random.default_rng(0), []
    for _ in range(4):
        cases = rng.permutation(is_case.index[is_case])
        # Each split is also run with its arms exchanged, which cancels most of its sampling error.
        for order in (cases, cases[::-1]):
            arms = pd.Series(np.repeat(["vehicle", "drug"], len(cases) // 2), order)
            sheet = arms.reindex(expression.index, fill_value="sham").to_frame("arm")
            planted = expression - share * np.outer(sheet["arm"] == "drug", response)
            results.append(
                sb.assess_treatment(sb.Cohort(planted, sheet, species="mouse"), target, **ARMS, **FAST)
            )
    for measure in ("reversal", "human_reversal"):
        reversals = pd.DataFrame([getattr(each, measure) for each in results])
        assert reversals["estimate"].median(skipna=False) == pytest.approx(share, abs=0.1)
        assert reversals["p_value"].median() < 0.1 if share else (reversals["p_value"] < 0.05).sum() <= 1
    assert share or sum((each.genes["status"] == "rescued").any() for each in results) <= 1
