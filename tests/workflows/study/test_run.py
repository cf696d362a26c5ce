import pandas as pd
import pytest
from click.testing import CliRunner

import speciesbridge as sb
from speciesbridge.cli import main
from speciesbridge.methods.brubaker import labeling
from speciesbridge.workflows.study import cache_keys, runner, trial


def replace_text(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), encoding="utf-8")


def load_part(directory, species, part):
    files = [directory / f"{species}_{kind}.tsv" for kind in ("counts", "samples")]
    return sb.load_cohort(files[0], samples=files[1], where={"part": part})


def record_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(
        module, name, lambda *args, **options: calls.append(args) or function(*args, **options)
    )
    return calls


@pytest.mark.parametrize("pooled", [False, True])
def test_result_rows_match_translate_and_evaluate(run_serially, write_study, pooled):
    file = write_study('methods = ["anchored", "svm", "ssnn"]\nl1_ratios = [0.5]\nseeds = [3]')
    options = {"covariates": ["batch"]} if pooled else {}
    if pooled:
        replace_text(file, 'source = "m0"', 'source = ["m0", "m1"]\ncovariates = ["batch"]')
    results = run_serially(file).results.set_index("method")
    sources, target = (
        [load_part(file.parent, "mouse", n) for n in range(1 + pooled)],
        load_part(file.parent, "human", 0),
    )
    for method in ("anchored", "svm", "ssnn"):
        translation = sb.translate(sources, target, method=method, l1_ratio=0.5, seed=3, **options)
        scores = sb.evaluate(translation, target.is_case).rename({"translation": method})
        pd.testing.assert_frame_equal(
            results.loc[scores.index, scores.columns], scores, check_names=False, check_dtype=False
        )
        assert results.at[method, "verdict"] == (
            "supported" if translation.verdict.supported else "unsupported"
        )
        assert results.at[method, "strength"] == pytest.approx(
            translation.verdict.evidence["strength"], abs=1e-6
        )
    assert set(results["animal_size"]) == {10 * len(sources)}


def test_loads_ranks_and_selections_are_reused(run_serially, write_study, monkeypatch):
    loads = record_calls(monkeypatch, runner, "load_study_cohort")
    ranks = record_calls(monkeypatch, trial, "RankSum")
    selections = record_calls(monkeypatch, labeling, "cross_validate")
    run_serially(
        write_study('methods = ["knn", "svm", "nn"]\nl1_ratios = [1, 0.5]', [(0, 0), (0, 1), (1, 0)])
    )
    assert (len(loads), len(ranks), len(selections)) == (4, 2, 3 * 2)


def test_directory_loads_with_every_analysis(reference_directory):
    loaded = sb.load_result(reference_directory)
    assert isinstance(loaded, sb.Study)
    assert loaded.complete
    assert loaded.record["omitted"] == {}
    assert len(loaded.results) == 6 * (3 + 4)
    assert "Pairs done: 6 of 6. Runs: 18." in loaded.summary()
    data = loaded.to_anndata()
    row = loaded.results.query("case == 'm1 to h2' and method == 'ssknn' and l1_ratio == 0.5").iloc[0]
    assert data["m1 to h2", "ssknn_0.5_0"].X.item() == row["signed_gene_f"]
    assert data["m1 to h2", "ssknn_0.5_0"].layers["auc"].item() == row["auc"]


def test_only_changed_runs_are_repeated(run_serially, write_study, monkeypatch):
    file, runs = write_study(pairs=[(0, 0), (1, 1)]), record_calls(monkeypatch, trial, "label_and_verify")
    analyze_runs = runner.analyze_runs  # most of a small study's time, and independent of which runs repeat
    monkeypatch.setattr(runner, "analyze_runs", lambda finished, *arguments: analyze_runs({}, *arguments))

    def count_new_runs():
        runs.clear()
        run_serially(file)
        return len(runs)

    assert (count_new_runs(), count_new_runs()) == (2, 0)
    replace_text(file, "l1_ratios = [1]", "l1_ratios = [1, 0.5]")
    assert count_new_runs() == 2
    replace_text(file, 'target = "h0"', 'target = "h0"\ncovariates = "batch"')
    assert count_new_runs() == 2
    sheet = pd.read_csv(file.with_name("human_samples.tsv"), sep="\t")
    swapped = sheet[sheet["part"] == 1].drop_duplicates("group").index
    sheet.loc[swapped, "group"] = sheet["group"][swapped[::-1]].to_numpy()
    sheet.to_csv(file.with_name("human_samples.tsv"), sep="\t", index=False)
    assert count_new_runs() == 2
    values = pd.read_csv(file.with_name("mouse_counts.tsv"), sep="\t", index_col=0)
    (values * 1.001).to_csv(file.with_name("mouse_counts.tsv"), sep="\t")
    assert count_new_runs() == 4
    genes = pd.read_csv(file.with_name("human_counts.tsv"), sep="\t")["gene"]
    replace_text(file, "methods", 'gene_sets = "sets.gmt"\nmethods')
    for size in (20, 30):
        file.with_name("sets.gmt").write_text("\t".join(["set", "", *genes[:size]]) + "\n")
        assert count_new_runs() == 4
    replace_text(file, '"sets.gmt"', '["sets.gmt", "hallmark"]')
    assert count_new_runs() == 4
    monkeypatch.setattr(runner, "hash_code", lambda: "another release")
    assert count_new_runs() == 4


