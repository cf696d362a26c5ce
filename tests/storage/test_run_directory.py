import csv
import errno
import json
import os
import resource
import subprocess
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import speciesbridge as sb
from speciesbridge.storage.run_directory import create_directory_atomically, read_run, write_run


@pytest.mark.parametrize("with_target", [True, False])
def test_result_round_trips(with_target, translated, simulated, mice, tmp_path):
    result = translated.with_truth(simulated.human_samples) if with_target else sb.translate(mice)
    loaded = sb.load_result(result.save(tmp_path / "run", report=False))
    assert loaded.record == result.record
    assert loaded.verdict == result.verdict
    assert repr(loaded) == repr(result)
    for name, table in result.tables.items():
        assert_frame_equal(loaded.tables[name], table, check_dtype=False, check_index_type=False)


def test_ambiguous_text_round_trips(tmp_path):
    names = ["007", "NA", "1e5", "=1+1", 'a"b', "tab\there", "line\nbreak", "a\rb\r\nc", "é", "True"]
    table = pd.DataFrame({"text": [*names[1:], ""], "number": float("nan")}, pd.Index(names, name="sample"))
    write_run(tmp_path, {"samples": table}, {})
    assert_frame_equal(read_run(tmp_path)[0]["samples"], table)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "'", "'=1", "''a", '="a"'])
def test_formula_text_is_escaped_and_round_trips(text, tmp_path):
    columns = {text: [text, "plain"], "float": [-1.5, 2], "integer": [-1, 2]}
    table = pd.DataFrame(columns, pd.Index([text, ""], name=text + "index"))
    write_run(tmp_path, {"table": table}, {})
    with (tmp_path / "table.tsv").open(newline="", encoding="utf-8") as file:
        header, row, _ = csv.reader(file, delimiter="\t")
    assert header == [f"'{text}index", f"'{text}", "float", "integer"]
    assert row == [f"'{text}", f"'{text}", "-1.5", "-1"]
    assert_frame_equal(read_run(tmp_path)[0]["table"], table)


def test_paths_expand_home_directory(translated, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert translated.save("~/run", report=False) == tmp_path / "run"
    assert sb.load_result("~/run").to_excel("~/run.xlsx") == tmp_path / "run.xlsx"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "run.xlsx"]


def test_save_never_replaces_existing_directory(translated, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(sb.InputError, match="never overwritten"):
        translated.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_first_concurrent_writer_keeps_directory(tmp_path):
    with (
        pytest.raises(sb.InputError, match="already exists"),
        create_directory_atomically(tmp_path / "run") as slow,
    ):
        (slow / "slow").touch()
        with create_directory_atomically(tmp_path / "run") as fast:
            (fast / "fast").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["fast", "run"]


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_failed_save_leaves_no_files(failure, translated, tmp_path, monkeypatch):
    def raise_failure(descriptor):
        raise failure

    monkeypatch.setattr(os, "fsync", raise_failure)
    with pytest.raises(type(failure)):
        translated.save(tmp_path / "run", report=False)
    assert not list(tmp_path.iterdir())


def test_killed_save_leaves_only_staging_directory(translated, tmp_path):
    script = (
        "import os, pathlib; from speciesbridge.storage import run_directory\n"
        "with run_directory.create_directory_atomically(pathlib.Path('run')) as staging:\n"
        "    (staging / 'a.tsv').touch(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert [path.suffix for path in tmp_path.iterdir()] == [".partial"]
    assert sb.load_result(translated.save(tmp_path / "run", report=False)).verdict.supported
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("run", lambda result, path: result.save(path, report=False)),
        ("run.xlsx", lambda result, path: result.to_excel(path)),
    ],
)
def test_write_error_names_the_destination_and_leaves_no_files(translated, tmp_path, name, write):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=r"File too large\. Not saved") as caught:
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
        try:
            write(translated, tmp_path / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.filename, list(tmp_path.iterdir())) == (str(tmp_path / name), [])


def test_truncated_newer_or_missing_run_raises_input_error(translated, tmp_path):
    run = translated.save(tmp_path / "run", report=False)
    genes = (run / "genes.tsv").read_text().splitlines(keepends=True)
    (run / "genes.tsv").write_text("".join(genes[:10]))
    with pytest.raises(sb.InputError, match=r"damaged.*genes\.tsv"):
        sb.load_result(run)
    (run / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(sb.InputError, match="newer speciesbridge"):
        sb.load_result(run)
    with pytest.raises(sb.InputError, match="not a finished run"):
        sb.load_result(tmp_path)
