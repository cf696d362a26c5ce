"""Expression data in a DataFrame, and conversion of cells to strings."""

from typing import Any

import numpy as np
import pandas as pd

from speciesbridge import limits
from speciesbridge.errors import InputError
from speciesbridge.io import vocabulary
from speciesbridge.io.raw import RawData
from speciesbridge.io.tables.grid import Grid, create_number_error
from speciesbridge.io.tables.matrix import interpret_grid
from speciesbridge.io.tables.numbers import find_style, is_numeric, parse_numbers
from speciesbridge.io.tables.settings import DEFAULT_SETTINGS, TableSettings
from speciesbridge.io.tables.workbook import format_cell


def to_strings(values: Any) -> list[str]:
    """Convert names or cells to trimmed strings, empty where missing."""
    items = values.tolist() if isinstance(values, pd.Index | pd.Series) else list(values)
    if set(map(type, items)) <= {str}:
        return list(map(str.strip, items))
    cells = pd.Series(items, dtype=object)
    return [format_cell(cell) for cell in cells.where(cells.notna(), None)]


def to_string_table(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert the index, column names and cells to strings."""
    columns = {i: to_strings(frame.iloc[:, i]) for i in range(frame.shape[1])}
    table = pd.DataFrame(columns, index=pd.Index(to_strings(frame.index), dtype=object), dtype=object)
    return table.set_axis(to_strings(frame.columns), axis=1)


def read_frame(
    frame: pd.DataFrame, settings: TableSettings = DEFAULT_SETTINGS, name: str = "the DataFrame"
) -> RawData:
    """Read a DataFrame in either orientation, with identifiers in its index or in a column."""
    limits.check_size(len(frame), frame.shape[1], name)
    if frame.empty:
        raise InputError(f"There are no values in {name}.")
    if frame.columns.nlevels > 1:
        raise InputError("The DataFrame has several levels of column names. Keep only one level.")
    header = to_strings(frame.columns)
    is_object = [dtype.kind not in "iuf" for dtype in frame.dtypes]
    has_range_index = isinstance(frame.index, pd.RangeIndex)
    is_text = np.array(
        [
            (may_be_text and _is_text_column(frame.iloc[:, i], column))
            or ((i == 0 or len(header) < 2000) and column in vocabulary.IDENTIFIER)
            or (i == 0 and has_range_index and column in vocabulary.INDEX_HEADER)
            for i, (column, may_be_text) in enumerate(zip(header, is_object, strict=True))
        ]
    )
    text = to_string_table(frame.iloc[:, is_text].reset_index(drop=True))
    if not (has_range_index and is_text[0]):
        levels = to_string_table(frame.index.set_names([None] * frame.index.nlevels).to_frame(index=False))
        text = pd.concat([levels.set_axis(to_strings(frame.index.names), axis=1), text], axis=1)
    numbers = frame.iloc[:, ~is_text] if is_text.any() else frame
    if np.any(is_object & ~is_text):
        values = _parse_cells(numbers, text.iloc[:, 0], name)
    else:
        values = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
    columns = np.array(header, dtype=object)[~is_text]
    grid = Grid(text.reset_index(drop=True), pd.DataFrame(values, columns=columns, copy=False))
    return interpret_grid(grid, name, settings)


def _is_text_column(column: pd.Series, column_name: str) -> bool:
    cells = [cell for cell in to_strings(column.iloc[:300]) if cell not in vocabulary.MISSING_NUMBERS]
    return column_name in vocabulary.ANNOTATION or sum(map(is_numeric, cells)) < len(cells) / 2


def _parse_cells(numbers: pd.DataFrame, row_names: pd.Series, name: str) -> np.ndarray:
    cells = to_string_table(numbers).to_numpy()
    values, is_invalid = parse_numbers(cells.tolist(), find_style(cells.ravel()[:30_000].tolist(), name))
    if is_invalid.any():
        i, j = np.argwhere(is_invalid)[0]
        raise create_number_error(name, cells[i, j], row_names.iloc[i], numbers.columns[j])
    return values
