"""The accuracy benchmark's metrics, its manifest of cohorts, and its scoring runs."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import ROOT, SHARED, needs_shared

from speciesbridge.datasets.simulation import simulate_pair

sys.path.append(str(ROOT / "benchmarks"))
import accuracy_cohorts as cohorts
import accuracy_metrics as metrics
import accuracy_translation as translation

EXPRESSION = pd.DataFrame([[1.25, 2, 3], [4, 5, 6.5]], ["ACTB", "IL6"], ["a", "b", "c"]).rename_axis("gene")
SHEET = pd.DataFrame({"sample": ["a", "b", "c"], "group": ["case", "control", "control"], "day": 1})


def test_signed_f_counts_a_gene_only_in_the_right_direction():
    signs, expected = np.array([1, 1, -1, 0, 0, 0]), np.array([1, -1, -1, 1, -1, 0])
    assert metrics.compute_signed_f(signs, expected, min_count=5) == pytest.approx(2 * 2 / (3 + 5))
    assert metrics.compute_signed_f(0 * signs, expected, min_count=5) == 0
    assert np.isnan(metrics.compute_signed_f(signs, expected, min_count=6))


def test_confirmed_fraction_is_among_calls():
    expected = np.array([1, 1, 0, -1, 1])
    assert metrics.compute_confirmed_fraction(np.array([1, -1, 1, -1, 0]), expected) == 2 / 4
    assert np.isnan(metrics.compute_confirmed_fraction(np.zeros(5), expected))


def test_auc_counts_a_tie_as_half():
    assert metrics.compute_auc(np.array([3, 2, 2, 1]), np.array([True, True, False, False])) == 3.5 / 4


def test_rank_sum_test_is_exact_for_small_groups():
    values = pd.DataFrame([[6, 5, 4, 3, 2, 1], [1, 2, 4, 3, 5, 6]])
    tests = metrics.run_rank_sum_test(values, np.arange(6) < 3)
    assert tests["sign"].tolist() == [1, -1]
    assert tests["p"].tolist() == pytest.approx([2 / 20, 4 / 20])  # of the 20 ways to choose 3 of 6


@pytest.mark.parametrize("case_count", [0, 1, 29, 30])
def test_rank_sum_test_needs_two_samples_in_each_group(case_count):
    tests = metrics.run_rank_sum_test(pd.DataFrame([np.arange(30)]), np.arange(30) < case_count)
    assert tests["p"].tolist() == [1]


@pytest.mark.parametrize(("max_q", "expected"), [(0.05, [1, 0, 0, 0]), (0.25, [1, -1, 0, 0])])
def test_select_signs_applies_both_thresholds(max_q, expected):
    tests = pd.DataFrame({"sign": [1, -1, 1, -1], "p": [0.01, 0.04, 0.06, 0.9]})  # q = 0.04, 0.08, 0.08, 0.9
    assert metrics.select_signs(tests, max_q).tolist() == expected


def test_normalization_removes_size_factors_and_uninformative_genes():
    rows = {"constant_1": [7, 7, 7], "constant_2": [15, 15, 15], "varying": [3, 7, 15], "low": [0, 0, 0.25]}
    expression = pd.DataFrame(rows).T
    values = metrics.normalize_values(expression * [0.5, 1, 2], "linear")
    assert values.loc["varying"].tolist() == pytest.approx([2, 3, 4])
    assert "low" not in values.index
    assert metrics.normalize_values(expression, "log").equals(expression.loc[["varying", "low"]])


def test_effect_size_shrinks_the_sum_of_squares():
    values = pd.DataFrame([[5, 7, 0, 2], [0, 0, 3, 3], [0, 4, 0, 4]])  # sums of squares 4, 0 and 16
    sizes = metrics.compute_effect_sizes(values, np.arange(4) < 2)  # the prior is 4 * 4 / (4 - 2)
    assert sizes.tolist() == pytest.approx([5 / 12**0.25, -3 / 8**0.25, 0])


def test_hit_rate_needs_a_strong_gene_and_its_sign():
    expected = pd.Series(np.arange(20.0))  # the top 10% are 18 and 19
    predicted = pd.Series({19: 5, 18: -4, 17: 3}).reindex(expected.index, fill_value=0)
    assert metrics.compute_hit_rate(predicted, expected, top_count=3) == pytest.approx(1 / 3)


def test_summary_averages_by_target_and_counts_support():
    columns = ["kind", "target", "supported", "call_count", "signed_f", "delivered_f", "confirmed"]
    rows = [
        ("whole", "A", True, 10, 1.0, 0.8, 0.9),
        ("whole", "A", False, 0, 0.8, 0.0, np.nan),
        ("whole", "B", False, 3, 0.3, 0.0, np.nan),
        ("whole", "C", False, 0, np.nan, np.nan, np.nan),
        ("unrelated", "A", True, 5, 0.1, 0.1, 0.5),
        ("patients", "A", True, 5, np.nan, np.nan, np.nan),
    ]
    summary = translation.summarize_runs(pd.DataFrame(rows, columns=columns).assign(auc=0.5))
    assert summary["scores"] == {
        "whole_signed_f": 0.6,
        "whole_auc": 0.5,
        "delivered_f": 0.2,
        "confirmed_calls": 0.7,
        "lowest_confirmed_calls": 0.5,
    }
    assert summary["supported"] == {
        "whole": "1 of 4",
        "unrelated": "1 of 1",
        "patients": "1 of 1",
        "recovered": "1 of 2",
        "failed": "1 of 2",
    }
    assert json.loads(json.dumps(summary))["calls_when_unsupported"] == 3


@pytest.fixture
def write_cohort(tmp_path, monkeypatch):
    """Return a function that writes the files of the cohort `tiny`, whose manifest entry is EXPRESSION."""
    entry = {"samples": "a* b c", "gene_count": 2, "decimals": 2, "sheet_columns": ["day"]}
    entry["checksum"] = cohorts.compute_checksum(EXPRESSION, 2)
    monkeypatch.setitem(cohorts.MANIFEST, "tiny", entry)
    monkeypatch.setattr(cohorts, "COHORTS", tmp_path)

    def write_files(expression=EXPRESSION, sheet=SHEET):
        (tmp_path / "tiny").mkdir()
        expression.to_csv(tmp_path / "tiny/expression.tsv.gz", sep="\t", float_format="%.5f")
        sheet.to_csv(tmp_path / "tiny/samples.tsv", sep="\t", index=False)

    yield write_files
    cohorts.read_expression.cache_clear()


def test_checksum_ignores_digits_beyond_the_manifest_decimals(write_cohort):
    write_cohort(EXPRESSION + 0.001)
    assert cohorts.list_differences("tiny") == []


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"expression": EXPRESSION.replace(6.5, 6.51)}, "differ from `checksum`"),
        ({"expression": EXPRESSION.rename(index={"IL6": "IL7"})}, "differ from `checksum`"),
        ({"expression": EXPRESSION[::-1]}, "differ from `checksum`"),
        ({"expression": EXPRESSION[:1]}, "1 genes, expected 2"),
        ({"expression": EXPRESSION[["b", "a", "c"]]}, "columns of expression.tsv.gz"),
        ({"sheet": SHEET.assign(group="case")}, "groups of samples.tsv"),
        ({"sheet": SHEET.drop(columns="day")}, "lacks the columns day"),
    ],
)
def test_manifest_check_names_the_difference(write_cohort, files, expected):
    write_cohort(**files)
    (difference,) = cohorts.list_differences("tiny")
    assert expected in difference


def test_hidden_target_reveals_no_name_or_group_and_keeps_labels_aligned(monkeypatch):
    is_case = pd.Series(np.arange(12) < 6, [f"patient_{index}" for index in range(12)])
    genes = simulate_pair(genes=300).human_counts.index
    expression = pd.DataFrame(np.random.default_rng(0).normal(8, 0.5, (len(genes), 12)), genes, is_case.index)
    expression.iloc[0] += 6 * is_case
    monkeypatch.setattr(translation, "read_expression", lambda name: expression)
    target = translation.HiddenTarget(cohorts.ScoringRun("whole", "source", ("target",), is_case))
    assert target.cohort.samples.index.tolist() == [f"S{index}" for index in range(12)]
    assert target.cohort.contrast is None
    assert target.is_case.tolist() != is_case.tolist()
    assert (target.cohort.expression[genes[0]] > 11).tolist() == target.is_case.tolist()


def test_benchmark_lists_the_missing_files_of_the_configured_directory(tmp_path):
    process = subprocess.run(
        [sys.executable, ROOT / "benchmarks/accuracy_translation.py", "--target", "*obesity*"],
        env=os.environ | {"SPECIESBRIDGE_COHORTS": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 1
    assert process.stderr.startswith(f"Missing from {tmp_path.resolve()}")
    assert "human_obesity_GSE137631/samples.tsv" in process.stderr
    assert "mouse_t2d_hfd_GSE73036/expression.tsv.gz" in process.stderr


def test_absent_directory_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cohorts, "COHORTS", tmp_path / "absent")
    with pytest.raises(SystemExit, match=r"absent does not exist\.\n.*SPECIESBRIDGE_COHORTS"):
        cohorts.get_cohort_paths("human_burn_GSE37069")


def test_manifest_gives_each_cohort_an_origin_and_consistent_counts():
    required = set("species disease tissue origin files licence credit platform scale unit groups".split())
    for name, entry in cohorts.MANIFEST.items():
        is_case = cohorts.get_labels(name)
        assert required <= entry.keys(), name
        assert "accession" in entry or "publication" in entry, name
        assert (is_case.sum(), (~is_case).sum()) == (entry["case_count"], entry["control_count"]), name


def test_runs_select_the_groups_of_their_kind():
    groups = {"patients": {True}} | {kind: {False} for kind in ("controls", "merged", "replicated")}
    for run in cohorts.read_runs():
        assert run.source in cohorts.MANIFEST
        assert set(run.is_case) == groups.get(run.kind, {False, True}), run
        assert run.is_case.index.is_unique == (run.kind != "replicated"), run


@needs_shared
def test_manifest_matches_the_shared_cohorts(monkeypatch):
    monkeypatch.setattr(cohorts, "COHORTS", SHARED / "cohorts")
    monkeypatch.setattr(cohorts, "read_expression", cohorts.read_expression.__wrapped__)  # retains no matrix
    assert sorted(cohorts.MANIFEST) == sorted(
        path.name for path in cohorts.COHORTS.iterdir() if path.is_dir()
    )
    for name, entry in cohorts.MANIFEST.items():
        assert cohorts.list_differences(name) == [], name
        origin = json.loads((cohorts.COHORTS / name / "source.json").read_text(encoding="utf-8"))
        assert entry["origin"] == f"https://github.com/{origin['repo']}/tree/{origin['commit']}"
        assert entry["species"] == origin["species"]


@needs_shared
def test_runs_match_the_shared_definition():
    table = pd.read_csv(SHARED / "cohorts/cases.tsv", sep="\t").replace({"scale": {"fpkm": "linear"}})
    for run, expected in zip(cohorts.read_runs(), table.itertuples(), strict=True):
        assert (run.kind, run.source, "+".join(run.targets)) == (
            expected.kind,
            expected.source,
            expected.target,
        )
        assert {cohorts.MANIFEST[name]["scale"] for name in run.targets} == {expected.scale}
        all_samples = ",".join(cohorts.get_labels(run.targets[0]).index)
        assert ",".join(run.is_case.index) == (all_samples if expected.samples == "all" else expected.samples)
