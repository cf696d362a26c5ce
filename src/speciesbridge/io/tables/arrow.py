"""Fast path for regular lines: all cells form one Arrow array, which is cast at once.

CSV readers work column by column, which is slow for thousands of columns.
"""

import numpy as np
import pyarrow as pa

from speciesbridge.io.tables.numbers import NumberStyle, parse_numbers

_NEWLINE, _ZERO = ord("\n"), np.uint8(ord("0"))


def parse_in_bulk(
    chunk: str, delimiter: str, is_text: np.ndarray, style: NumberStyle
) -> tuple[list[str], np.ndarray] | None:
    """Return the text cells in row-major order, and the values by row and column.

    Values are arbitrary in text columns. Returns None if a line needs a CSV reader or has an invalid number.
    """
    data = (chunk if chunk.endswith("\n") else chunk + "\n").encode()
    codes, width = np.frombuffer(data, np.uint8), len(is_text)
    is_end = codes == _NEWLINE
    row_count = int(np.count_nonzero(is_end))
    is_end |= codes == ord(delimiter)
    ends = np.flatnonzero(is_end)
    if len(ends) != row_count * width or (codes[ends[width - 1 :: width]] != _NEWLINE).any():
        return None
    # Cells alternate with delimiters in the array, so that it can use `data` without a copy.
    offsets = np.empty(2 * len(ends) + 1, np.int32)
    offsets[0], offsets[1::2] = 0, ends
    np.add(offsets[1::2], 1, out=offsets[2::2])
    text_indices = (np.arange(row_count)[:, None] * width + np.flatnonzero(is_text)).ravel()
    text = _extract_cells(data, offsets, text_indices)
    ends -= 1
    ends_in_digit = (codes.take(ends) - _ZERO < 10).reshape(row_count, width)
    irregular = np.flatnonzero(~(ends_in_digit | is_text))  # missing values, mostly
    if len(irregular) > len(ends) / 2 or (b'"' in data and any(cell.startswith('"') for cell in text)):
        return None
    characters = data.translate(bytes.maketrans(b",.", b".,")) if style.decimal == "," else data
    is_valid = (ends_in_digit & ~is_text).astype("<u2").view(np.uint8)  # every delimiter is null
    values = _cast_to_numbers(_wrap_strings(characters, offsets, np.packbits(is_valid, bitorder="little")))
    if values is None:
        return None
    values = values[::2]
    if irregular.size:
        parsed, is_invalid = parse_numbers([_extract_cells(data, offsets, irregular)], style)
        if is_invalid.any():
            return None
        values = values.astype(np.float64)
        values[irregular] = parsed[0]
    return text, values.reshape(row_count, width)


def _wrap_strings(data: bytes, offsets: np.ndarray, validity: np.ndarray | None = None) -> pa.Array:
    buffers = (offsets, data) if validity is None else (offsets, data, validity)
    return pa.StringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, buffers))


def _extract_cells(data: bytes, offsets: np.ndarray, indices: np.ndarray) -> list[str]:
    """Return the cells at `indices`, trimmed and unquoted. One that needs a CSV reader keeps its quote."""
    cells = list(map(str.strip, _wrap_strings(data, offsets).take(2 * indices).to_pylist()))
    if b'"' not in data:
        return cells
    return [x[1:-1].strip() if x.count('"') == 2 and x[0] == x[-1] == '"' else x for x in cells]


def _cast_to_numbers(cells: pa.Array) -> np.ndarray | None:
    """Try integers first, since they parse faster and take half the memory."""
    for arrow_type, dtype in ((pa.uint32(), np.uint32), (pa.float64(), np.float64)):
        try:
            cells[:100].cast(arrow_type)  # fail early: a failing cast of all cells is slow
            return np.frombuffer(cells.cast(arrow_type).buffers()[1], dtype, len(cells))
        except pa.ArrowInvalid:
            continue
    return None
