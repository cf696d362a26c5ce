import os
import socket
import subprocess
import sys

import pytest

import speciesbridge as sb
from speciesbridge.workflows.study import cluster

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
SHORT_TIMEOUT = {"distributed.comm.timeouts.connect": "500ms"}
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture
def scheduler():
    with distributed.LocalCluster(n_workers=0, protocol="tcp", silence_logs=50, **LOOPBACK) as local:
        yield local


@pytest.fixture
def start_worker(scheduler, tmp_path):
    processes = []

    def start_process():
        options = "--host 127.0.0.1 --nthreads 1 --no-nanny --no-dashboard --dashboard-address 127.0.0.1:0"
        arguments = ["-m", "distributed.cli.dask_worker", scheduler.scheduler_address, *options.split()]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path / "dask")}
        processes.append(
            subprocess.Popen([sys.executable, *arguments], env=environment, stderr=subprocess.DEVNULL)
        )
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.wait()


def test_cluster_result_is_identical_after_worker_crash(
    scheduler, start_worker, reference_file, write_study, list_differing_files, tmp_path, monkeypatch
):
    workers = [start_worker(), start_worker()]
    scheduler.wait_for_workers(2, timeout=300)
    share_trial, handles = cluster.ClusterWorkers.share_trial, []

    def share_and_kill_third_holder(self, trial):
        handles.append(share_trial(self, trial))
        if len(handles) == 3:
            (holder,) = scheduler.scheduler.tasks[handles[-1].key].who_has
            next(worker for worker in workers if worker.pid == holder.pid).kill()
        return handles[-1]

    monkeypatch.setattr(cluster.ClusterWorkers, "share_trial", share_and_kill_third_holder)
    address = scheduler.scheduler_address
    sb.run_study(reference_file, tmp_path / "out", scheduler=address, report=False)
    assert [worker.poll() for worker in workers].count(None) == 1
    assert len(handles) > 6  # a trial was sent again
    assert list_differing_files(tmp_path / "out") == []

    monkeypatch.setattr(cluster, "hash_code", lambda: "another release")
    rejected = sb.run_study(write_study(), tmp_path / "other", scheduler=address, report=False)
    assert "another version of speciesbridge" in rejected.cases["reason"][0]

    monkeypatch.undo()
    with (
        pytest.raises(sb.InputError, match="Disconnected from the scheduler"),
        dask.config.set(SHORT_TIMEOUT),
    ):
        sb.run_study(
            reference_file, tmp_path / "lost", scheduler=address, progress=lambda *_: scheduler.close()
        )


def test_unreachable_scheduler_raises_input_error(write_study, tmp_path):
    with socket.socket() as closed, dask.config.set(SHORT_TIMEOUT):
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(sb.InputError, match="No Dask scheduler answers"):
            sb.run_study(write_study(), tmp_path / "out", scheduler=f"127.0.0.1:{closed.getsockname()[1]}")
