"""A study's directory: a run directory that is written last, and the cached outcomes for resuming.

run.json, *.tsv, report.html   the result; present only when the study has ended
superseded/1, 2, ...           earlier results that differed from it
.study/state.json              the format version, and the names of the result's files
.study/runs/<key>.json         each finished run
"""

import filecmp
import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from speciesbridge.errors import InputError
from speciesbridge.results.base import REPORT_FILE, Result
from speciesbridge.storage.run_directory import RECORD_FILE, check_output_directory
from speciesbridge.workflows.study.trial import Outcome

FORMAT_VERSION = 1
_COMPLETION_MARKER_FILES = (REPORT_FILE, RECORD_FILE)  # published last and archived first

_log = logging.getLogger(__name__)


class StudyDirectory:
    """The output of a study. `temporary_directory` is emptied when the study starts and stops."""

    def __init__(self, path: Path) -> None:
        self._path, self._state_directory, self._superseded = path, path / ".study", path / "superseded"
        self._state_file = self._state_directory / "state.json"
        self.temporary_directory = self._state_directory / "scratch"

    @contextmanager
    def open_locked(self) -> Iterator[StudyDirectory]:
        """Create or reopen the directory, and hold its lock."""
        if not self._state_directory.is_dir():
            check_output_directory(self._path)
        elif not os.access(self._path, os.W_OK):
            raise InputError(f"Cannot write to {self._path}.")
        self._state_directory.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._state_directory / "lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another study is running in {self._path}. Wait until it ends.") from None
        with lock:
            published = self._read_published_names()
            shutil.rmtree(self.temporary_directory, ignore_errors=True)
            self.temporary_directory.mkdir(mode=0o700)
            (self._state_directory / "runs").mkdir(exist_ok=True)
            try:
                self._write_state(published)
                yield self
            finally:
                shutil.rmtree(self.temporary_directory, ignore_errors=True)

    def read_outcome(self, key: str) -> Outcome | None:
        """Return the cached outcome, or None if its file is missing or truncated."""
        try:
            return json.loads((self._state_directory / "runs" / f"{key}.json").read_bytes())
        except FileNotFoundError, ValueError:
            return None

    def write_outcome(self, key: str, outcome: Outcome) -> None:
        self._write_json(self._state_directory / "runs" / f"{key}.json", outcome)

    def archive_result(self) -> None:
        """Move the published result to `superseded`, since the new study may differ from it."""
        self._archive_files(self._read_published_names())
        self._write_state([])

    def publish_result(self, result: Result, *, report: bool, workbook: bool = False) -> None:
        """Stage `result` and move it into the directory. Delete the last archive if it is identical."""
        staging = result.save(self.temporary_directory / "result", report=report, workbook=workbook)
        names = sorted((path.name for path in staging.iterdir()), key=_get_publication_order)
        archive = self._superseded / str(self._get_last_archive_number())
        self._archive_files(names)
        self._write_state(names)
        for name in names:
            (staging / name).rename(self._path / name)
        files = [path.relative_to(archive) for path in archive.rglob("*") if path.is_file()]
        if files and len(filecmp.cmpfiles(archive, self._path, files, shallow=False)[0]) == len(files):
            (archive / RECORD_FILE).unlink(missing_ok=True)
            shutil.rmtree(archive)
            if not any(self._superseded.iterdir()):
                self._superseded.rmdir()

    def _archive_files(self, names: list[str]) -> None:
        archive = self._superseded / str(self._get_last_archive_number() + 1)
        for path in sorted(self._path.iterdir(), key=lambda path: -_get_publication_order(path.name)):
            if path.name in names:
                archive.mkdir(parents=True, exist_ok=True)
                path.rename(archive / path.name)
        if archive.is_dir():
            _log.info("Moved the earlier result to %s. It is kept unless the new one is identical.", archive)

    def _get_last_archive_number(self) -> int:
        numbers = (int(path.name) for path in self._superseded.glob("*") if path.name.isdecimal())
        return max(numbers, default=0)

    def _read_published_names(self) -> list[str]:
        try:
            state = json.loads((self._state_file).read_bytes())
            if state["format_version"] <= FORMAT_VERSION:
                return list(state["published"])
        except FileNotFoundError:
            return []
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self._state_file} is damaged. Choose a new directory.") from error
        raise InputError(f"{self._path} is from a newer speciesbridge. Upgrade, or choose a new directory.")

    def _write_state(self, published: list[str]) -> None:
        self._write_json(self._state_file, {"format_version": FORMAT_VERSION, "published": published})

    def _write_json(self, path: Path, content: Mapping[str, object]) -> None:
        staged_path = self.temporary_directory / path.name
        with staged_path.open("w", encoding="utf-8") as file:
            file.write(json.dumps(content))
            file.flush()
            os.fsync(file.fileno())
        staged_path.replace(path)


def _get_publication_order(name: str) -> int:
    return _COMPLETION_MARKER_FILES.index(name) if name in _COMPLETION_MARKER_FILES else -1
