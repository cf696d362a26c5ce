import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import speciesbridge as sb
from speciesbridge.cli import main

MICE = "--source mouse_counts.tsv --source-samples arms.tsv"
SOURCES = """
[cohorts.table]
data = "../reversed.csv"
reverse = true

[cohorts.early]
data = "../mouse_counts.tsv"
samples = "../arms.tsv"
design = "~ sex + day"
contrast = ["day", 2, 0]
"""


@pytest.fixture(autouse=True)
def input_directory(input_files, simulated, mice, tmp_path, monkeypatch):
    shutil.copytree(input_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    sheet = simulated.mouse_samples.sort_values("group")[["group"]]
    sheet = sheet.assign(
        day=[2] * 3 + [10] * 3 + [0] * 6, sex=["F", "M"] * 6, dose=[1] * 4 + [5] * 2 + [0] * 6
    )
    sheet.to_csv("arms.tsv", sep="\t")
    genes = sb.fit_signature(mice).genes
    pd.DataFrame({"logFC": -genes["log2_fold_change"], "P.Value": genes["p_value"]}).to_csv("reversed.csv")
    genes["t"].to_csv("ranked.rnk", sep="\t", header=False)
    Path("plans").mkdir()
    Path("plans/sources.toml").write_text(SOURCES)


def run_command(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize(
    "options",
    [
        "--source reversed.csv --source-reverse",
        "--source ranked.rnk",
        f"{MICE} --source-design '~ sex + day' --source-contrast day,10,0",
        f"{MICE} --source-design '~ log1p(day)' --source-contrast day",
        f"{MICE} --source reversed.csv --source-reverse --split-by day",
        "--sources plans/sources.toml",
    ],
)
def test_run_finds_the_true_labels_and_its_command_repeats_it(simulated, options):
    run_command(f"translate {options} --target human_counts.tsv --no-report --out run")
    result = sb.load_result("run")
    assert (result.samples["label"] == simulated.human_samples["group"][result.samples.index]).mean() > 0.9
    run_command(result.record["command"].removeprefix("speciesbridge") + " --no-report")
    for path in Path("run").iterdir():
        assert path.read_bytes() == Path("repeated", path.name).read_bytes(), path.name


def test_python_command_repeats_sources_in_memory(simulated):
    sheet, table = pd.read_csv("arms.tsv", sep="\t", index_col=0), pd.read_csv("reversed.csv")
    slope = sb.fit_signature(sb.load_cohort("mouse_counts.tsv", samples=sheet), contrast="day")
    result = sb.translate([slope, sb.load_signature(table, reverse=True)])
    variables = {"source_1_samples": sheet, "source_2": table}
    exec(result.record["command"], variables)
    pd.testing.assert_frame_equal(variables["result"].genes, result.genes)


def test_small_stratum_is_skipped_and_the_others_keep_their_columns():
    output = run_command(f"translate {MICE} --split-by dose --no-report --out run")
    assert "Skipped mouse_counts, dose 5: it has 2 case and 6 control samples" in output
    cohort = sb.load_cohort("mouse_counts.tsv", samples="arms.tsv")
    genes = sb.translate(cohort, split_by="day").genes
    late = sb.fit_signature(cohort, contrast=("day", 10, 0)).genes["log2_fold_change"]
    np.testing.assert_allclose(
        genes["animal_log2_fold_change (mouse_counts, day 10)"], late[genes["source_gene"]]
    )


def test_signature_command_writes_a_table_that_loads():
    run_command("signature mouse_counts.tsv --samples arms.tsv --split-by day --out days.tsv")
    cohort = sb.load_cohort("mouse_counts.tsv", samples="arms.tsv")
    expected = sb.fit_signature(cohort.select_samples(cohort.samples.query("day != '2'").index)).genes
    pd.testing.assert_frame_equal(
        sb.load_signature("days.tsv", contrast="day 10").genes, expected.sort_index()
    )
    assert "already exists" in run_command("signature reversed.csv --out days.tsv", status=2)


def test_study_takes_designs_and_results_tables():
    pairs = [f'[[cases]]\nsource = "{name}"\ntarget = "people"\n' for name in ("table", "early")]
    people = '[cohorts.people]\ndata = "../human_counts.tsv"\nsamples = "../human_samples.tsv"\n'
    Path("plans/study.toml").write_text("\n".join(['methods = "anchored"', SOURCES, people, *pairs]))
    run_command("study plans/study.toml --jobs 1 --out study")
    results = sb.load_result("study").results.query("method == 'anchored'")
    assert len(results) == 2 and results["auc"].min() > 0.95
    run_command("translate --sources plans/study.toml --no-report --out run")
    assert [each["name"] for each in json.loads(Path("run/run.json").read_text())["sources"]] == [
        "table",
        "early",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{MICE} --source-reverse", "--source-reverse applies to a results table"),
        ("--source reversed.csv --source-design '~ day'", "--source-design needs expression by sample"),
        ("--source reversed.csv --split-by day", "Splitting needs samples"),
        (f"{MICE} --split-by week", "No source has the column 'week'"),
        (f"{MICE} --source-design '~ day + group' --source-contrast dose,1,0", "confounded with"),
        (f"{MICE} --target reversed.csv", "use compare"),
        (f"{MICE} --target-reverse", "--target-reverse needs --target"),
        ("--sources plans/sources.toml --source-scale log2", "Set the key 'scale'"),
        ("""--source '{data = "reversed.csv", revers = true}'""", "is it 'reverse'"),
        ("--source {data=mice.csv}", "not a TOML table"),
    ],
)
def test_invalid_options_exit_with_status_2(options, message):
    assert message in run_command(f"translate {options} --out run", status=2)


def test_compare_ranks_strata_against_a_results_table(simulated):
    humans = sb.load_cohort(simulated.human_counts, samples=simulated.human_samples)
    sb.fit_signature(humans).save("patients.tsv")
    command = f"compare {MICE} --split-by day --target patients.tsv --permutations 20 --no-report"
    run_command(f"{command} --out run")
    run_command(f"{command} --target-reverse --out reversed")
    result, reversed_result = sb.load_result("run"), sb.load_result("reversed")
    assert len(result.ranking) == 2
    assert reversed_result.ranking["score"].max() < 0 < result.ranking["score"].min()
    run_command(reversed_result.record["command"].removeprefix("speciesbridge") + " --no-report")
    pd.testing.assert_frame_equal(sb.load_result("repeated").ranking, reversed_result.ranking)


HUMANS = "--target human_counts.tsv --target-samples human_samples.tsv"
ARMS = "--group day --control 0 --disease 2 --treated 10"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"translate {HUMANS} --target-design '~ batch'", "--target-design does not apply"),
        ("translate --reference human_counts.tsv --reference-contrast age", "--reference-contrast does not"),
        (f"compare {HUMANS} --unlabelled --target-design '~ batch'", "--unlabelled ignores"),
        (f"treatment {ARMS} --source-design '~ sex'", "--source-design does not apply: --group"),
        ("translate --truth human_samples.tsv", "Give --target once"),
        (f"translate {HUMANS} --truth group", "--truth group names a column"),
        (
            f"translate {HUMANS} --target human_counts.tsv --target-design '~ batch' --covariates batch",
            "Add the columns to its design",
        ),
        ("compare --target reversed.csv --covariates sex", "Adjusting needs expression by sample"),
    ],
)
def test_inapplicable_option_is_named_in_the_error(command, message):
    assert message in run_command(f"{command} {MICE} --out run", status=2)


