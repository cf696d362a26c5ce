"""Submit runs to workers within their capacity, and yield each outcome."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

from speciesbridge.workflows.study.plan import Pair, Setting
from speciesbridge.workflows.study.study_file import format_error
from speciesbridge.workflows.study.trial import Outcome, Trial
from speciesbridge.workflows.study.workers import Workers

MAX_ATTEMPTS = 3


class Job(NamedTuple):
    pair: Pair
    setting: Setting

    @property
    def selection_key(self) -> tuple[Pair, float | None, int]:
        """Jobs with equal keys start from the same gene selection."""
        return self.pair, self.setting.l1_ratio, self.setting.seed


class JobScheduler:
    """Runs the first job of each `selection_key` before the others, which then reuse its gene selection."""

    def __init__(self, jobs: list[Job], build_trial: Callable[[Pair], Trial], workers: Workers) -> None:
        self._build_trial, self._workers = build_trial, workers
        self._blocked_jobs: dict[object, list[Job]] = defaultdict(list)
        for job in jobs:
            self._blocked_jobs[job.selection_key].append(job)
        self._queue = deque(group.pop(0) for group in self._blocked_jobs.values())
        self._remaining_counts = Counter(job.pair for job in jobs)
        self._crash_counts: Counter[Job] = Counter()
        self._handles: dict[Pair, Any] = {}
        self._caches: dict[Pair, dict[object, dict]] = defaultdict(lambda: defaultdict(dict))
        self._running: dict[Future, tuple[Job, Any]] = {}
        self.failures: dict[Pair, str] = {}

    def __iter__(self) -> Iterator[tuple[Job, Outcome]]:
        """Yield each finished run. The first error of a pair is stored in `failures` and cancels the pair."""
        while self._queue or self._running:
            capacity = self._workers.get_capacity()
            while self._queue and len(self._running) < capacity:
                self._submit_job(self._queue.popleft())
            for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                yield from self._collect_outcome(future)

    def _submit_job(self, job: Job) -> None:
        if job.pair in self.failures:
            return
        if job.pair not in self._handles:
            try:
                trial = self._build_trial(job.pair)
            except Exception as error:
                return self._fail_pair(job, format_error(error))
            self._handles[job.pair] = self._workers.share_trial(trial)
        handle, cache = self._handles[job.pair], dict(self._caches[job.pair][job.selection_key])
        self._running[self._workers.submit_run(handle, job.setting, cache)] = job, handle

    def _collect_outcome(self, future: Future) -> Iterator[tuple[Job, Outcome]]:
        job, handle = self._running.pop(future)
        if self._workers.has_crashed(future):
            if self._handles.get(job.pair) is handle:
                del self._handles[job.pair]  # the worker may have held the only copy
            self._crash_counts[job] += 1
            self._queue.appendleft(job)
            if self._crash_counts[job] == MAX_ATTEMPTS:
                reason = f"its worker crashed {MAX_ATTEMPTS} times, possibly for lack of memory."
                self._fail_pair(job, f"{_format_job(job)}: {reason}")
        elif error := future.exception():
            self._fail_pair(job, f"{_format_job(job)}: {format_error(error)}")
        else:
            outcome, cache = future.result()
            self._caches[job.pair][job.selection_key].update(cache)
            self._queue.extendleft(self._blocked_jobs.pop(job.selection_key, []))
            self._remaining_counts[job.pair] -= 1
            if not self._remaining_counts[job.pair]:
                self._release_pair(job.pair)
            yield job, outcome

    def _fail_pair(self, job: Job, reason: str) -> None:
        self.failures.setdefault(job.pair, reason)
        self._release_pair(job.pair)

    def _release_pair(self, pair: Pair) -> None:
        self._handles.pop(pair, None)
        self._caches.pop(pair, None)


def _format_job(job: Job) -> str:
    method, l1_ratio, seed = job.setting
    return method + ("" if l1_ratio is None else f" at α {l1_ratio:g}") + (f", seed {seed}" if seed else "")
