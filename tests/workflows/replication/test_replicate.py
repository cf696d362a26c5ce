import json
import shlex
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import speciesbridge as sb
from speciesbridge.cli import main
from speciesbridge.datasets.simulation import simulate_pair


@pytest.fixture(scope="module")
def pair():
    return simulate_pair(genes=1000, humans=(54, 36), seed=2)


@pytest.fixture(scope="module")
def source(pair):
    return sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples, name="mice")


@pytest.fixture(scope="module")
def cohorts(pair):
    return [
        sb.load_cohort(pair.human_counts.iloc[:, start : start + 30], samples=pair.human_samples, name=name)
        for start, name in zip((0, 30, 60), "abc", strict=True)
    ]


@pytest.fixture(scope="module")
def noise(pair):
    counts = pair.human_counts
    values = np.random.default_rng(0).poisson(np.outer(counts.mean(axis=1), np.ones(24)))
    return sb.load_cohort(pd.DataFrame(values, counts.index).add_prefix("n"), name="noise")


@pytest.fixture(scope="module")
def result(source, cohorts, noise):
    return sb.translate(source, [*cohorts[:2], noise])


def to_results_table(cohort, **options):
    table = sb.fit_signature(cohort).to_table().drop(columns="contrast")
    return replace(sb.load_signature(table, species="human", **options), name="table")


def test_supported_targets_are_combined_with_few_false_calls(result, pair):
    assert result.targets["status"].to_dict() == {"a": "supported", "b": "supported", "noise": "unsupported"}
    assert result.verdict.supported and "noise is unsupported" in result.summary()
    assert result.samples["target"].value_counts().to_dict() == {"a": 30, "b": 30, "noise": 24}
    assert set(result.target_genes["target"]) == {"a", "b"}
    effects = result.genes.query("called")["log2_fold_change"]
    is_true = effects * pair.human_effects[effects.index] > 0
    assert is_true.mean() > 0.95
    assert is_true.sum() > result.targets["called_genes"].min()
    assert (effects / pair.human_effects[effects.index]).median() == pytest.approx(1, abs=0.2)
    assert result.pathways.loc["R-HSA-6798695", ["called", "replication_count"]].tolist() == [True, 2]


def test_each_target_is_analyzed_as_if_alone(result, source, cohorts):
    alone = sb.translate(source, cohorts[1])
    assert set(alone.genes) <= set(result.genes) and set(alone.pathways) <= set(result.pathways)
    for translation in (result.translations["b"], sb.translate(source, [cohorts[1]])):
        pd.testing.assert_frame_equal(translation.genes, alone.genes)
        assert translation.record == alone.record


def test_groups_of_the_targets_are_ignored(result, source, cohorts):
    blind = [replace(each, samples=each.samples[["batch"]]) for each in cohorts[:2]]
    pd.testing.assert_frame_equal(sb.translate(source, blind).genes, result.genes)


def test_one_supported_target_replicates_nothing(source, cohorts, noise):
    result = sb.translate(source, [noise, cohorts[0]])
    assert result.verdict.supported and result.verdict.reasons[0].startswith("Nothing is replicated")
    assert result.genes["called"].equals(result.translations["a"].genes["called"][result.genes.index])


def test_small_target_keeps_the_calls_of_a_large_one(source, pair):
    groups = pair.human_samples["group"]
    small_samples = groups.groupby(groups).head(3).index
    large, small = (
        sb.fit_signature(sb.load_cohort(counts, samples=pair.human_samples, name=name))
        for name, counts in {
            "large": pair.human_counts.drop(columns=small_samples),
            "small": pair.human_counts[small_samples],
        }.items()
    )
    called = sb.translate(source, [large, small], gene_sets="hallmark").genes["called"]
    assert called[large.genes.index[large.genes["q_value"] < 0.001]].mean() > 0.97


def test_no_supported_target_calls_nothing(source, noise, tmp_path):
    result = sb.translate(source, [noise, noise])
    assert list(result.targets["status"]) == ["unsupported", "duplicate"]
    assert not (result.verdict.supported or result.genes["called"].any() or result.pathways["called"].any())
    assert 'id="genes"' not in (result.save(tmp_path / "run") / "report.html").read_text()


def test_shared_samples_are_dropped_from_the_later_target(source, cohorts, pair):
    counts = pair.human_counts.iloc[::2, 22:60].add_prefix("copy_")
    result = sb.translate(source, [cohorts[0], sb.load_cohort(np.log2(counts + 1), name="later")])
    assert list(result.tables["shared_samples"]["sample"]) == list(counts.columns[:8])
    assert list(result.translations["later"].samples.index) == list(counts.columns[8:])
    assert "later shares 8 samples with a" in result.summary()


def test_z_scored_target_puts_effects_in_standard_deviations(result, source, cohorts):
    z_scored = [
        replace(
            each,
            expression=(each.expression - each.expression.mean()) / each.expression.std(),
            scale="zscore",
        )
        for each in cohorts[:2]
    ]
    mixed, expected = (
        sb.translate(source, [first, z_scored[1]], gene_sets="hallmark")
        for first in (cohorts[0], z_scored[0])
    )
    assert (result.record["effect_unit"], mixed.record["effect_unit"]) == (
        "log2 fold change",
        "standard deviations",
    )
    assert (mixed.genes["log2_fold_change"] - expected.genes["log2_fold_change"]).abs().median() < 0.03
    assert (mixed.genes["effect"] - result.genes["effect"]).abs().median() < 0.03
    with_table = sb.translate(source, [z_scored[1], to_results_table(cohorts[2])], gene_sets="hallmark")
    assert list(with_table.targets["status"]) == ["excluded", "labeled"]


