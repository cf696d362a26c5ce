"""Summation of transcripts to genes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from speciesbridge.errors import InputError, format_items
from speciesbridge.genes.detection import detect_identifier_type
from speciesbridge.io import vocabulary
from speciesbridge.io.compound_ids import extract_symbols
from speciesbridge.io.raw import RawData
from speciesbridge.model.membership import is_member

_TRANSCRIPT_ID = r"(?:transcript:|rna-)?(?:ENS[A-Z]{0,4}T\d{11}|[NX][MR]_\d+|TCONS_\d+|M?STRG\.\d+\.\d+)"
_TRANSCRIPT_NAME = r".+-[02]\d\d$"  # Actb-201
_ENSEMBL_GENE = r"(ENS[A-Z]{0,4}G\d{11})"
_MAX_LOG_VALUE = 30


def are_transcripts(ids: pd.Index | pd.Series) -> bool:
    """Whether most of `ids` are Ensembl, RefSeq, Cufflinks or StringTie transcripts."""
    subset = pa.array(ids.to_numpy()[:: 1 + len(ids) // 200], pa.string(), from_pandas=True)
    matches = pc.match_substring_regex(subset, f"^(?:{_TRANSCRIPT_ID}|{_TRANSCRIPT_NAME})")
    return 2 * matches.true_count > len(subset)


def sum_transcripts(raw: RawData, text: pd.DataFrame, tx2gene: pd.DataFrame | None, name: str) -> RawData:
    """Sum the rows of each gene, if they are transcripts. `text` holds the table's text columns."""
    transcripts = _find_transcript_column(text)
    symbols = None
    if tx2gene is not None:
        transcripts = text.iloc[:, 0] if transcripts is None else transcripts
        genes, symbols = _map_transcripts(transcripts, tx2gene, name)
    elif transcripts is None:
        return raw
    else:
        genes, symbols = _find_gene_columns(text.loc[:, [not x.equals(transcripts) for _, x in text.items()]])
        genes = _extract_genes(transcripts, text) if genes is None else genes
    if genes is None:
        return raw
    is_missing = genes.str.lower().isin(vocabulary.MISSING_NAMES).to_numpy()
    index = pd.Index(np.where(is_missing, transcripts, genes), dtype=object)
    symbols = None if symbols is None else symbols.set_axis(index)
    values = raw.values.set_axis(index)
    if not index.has_duplicates:
        return replace(raw, values=values, symbols=symbols)
    if not (values.max(axis=None) > _MAX_LOG_VALUE and values.min(axis=None) >= 0):
        note = "The rows are transcripts with logged values, which cannot be summed. Each gene keeps one."
        return replace(raw, values=values, symbols=symbols, notes=(*raw.notes, note))
    sums = values.groupby(level=0, sort=False).sum(skipna=False)
    note = f"{len(index):,} transcripts were summed to {len(sums):,} genes."
    symbols = None if symbols is None else symbols[~index.duplicated()]
    return replace(raw, values=sums, symbols=symbols, notes=(*raw.notes, note))


def _find_transcript_column(text: pd.DataFrame) -> pd.Series | None:
    """Return the column that identifies each row as a transcript. A probe's accession does not."""
    for i, (label, column) in enumerate(text.items()):
        is_named = str(label) in vocabulary.TRANSCRIPT
        if (is_named or (i == 0 and are_transcripts(column))) and column.is_unique:
            return column if i == 0 or not text.iloc[:, 0].is_unique else None
    return None


def _find_gene_columns(table: pd.DataFrame) -> tuple[pd.Series | None, pd.Series | None]:
    """Return the column of gene identifiers, and the column of symbols if that is another one."""
    by_type: dict[str | None, pd.Series] = {}
    for label, column in table.items():
        if column.nunique() > len(column) / 50:
            id_type = detect_identifier_type(column[column != ""])
            if id_type != "entrez" or table.shape[1] == 1 or str(label) in vocabulary.IDENTIFIER:
                by_type.setdefault(id_type, column)
    if "ensembl" in by_type:
        return by_type["ensembl"], by_type.get("symbol")
    return by_type.get("symbol", by_type.get("entrez")), None


def _extract_genes(transcripts: pd.Series, text: pd.DataFrame) -> pd.Series | None:
    """Return the genes inside compound cells, such as GENCODE's FASTA headers or HOMER's annotation."""
    genes = transcripts.astype("str").str.extract(_ENSEMBL_GENE, expand=False)
    if genes.notna().mean() > 0.5:
        return genes.fillna("").astype(object)
    found = (extract_symbols(pd.Index(column), is_recognized=False) for _, column in text.items())
    return next((symbols for symbols in found if symbols is not None), None)


def _to_keys(ids: pd.Series) -> pd.Series:
    """Remove any further fields, and the version of an Ensembl or RefSeq accession."""
    keys = ids.astype("str").str.replace(r"^(?:transcript:|rna-)|\|.*", "", regex=True)
    return keys.str.replace(r"^(ENS[A-Z]+\d+|[NX][MR]_\d+)\.\d+", r"\1", regex=True)


def _map_transcripts(ids: pd.Series, table: pd.DataFrame, name: str) -> tuple[pd.Series, pd.Series | None]:
    keys = _to_keys(ids)
    table_keys = [_to_keys(column) for _, column in table.items()]
    match_rates = [is_member(keys, column).mean() for column in table_keys]
    key = int(np.argmax(match_rates))
    if match_rates[key] < 0.5:
        raise InputError(
            f"The tx2gene table has only {match_rates[key]:.0%} of the rows of {name}: the data has "
            f"{format_items(ids, 3)} and the table has {format_items(table.iloc[:, key], 3)}.",
            "tx2gene",
        )
    others = table.iloc[:, [i for i in range(table.shape[1]) if i != key]].set_axis(table_keys[key])
    genes, symbols = _find_gene_columns(others[~others.index.duplicated()].reindex(keys, fill_value=""))
    if genes is None:
        raise InputError("The tx2gene table has no column of gene symbols, Ensembl or Entrez ids.", "tx2gene")
    return genes, symbols
