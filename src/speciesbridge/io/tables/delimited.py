"""Rows of delimited text and workbooks, with delimiter detection."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from speciesbridge import limits
from speciesbridge.errors import InputError
from speciesbridge.files import read_chunks, read_start
from speciesbridge.io.tables.workbook import format_row, is_workbook, read_workbook_cells

Row = list[str]


def iterate_lines(text: str) -> Iterator[str]:
    """Yield lines with their endings. Unlike in `splitlines`, only `\\n` ends a line."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def split_rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[Row]:
    """Yield the cells of each record, trimmed."""
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            yield list(map(str.strip, row))
    except csv.Error as error:
        raise InputError(f"{name} cannot be split into cells ({error}). Is a quote unclosed?") from error


def skip_rows(text: str, row_count: int, delimiter: str, name: str) -> str:
    """Return `text` without its first `row_count` records, each of which may span several lines."""
    offset = 0

    def iterate_counted_lines() -> Iterator[str]:
        nonlocal offset
        for line in iterate_lines(text):
            offset += len(line)
            yield line

    list(islice(split_rows(iterate_counted_lines(), delimiter, name), row_count))
    return text[offset:]


def count_filled_cells(row: Row) -> int:
    return len(row) - row.count("")


def pad_row(row: Row, width: int) -> Row:
    return row + [""] * (width - len(row))


def find_delimiter(text: str) -> str:
    """Return the delimiter that splits most of the first lines into the same number of cells."""
    lines = [line for line in islice(iterate_lines(text[: 2**20]), 60) if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines

    def score_delimiter(delimiter: str) -> int:
        if not any(delimiter in line for line in lines):
            return 0
        try:
            widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1)
        except csv.Error:
            return 0
        # R writes a header that is one cell short.
        return max((count + min(1, widths[width - 1]) for width, count in widths.items()), default=0)

    scores = {delimiter: score_delimiter(delimiter) for delimiter in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    return " " if scores[best] < min(2, len(lines)) and score_delimiter(" ") > scores[best] else best


def read_rows(path: Path, delimiter: str | None = None, *, heading: str | None = None) -> list[Row]:
    """Read the nonempty rows of a small table, such as a sample sheet. `heading` selects a worksheet."""
    rows: Iterator[Row]
    if is_workbook(path):
        rows = map(format_row, read_workbook_cells(path, heading))
    else:
        lines = (line for chunk in read_chunks(path) for line in iterate_lines(chunk))
        rows = split_rows(lines, delimiter or find_delimiter(read_start(path)), path.name)
    nonempty_rows: list[Row] = []
    row_count = width = 0
    while batch := list(islice(rows, 100)):
        row_count, width = row_count + len(batch), max(width, 1, *map(len, batch))
        limits.check_size(row_count, width, path.name, limits.MAX_SHEET_CELLS)
        nonempty_rows += filter(any, batch)
    if not nonempty_rows:
        raise InputError(f"{path.name} is empty.")
    return nonempty_rows
