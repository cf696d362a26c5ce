import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import speciesbridge as sb
from speciesbridge.cli import main
from speciesbridge.datasets.simulation import simulate_pair

COMPLEMENT, NEUTROPHILS = "R-HSA-166658", "R-HSA-6798695"


@pytest.fixture(scope="module")
def pair():
    return simulate_pair(genes=2600, humans=(60, 12), seed=1)


@pytest.fixture(scope="module")
def source(pair):
    return sb.load_cohort(pair.mouse_counts.iloc[:2350], samples=pair.mouse_samples, name="mice")


@pytest.fixture(scope="module")
def patient_counts(pair):
    return pair.human_counts.loc[:, pair.human_samples["group"] == "case"]


@pytest.fixture(scope="module")
def patients(patient_counts):
    return sb.load_cohort(patient_counts, name="patients")


@pytest.fixture(scope="module")
def prediction(source, patients):
    return sb.translate(source, reference=patients)


def load_values(values, **options):
    return sb.load_cohort(values.T, species="human", scale="log2", **options)


def test_prediction_is_closer_to_true_effects_than_source(prediction, pair):
    genes = prediction.genes.join(pair.human_effects.rename("truth"))
    correlations = genes[["score", "animal_log2_fold_change"]].corrwith(genes["truth"])
    assert correlations["score"] > correlations["animal_log2_fold_change"] + 0.05


def test_gene_table_ranks_genes_with_and_without_source_gene(prediction, patients):
    genes = prediction.genes
    assert patients.expression.columns.isin(genes.index).all()
    assert genes["score"].abs().is_monotonic_decreasing
    assert list(genes["rank"]) == list(range(1, len(genes) + 1))
    np.testing.assert_allclose(genes["animal_score"] + genes["human_score"], genes["score"], atol=1e-4)
    assert (genes["source_gene"].str.upper() == genes.index).mean() > 0.7
    human_only = genes[genes["source_gene"] == ""]
    assert len(human_only) > 150
    assert set(human_only["evidence"]) == {"human"}
    assert (genes["evidence"].head(10) == "both").all()


def test_stability_is_highest_at_top_ranks(prediction):
    genes = prediction.genes
    assert genes["stability"].head(5).mean() > 0.7
    assert genes["stability"].tail(1000).max() < 0.1
    assert genes["rank"].between(genes["rank_low"], genes["rank_high"]).head(200).mean() > 0.9


def test_passed_batch_check_is_no_note(prediction):
    assert [note for note in prediction.record["notes"] if "batch" in note] == []


def test_result_claims_no_human_contrast(prediction):
    columns = [*prediction.genes, *prediction.pathways]
    assert [name for name in columns if name == "called" or name.endswith(("p_value", "q_value"))] == []
    assert "samples" not in prediction.tables
    assert prediction.verdict is None
    assert prediction.summary().startswith("PREDICTION.")


def test_pathway_that_only_humans_share_is_recovered(prediction):
    pathways = prediction.pathways
    assert pathways.loc[NEUTROPHILS, "direction"] == "up"
    assert pathways.loc[NEUTROPHILS, "rank"] <= 20
    assert pathways.loc[COMPLEMENT, "score"] > max(pathways.loc[COMPLEMENT, "animal_score"] + 1, 2)
    leading = pathways.loc[NEUTROPHILS, "leading_genes"].split()
    assert (prediction.genes.loc[leading, "direction"] == "up").all()
    assert prediction.genes.loc[leading, "rank"].is_monotonic_increasing


def test_signature_without_samples_gives_same_scores(prediction, source, patients):
    signature = replace(sb.fit_signature(source), samples=None)
    genes = sb.translate(signature, reference=patients).genes
    pd.testing.assert_series_equal(genes["score"], prediction.genes["score"])


