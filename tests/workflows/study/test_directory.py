import errno
import json
import os
from pathlib import Path

import pytest

import speciesbridge as sb
from speciesbridge import InputError


def raise_interrupt(done, total):
    raise KeyboardInterrupt


def list_visible_files(directory):
    return sorted(path.name for path in directory.iterdir() if path.name != ".study")


def test_nonempty_directory_is_rejected_unchanged(run_serially, write_study):
    file = write_study()
    before = sorted(file.parent.iterdir())
    with pytest.raises(InputError, match="already exists"):
        run_serially(file, out=file.parent)
    assert sorted(file.parent.iterdir()) == before


def test_concurrent_study_is_rejected(run_serially, write_study):
    file, errors = write_study(), []

    def start_second_study(done, total):
        with pytest.raises(InputError, match="Another study is running") as error:
            run_serially(file)
        errors.append(error)

    assert run_serially(file, progress=start_second_study).complete
    assert errors


def test_previous_result_is_archived_at_start(run_serially, write_study, tmp_path):
    out = tmp_path / "out"
    first = run_serially(write_study())
    (out / "notes.txt").write_text("mine")
    names = list_visible_files(out)
    run_serially(write_study())
    assert list_visible_files(out) == names

    changed = write_study('methods = ["svm"]\nl1_ratios = [1]')
    with pytest.raises(KeyboardInterrupt):
        run_serially(changed, progress=raise_interrupt)
    assert list_visible_files(out) == ["notes.txt", "superseded"]
    with pytest.raises(InputError, match="not a finished run"):
        sb.load_result(out)
    run_serially(changed)
    assert "knn" not in set(sb.load_result(out).results["method"])
    assert sb.load_result(out / "superseded" / "1").summary() == first.summary()
    assert (out / "notes.txt").read_text() == "mine"


def test_archive_path_is_logged_before_an_interruption(run_serially, write_study, tmp_path, caplog):
    caplog.set_level("INFO", "speciesbridge")
    run_serially(write_study())
    assert "Moved" not in caplog.text
    with pytest.raises(KeyboardInterrupt):
        run_serially(write_study('methods = ["svm"]\nl1_ratios = [1]'), progress=raise_interrupt)
    assert f"Moved the earlier result to {tmp_path / 'out' / 'superseded' / '1'}." in caplog.text


def test_edited_table_is_archived(run_serially, write_study, tmp_path):
    run_serially(write_study())
    (tmp_path / "out" / "results.tsv").write_text("edited")
    run_serially(write_study())
    assert (tmp_path / "out" / "superseded" / "1" / "results.tsv").read_text() == "edited"


def test_invalid_study_file_keeps_previous_result(run_serially, write_study, tmp_path):
    run_serially(write_study())
    with pytest.raises(InputError):
        run_serially(write_study("methods = 3"))
    assert sb.load_result(tmp_path / "out").complete


@pytest.mark.parametrize(
    ("owner", "name", "success_count"), [(os, "fsync", 3), (os, "fsync", 8), (Path, "rename", 5)]
)
def test_full_disk_leaves_no_completion_marker(
    run_serially, write_study, tmp_path, monkeypatch, owner, name, success_count
):
    file, out = write_study(), tmp_path / "out"
    original, remaining_calls = getattr(owner, name), list(range(success_count))

    def fail_when_exhausted(*args):
        if not remaining_calls:
            raise OSError(errno.ENOSPC, "No space left on device")
        remaining_calls.pop()
        return original(*args)

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, fail_when_exhausted)
        with pytest.raises(OSError, match="No space"):
            run_serially(file)
    assert "run.json" not in list_visible_files(out)
    assert run_serially(file).complete
    assert "superseded" not in list_visible_files(out)


def test_truncated_outcome_is_recomputed(run_serially, write_study, tmp_path):
    first = run_serially(write_study())
    for path in (tmp_path / "out" / ".study" / "runs").iterdir():
        path.write_bytes(path.read_bytes()[:50])
    assert run_serially(write_study()).results.equals(first.results)


def test_newer_state_format_is_rejected(run_serially, write_study, tmp_path):
    (tmp_path / "out" / ".study").mkdir(parents=True)
    (tmp_path / "out" / ".study" / "state.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="newer speciesbridge"):
        run_serially(write_study())


def test_run_study_expands_home_directory(run_serially, write_study, tmp_path, monkeypatch):
    write_study()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    run_serially("~/inputs/study.toml", out="~/out")
    assert sb.load_result(tmp_path / "out").complete
