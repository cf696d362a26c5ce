"""The bundled reference tables, which scripts/build_reference_tables.py derives."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from speciesbridge.errors import InputError
from speciesbridge.model.choices import SPECIES

DATA_DIRECTORY = Path(__file__).parent / "data"
TAXON_IDS = {
    "human": 9606,
    "mouse": 10090,
    "rat": 10116,
    "pig": 9823,
    "macaque": 9544,
    "dog": 9615,
    "zebrafish": 7955,
}
# These species use the symbols of the human orthologs, so human names are valid for them.
HUMAN_NOMENCLATURE_SPECIES = ("pig", "macaque", "dog")


def read_reference_versions() -> dict[str, Any]:
    """Read the manifest: source packages with versions and licenses, and each table's row count."""
    return json.loads((DATA_DIRECTORY / "manifest.json").read_text(encoding="utf-8"))


@cache
def _map_table(table: str) -> pa.RecordBatch:
    """Memory-map a table. It is stored uncompressed, so only the pages that a run uses are read."""
    with pa.memory_map(str(DATA_DIRECTORY / f"{table}.arrow")) as file:
        return pa.ipc.open_file(file).get_batch(0)


def read_column(table: str, column: str) -> pa.Array:
    """Read one column of a bundled table."""
    return _map_table(table).column(column)


def validate_species(species: str) -> None:
    if species not in SPECIES:
        raise InputError(f"The species must be one of {', '.join(SPECIES)}, not {species!r}.", "species")


def to_string_array(texts: Iterable[object]) -> pa.Array:
    """Convert `texts` to Arrow strings without surrounding whitespace."""
    items = texts.tolist() if hasattr(texts, "tolist") else texts
    return pa.array(list(map(str.strip, map(str, items))), pa.string())


@cache
def _read_keys(species: str, name_type: str) -> pa.Array:
    column = read_column(f"{species}_genes", name_type)
    return pc.ascii_upper(column) if name_type == "symbol" else column.values


def _get_symbols(species: str, name_type: str, name_indices: np.ndarray) -> pa.Array:
    """Return the gene symbols of the names at `name_indices` in `_read_keys`."""
    if name_type != "symbol":
        offsets = read_column(f"{species}_genes", name_type).offsets.to_numpy()
        name_indices = offsets.searchsorted(name_indices.astype(offsets.dtype), "right") - 1
    return read_column(f"{species}_genes", "symbol").take(name_indices)


def _find_key_indices(keys: pa.Array, species: str, name_type: str) -> pa.Array:
    """Return each name's index in `keys`, or null. Hashing the keys is cheaper than hashing the table."""
    names = _read_keys(species, name_type)
    return pc.index_in(names if len(keys) else names[:0], keys)


def has_name(keys: pa.Array, species: str, name_type: str) -> np.ndarray:
    """Return a mask of the `keys` (unique, upper-case) that are names of one type."""
    is_name = np.zeros(len(keys), dtype=bool)
    is_name[_find_key_indices(keys, species, name_type).drop_null().to_numpy()] = True
    return is_name


def match_names(keys: pa.Array, species: str, name_type: str) -> tuple[np.ndarray, pa.Array]:
    """Return the index in `keys` (unique, upper-case) and the gene symbol of every matching name."""
    indices = _find_key_indices(keys, species, name_type)
    name_indices = np.flatnonzero(indices.is_valid())
    return indices.drop_null().to_numpy(), _get_symbols(species, name_type, name_indices)
