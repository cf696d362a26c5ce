"""Runs and their records, without a browser."""

import asyncio
import errno
import io
import os
import shlex
import shutil
import sys

import pytest
from click.testing import CliRunner

import speciesbridge as sb
from speciesbridge.cli import main
from speciesbridge.results.base import Result
from speciesbridge.web import demo
from speciesbridge.web.drafts import DatasetDraft, Draft
from speciesbridge.web.jobs import JobManager
from speciesbridge.web.worker import Request, execute_request
from speciesbridge.web.workspace import open_workspace

FAST_OPTIONS = {"permutations": 50, "resamples": 20, "gene_sets": ["hallmark"]}


@pytest.fixture
def source_draft(small_pair, write_file, save_file):
    tables = {"data": small_pair.mouse_counts, "samples": small_pair.mouse_samples}
    values = {key: save_file(write_file(table.to_csv(), f"mouse_{key}.csv")) for key, table in tables.items()}
    return Draft(question="translate", datasets=[DatasetDraft(role="source", values=values)])


def execute_draft(draft, workspace):
    events = []
    request = Request(
        draft=draft, data_directory=workspace.directory, output_directory=workspace.runs / "run"
    )
    execute_request(request, events.append)
    return events[-1]


def check_run_and_repeat(draft, kind, workspace):
    event = execute_draft(draft, workspace)
    assert (event.error, bool(event.outcome)) == (None, True)
    record = sb.load_result(workspace.runs / "run").record
    assert record["kind"] == kind
    repeated = workspace.runs / "repeated"
    result = CliRunner().invoke(main, [*shlex.split(record["command"])[1:-1], str(repeated), "--no-report"])
    assert result.exit_code == 0, result.output
    for name in ("genes.tsv", "pathways.tsv"):
        assert (repeated / name).read_bytes() == (workspace.runs / "run" / name).read_bytes()


def run_job(jobs, draft, *, is_canceled=False):
    async def start_and_wait():
        job = jobs.start_job(draft, "title")
        if is_canceled:
            jobs.cancel_job(job.id)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return jobs.get_job(job.id)

    return asyncio.run(start_and_wait())


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("translate", "translation"),
        ("predict", "prediction"),
        ("compare", "comparison"),
        ("treatment", "treatment"),
    ],
)
def test_demo_runs_and_its_command_repeats_it(question, kind, workspace, small_pair, monkeypatch):
    monkeypatch.setattr(demo, "simulate_pair", lambda: small_pair)
    monkeypatch.setattr(demo, "_simulate_tables", demo._simulate_tables.__wrapped__)
    draft = demo.create_demo_draft(question, workspace)
    draft.values |= FAST_OPTIONS
    if question == "translate":
        draft.values["truth"] = draft.datasets[1].values["samples"]
    check_run_and_repeat(draft, kind, workspace)
    if question == "translate":
        scores = [(workspace.runs / name / "evaluation.tsv").read_text() for name in ("run", "repeated")]
        assert scores[0] == scores[1]


@pytest.mark.parametrize(("question", "kind"), [("translate", "replication"), ("compare", "comparison")])
def test_command_repeats_run_with_several_targets(
    question, kind, workspace, source_draft, small_pair, write_file, save_file
):
    draft = Draft(question=question, datasets=source_draft.datasets, values=FAST_OPTIONS)
    for index in range(2):
        sheet = small_pair.human_samples.sort_values("group").iloc[index::2]
        values = {
            "data": save_file(
                write_file(small_pair.human_counts[sheet.index].to_csv(), f"humans{index}.csv")
            ),
            "samples": save_file(write_file(sheet.to_csv(), "sheet.csv")),
            "excluded_samples": [sheet.index[0]],
        }
        draft.datasets.append(DatasetDraft(role="target", values=values))
    check_run_and_repeat(draft, kind, workspace)


