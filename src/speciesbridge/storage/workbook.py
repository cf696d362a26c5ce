"""A run as one Excel workbook, in which text stays text."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from speciesbridge.errors import InputError
from speciesbridge.staging import create_file_atomically
from speciesbridge.storage.run_directory import Record, Tables, flatten_index

_MAX_ROW_COUNT = 1_048_575  # Excel's limit, less the header
_MAX_COLUMN_COUNT = 16_384
_MAX_TEXT_LENGTH = 32_767
_TRUNCATION_MARKER = " [truncated; see the TSV file]"
_MAX_COLUMN_WIDTH = 60
_CREATION_TIME = datetime(2000, 1, 1, tzinfo=UTC)  # fixed, so that one run always gives the same bytes


def write_workbook(path: Path, summary: str, tables: Tables, record: Record) -> None:
    """Write the summary, a sheet per table and the record. The write is atomic and replaces no file."""
    _check_destination(path, tables)
    sheets = {
        "summary": pd.DataFrame({"summary": summary.split("\n")}),
        **{name: flatten_index(table) for name, table in tables.items()},
        "record": pd.DataFrame(list(_flatten_record(record)), columns=["field", "value"]),
    }
    with create_file_atomically(path) as staged_path:
        workbook = Workbook(staged_path, {"constant_memory": True, "tmpdir": staged_path.parent})
        workbook.set_properties({"created": _CREATION_TIME})
        for name, table in sheets.items():
            _add_sheet(workbook, name, table)
        try:
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError


def _check_destination(path: Path, tables: Tables) -> None:
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"Excel opens a workbook only if its name ends in .xlsx, and {path} does not.")
    if path.exists():
        raise InputError(f"{path} already exists and is never overwritten. Choose a new name.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no directory {path.parent}.")
    if not os.access(path.parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: {path.parent} is not a writable directory.")
    for name, table in tables.items():
        limits = {"rows": _MAX_ROW_COUNT, "columns": _MAX_COLUMN_COUNT}
        for count, (axis, limit) in zip(flatten_index(table).shape, limits.items(), strict=True):
            if count > limit:
                raise InputError(
                    f"The table {name!r} has {count:,} {axis} and Excel holds {limit:,}. "
                    "Use `save`, which writes TSV files."
                )


def _add_sheet(workbook: Workbook, name: str, table: pd.DataFrame) -> None:
    sheet, bold = workbook.add_worksheet(name), workbook.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    for column_index, (title, column) in enumerate(table.head(100).items()):
        texts = [str(title), *(value for value in column if isinstance(value, str))]
        sheet.set_column(column_index, column_index, min(max(8, *map(len, texts)), _MAX_COLUMN_WIDTH) + 4)
        sheet.write_string(0, column_index, str(title), bold)
    if table.shape[1] > 1:
        sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    for row_index, values in enumerate(table.to_numpy(object, na_value="").tolist(), 1):
        for column_index, value in enumerate(values):
            # `write` would convert "=1+1" to a formula, and a URL to a link.
            if isinstance(value, bool):
                sheet.write_boolean(row_index, column_index, value)
            elif not isinstance(value, str) and math.isfinite(value):
                sheet.write_number(row_index, column_index, value)
            elif value:
                sheet.write_string(row_index, column_index, _truncate_text(str(value)))


def _truncate_text(text: str) -> str:
    if len(text) <= _MAX_TEXT_LENGTH:
        return text
    return text[: _MAX_TEXT_LENGTH - len(_TRUNCATION_MARKER)] + _TRUNCATION_MARKER


def _flatten_record(value: Any, field: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, list) and value:
        value = dict(enumerate(value, 1))
    if isinstance(value, Mapping) and value:
        for key, item in value.items():
            yield from _flatten_record(item, f"{field}.{key}" if field else str(key))
    else:
        yield field, json.dumps(value) if isinstance(value, list | Mapping) else value
