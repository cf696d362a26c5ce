"""Expression tables in text files, workbooks and GCT files."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from speciesbridge import limits
from speciesbridge.errors import InputError
from speciesbridge.files import open_bytes, read_chunks, read_first_bytes
from speciesbridge.io.raw import RawData
from speciesbridge.io.tables.delimited import find_delimiter, iterate_lines, pad_row, skip_rows, split_rows
from speciesbridge.io.tables.grid import Block, Grid
from speciesbridge.io.tables.layout import PREVIEW_ROWS, Layout, find_layout, read_preview
from speciesbridge.io.tables.matrix import interpret_grid
from speciesbridge.io.tables.settings import DEFAULT_SETTINGS, TableSettings
from speciesbridge.io.tables.workbook import format_row, is_workbook, read_workbook_cells


def read_table(path: Path, settings: TableSettings = DEFAULT_SETTINGS) -> RawData:
    """Read an expression table, in either orientation."""
    grid, metadata = read_grid(path)
    return replace(interpret_grid(grid, path.name, settings, metadata), files=(path,))


def read_grid(path: Path) -> tuple[Grid, pd.DataFrame]:
    """Return a table's cells, and the text rows under its header with one row per numeric column."""
    layout, blocks = (_parse_workbook if is_workbook(path) else _parse_text)(path)
    grid = layout.parser.concatenate_blocks(blocks)
    declared = layout.declared_row_count
    if declared is not None and declared != (actual := int((grid.text != "").any(axis=1).sum())):
        raise InputError(f"{path.name} declares {declared:,} genes but has {actual:,}. Is it truncated?")
    columns = layout.parser.number_columns
    metadata = pd.DataFrame({row[0]: [row[i] for i in columns] for row in layout.metadata_rows}, dtype=object)
    return grid, metadata


def _parse_workbook(path: Path) -> tuple[Layout, Iterator[Block]]:
    rows = read_workbook_cells(path)
    first_rows = list(islice(rows, PREVIEW_ROWS))
    preview = read_preview(map(format_row, first_rows))
    width = max(map(len, preview), default=0)  # workbook rows have no trailing empty cells
    layout = find_layout([pad_row(row, width) for row in preview], path.name)
    return layout, layout.parser.parse_typed_rows(chain(first_rows[layout.start :], rows))


def _parse_text(path: Path) -> tuple[Layout, Iterator[Block]]:
    chunks = read_chunks(path)
    head = next(chunks, "")
    while head.count("\n") < 20 and len(head) < limits.MAX_LINE_CHARACTERS and (chunk := next(chunks, "")):
        head += chunk
    delimiter = find_delimiter(head)
    layout = find_layout(read_preview(split_rows(iterate_lines(head), delimiter, path.name)), path.name)
    _check_estimated_size(path, head, delimiter, len(layout.parser.number_columns))
    body = skip_rows(head, layout.start, delimiter, path.name)
    return layout, layout.parser.parse_chunks(chain([body], chunks), delimiter)


def _check_estimated_size(path: Path, head: str, delimiter: str, width: int) -> None:
    """Extrapolate the row count from `head`, to reject an oversized table before reading it."""
    file_size = path.stat().st_size
    if file_size * limits.MAX_COMPRESSION_RATIO < limits.MAX_VALUES:
        return
    row_count = min(head.count("\n"), head.count(delimiter) // width)
    character_bytes = 2 if b"\0" in read_first_bytes(path) else 1  # UTF-16
    rows_per_byte = row_count / character_bytes / len(head.encode())
    with open_bytes(path) as (content, file):
        # gzip reads ahead, so the compression ratio is accurate only after several megabytes.
        while file.tell() < 2**21 and content.tell() < 2**26 and content.read(2**20):
            row_estimate = rows_per_byte * file_size * content.tell() / file.tell()
            if file.tell() > 2**18 and 4 * row_estimate < min(limits.MAX_VALUES / width, limits.MAX_NAMES):
                return
    limits.check_size(int(0.9 * row_estimate), width, path.name)
