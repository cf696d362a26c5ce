"""Resolve gene identifiers of any supported type to current symbols."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from speciesbridge.genes.dates import DATE_START, recover_symbols_from_date
from speciesbridge.genes.tables import (
    HUMAN_NOMENCLATURE_SPECIES,
    match_names,
    read_column,
    to_string_array,
    validate_species,
)

_ENSEMBL_PATTERN = re.compile(r"ENS[A-Z]{0,3}G\d{11}", re.ASCII)
_ENTREZ_PATTERN = re.compile(r"(?:LOC|GENEID:|[^|]*\|)?(\d+)(?:\.0)?", re.ASCII)  # TCGA writes TP53|7157
# Database and clone accessions, which are upper-case in every species.
_ACCESSION_PATTERN = re.compile(r"(?!GM\d)([A-Z]+[-_.]?\d{5}|RP\d+-|MSTRG\.)", re.ASCII)

STATUSES = ("current", "renamed", "repaired date", "ambiguous", "unknown")


class Matches(NamedTuple):
    """By identifier, its symbol or None, and its status, as object arrays."""

    symbols: np.ndarray
    statuses: np.ndarray


class _Step(NamedTuple):
    """A lookup in `name_types`, of the keys or of what `transform` makes of those that match `pattern`."""

    name_types: tuple[str, ...]
    status: str
    pattern: str = ""
    transform: Callable[[str], list[str]] | None = None


def identify(ids: Sequence[str], species: str) -> pd.DataFrame:
    """Find the current symbol of each identifier.

    An identifier is matched, ignoring case, as a current symbol, an Ensembl or Entrez id, a previous
    symbol, an alias, and a symbol converted to a spreadsheet date. The first matching type is used.

    Returns
    -------
    pandas.DataFrame
        One row per identifier, in order: its `symbol`, missing if it has none, and its `status`, one of
        `current`, `renamed`, `repaired date`, `ambiguous` and `unknown`. A former name is ambiguous if
        it matches several genes, or a gene that `ids` contains under a higher-priority name.
    """
    symbols, statuses = match_identifiers(ids, species)
    return pd.DataFrame({"symbol": symbols, "status": statuses})


def match_identifiers(ids: Sequence[str], species: str) -> Matches:
    """Return the result of `identify` as arrays."""
    validate_species(species)
    original_ids = to_string_array(ids)
    encoded = original_ids.dictionary_encode()
    # Hashing the identifiers is cheaper than hashing the longer table.
    exact = pc.index_in(read_column(f"{species}_genes", "symbol"), encoded.dictionary).drop_null()
    is_exact = np.zeros(len(encoded.dictionary), dtype=bool)
    is_exact[exact.to_numpy()] = True
    symbols = np.array(encoded.dictionary.to_pylist(), dtype=object)
    status_codes = np.zeros(len(symbols), dtype=np.int8)
    if not is_exact.all():
        keys = pa.array(list(map(str.upper, symbols[~is_exact])), pa.string()).dictionary_encode()
        resolved = _resolve_keys(keys.dictionary, species, present=encoded.dictionary.filter(is_exact))
        symbols[~is_exact], status_codes[~is_exact] = (each[keys.indices.to_numpy()] for each in resolved)
    indices = encoded.indices.to_numpy()
    return Matches(symbols[indices], np.array(STATUSES, dtype=object)[status_codes[indices]])


def normalize_case(name: str, species: str) -> str:
    """Write an ambiguous name in the letter case of the species' nomenclature."""
    name = name.upper()
    if _ACCESSION_PATTERN.match(name):
        return name
    if recover_symbols_from_date(name):
        return name.title()
    if species == "zebrafish":
        return name.lower()
    if species not in ("mouse", "rat"):
        return re.sub(r"(?<=[\dXY])ORF(?=\d)", "orf", name)
    return f"{name[:-3]}Rik" if name.endswith("RIK") else name.capitalize()


