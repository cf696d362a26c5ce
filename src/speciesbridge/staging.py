"""Atomic writes: output is staged in a hidden directory beside its destination, then renamed."""

import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ID_LENGTH = 8


@contextmanager
def open_staging_directory(destination: Path) -> Iterator[Path]:
    """Yield a temporary directory, from which the block must create `destination`.

    An OSError of the block names `destination`, since that of a failed write names no file.
    """
    staging = destination.with_name(f".{destination.name}.{uuid.uuid4().hex[:_ID_LENGTH]}.partial")
    try:
        staging.mkdir(parents=True)
        yield staging
    except OSError as error:
        if error.errno is None or not Path(error.filename or staging).is_relative_to(staging):
            raise
        raise OSError(error.errno, f"{os.strerror(error.errno)}. Not saved", str(destination)) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    delete_staging_directories(destination)


def delete_staging_directories(destination: Path) -> None:
    """Delete what killed processes staged for `destination`. Call it only once no writer can succeed."""
    for staging in destination.parent.glob(f".{glob.escape(destination.name)}.{'?' * _ID_LENGTH}.partial"):
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def create_file_atomically(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a staged path, which is renamed to `path` if the block succeeds."""
    with open_staging_directory(path) as staging:
        yield staging / path.name
        flush_files(staging)
        if not overwrite:
            path.touch(exist_ok=False)  # in a race for `path`, the second writer fails here
        (staging / path.name).replace(path)


def flush_files(directory: Path) -> None:
    """Write the files below `directory` to the disk. A network file system reports a full disk only then."""
    for path in filter(Path.is_file, directory.rglob("*")):
        with path.open("rb+") as file:
            os.fsync(file.fileno())
