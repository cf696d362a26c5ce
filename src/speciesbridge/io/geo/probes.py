"""Map array probes to gene symbols."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pandas as pd

from speciesbridge import limits
from speciesbridge.errors import InputError
from speciesbridge.genes.detection import count_recognized_genes
from speciesbridge.hints import Hint
from speciesbridge.io.tables.delimited import Row, count_filled_cells
from speciesbridge.io.vocabulary import MISSING_NAMES
from speciesbridge.model.membership import is_member

# Normalized column names, in order of preference.
_GENE_COLUMNS = (
    "genesymbol genesymbols symbol hgncsymbol mgisymbol externalgenename geneassignment ilmngene"
).split()
_PROBE_COLUMNS = ("id", "idref", "probeid", "probesetid", "probe", "probeset", "probes", "probename")
_MISSING_GENE_VALUES = MISSING_NAMES | {"--control"}
_SEPARATOR_PATTERN = re.compile(r"///|[;,|]")
# Affymetrix's transcript assignments have a database where its gene assignments have the symbol.
_DATABASE_PATTERN = re.compile(r"// (RefSeq|ENSEMBL|GenBank|UCSC Genes|NONCODE|Ace ?View) //", re.IGNORECASE)
_REFSEQ_SYMBOL_PATTERN = re.compile(r"// RefSeq // (?:(?!//).)* \((\S+)\),", re.IGNORECASE)
_MAX_SCORED_ROWS = 1000
_MIN_GENES_PER_ROW = 0.05  # a column of flags, such as pos and neg, matches a few aliases
_NAMED_COLUMN_WEIGHT = 1.05  # symbols also identify the small RNAs among a probe's several genes
# Predicted genes, and small RNAs nested in the probe's target gene.
_SECONDARY_PATTERN = re.compile(r"(LOC|GM|RGD)\d+|MIR(LET)?\d[^H]*|SNOR[AD]\d.*|SCARNA\d.*", re.IGNORECASE)


def build_probe_map(probes: Sequence[str], cells: Sequence[str]) -> pd.Series:
    """Return symbols by probe: missing for a probe without a gene, joined by `///` for several genes.

    Predicted genes (LOC, Gm, RGD), small RNAs and read-through transcripts are dropped if a gene remains.
    """
    cell_by_probe: dict[str, str] = {}
    for probe, cell in zip(probes, cells, strict=True):
        if probe in cell_by_probe:  # long format has one row per probe and gene
            cell_by_probe[probe] = "///".join(dict.fromkeys([*cell_by_probe[probe].split("///")[:50], cell]))
        elif probe:
            cell_by_probe[probe] = cell
    symbol_by_cell = {cell: _parse_gene_cell(cell) for cell in set(cell_by_probe.values())}
    index = pd.Index(list(cell_by_probe), dtype=object, name="probe")
    symbols = [symbol_by_cell[cell] for cell in cell_by_probe.values()]
    return pd.Series(symbols, index, dtype=object, name="symbol")


def _parse_gene_cell(cell: str) -> str | None:
    names = _split_gene_names(cell)
    if len(names) > 1:
        read_through = {name for name in names if "-" in name and not names.isdisjoint(name.split("-"))}
        names = {name for name in names - read_through if not _SECONDARY_PATTERN.fullmatch(name)} or names
    return " /// ".join(sorted(names)) or None


def _split_gene_names(cell: str) -> set[str]:
    if _DATABASE_PATTERN.search(cell):  # Clariom: NM_1 // RefSeq // Mus musculus name (Symbol), mRNA // ...
        parts = _REFSEQ_SYMBOL_PATTERN.findall(cell)
    elif " // " in cell:  # Affymetrix: transcript // symbol // title // ... /// transcript // ...
        parts = [field for entry in cell.split("///") for field in entry.split("//")[1:2]]
    else:
        parts = _SEPARATOR_PATTERN.split(cell)
    return {name for part in parts if (name := part.strip('" ')).lower() not in _MISSING_GENE_VALUES}


def map_probes(features: pd.Index, symbols: pd.Series) -> pd.Series:
    """Return the symbol of each probe in `features`, falling back to a case-insensitive match."""
    probes = features.tolist()
    by_probe = dict(zip(symbols.index.tolist(), symbols.tolist(), strict=True))
    if not is_member(features, symbols.index).all():
        by_uppercase = {probe.upper(): symbol for probe, symbol in by_probe.items()}
        by_probe = {probe: by_uppercase.get(probe.upper()) for probe in probes} | by_probe
    return pd.Series([by_probe[probe] for probe in probes], features, dtype=object, name="symbol")


def parse_platform_table(header: Row, chunks: Iterator[str], file_name: str) -> pd.Series | None:
    """Return symbols by probe from a GEO platform table, or None if it has no gene column."""
    # GEO does not quote these cells, and they contain unbalanced quotes.
    rows = (line.split("\t") for chunk in chunks for line in chunk.split("\n"))
    preview = list(islice(rows, 20_000))
    probe_column = _find_named_column(header, ["id"]) or 0
    column = _find_gene_column(header, preview, probe_column)
    return None if column is None else _extract_symbols(chain(preview, rows), probe_column, column, file_name)


def parse_probe_table(rows: list[Row], file_name: str) -> pd.Series | None:
    """Return symbols by probe from a table with an optional header, or None if it has no gene column."""
    rows = [row for row in rows if not row[0].startswith("#")]
    known_columns = {*_PROBE_COLUMNS, *_GENE_COLUMNS}
    first_rows = ((i, row) for i, row in enumerate(rows[:20]) if count_filled_cells(row) > 1)
    header_index = next((i for i, row in first_rows if known_columns & set(_normalize_header(row))), None)
    header, rows = ([], rows) if header_index is None else (rows[header_index], rows[header_index + 1 :])
    if header and rows and all(len(row) == len(header) + 1 for row in rows):  # R omits the row-name header
        header = ["", *header]
    probe_column = _find_named_column(header, _PROBE_COLUMNS)
    column = _find_gene_column(header, rows, probe_column)
    if column is None:
        return None
    if probe_column is None:
        probe_column = max(column - 1, 0) if column and header[:1] == [""] else int(column == 0)
    if not header:  # skip title lines, which have one cell
        rows = rows[next((i for i, row in enumerate(rows) if len(row) > 1), 0) :]
    return _extract_symbols(rows, probe_column, column, file_name)


def _extract_symbols(
    rows: Iterable[Row], probe_column: int, gene_column: int, origin: str
) -> pd.Series | None:
    probes, cells = [], []
    for row in islice(rows, limits.MAX_NAMES + 1):
        probes.append(row[probe_column].strip('" ') if probe_column < len(row) else "")
        cells.append(row[gene_column] if gene_column < len(row) else "")
    limits.check_size(len(probes), 2, origin)
    symbols = build_probe_map(probes, cells)
    return symbols if symbols.notna().any() else None


def _find_gene_column(header: Row, rows: list[Row], probe_column: int | None) -> int | None:
    """Find the column with the most distinct recognized genes: symbols, Ensembl ids or Entrez ids."""
    named_column = _find_named_column(header, _GENE_COLUMNS)
    if probe_column is None:  # the probes may be genes too, so only a name or the order tells them apart
        if named_column is not None:
            return named_column
        return _find_gene_column(header, rows, 0) or _find_gene_column(header, rows, 1)
    rows = rows[:: 1 + len(rows) // _MAX_SCORED_ROWS]
    columns = [i for i in range(min(max(map(len, rows), default=0), 40)) if i != probe_column]
    best_column, best_count = named_column, _MIN_GENES_PER_ROW * len(rows)
    for column in sorted(columns, key=lambda i: i != named_column):
        genes = {_parse_gene_cell(cell) for cell in {row[column] for row in rows if column < len(row)}}
        single_genes = [gene for gene in genes if gene and " " not in gene]
        if len(single_genes) > best_count:
            count = count_recognized_genes(single_genes) * (
                _NAMED_COLUMN_WEIGHT if column == named_column else 1
            )
            if count > best_count:
                best_column, best_count = column, count
    return best_column


def _find_named_column(header: Row, names: Sequence[str]) -> int | None:
    normalized = _normalize_header(header)
    return next((normalized.index(name) for name in names if name in normalized), None)


def _normalize_header(header: Row) -> list[str]:
    return [re.sub(r"[\W_]", "", name.lower()) for name in header]


def create_no_genes_error(file_name: str) -> InputError:
    advice = t"Give a table of two columns, probe and gene symbol, with {Hint(probes='FILE')}."
    return InputError(t"{file_name} maps no probes to genes. {advice}", "probes")
