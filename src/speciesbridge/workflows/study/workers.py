"""Workers on one machine: this process, or a process for each core."""

import os
import pickle
import signal
import threading
import time
import uuid
import warnings
import weakref
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from multiprocessing import resource_tracker
from pathlib import Path
from typing import TYPE_CHECKING, Any

from joblib.externals.loky import ProcessPoolExecutor

if TYPE_CHECKING:
    from speciesbridge.workflows.study.plan import Setting
    from speciesbridge.workflows.study.trial import Outcome, Trial

_SINGLE_THREAD_ENVIRONMENT = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
} | {"VECLIB_MAXIMUM_THREADS": "1"}


class Workers:
    """Executes runs serially in this process. Subclasses execute them in parallel."""

    def get_capacity(self) -> int:
        """Return the maximum number of concurrent runs."""
        return 1

    def share_trial(self, trial: Trial) -> Any:
        """Make `trial` available to the workers for the lifetime of the returned handle."""
        return trial

    def submit_run(self, handle: Any, setting: Setting, cache: dict) -> Future:
        """Start `Trial.run_setting`."""
        from speciesbridge.stats.blas import limit_blas_threads

        future: Future = Future()
        try:
            with limit_blas_threads():
                future.set_result(handle.run_setting(setting, cache))
        except Exception as error:
            future.set_exception(error)
        return future

    def has_crashed(self, future: Future) -> bool:
        """Return whether the worker of `future` terminated."""
        return not future.cancelled() and isinstance(future.exception(), BrokenExecutor)

    def close(self) -> None:
        """Stop the workers without waiting for running jobs."""


class _SerializedTrial:
    """A pickle file that each worker reads once. It is deleted when this object is finalized."""

    def __init__(self, trial: Trial, directory: Path) -> None:
        self.path = directory / uuid.uuid4().hex
        weakref.finalize(self, self.path.unlink, missing_ok=True)
        with self.path.open("wb") as file:
            pickle.dump(trial, file, pickle.HIGHEST_PROTOCOL)


class ProcessWorkers(Workers):
    """One executor per process, because a crash fails every pending future of its executor."""

    def __init__(self, process_count: int, temporary_directory: Path) -> None:
        self._process_count, self._temporary_directory = process_count, temporary_directory
        self._last_futures: dict[ProcessPoolExecutor, Future] = {}
        # loky warns when it replaces a worker that grew by 300 MB, although no run is lost.
        self._warning_filters = ExitStack()
        self._warning_filters.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "A worker stopped while", UserWarning, "joblib")

    def get_capacity(self) -> int:
        return self._process_count

    def share_trial(self, trial: Trial) -> _SerializedTrial:
        return _SerializedTrial(trial, self._temporary_directory)

    def submit_run(self, handle: _SerializedTrial, setting: Setting, cache: dict) -> Future:
        executor = next((executor for executor, future in self._last_futures.items() if future.done()), None)
        # Unlike the standard library's, loky's workers do not run the user's script again.
        executor = executor or ProcessPoolExecutor(
            1, initializer=_initialize_worker, initargs=(os.getpid(),), env=_SINGLE_THREAD_ENVIRONMENT
        )
        try:
            with _block_interrupts():
                future = executor.submit(_run_serialized_trial, handle.path, setting, cache)
        except BrokenExecutor:
            del self._last_futures[executor]
            executor.shutdown()
            return self.submit_run(handle, setting, cache)
        self._last_futures[executor] = future
        return future

    def close(self) -> None:
        for executor in self._last_futures:
            executor.shutdown(kill_workers=True)
        self._warning_filters.close()


@contextmanager
def _block_interrupts() -> Iterator[None]:
    """Block SIGINT. A worker started meanwhile inherits the mask, so its imports are not interrupted."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it would unblock SIGINT
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker(parent_pid: int) -> None:
    """Ignore SIGINT, and exit with the parent process: loky leaves orphans after a SIGKILL."""

    def exit_when_orphaned() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # on Windows, the direct parent may be a launcher
        threading.Thread(target=exit_when_orphaned, daemon=True).start()


@lru_cache(maxsize=2)
def _load_trial(path: Path) -> Trial:
    with path.open("rb") as file:
        return pickle.load(file)


def _run_serialized_trial(path: Path, setting: Setting, cache: dict) -> tuple[Outcome, dict]:
    return _load_trial(path).run_setting(setting, cache)
