"""Runs as subprocesses, and their records, which all browser tabs share and a restart keeps."""

import asyncio
import logging
import signal
import sys
import uuid
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from speciesbridge.staging import create_file_atomically, delete_staging_directories
from speciesbridge.storage.run_directory import RECORD_FILE
from speciesbridge.web.drafts import Draft
from speciesbridge.web.forms import FormStore
from speciesbridge.web.messages import FormError, to_form_error
from speciesbridge.web.worker import Event, Request
from speciesbridge.web.workspace import Workspace

_MAX_CONCURRENT_RUNS = 2
_MAX_EVENT_BYTES = 2**24

type JobState = Literal["running", "finished", "failed", "canceled", "interrupted"]


class Job(BaseModel, frozen=True):
    """`id` names the record `jobs/ID.json` and the run directory `runs/ID`."""

    id: str
    title: str
    started: datetime
    draft: Draft
    state: JobState = "running"
    event: Event = Event(stage="Waiting for other runs")


class JobManager:
    """`version` increases with every change, so that sessions can wait for the next."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.forms, self.version = workspace, FormStore(workspace), 0
        self._change = asyncio.Event()
        self._idle_worker: asyncio.Task[Process] | None = None
        self._jobs: dict[str, Job] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._semaphore = asyncio.Semaphore(_MAX_CONCURRENT_RUNS)
        self._load_records()

    def list_jobs(self) -> list[Job]:
        """Return all jobs, newest first."""
        return sorted(self._jobs.values(), key=lambda job: job.started, reverse=True)

    def get_job(self, job_id: object) -> Job | None:
        return self._jobs.get(str(job_id))

    def get_run_directory(self, job: Job) -> Path:
        return self.workspace.runs / job.id

    async def wait_for_change(self, version: int) -> int:
        """Return the current version once it differs from `version`."""
        if version == self.version:
            await self._change.wait()
        return self.version

    def count_running_jobs(self) -> int:
        return len(self._tasks)

    def prepare_worker(self) -> None:
        """Start the next job's subprocess, so that its imports end while the user completes the form."""
        self._idle_worker = self._idle_worker or asyncio.create_task(_start_worker())

    def start_job(self, draft: Draft, title: str) -> Job:
        started = datetime.now().astimezone()
        job_id = f"{started:%Y%m%d-%H%M%S}-{draft.question}-{uuid.uuid4().hex[:4]}"
        job = Job(id=job_id, title=title, started=started, draft=draft)
        self._write_record(job)
        self._store_job(job)
        self.forms.delete_draft(draft)
        self._tasks[job_id] = asyncio.create_task(self._run_job(job))
        return job

    def cancel_job(self, job_id: object) -> None:
        if task := self._tasks.get(str(job_id)):
            # Deferred, since a task that is canceled before its first step does not run its cleanup.
            asyncio.get_running_loop().call_soon(task.cancel, "canceled")

    def delete_job(self, job_id: object) -> None:
        """Delete an ended job, its results, and the uploads that no other job and no open form uses."""
        if (job := self.get_job(job_id)) is None or job.state == "running":
            return
        with suppress(FileNotFoundError):
            self.workspace.delete_directory(self.get_run_directory(job))
        self._get_record_path(job).unlink(missing_ok=True)
        del self._jobs[job.id]
        self._announce_change()
        open_uploads = self.forms.list_open_uploads()
        for upload_id in job.draft.list_upload_ids(self.workspace) - self._list_used_uploads():
            if upload_id in open_uploads:
                self.workspace.expire_upload(upload_id)
            else:
                self.workspace.delete_upload(upload_id)

    async def _run_job(self, job: Job) -> None:
        state: JobState = "failed"
        try:
            async with self._semaphore:
                event = await self._run_worker(job)
        except asyncio.CancelledError as cancellation:
            state, event = "canceled" if cancellation.args == ("canceled",) else "interrupted", Event()
        except Exception as error:
            event = Event(error=to_form_error(error, self.workspace))
        del self._tasks[job.id]
        self._end_job(job, state, event)

    async def _run_worker(self, job: Job) -> Event:
        """Return the worker's last event, or an error if it crashed."""
        request = Request(
            draft=job.draft,
            data_directory=self.workspace.directory,
            output_directory=self.get_run_directory(job),
        )
        event = Event(stage="Starting", fraction=0.03)
        self._store_job(job.model_copy(update={"event": event}))
        process = await self._take_worker()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request.model_dump_json().encode() + b"\n")
            async for line in process.stdout:
                event = Event.model_validate_json(line)
                self._store_job(job.model_copy(update={"event": event}))
                if event.outcome:  # the app may be killed between the end of the run and `_end_job`
                    with suppress(OSError):
                        self._write_record(self._jobs[job.id])
            await process.wait()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
            process.stdin.close()
        if event.error or not process.returncode:
            return event
        return Event(error=FormError(message=_describe_exit_status(process.returncode)))

    async def _take_worker(self) -> Process:
        idle_worker, self._idle_worker = self._idle_worker, None
        if idle_worker and (process := await idle_worker).returncode is None:
            return process
        return await _start_worker()

    def _end_job(self, job: Job, state: JobState, event: Event) -> None:
        """Record `state`, unless the run directory exists: it is written atomically, so the run finished."""
        if (self.get_run_directory(job) / RECORD_FILE).is_file():
            state, event = "finished", self._jobs[job.id].event
        delete_staging_directories(self.get_run_directory(job))
        job = job.model_copy(update={"state": state, "event": event})
        self._store_job(job)
        with suppress(OSError):  # on a full disk, the next start derives the state from the run directory
            self._write_record(job)

    def _load_records(self) -> None:
        has_invalid_record = False
        for path in self.workspace.jobs.glob("*.json"):
            try:
                job = Job.model_validate_json(path.read_bytes()).model_copy(update={"id": path.stem})
            except OSError, ValidationError:
                logging.getLogger("speciesbridge").warning(
                    f"Skipped {path}, which is not a valid job record."
                )
                has_invalid_record = True
                continue
            self._store_job(job)
            if job.state == "running":
                self._end_job(job, "interrupted", Event())
        if not has_invalid_record:
            self.workspace.delete_expired_uploads(self._list_used_uploads())

    def _list_used_uploads(self) -> set[str]:
        return {x for job in self._jobs.values() for x in job.draft.list_upload_ids(self.workspace)}

    def _store_job(self, job: Job) -> None:
        self._jobs[job.id] = job
        self._announce_change()

    def _announce_change(self) -> None:
        self.version += 1
        self._change.set()
        self._change = asyncio.Event()

    def _get_record_path(self, job: Job) -> Path:
        return self.workspace.jobs / f"{job.id}.json"

    def _write_record(self, job: Job) -> None:
        with create_file_atomically(self._get_record_path(job), overwrite=True) as staged_path:
            staged_path.write_text(job.model_dump_json(indent=2), encoding="utf-8")


async def _start_worker() -> Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "speciesbridge.web.worker"),
        stdin=PIPE,
        stdout=PIPE,
        limit=_MAX_EVENT_BYTES,
        start_new_session=True,  # Ctrl+C reaches only the app, and the worker exits with it
    )


def _describe_exit_status(status: int) -> str:
    if status > 0:
        return f"The run's process exited with status {status}. The app's terminal may have details."
    cause = " Memory may have run out." if status == -signal.SIGKILL else ""
    return f"The run's process was ended by signal {-status} ({signal.strsignal(-status)}).{cause}"