def test_load_error_names_its_dataset_and_field(workspace, source_draft):
    source_draft.datasets.append(DatasetDraft(role="target", values={"accession": "x"}))
    error = execute_draft(source_draft, workspace).error
    assert (error.dataset_index, error.parameter) == (1, "accession")


def test_unusable_truth_names_its_field(workspace, source_draft, small_pair, write_file, save_file):
    source_draft.values["truth"] = save_file(write_file("sample,group\nperson_01,case\n"))
    error = execute_draft(source_draft, workspace).error
    assert (error.parameter, error.message) == ("truth", "“True labels” needs exactly one human cohort.")
    values = {"data": save_file(write_file(small_pair.human_counts.to_csv()))}
    source_draft.datasets.append(DatasetDraft(role="target", values=values))
    assert execute_draft(source_draft, workspace).error.parameter == "truth"


def test_full_disk_is_reported_and_leaves_no_run(workspace, source_draft, monkeypatch):
    def fail_to_write(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Result, "write_into", fail_to_write)
    assert "is full" in execute_draft(source_draft, workspace).error.message
    assert list(workspace.runs.iterdir()) == []


@pytest.mark.parametrize(("command", "expected"), [("exit 9", "status 9"), ("kill $$", "signal 15")])
def test_crashed_worker_fails_its_job(workspace, source_draft, write_file, monkeypatch, command, expected):
    executable = write_file(f"#!/bin/sh\nread request\n{command}\n", "python")
    executable.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(executable))
    job = run_job(JobManager(workspace), source_draft)
    assert (job.state, expected in job.event.error.message) == ("failed", True)
    assert JobManager(workspace).list_jobs() == [job]


def test_upload_is_kept_while_a_job_uses_it(workspace, source_draft, write_file, save_file):
    jobs = JobManager(workspace)
    first, second = (run_job(jobs, source_draft, is_canceled=True) for _ in range(2))
    assert first.state == "canceled"
    save_file(write_file("unused"))
    for path in workspace.uploads.iterdir():
        os.utime(path, (0, 0))
    jobs = JobManager(workspace)
    jobs.delete_job(first.id)
    assert {path.name for path in workspace.uploads.iterdir()} == set(
        source_draft.datasets[0].values.values()
    )
    jobs.delete_job(second.id)
    assert [*workspace.uploads.iterdir(), *JobManager(workspace).list_jobs()] == []


def test_upload_of_an_open_form_outlasts_its_job_until_restart(workspace, source_draft):
    jobs = JobManager(workspace)
    jobs.forms.open_drafts["session"] = source_draft
    jobs.delete_job(run_job(jobs, source_draft, is_canceled=True).id)
    assert len(source_draft.list_upload_ids(workspace)) == 2
    JobManager(workspace)
    assert list(workspace.uploads.iterdir()) == []


def test_saved_form_is_kept_until_it_is_run(workspace, source_draft):
    JobManager(workspace).forms.save_draft(source_draft)
    jobs = JobManager(workspace)
    run_job(jobs, source_draft.model_copy(update={"values": {"seed": 1}}), is_canceled=True)
    assert jobs.forms.load_draft("translate") == source_draft
    run_job(jobs, source_draft, is_canceled=True)
    assert jobs.forms.load_draft("translate") is None


def test_interrupted_deletion_leaves_no_subset_of_an_upload(tmp_path, monkeypatch):
    def delete_one_file(directory):
        next(directory.glob("*/*")).unlink()
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "umask", lambda mask: None)
    with open_workspace(tmp_path) as workspace, monkeypatch.context() as patch:
        upload_id = workspace.save_upload([(name, io.BytesIO()) for name in "abc"])
        patch.setattr(shutil, "rmtree", delete_one_file)
        with pytest.raises(KeyboardInterrupt):
            workspace.delete_upload(upload_id)
        assert workspace.list_upload_files(upload_id) == []
    with open_workspace(tmp_path) as workspace:
        assert list(workspace.uploads.iterdir()) == []