@pytest.mark.parametrize(
    ("name", "is_hashed"),
    [
        ("methods/analysis/a.py", True),
        ("genes/data/a.arrow", True),
        ("report/check_messages/a.py", True),
        ("report/a.py", False),
        ("workflows/study/analysis/a.py", False),
    ],
)
def test_code_hash_covers_only_files_that_affect_outcomes(name, is_hashed, tmp_path, monkeypatch):
    monkeypatch.setattr(cache_keys, "_PACKAGE_DIRECTORY", tmp_path)
    initial_hash = cache_keys.hash_code.__wrapped__()
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text("changed")
    assert (cache_keys.hash_code.__wrapped__() != initial_hash) == is_hashed


def test_failed_pair_is_reported_and_others_finish(run_serially, write_study, monkeypatch):
    file, label_and_verify = write_study(pairs=[(0, 0), (0, 1), (0, 2)]), trial.label_and_verify
    replace_text(file, 'target = "h0"', 'target = "h0"\ncovariates = "age"')
    errors = [ZeroDivisionError("a bug")]

    def fail_once(*args, **options):
        if errors:
            raise errors.pop()
        return label_and_verify(*args, **options)

    monkeypatch.setattr(trial, "label_and_verify", fail_once)
    result = run_serially(file)
    assert list(result.cases["status"]) == ["failed", "failed", "done"]
    assert "no column 'age'" in result.cases["reason"][0]
    assert "knn at α 1: ZeroDivisionError: a bug" in result.summary()
    assert result.summary().startswith("INCOMPLETE")
    assert set(result.results["case"]) == {"m0 to h2"}
    assert list(run_serially(file).cases["status"]) == ["failed", "done", "done"]


def test_unexpected_group_sizes_skip_pairs_and_show_metadata(write_study, tmp_path):
    file = write_study(pairs=[(0, 0), (0, 1)])
    replace_text(file, "cases = 12", "cases = 13")
    invocation = CliRunner().invoke(
        main, ["study", str(file), "--out", str(tmp_path / "out"), "--jobs", "1", "--no-report"]
    )
    line = file.read_text().splitlines().index("[cohorts.h0]") + 1
    assert invocation.exit_code == 1
    assert "12 cases and 8 controls, but the study expects 13 cases" in invocation.stderr
    assert "group: 'case' (60), 'control' (40)" in invocation.stderr
    assert f"line {line} of {file}" in invocation.stderr
    assert "SKIPPED m0 to h0" in invocation.stdout
    saved = sb.load_result(tmp_path / "out")
    assert list(saved.cases["status"]) == ["skipped", "done"]
    assert saved.tables["metadata"]["sample"].nunique() == 100


def test_study_without_loadable_cohort_reports_cause(run_serially, write_study):
    file = write_study()
    file.with_name("mouse_counts.tsv").unlink()
    result = run_serially(file)
    assert "does not exist" in result.summary()
    assert result.results.empty
    assert result.to_anndata().shape == (0, 0)
    assert sb.load_result(file.parent.parent / "out").summary() == result.summary()


def test_small_study_reports_omitted_analyses(run_serially, write_study):
    file = write_study('methods = ["anchored"]')
    replace_text(file, 'disease = "fever"', "")
    result = run_serially(file)
    assert set(result.record["omitted"]) == {"pairwise", "contrasts", "glms"} | {
        f"pathway_{name}" for name in ("overlap", "scores", "recovery")
    }
    assert not set(result.record["omitted"]) & set(result.tables)
    assert "need a 'disease'" in result.summary()
    assert result.tables["intervals"][["low", "cohort_low"]].isna().all(axis=None)


def test_cohort_names_are_never_used_as_paths(run_serially, write_study, tmp_path):
    file, name = write_study(), '../../x\t"<b>é'
    file.write_text(
        file.read_text().replace("cohorts.h0", f"cohorts.'{name}'").replace('"h0"', f"'{name}'"), "utf-8"
    )
    run_serially(file)
    assert set(sb.load_result(tmp_path / "out").results["target"]) == {name}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["inputs", "out"]
    assert not list(tmp_path.rglob("*é*"))


def test_command_writes_report(write_study, tmp_path):
    invocation = CliRunner().invoke(
        main, ["study", str(write_study()), "--out", str(tmp_path / "out"), "--jobs", "1"]
    )
    assert invocation.exit_code == 0, invocation.output
    assert "m0 to h0" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["paper"], "--out"),
        (["absent.toml", "--out", "out"], "absent.toml does not exist"),
        (["paper", "--out", "out", "--jobs", "0"], "--jobs must be a whole number from 1"),
        (["paper", "--out", "out", "--jobs", "2", "--scheduler", "127.0.0.1:1"], "either"),
    ],
)
def test_invalid_options_exit_with_status_2_and_write_nothing(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    invocation = CliRunner().invoke(main, ["study", *arguments])
    assert (invocation.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in invocation.stderr
