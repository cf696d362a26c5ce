"""The app's data directory: uploads, forms, job records, run directories and temporary files."""

import os
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO

import filelock
import platformdirs

from speciesbridge.errors import InputError, format_items
from speciesbridge.staging import flush_files

_LOCK_FILE = "app.lock"
_UPLOAD_ID = "[0-9a-f]{16}"
_DELETED_SUFFIX = ".deleted"
_MAX_NAME_BYTES = 200
_UNUSED_UPLOAD_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Workspace:
    """An upload is `uploads/ID/NAME/FILE...`, and is never modified, so that a run's command repeats it."""

    directory: Path

    @property
    def uploads(self) -> Path:
        return self.directory / "uploads"

    @property
    def forms(self) -> Path:
        return self.directory / "forms"

    @property
    def jobs(self) -> Path:
        return self.directory / "jobs"

    @property
    def runs(self) -> Path:
        return self.directory / "runs"

    @property
    def temporary(self) -> Path:
        return self.directory / "temporary"

    def save_upload(self, files: Sequence[tuple[str, IO[bytes]]]) -> str:
        """Store (name, content) pairs atomically, and return the upload's identifier."""
        names = [_sanitize_file_name(name) for name, _ in files]
        if not names:
            raise InputError("The upload contains no file.")
        if len({name.casefold() for name in names}) < len(names):
            raise InputError(
                f"The names of the files are not unique: {format_items(names)}. "
                "Upload a zip archive of their directories."
            )
        upload_id = uuid.uuid4().hex[:16]
        # A dataset is named after its directory if it has several files, or a name such as counts.csv.
        dataset_name = names[0].partition(".")[0] if len(names) == 1 else "sample_files"
        with tempfile.TemporaryDirectory(dir=self.temporary) as parent:
            staging = Path(parent) / upload_id
            (staging / dataset_name).mkdir(parents=True)
            for name, (_, content) in zip(names, files, strict=True):
                with (staging / dataset_name / name).open("xb") as file:
                    shutil.copyfileobj(content, file)
            flush_files(staging)
            staging.rename(self.uploads / upload_id)
        return upload_id

    def list_upload_files(self, upload_id: object) -> list[Path]:
        """Return the files of an upload, or none if `upload_id` is not the identifier of one."""
        if not isinstance(upload_id, str) or not re.fullmatch(_UPLOAD_ID, upload_id):
            return []
        return sorted((self.uploads / upload_id).glob("*/*"))

    def get_upload_path(self, upload_id: object, parameter: str) -> Path:
        """Return an upload's only file, or the directory of its files."""
        if not (files := self.list_upload_files(upload_id)):
            raise InputError("This upload no longer exists. Choose the file again.", parameter)
        return files[0] if len(files) == 1 else files[0].parent

    def delete_upload(self, upload_id: str) -> None:
        if self.list_upload_files(upload_id):
            self.delete_directory(self.uploads / upload_id)

    def expire_upload(self, upload_id: str) -> None:
        """Make an upload eligible for `delete_expired_uploads`."""
        os.utime(self.uploads / upload_id, (0, 0))

    def delete_directory(self, directory: Path) -> None:
        """Delete a run or an upload atomically, so that a killed app leaves no subset of its files."""
        # Renaming within one directory needs no free space.
        shutil.rmtree(directory.rename(directory.with_name(f".{directory.name}{_DELETED_SUFFIX}")))

    def delete_expired_uploads(self, used_ids: Collection[str]) -> None:
        """Delete the uploads that are older than a week and not in `used_ids`."""
        for path in self.uploads.iterdir():
            if path.name not in used_ids and time.time() - path.stat().st_mtime > _UNUSED_UPLOAD_SECONDS:
                self.delete_upload(path.name)

    def strip_upload_directories(self, text: str) -> str:
        """Reduce each path of an uploaded file in `text` to the file's name."""
        return re.sub(rf"{re.escape(str(self.uploads))}[/\\]{_UPLOAD_ID}[/\\]([^/\\]+[/\\])?", "", text)


@contextmanager
def open_workspace(directory: Path | None) -> Iterator[Workspace]:
    """Create or reopen a data directory that only its owner can access, and lock it for this process."""
    directory = (directory or platformdirs.user_data_path("speciesbridge") / "app").expanduser().resolve()
    directory.mkdir(parents=True, exist_ok=True)
    workspace = Workspace(directory)
    # The app changes the directory's permissions and deletes files in it, so it must not adopt another one.
    if any(directory.iterdir()) and not (workspace.jobs.is_dir() and workspace.uploads.is_dir()):
        raise InputError(f"{directory} is not empty and was not created by the app. Choose a new directory.")
    directory.chmod(0o700)
    os.umask(0o077)
    for path in (workspace.jobs, workspace.uploads, workspace.runs):
        path.mkdir(exist_ok=True)
    try:
        lock = filelock.FileLock(directory / _LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another instance of the app is using {directory}. Open the address that it printed, stop it, "
            "or choose another --data-directory."
        ) from None
    with lock:
        for path in (workspace.temporary, *directory.glob(f"*/.*{_DELETED_SUFFIX}")):
            shutil.rmtree(path, ignore_errors=True)
        workspace.temporary.mkdir(exist_ok=True)
        yield workspace


def _sanitize_file_name(name: str) -> str:
    """Return a visible file name with no directory, control character or character that Windows forbids."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"|?*]', "_", PureWindowsPath(name).name)
    return name.encode(errors="replace")[-_MAX_NAME_BYTES:].decode(errors="ignore").strip(". ") or "file"
