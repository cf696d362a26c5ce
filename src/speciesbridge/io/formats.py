"""Selection of the reader for a local input that is neither a GEO file nor an AnnData."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.io.archives import is_collection
from speciesbridge.io.frames import read_frame, to_string_table
from speciesbridge.io.r_files import is_r_file, read_r_table
from speciesbridge.io.raw import RawData
from speciesbridge.io.sheets.reader import find_named_samples
from speciesbridge.io.tables.delimited import pad_row, read_rows
from speciesbridge.io.tables.reader import read_table
from speciesbridge.io.tables.settings import TableSettings
from speciesbridge.model.load_options import LoadOptions


def read_expression_file(path: Path, options: LoadOptions) -> RawData:
    """Read a table, a workbook, an R file, or a directory or archive of one file per sample."""
    settings = build_table_settings(options)
    if is_collection(path):
        from speciesbridge.io.sample_files import read_collection

        return read_collection(path, settings)
    if is_r_file(path):
        frame, notes = read_r_table(path)
        raw = read_frame(frame, settings, path.name)
        return replace(raw, files=(path,), notes=(*notes, *raw.notes))
    return read_table(path, settings)


def build_table_settings(options: LoadOptions) -> TableSettings:
    tx2gene = None if options.tx2gene is None else _read_tx2gene(options.tx2gene)
    return TableSettings(options.columns, partial(_find_sheet_columns, options.samples), tx2gene)


def _find_sheet_columns(sheet: Any, labels: Sequence[str]) -> list[int]:
    named = set() if sheet is None else find_named_samples(sheet, labels)
    return [i for i, label in enumerate(labels) if label in named]


def _read_tx2gene(source: Any) -> pd.DataFrame:
    if isinstance(source, Path):
        rows = read_rows(source)
        # The first row stays in the table, where a header matches no transcript.
        width = max(map(len, rows))
        header = [""] * (width - len(rows[0])) + rows[0]
        table = pd.DataFrame([pad_row(row, width) for row in rows], columns=header, dtype=object)
    elif isinstance(source, Mapping | pd.Series | pd.DataFrame):
        frame = source if isinstance(source, pd.DataFrame) else pd.Series(source).to_frame()
        has_range_index = isinstance(frame.index, pd.RangeIndex)
        table = to_string_table(frame if has_range_index else frame.reset_index(allow_duplicates=True))
    else:
        raise InputError("tx2gene must be a file, a DataFrame, or a Series or dict by transcript.", "tx2gene")
    if table.shape[1] < 2:
        raise InputError("The tx2gene table needs a column of transcripts and one of genes.", "tx2gene")
    return table
