"""Parsing of a table body into text columns and numeric columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pandas as pd

from speciesbridge import limits
from speciesbridge.errors import InputError
from speciesbridge.io.tables.arrow import parse_in_bulk
from speciesbridge.io.tables.delimited import Row, count_filled_cells, iterate_lines, pad_row, split_rows
from speciesbridge.io.tables.numbers import PLAIN, NumberStyle, parse_numbers
from speciesbridge.io.tables.workbook import format_cell, format_row
from speciesbridge.parallel import map_in_threads, run_in_blocks

# Blocks are merged into slabs: freed large arrays return to the system, while small ones may not.
_SLAB_VALUES = 2**24
_TASK_VALUES = 2**21
_SCRATCH_BYTES = 30_000_000
# Text by row and column, and values by column and row, so that each sample is contiguous.
Block = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Grid:
    """The text columns and the float64 columns of one table, both with a RangeIndex."""

    text: pd.DataFrame
    values: pd.DataFrame


def parse_body(
    chunks: Iterable[str],
    header: Sequence[str],
    *,
    name: str,
    text_columns: Sequence[int] = (0,),
    delimiter: str = "\t",
    style: NumberStyle = PLAIN,
) -> Grid:
    """Parse the lines below a header. An invalid number raises an InputError that names its cell."""
    parser = BodyParser(header, text_columns, name, style)
    return parser.concatenate_blocks(parser.parse_chunks(chunks, delimiter))


class BodyParser:
    """Parses lines or rows into a `Grid`, given the indices of the text columns."""

    def __init__(self, header: Sequence[str], text_columns: Sequence[int], name: str, style: NumberStyle):
        self.header, self.name, self.style = list(header), name, style
        self.text_columns = sorted(text_columns)
        self.number_columns = sorted(set(range(len(header))) - set(text_columns))
        self.named_width = max((i + 1 for i, label in enumerate(header) if label), default=0)
        self._is_text = np.isin(np.arange(len(header)), self.text_columns)
        self._batch_size = 1 + 200_000 // max(1, len(header))
        if not self.number_columns:
            raise InputError(f"{name} has no column of numbers.")

    def parse_chunks(self, chunks: Iterable[str], delimiter: str) -> Iterator[Block]:
        """Parse chunks of regular lines in bulk, and any others cell by cell."""

        def parse_chunk(chunk: str) -> list[Block]:
            block = self._parse_regular_chunk(chunk, delimiter)
            if block is None and "\n\n" in chunk:
                chunk = re.sub("\n\n+", "\n", chunk).lstrip("\n")
                block = self._parse_regular_chunk(chunk, delimiter)
            rows = split_rows(iterate_lines(chunk), delimiter, self.name)
            return [block] if block else list(self.parse_rows(rows))

        # Freeing one large block raises glibc's mmap threshold. Otherwise each chunk's temporary arrays
        # are mapped anew, which adds half to the parsing time.
        np.empty(_SCRATCH_BYTES, np.uint8)
        return chain.from_iterable(map_in_threads(parse_chunk, chunks))

    def _parse_regular_chunk(self, chunk: str, delimiter: str) -> Block | None:
        parsed = parse_in_bulk(chunk, delimiter, self._is_text, self.style)
        if parsed is None:
            return None
        text, values = parsed
        if self._may_have_other_rows(text):
            return None
        cells = np.array(text, dtype=object).reshape(len(values), len(self.text_columns))
        return cells, values.T[~self._is_text]

    def _may_have_other_rows(self, text: list[str]) -> bool:
        """Whether the text cells suggest a comment or a repeated header."""
        return "\n#" in "\n".join(["", *text]) or bool(self.header[0] and self.header[0] in text)

    def parse_typed_rows(self, rows: Iterator[list]) -> Iterator[Block]:
        """Parse a workbook's rows. Numbers are used as they are, unless a batch has irregular rows."""
        while batch := list(islice(rows, self._batch_size)):
            if block := self._parse_regular_cells(np.array(batch, dtype=object)):
                yield block
            else:
                yield from self.parse_rows(pad_row(format_row(row), len(self.header)) for row in batch)

    def _parse_regular_cells(self, cells: np.ndarray) -> Block | None:
        if cells.shape[1] < len(self.header) or (cells[:, len(self.header) :] != "").any():
            return None
        text = [format_cell(cell) for cell in cells[:, self.text_columns].flat]
        numbers = cells.take(self.number_columns, axis=1)
        is_irregular = np.asarray(np.frompyfunc(type, 1, 1)(numbers)) != np.array(float)
        parsed, is_invalid = parse_numbers([list(map(format_cell, numbers[is_irregular]))], self.style)
        if is_invalid.any() or is_irregular.all(axis=1).any() or self._may_have_other_rows(text):
            return None
        numbers[is_irregular] = parsed[0]
        return np.array(text, dtype=object).reshape(len(cells), -1), numbers.astype(np.float64).T

    def parse_rows(self, rows: Iterable[Row]) -> Iterator[Block]:
        """Parse cells, skipping empty rows, comments and repeated headers."""
        rows = (self._fit_to_header(row) for row in rows if self._is_data_row(row))
        while batch := list(islice(rows, self._batch_size)):
            cells = np.array(batch, dtype=object)
            values, is_invalid = parse_numbers(cells[:, self.number_columns].tolist(), self.style)
            if is_invalid.any():
                i, j = np.argwhere(is_invalid)[0]
                column, row_name = self.number_columns[j], batch[i][min(self.text_columns, default=0)]
                raise create_number_error(self.name, batch[i][column], row_name, self.header[column])
            yield cells[:, self.text_columns], values.T

    def _is_data_row(self, row: Row) -> bool:
        if not any(row) or row == self.header:
            return False
        if count_filled_cells(row) == 1 and row[0] and not re.fullmatch(r"\w\S*", row[0]):  # a footnote
            return False
        return not (row[0].startswith("#") and count_filled_cells(row) < self.named_width / 2 + 1)

    def _fit_to_header(self, row: Row) -> Row:
        width = len(self.header)
        # A single cell is a gene without values, but any other short row is misaligned.
        if any(row[width:]) or 1 < len(row) < min(self.named_width, self.number_columns[-1] + 1):
            raise InputError(
                f"In {self.name}, the row of {row[0][:60]!r} has {len(row)} cells where the header has "
                f"{width}. Is the file cut off, or does a cell contain the delimiter?"
            )
        return pad_row(row[:width], width)

    def concatenate_blocks(self, blocks: Iterable[Block]) -> Grid:
        """Concatenate blocks, checking the size limit after each."""
        texts, row_count = [], 0
        slabs: list[np.ndarray] = []
        pending: list[np.ndarray] = []
        for text, block in blocks:
            row_count += len(text)
            limits.check_size(row_count, len(self.number_columns), self.name)
            texts.append(text)
            pending.append(block)
            if sum(map(np.size, pending)) > _SLAB_VALUES:
                slabs, pending = [*slabs, np.concatenate(pending, axis=1)], []
        cells = np.concatenate(texts) if texts else np.empty((0, len(self.text_columns)), dtype=object)
        values = np.empty((len(self.number_columns), row_count))

        def fill_columns(columns: slice) -> None:
            np.concatenate([block[columns] for block in slabs + pending], axis=1, out=values[columns])

        if texts:
            run_in_blocks(fill_columns, len(values), _TASK_VALUES // max(1, row_count))
        return Grid(
            pd.DataFrame(cells, columns=[self.header[i] for i in self.text_columns], dtype=object),
            pd.DataFrame(values.T, columns=[self.header[i] for i in self.number_columns], copy=False),
        )


def create_number_error(name: str, cell: object, row: object, column: object) -> InputError:
    return InputError(
        f"In {name}, {str(cell)[:60]!r} in row {str(row)[:60]!r}, column {str(column)!r} is not a number. "
        "Correct it, or leave the cell empty if the value is missing."
    )
