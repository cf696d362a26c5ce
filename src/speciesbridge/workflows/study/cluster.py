"""Workers of a Dask scheduler. They receive all inputs over the network, and write no files."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from threadpoolctl import threadpool_limits

from speciesbridge.errors import InputError
from speciesbridge.workflows.study.cache_keys import hash_code
from speciesbridge.workflows.study.plan import Setting
from speciesbridge.workflows.study.trial import Outcome, Trial
from speciesbridge.workflows.study.workers import Workers

_log = logging.getLogger(__name__)


class ClusterWorkers(Workers):
    """The workers of a scheduler, which may join and leave at any time."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("A scheduler needs Dask: pip install distributed") from None
        if not address.strip():
            raise InputError("The scheduler's address is empty. Give it as tcp://HOST:PORT.")
        self._address = address
        try:
            self._client = Client(address, set_as_default=False, direct_to_workers=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from error
        self._executor = self._client.get_executor(pure=False)

    def get_capacity(self) -> int:
        with self._detect_disconnection():
            if not self._client.nthreads():
                _log.warning("Waiting for a worker to join the scheduler at %s.", self._address)
                self._client.wait_for_workers(1)
            return 2 * max(sum(self._client.nthreads().values()), 1)  # one running and one queued per thread

    def share_trial(self, trial: Trial) -> Any:
        with self._detect_disconnection():
            return self._client.scatter([trial], hash=False, direct=False)[0]

    def submit_run(self, handle: Any, setting: Setting, method_cache: dict) -> Future:
        with self._detect_disconnection():
            # Dask would traverse these arguments if they were not bound.
            return self._executor.submit(partial(_run_trial, setting, method_cache, hash_code()), handle)

    def has_crashed(self, future: Future) -> bool:
        from distributed import KilledWorker

        return future.cancelled() or isinstance(future.exception(), KilledWorker | CancelledError)

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _detect_disconnection(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError):
                raise
            raise InputError(
                f"Disconnected from the scheduler at {self._address}. The same command resumes the study."
            ) from error


def _run_trial(setting: Setting, method_cache: dict, code_hash: str, trial: Trial) -> tuple[Outcome, dict]:
    if code_hash != hash_code():
        raise InputError("A worker has another version of speciesbridge or of its numerical libraries.")
    _limit_threads()
    return trial.run_setting(setting, method_cache)


@cache
def _limit_threads() -> None:
    import speciesbridge.methods.brubaker.labeling  # noqa: F401  # load the libraries to limit

    threadpool_limits(1)