def test_results_table_is_accepted_as_source(prediction, source, patients, tmp_path):
    names = {"log2_fold_change": "logFC", "p_value": "P.Value", "q_value": "adj.P.Val"}
    sb.fit_signature(source).genes.rename(columns=names | {"mean_expression": "AveExpr"}).to_csv(
        tmp_path / "limma.csv"
    )
    result = sb.translate(sb.load_signature(tmp_path / "limma.csv", species="mouse"), reference=patients)
    assert result.genes["score"].corr(prediction.genes["score"]) > 0.99
    assert "results table" in (result.save(tmp_path / "run") / "report.html").read_text("utf-8")


def test_source_confounded_with_batch_is_refused(pair, patients):
    sheet = pair.mouse_samples.assign(batch=pair.mouse_samples["group"].map({"case": "A", "control": "B"}))
    source = sb.load_cohort(pair.mouse_counts, samples=sheet, group="group")
    with pytest.raises(sb.InputError, match="coincide with"):
        sb.translate(source, reference=patients)


def test_group_labels_do_not_affect_scores(source, pair):
    labeled = sb.load_cohort(pair.human_counts, samples=pair.human_samples)
    unlabeled = sb.load_cohort(pair.human_counts)
    pd.testing.assert_frame_equal(
        *(sb.translate(source, reference=each).genes for each in (labeled, unlabeled))
    )


def test_candidates_rise_and_keep_their_direction(prediction, source, patients):
    candidates = list(prediction.genes.index[100:110])
    genes = sb.translate(source, reference=patients, candidates=candidates).genes
    assert set(genes.index[genes["candidate"]]) == set(candidates)
    before, after = prediction.genes.loc[candidates], genes.loc[candidates]
    assert (after["rank"] < before["rank"]).all()
    assert after["direction"].equals(before["direction"])


def test_several_sources_and_references(source, pair, patient_counts):
    references = [sb.load_cohort(patient_counts.iloc[:, start::2]) for start in (0, 1)]
    complete = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples)
    result = sb.translate([source, complete], reference=references)
    assert result.references.index.is_unique
    assert list(result.references["subjects"]) == [30, 30]
    assert set(result.genes["source_gene"]) - {""} == set(complete.expression.columns) | set(
        source.expression
    )


@pytest.mark.parametrize("has_sheet", [True, False])
def test_replicates_count_once(prediction, source, patients, has_sheet):
    values = pd.concat([patients.expression] * 2, ignore_index=True).rename(index="S{}".format)
    values += np.random.default_rng(0).normal(0, 0.01, values.shape)
    sheet = pd.DataFrame({"donor": np.arange(120) % 60}, values.index) if has_sheet else None
    result = sb.translate(source, reference=load_values(values, samples=sheet))
    assert result.references["subjects"].item() == 60
    assert result.genes["score"].corr(prediction.genes["score"]) > 0.995
    assert "120 samples count as 60 subjects" in result.summary()


def test_covariate_is_removed(prediction, source, patients):
    values = patients.expression
    sheet = pd.DataFrame({"batch": np.arange(len(values)) % 2}, values.index)
    shift = np.random.default_rng(0).normal(0, 0.5, values.shape[1])
    reference = load_values(values + np.outer(sheet["batch"] - 0.5, shift), samples=sheet)
    adjusted, unadjusted = (
        sb.translate(source, reference=reference, covariates=covariates)
        .genes["score"]
        .corr(prediction.genes["score"])
        for covariates in ("batch", ())
    )
    assert adjusted > max(unadjusted, 0.98)


def test_noise_reference_is_reported_as_unused(source, patients):
    values = patients.expression
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=values.shape), values.index, values.columns)
    result = sb.translate(source, reference=load_values(values.mean() + noise))
    assert (result.genes["human_score"] == 0).all()
    assert "adds little or nothing" in result.summary()


