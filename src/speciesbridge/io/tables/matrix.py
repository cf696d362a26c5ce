"""Interpretation of a `Grid` as features by samples: orientation, identifiers and annotation."""

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.genes.detection import detect_identifier_type
from speciesbridge.genes.identifiers import match_identifiers
from speciesbridge.hints import Hint
from speciesbridge.io import vocabulary
from speciesbridge.io.raw import RawData
from speciesbridge.io.tables.columns import select_columns
from speciesbridge.io.tables.grid import Grid
from speciesbridge.io.tables.settings import TableSettings
from speciesbridge.io.tables.transcripts import sum_transcripts
from speciesbridge.model.choices import SPECIES


def interpret_grid(
    grid: Grid, name: str, settings: TableSettings, metadata: pd.DataFrame | None = None
) -> RawData:
    """Detect the orientation and the identifiers. `metadata` has one row of text per numeric column."""
    text, values = grid.text, grid.values
    if metadata is None or metadata.empty:
        metadata = pd.DataFrame(index=range(values.shape[1]))
    matrix, header = values.to_numpy(), pd.Index(values.columns, dtype=object)
    unnamed_rows = np.flatnonzero((text.to_numpy() == "").all(axis=1))
    is_blank = np.zeros(len(text), dtype=bool)
    is_blank[unnamed_rows] = np.isnan(matrix[unnamed_rows]).all(axis=1)
    if is_blank.any():
        text, matrix = text[~is_blank], matrix[~is_blank]
    if matrix.size == 0:
        raise InputError(f"{name} has no values.")
    is_padding = np.array([not label and np.isnan(matrix[:, i]).all() for i, label in enumerate(header)])
    if is_padding.any():
        matrix, header, metadata = matrix[:, ~is_padding], header[~is_padding], metadata[~is_padding]
    text = drop_row_numbers(text)
    if not _is_transposed(pd.Index(text.iloc[:, 0], dtype=object), header):
        return read_gene_rows(text, matrix, header, metadata, name, settings)
    if settings.columns:
        message = t"The samples of {name} are in rows. Select them with {Hint(where={'sample': 'NAME'})}."
        raise InputError(message, "columns")
    return _read_sample_rows(text, matrix, header, metadata, name, settings)


def drop_row_numbers(text: pd.DataFrame) -> pd.DataFrame:
    """Drop leading columns that are empty or only number the rows, as R and pandas write them."""
    while text.shape[1] > 1:
        first = text.iloc[:, 0]
        has_row_numbers = text.columns[0] in vocabulary.ROW_NUMBER and first.str.fullmatch(r"\d{1,6}").all()
        next_is_key = text.iloc[:, 1].nunique() > len(text) / 2
        if not ((first == "").all() or (has_row_numbers and next_is_key)):
            break
        text = text.iloc[:, 1:]
    return text


def _is_transposed(rows: pd.Index, columns: pd.Index) -> bool:
    """Whether genes are in columns. The gene axis has gene identifiers, or else is the longer one."""
    short, long = sorted((columns, rows), key=len)
    is_unambiguous = (len(short) < 100 and len(long) >= 1000) or len(long) >= max(10_000, 5 * len(short))
    if is_unambiguous or contains_gene_names(long, 0.5) or not contains_gene_names(short, 0.8):
        return len(columns) > len(rows)
    return short is columns


