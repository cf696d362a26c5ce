import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

import speciesbridge as sb
from speciesbridge.workflows.study.trial import TrialBuilder
from speciesbridge.workflows.study.workers import ProcessWorkers

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses signals and process groups")


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


# After one run, the workers are still importing the methods. After six, they have run each method.
@pytest.mark.parametrize(("stop", "saved_count"), [("kill -9", 6), ("Ctrl-C", 1)])
def test_stopped_study_leaves_no_workers_and_resumes_identically(
    stop, saved_count, reference_file, list_differing_files, tmp_path
):
    out = tmp_path / "out"
    arguments = ["-m", "speciesbridge", "study", reference_file, "--out", out, "--jobs", "2", "--no-report"]
    with subprocess.Popen(
        [sys.executable, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        wait_until(
            lambda: len(list(out.glob(".study/runs/*.json"))) >= saved_count or process.poll() is not None
        )
        children = psutil.Process(process.pid).children(recursive=True)
        if stop == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        wait_until(lambda: all(map(has_exited, children)))
        messages = process.stderr.read()
    assert len(children) >= 2
    assert "Traceback" not in messages
    assert process.returncode == (130 if stop == "Ctrl-C" else -signal.SIGKILL)
    assert [path.name for path in out.iterdir()] == [".study"]

    progress = []
    sb.run_study(
        reference_file, out, jobs=1, report=False, progress=lambda done, total: progress.append(done)
    )
    assert progress[0] > saved_count
    assert list_differing_files(out) == []


class CrashingTrial:
    """Terminates the worker that unpickles it."""

    def __reduce__(self):
        return os._exit, (9,)


def test_worker_crash_fails_only_its_pair(write_study, tmp_path, monkeypatch):
    build_trial = TrialBuilder.build_trial
    monkeypatch.setattr(
        TrialBuilder,
        "build_trial",
        lambda self, pair: CrashingTrial() if pair.target == "h0" else build_trial(self, pair),
    )
    file = write_study('methods = ["anchored"]', [(0, 0), (0, 1)])
    cases = sb.run_study(file, tmp_path / "out", jobs=2, report=False).cases
    assert list(cases["status"]) == ["failed", "done"]
    assert "worker crashed 3 times" in cases["reason"][0]


def test_worker_with_memory_growth_is_replaced_without_warning(tmp_path, recwarn):
    with closing(ProcessWorkers(2, tmp_path)) as workers:
        handle = workers.share_trial(SimpleNamespace(run_setting=eval))

        def run_and_get_pid(code):
            return workers.submit_run(handle, f"({code}, __import__('os').getpid())[1]", {}).result(
                timeout=300
            )

        first_pid = run_and_get_pid("0")
        run_and_get_pid("(setattr(__import__('os'), 'held', b'x' * 2**29), __import__('time').sleep(1.1))")
        assert run_and_get_pid("0") != first_pid
    assert [warning.message for warning in recwarn if warning.category is UserWarning] == []