def _resolve_keys(keys: pa.Array, species: str, present: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the symbol and the index in `STATUSES` of each unique, upper-case key."""
    symbols, status_codes = np.full(len(keys), None), np.full(len(keys), STATUSES.index("unknown"))
    for step in _STEPS:
        pending = np.flatnonzero(status_codes == STATUSES.index("unknown"))
        key_indices, genes = _find_candidates(keys.take(pending), species, step)
        if not len(genes):
            continue
        key_indices = pending[key_indices]
        # A key is ambiguous if any of its candidates differs from the one that this assignment leaves.
        symbols[key_indices] = names = np.array(genes.to_pylist(), dtype=object)
        is_conflict = symbols[key_indices] != names
        if step.status != "current":
            is_conflict |= np.asarray(pc.is_in(genes, present.filter(pc.is_in(present, genes))))
        status_codes[key_indices] = STATUSES.index(step.status)
        ambiguous = key_indices[is_conflict]
        symbols[ambiguous], status_codes[ambiguous] = None, STATUSES.index("ambiguous")
        is_resolved = status_codes[key_indices] == STATUSES.index(step.status)
        present = pa.concat_arrays([present, genes.filter(is_resolved)])
    return symbols, status_codes


def _find_candidates(keys: pa.Array, species: str, step: _Step) -> tuple[np.ndarray, pa.Array]:
    """Return the index in `keys` and the gene symbol of every match of `step`."""
    if step.transform is None:
        return _match_first_table(keys, species, step.name_types)
    eligible = np.flatnonzero(pc.match_substring_regex(keys, step.pattern))
    variants = list(map(step.transform, keys.take(eligible).to_pylist()))
    key_indices = eligible.repeat(np.fromiter(map(len, variants), np.intp))
    names = pa.array(list(chain.from_iterable(variants)), pa.string()).dictionary_encode()
    name_indices, genes = _match_first_table(names.dictionary, species, step.name_types)
    # Join the keys to the genes on their names, either of which may repeat.
    counts = np.bincount(name_indices, minlength=len(names.dictionary))
    codes = names.indices.to_numpy()
    positions = np.repeat(counts.cumsum()[codes] - counts[codes].cumsum(), counts[codes])
    positions += np.arange(len(positions))
    return key_indices.repeat(counts[codes]), genes.take(name_indices.argsort()[positions])


def _match_first_table(
    keys: pa.Array, species: str, name_types: Sequence[str]
) -> tuple[np.ndarray, pa.Array]:
    """Return the index in `keys` and the symbol of every match in the first table that contains the key."""
    is_pending = np.ones(len(keys), dtype=bool)
    key_indices, genes = [], []
    for table, name_type in _iterate_tables(species, name_types):
        pending = np.flatnonzero(is_pending)
        indices, symbols = match_names(keys.take(pending), table, name_type)
        is_pending[pending[indices]] = False
        key_indices.append(pending[indices])
        genes.append(symbols)
    return np.concatenate(key_indices), pa.concat_arrays(genes)


def _iterate_tables(species: str, name_types: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name_type in name_types:
        yield species, name_type
        if species in HUMAN_NOMENCLATURE_SPECIES and name_type not in ("ensembl", "entrez"):
            yield "human", name_type


def find_genes_by_name(keys: set[str], species: str, name_types: list[str]) -> dict[str, set[str]]:
    """Return the genes that match each key, from the first table that contains the key."""
    names = list(keys)
    indices, symbols = _match_first_table(pa.array(names, pa.string()), species, name_types)
    genes: dict[str, set[str]] = {}
    for index, symbol in zip(indices.tolist(), symbols.to_pylist(), strict=True):
        genes.setdefault(names[index], set()).add(symbol)
    return genes


def _extract_entrez_ids(key: str) -> list[str]:
    return [match[1]] if (match := _ENTREZ_PATTERN.fullmatch(key)) else []


def _undo_make_names(key: str) -> list[str]:
    """Undo R's make.names: HLA.A was HLA-A, and X2810404F17RIK had no X."""
    if key.endswith("RIK") and key.startswith("X"):
        return [key[1:]]
    return [key.replace(".", "-")]


# In order of precedence.
_STEPS = (
    _Step(("symbol",), "current"),
    _Step(("ensembl",), "current", "ENS", _ENSEMBL_PATTERN.findall),
    _Step(("entrez",), "current", r"(^|^LOC|^GENEID:|\|)\d+(\.0)?$", _extract_entrez_ids),
    _Step(("previous",), "renamed"),
    _Step(("alias",), "renamed"),
    _Step(("previous", "alias"), "repaired date", DATE_START, recover_symbols_from_date),
    _Step(("symbol", "previous"), "renamed", r"(?s)\.|^X.*RIK$", _undo_make_names),
)