def contains_gene_names(names: pd.Index, min_fraction: float) -> bool:
    """Whether `min_fraction` of the names are genes, excluding aliases (S1) and Entrez ids (17)."""
    subset = names[:: 1 + len(names) // 1000].tolist()
    identifier_type = detect_identifier_type(subset)
    if identifier_type != "symbol":
        return identifier_type == "ensembl"
    statuses = (match_identifiers(subset, species).statuses for species in SPECIES)
    return any((status == "current").mean() >= min_fraction for status in statuses)


def read_gene_rows(
    text: pd.DataFrame,
    matrix: np.ndarray,
    header: pd.Index,
    metadata: pd.DataFrame | None,
    name: str,
    settings: TableSettings,
) -> RawData:
    """Read a table with one row of `text` and `matrix` per feature, and one row of `metadata` per column."""
    identifiers, symbols, used_columns = _find_identifiers(text)
    selection = select_columns(matrix, header.tolist(), text.columns.tolist(), name, settings)
    is_sample, notes = selection.is_sample, selection.notes
    ignored = [label for i, label in enumerate(text.columns) if i not in used_columns and label]
    if ignored := ignored + selection.annotation:
        notes.insert(0, f"Columns taken for annotation, not samples: {format_items(ignored, 20)}.")
    if not is_sample.all():
        matrix, header = matrix[:, is_sample], header[is_sample]
    raw = RawData(
        pd.DataFrame(matrix, index=identifiers, columns=header, copy=False),
        samples=None if metadata is None or metadata.empty else metadata[is_sample].set_axis(header),
        symbols=symbols,
        notes=tuple(notes),
    )
    return sum_transcripts(raw, text, settings.tx2gene, name)


def _read_sample_rows(
    text: pd.DataFrame,
    matrix: np.ndarray,
    header: pd.Index,
    annotation: pd.DataFrame,
    name: str,
    settings: TableSettings,
) -> RawData:
    keys = [i for i, x in enumerate(text) if x in vocabulary.SAMPLE and text.iloc[:, i].is_unique]
    key = 0 if text.iloc[:, 0].is_unique or not keys else keys[0]
    names = pd.Index(text.iloc[:, key], dtype=object).rename(None)
    metadata = text.iloc[:, [i for i in range(text.shape[1]) if i != key]].set_axis(names)
    is_gene = ~vocabulary.METADATA.match_names(header)
    for i in np.flatnonzero(~is_gene):
        metadata = metadata.assign(**{header[i]: ["" if np.isnan(x) else f"{x:g}" for x in matrix[:, i]]})
    is_sample = ~vocabulary.ANNOTATION.match_names(names)
    if not (is_gene.all() and is_sample.all()):
        matrix = matrix[np.ix_(is_sample, is_gene)]
    genes = pd.concat([pd.Series(header, name=""), annotation.reset_index(drop=True)], axis=1)[is_gene]
    identifiers, symbols, _ = _find_identifiers(genes)
    raw = RawData(
        pd.DataFrame(matrix.T, index=identifiers, columns=names[is_sample], copy=False),
        samples=metadata[is_sample] if metadata.shape[1] else None,
        symbols=symbols,
        notes=("Samples are in rows and genes in columns.",),
    )
    return sum_transcripts(raw, genes, settings.tx2gene, name)


def _find_identifiers(text: pd.DataFrame) -> tuple[pd.Index, pd.Series | None, set[int]]:
    """Return the identifiers, the accompanying symbols if any, and the indices of their columns."""
    columns = [text.iloc[:, i] for i in range(text.shape[1])]
    # A low-cardinality column, such as a GCT file's `na`, can match gene aliases by chance.
    is_varied = [len(columns) > 1 and column.nunique() > max(1, len(text) / 20) for column in columns]
    types = [detect_identifier_type(x[x != ""]) if is_varied[i] else None for i, x in enumerate(columns)]
    by_header = [i for i, label in enumerate(text.columns) if label in vocabulary.IDENTIFIER]
    # Integers in a later column are Entrez ids only if its header is that of an identifier.
    by_content = [i for i, x in enumerate(types) if x and (x != "entrez" or i == 0 or i in by_header)]
    symbol_keys = [i for i in by_content if types[i] == "symbol"]
    is_first_key = symbol_keys and (0 in by_header or columns[0].is_unique)
    key = 0 if is_first_key else next(iter(by_content + by_header), 0)
    identifiers = pd.Index(columns[key], dtype=object).rename(None)
    if not symbol_keys or types[key] == "symbol":
        return identifiers, None, {key}
    return identifiers, pd.Series(columns[symbol_keys[0]].to_numpy(), identifiers), {key, symbol_keys[0]}