def test_signatures_and_results_tables_take_part(source, cohorts, tmp_path):
    signature, table = sb.fit_signature(cohorts[1]), to_results_table(cohorts[2])
    result = sb.translate(source, [cohorts[0], signature, table])
    assert list(result.targets["status"]) == ["supported", "labeled", "labeled"]
    assert result.genes["replication_count"].max() == 3
    only_labeled = sb.load_result(sb.translate(source, [signature, table]).save(tmp_path / "run"))
    assert only_labeled.samples.empty and only_labeled.genes["called"].any()


def test_unusable_tables_are_left_out(source, cohorts):
    significant = replace(to_results_table(cohorts[1]), significant_only=True)
    tables = [to_results_table(cohorts[0]), to_results_table(cohorts[2], reverse=True), significant]
    result = sb.translate(source, [cohorts[0], *tables], gene_sets="hallmark")
    assert list(result.targets["status"]) == ["supported", "duplicate", "unsupported", "excluded"]


def test_known_labels_and_covariates_reach_their_targets(source, cohorts, pair):
    known = pair.human_samples["group"].iloc[[0, 1, 2, 40]]
    targets = [cohorts[0], replace(cohorts[1], samples=cohorts[1].samples[[]])]
    result = sb.translate(source, targets, known=known, covariates="batch")
    assert result.samples.query("known")["label"].to_dict() == known.to_dict()
    assert [each.record["parameters"]["covariates"] for each in result.translations.values()] == [
        ["batch"],
        [],
    ]
    assert "b is not adjusted for 'batch'" in result.summary()


def test_repeated_sample_names_need_the_target_name(source, cohorts, pair):
    counts = pair.human_counts.iloc[:, 30:60].set_axis(cohorts[0].expression.index, axis=1)
    targets = [cohorts[0], sb.load_cohort(counts, name="b")]
    with pytest.raises(sb.InputError, match="'a:person_01'"):
        sb.translate(source, targets, known={"person_01": "case"})
    result = sb.translate(source, targets, known={"b:person_01": "case"})
    assert list(result.samples.query("known")["target"]) == ["b"]
    assert result.to_anndata().obs_names.is_unique


def test_invalid_arguments_are_named(source, cohorts):
    signature = sb.fit_signature(cohorts[0])
    for targets, options, message in [
        ([], {}, "empty"),
        ([cohorts[0], "b.tsv"], {}, "load_cohort"),
        (cohorts, {"covariates": "age"}, "'age'"),
        (cohorts, {"known": {"person_01": "case", "nobody": "case"}}, "'nobody'"),
        ([signature, signature], {}, "already fitted"),
    ]:
        with pytest.raises(sb.InputError, match=message):
            sb.translate(source, targets, **options)


def test_saved_result_loads_with_every_translation(result, tmp_path):
    loaded = sb.load_result(result.save(tmp_path / "run", report=False))
    assert loaded.summary() == result.summary()
    pd.testing.assert_frame_equal(loaded.genes, result.genes, check_dtype=False)
    assert [each.summary() for each in loaded.translations.values()] == [
        each.summary() for each in result.translations.values()
    ]
    assert (
        "target_genes" in pd.ExcelFile(loaded.to_excel(tmp_path / "run.xlsx"), engine="calamine").sheet_names
    )
    loaded.to_anndata().write_h5ad(tmp_path / "run.h5ad")
    assert anndata.read_h5ad(tmp_path / "run.h5ad").shape == (84, len(result.genes))


def test_forest_plot_shows_any_gene(result):
    gene = result.genes.index[-1]
    rows = json.loads(result.figure("forest", genes=[gene]).to_dict()["datasets"]["forest"])
    expected = [*result.target_genes.query("gene == @gene")["effect"], result.genes.loc[gene, "effect"]]
    assert [row["effect"] for row in rows] == pytest.approx(expected, 1e-5)
    assert result.figure("replication_counts").to_dict()["mark"]["type"] == "bar"
    with pytest.raises(sb.InputError, match="No combined target measures 'NOPE'"):
        result.figure("forest", genes=["NOPE"])


def test_command_records_every_target_and_repeats(pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts = pair.human_counts
    files = {
        "m": pair.mouse_counts,
        "s": pair.mouse_samples,
        "a": counts.iloc[:, :30],
        "b": counts.iloc[:, 30:60],
    }
    for name, table in files.items():
        table.to_csv(f"{name}.csv")
    command = "translate --source m.csv --source-samples s.csv --target a.csv --target b.csv --no-report"
    command += " --gene-sets hallmark"
    assert CliRunner().invoke(main, f"{command} --out run").exit_code == 0
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert [target["name"] for target in record["targets"]] == ["a", "b"]
    assert CliRunner().invoke(main, [*shlex.split(record["command"])[1:], "--no-report"]).exit_code == 0
    assert (tmp_path / "repeated/genes.tsv").read_text() == (tmp_path / "run/genes.tsv").read_text()
    assert CliRunner().invoke(main, f"{command} --truth s.csv --out other").exit_code == 2
