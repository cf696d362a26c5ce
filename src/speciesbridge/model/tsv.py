"""Tables as TSV files in which a spreadsheet evaluates no text as a formula."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_ESCAPE = "'"
_ESCAPED_PREFIXES = pa.array(["=", "+", "-", "@", "\t", "\r", "\n", _ESCAPE], pa.large_string())
_NEEDS_QUOTES = r'[\t\r\n"]'


def format_tsv(table: pd.DataFrame) -> str:
    """Format floats with 7 significant digits. Many times faster than `to_csv` with a float format."""
    header = _format_texts(_to_text_array(table.columns))
    lines = [_join_rows(header, len(header), "\t")]
    if table.size:
        lines.append(_join_rows(_format_cells(table), table.shape[1], "\t"))
    joined = pa.concat_arrays(lines)
    return _join_rows(joined, len(joined), "\n")[0].as_py() + "\n"


def read_tsv(path: Path, dtypes: dict[str, str], *, is_escaped: bool) -> pd.DataFrame:
    """Read the output of `format_tsv`. Raise a ValueError unless its columns are those of `dtypes`."""
    names = _escape_texts(_to_text_array(dtypes)).to_pylist() if is_escaped else dtypes
    header = dict(zip(names, dtypes.values(), strict=True))
    na_values = {name: [""] for name, dtype in header.items() if dtype == "float64"}
    table = pd.read_csv(path, sep="\t", dtype=header, keep_default_na=False, na_values=na_values)
    if list(table.columns) != list(header):
        raise ValueError(f"{path.name} must have the columns {', '.join(dtypes)}")
    for name, dtype in header.items():
        if is_escaped and dtype == "str":
            table[name] = table[name].str.removeprefix(_ESCAPE)
    return table.set_axis(list(dtypes), axis="columns")


def _format_cells(table: pd.DataFrame) -> pa.Array:
    """Return the text of every cell, row by row."""
    is_float = np.array([dtype.kind == "f" for dtype in table.dtypes])
    floats = table.iloc[:, is_float].to_numpy(np.float64, na_value=np.nan)
    # Each distinct bit pattern is formatted once, since rounded columns share few.
    codes, distinct = pd.factorize(floats.ravel(order="F").view(np.int64))
    texts = [_format_floats(distinct.view(np.float64))]
    texts += [_format_column(column) for _, column in table.iloc[:, ~is_float].items()]
    indices = np.empty(table.shape[::-1], np.int64)
    indices[is_float] = codes.reshape(-1, len(table))
    indices[~is_float] = len(distinct) + np.arange(table.size - floats.size).reshape(-1, len(table))
    return pa.concat_arrays(texts).take(indices.T.ravel())


def _format_floats(values: np.ndarray) -> pa.Array:
    text = ("%.7g\t" * len(values) % tuple(values.tolist())).replace("nan", "")
    return pc.split_pattern(pa.array([text], pa.large_string()), "\t").flatten()[:-1]


def _format_column(column: pd.Series) -> pa.Array:
    if column.dtype == bool:
        return pa.array(["False", "True"], pa.large_string()).take(column.to_numpy(np.int8))
    if column.dtype.kind in "iu":
        return _to_arrow_strings(column)
    if isinstance(column.dtype, pd.StringDtype):
        return _format_texts(_to_arrow_strings(column))
    return _format_texts(_to_text_array(column.to_numpy(object, na_value="").tolist()))


def _to_arrow_strings(column: pd.Series) -> pa.Array:
    return pa.table([column], ["values"])[0].cast(pa.large_string()).fill_null("").combine_chunks()


def _to_text_array(values: Iterable[object]) -> pa.Array:
    return pa.array(list(map(str, values)), pa.large_string())


def _escape_texts(texts: pa.Array) -> pa.Array:
    is_formula = pc.is_in(pc.utf8_slice_codeunits(texts, 0, 1), _ESCAPED_PREFIXES)
    if not is_formula.true_count:
        return texts
    return pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, _ESCAPE), texts)


def _format_texts(texts: pa.Array) -> pa.Array:
    texts = _escape_texts(texts)
    # One search of the whole column is much faster than one for each cell.
    if not pc.match_substring_regex(_join_rows(texts, len(texts), ""), _NEEDS_QUOTES).true_count:
        return texts
    quoted = _to_text_array('"' + text.replace('"', '""') + '"' for text in texts.to_pylist())
    return pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), quoted, texts)


def _join_rows(texts: pa.Array, width: int, separator: str) -> pa.Array:
    """Join each `width` consecutive texts. A `width` of 0 gives one empty text."""
    offsets = np.arange(0, len(texts) + 1, width) if width else [0, 0]
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, texts), pa.scalar(separator, texts.type))
