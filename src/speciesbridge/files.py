"""Streaming text from plain and compressed files."""

import bz2
import errno
import gzip
import hashlib
import io
import lzma
import math
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from speciesbridge import limits
from speciesbridge.errors import InputError

_ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # written by spreadsheets, in order of precedence
_OPENER_BY_SIGNATURE: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
START_BYTES = 2**16
CHUNK_CHARACTERS = 2**20


def to_path(value: object) -> Path | None:
    """Return the path that an argument names, or None for in-memory data."""
    return Path(value).expanduser() if isinstance(value, str | os.PathLike) else None


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield the decompressed stream and the underlying file, whose position counts compressed bytes."""
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    try:
        with path.open("rb") as file:
            start = file.peek(10)
            opener = next((x for key, x in _OPENER_BY_SIGNATURE.items() if re.match(key, start)), None)
            yield opener(file) if opener else file, file
    except (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError) as error:
        raise InputError(f"{path.name} is cut off or damaged ({error}). Get a fresh copy.") from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # from a write in the block, such as an extraction
            raise
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error


def read_first_bytes(path: Path) -> bytes:
    """Read the first `START_BYTES` of the decompressed content."""
    with open_bytes(path) as (content, _):
        return content.read(START_BYTES)


def is_zip(path: Path) -> bool:
    return read_first_bytes(path).startswith(b"PK\x03\x04")


def compute_sha256(path: Path) -> str:
    """Hash a file as stored, without decompression."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _detect_encoding(path: Path) -> str:
    prefix = read_first_bytes(path)
    if len(prefix) == START_BYTES:
        prefix = prefix.rstrip(bytes(range(128, 256)))  # a truncated multibyte character would exclude UTF-8
    matches = charset_normalizer.from_bytes(prefix, cp_isolation=_ENCODINGS, threshold=math.inf)
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")


def read_chunks(path: Path, size: int = CHUNK_CHARACTERS) -> Iterator[str]:
    """Yield a file's text in chunks of complete lines, with every line ending translated to `\\n`."""
    with open_bytes(path) as (content, file):
        text = io.TextIOWrapper(content, encoding=_detect_encoding(path), errors="replace")
        limits.check_unpacked(path.stat().st_size, path.stat().st_size, path.name)
        while chunk := text.read(size):
            line_end = text.readline(limits.MAX_LINE_CHARACTERS)
            limits.check_unpacked(content.tell(), file.tell(), path.name)
            if len(line_end) == limits.MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{path.name} has a line that exceeds the limit of {len(line_end):,} characters."
                )
            if "\0" in chunk:
                raise InputError(f"{path.name} is not a text table. Save it as CSV, TSV or xlsx.")
            yield (chunk + line_end).removeprefix("\ufeff")


def read_start(path: Path) -> str:
    """Read the first lines of a file, for format detection."""
    return next(read_chunks(path, START_BYTES), "")


def read_text(path: Path) -> str:
    return "".join(read_chunks(path))