@pytest.mark.parametrize(
    ("get_arguments", "message"),
    [
        (lambda people: {"target": people}, "not both"),
        (lambda people: {"reference": []}, "needs a source and a reference"),
        (lambda people: {"reference": "people.tsv"}, "load_cohort"),
        (lambda people: {"method": "svm"}, "labels no samples"),
        (lambda people: {"all_patients": True}, "labels no samples"),
        (lambda people: {"reference": replace(people, species="rat")}, "must be human"),
        (lambda people: {"reference": load_values(people.expression[:5])}, "has 5 subjects"),
        (lambda people: {"reference": load_values(people.expression.iloc[:, :150])}, "share only"),
        (lambda people: {"candidates": ["NOT_A_GENE"]}, "None of the candidates"),
    ],
)
def test_invalid_arguments_raise_input_error(source, patients, get_arguments, message):
    with pytest.raises(sb.InputError, match=message):
        sb.translate(source, **{"reference": patients} | get_arguments(patients))


def test_unsupported_verdict_on_controls_proposes_prediction(source, pair):
    controls = sb.load_cohort(pair.human_counts.loc[:, pair.human_samples["group"] == "control"])
    verdict = sb.translate(source, controls).verdict
    assert not verdict.supported
    assert "--reference" in verdict.advice[-1]


def test_saved_run_loads_and_renders_identically(prediction, tmp_path):
    loaded = sb.load_result(prediction.save(tmp_path / "run"))
    assert isinstance(loaded, sb.Prediction)
    assert loaded.summary() == prediction.summary()
    pd.testing.assert_frame_equal(loaded.genes, prediction.genes, check_dtype=False, check_index_type=False)
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert page == (loaded.save(tmp_path / "again") / "report.html").read_text("utf-8")
    assert page.index("This is a prediction") < page.index('id="inputs"')


@pytest.mark.parametrize("name", ["top_genes", "rank_stability", "top_pathways"])
def test_figure_is_valid_and_titled_as_prediction(prediction, name):
    assert prediction.figure(name).to_dict()["title"].startswith("Prediction")


def test_figure_shows_requested_genes(prediction):
    gene = prediction.genes.index[500]
    assert gene in prediction.figure("top_genes", genes=[gene]).to_dict()["datasets"]["top_genes"]
    with pytest.raises(sb.InputError, match="NOT_A_GENE"):
        prediction.figure("top_genes", genes=["NOT_A_GENE"])


def test_exports_hold_gene_table(prediction, tmp_path):
    from anndata import read_h5ad

    prediction.to_anndata().write_h5ad(tmp_path / "prediction.h5ad")
    annotated = read_h5ad(tmp_path / "prediction.h5ad")
    np.testing.assert_array_equal(annotated.var["score"], prediction.genes["score"])
    assert annotated.uns["summary"] == prediction.summary()
    sheet = pd.read_excel(prediction.to_excel(tmp_path / "prediction.xlsx"), "genes", engine="openpyxl")
    assert list(sheet["gene"]) == list(prediction.genes.index)


def test_command_reads_gct_references_and_repeats_itself(pair, patient_counts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pair.mouse_counts.to_csv("mice.tsv", sep="\t")
    pair.mouse_samples.to_csv("sheet.tsv", sep="\t")
    arguments = ["translate", "--source", "mice.tsv", "--source-samples", "sheet.tsv"]
    for index in (0, 1):
        table = patient_counts.iloc[:, index::2].rename_axis("Name")
        table.insert(0, "Description", table.index)
        (tmp_path / f"{index}.gct").write_text(f"#1.2\n{len(table)}\t30\n" + table.to_csv(sep="\t"))
        arguments += ["--reference", f"{index}.gct"]
    runner = CliRunner()
    first = runner.invoke(main, [*arguments, "--reference-scale", "counts", "--no-report", "--out", "run"])
    assert first.exit_code == 0, first.output
    command = shlex.split(sb.load_result("run").record["command"])
    assert command.count("--reference") == 2
    assert runner.invoke(main, [*command[1:], "--no-report"]).exit_code == 0
    assert (tmp_path / "repeated/genes.tsv").read_bytes() == (tmp_path / "run/genes.tsv").read_bytes()
    assert runner.invoke(main, [*arguments, "--target", "0.gct", "--out", "both"]).exit_code == 2