def test_compare_notes_the_target_that_covariates_do_not_adjust():
    run_command("signature human_counts.tsv --samples human_samples.tsv --out patients.tsv")
    targets = f"{HUMANS} --target patients.tsv --covariates batch"
    run_command(f"compare {MICE} {targets} --permutations 20 --resamples 0 --no-report --out run")
    notes = [note for note in sb.load_result("run").record["notes"] if "do not adjust" in note]
    assert notes == ["The covariates do not adjust patients, whose statistics are already fitted."]


@pytest.mark.parametrize("command", ["translate", "compare --target human_counts.tsv", "treatment"])
def test_bare_samples_option_is_the_source_sheet(command):
    arms = " --group day --control 0 --disease 2 --treated 10" if command == "treatment" else ""
    output = run_command(
        f"{command}{arms} --source mouse_counts.tsv --samples absent.tsv --out run", status=2
    )
    assert "absent.tsv" in output


def test_bare_samples_option_defines_the_source_groups():
    output = run_command("translate --source mouse_counts.tsv --samples arms.tsv --no-report --out run")
    assert "(6 cases, 6 controls)" in output


def test_direction_of_a_results_table_is_printed_once():
    assert run_command("translate --source reversed.csv --no-report --out run").count("As read,") == 1


def test_note_on_a_paired_column_proposes_the_subject_option():
    sheet = pd.read_csv("arms.tsv", sep="\t", index_col=0)[["group"]]
    sheet.assign(animal=list("abcdef") * 2).to_csv("paired.tsv", sep="\t")
    command = "translate --source mouse_counts.tsv --samples paired.tsv --no-report"
    assert "give --subject animal" in " ".join(run_command(f"{command} --out unpaired").split())
    assert "paired test" not in " ".join(run_command(f"{command} --subject animal --out paired").split())
