"""Run directories: one TSV per table, and run.json. They are written atomically."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.model.tsv import format_tsv, read_tsv
from speciesbridge.parallel import map_in_threads
from speciesbridge.staging import flush_files, open_staging_directory

FORMAT_VERSION = 2  # version 1 did not escape text
RECORD_FILE = "run.json"
_DTYPE_BY_KIND = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}

Tables = Mapping[str, pd.DataFrame]
Record = Mapping[str, Any]


def check_output_directory(directory: Path) -> None:
    """Raise an InputError if `directory` is not empty or cannot be created."""
    directory = directory.expanduser().resolve()
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"{directory} already exists and is never overwritten. Choose a new directory.")
    if directory == Path.cwd() or os.path.ismount(directory):
        raise InputError(
            f"A run needs a directory of its own. Choose a new one, such as {directory / 'run'}."
        )
    parent = next(path for path in directory.parents if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot create {directory}: {parent} is not a writable directory.")


@contextmanager
def create_directory_atomically(directory: Path) -> Iterator[Path]:
    """Yield a hidden staging directory, which is renamed to `directory` if the block succeeds."""
    check_output_directory(directory)
    directory = directory.expanduser().resolve()
    with open_staging_directory(directory) as staging:
        try:
            yield staging
            flush_files(staging)
        except FileNotFoundError:  # a concurrent writer that finished first has deleted `staging`
            check_output_directory(directory)
            raise
        check_output_directory(directory)
        if directory.exists():
            directory.rmdir()
        # In a race the second rename fails, because its destination is not empty.
        staging.rename(directory)


def flatten_index(table: pd.DataFrame) -> pd.DataFrame:
    """Convert a named index to columns, and drop an unnamed one."""
    return table.reset_index(drop=not any(table.index.names))


def write_run(directory: Path, tables: Tables, record: Record) -> None:
    """Write the tables, then the record with each table's layout. Missing text is stored as ""."""
    flat_tables = {name: flatten_index(table) for name, table in tables.items()}

    def write_table(name: str) -> None:
        (directory / f"{name}.tsv").write_bytes(format_tsv(flat_tables[name]).encode())

    list(map_in_threads(write_table, sorted(tables, key=lambda name: -tables[name].size)))
    layouts = {}
    for name, flat in flat_tables.items():
        dtypes = {column: _DTYPE_BY_KIND.get(dtype.kind, "str") for column, dtype in flat.dtypes.items()}
        index_names = list(filter(None, tables[name].index.names))
        layouts[name] = {"rows": len(flat), "index": index_names, "columns": dtypes}
    stored = {"format_version": FORMAT_VERSION, **record, "tables": layouts}
    text = json.dumps(stored, indent=2, ensure_ascii=False, allow_nan=False)
    (directory / RECORD_FILE).write_text(text + "\n", encoding="utf-8")


def read_run(directory: Path) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """Read the tables and record that `write_run` wrote, in this or an earlier format version."""
    if not (directory / RECORD_FILE).is_file():
        raise InputError(f"{directory} is not a finished run: it has no {RECORD_FILE}.")
    with detect_corruption(directory):
        record = json.loads((directory / RECORD_FILE).read_text(encoding="utf-8"))
        if (version := record.pop("format_version")) > FORMAT_VERSION:
            raise InputError(
                f"{directory} has format version {version}, from a newer speciesbridge. Upgrade to open it."
            )
        tables = {}
        for name, layout in record.pop("tables").items():
            if not name.isidentifier():
                raise ValueError(f"{name!r} is not a table name")
            table = read_tsv(directory / f"{name}.tsv", layout["columns"], is_escaped=version > 1)
            if len(table) != layout["rows"]:
                raise ValueError(f"{name}.tsv has {len(table)} rows, not {layout['rows']}")
            tables[name] = table.set_index(layout["index"]) if layout["index"] else table
        return tables, record


@contextmanager
def detect_corruption(directory: Path) -> Iterator[None]:
    """Convert the errors that invalid content of `directory` causes to an InputError."""
    try:
        yield
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"The run in {directory} is damaged or was edited: {cause}") from error
