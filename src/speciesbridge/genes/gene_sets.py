"""Pathways as sets of current human symbols: bundled collections, GMT files and dicts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from speciesbridge.errors import InputError
from speciesbridge.files import to_path
from speciesbridge.genes.gmt import convert_mapping, normalize_mapping, read_gmt
from speciesbridge.genes.tables import read_column
from speciesbridge.model.choices import GENE_SET_COLLECTIONS
from speciesbridge.model.membership import find_indices

type Collection = str | PathLike[str] | Mapping[str, Iterable[str]]
type Collections = Collection | Sequence[Collection] | None

_COLUMNS = ("id", "name", "members")


@dataclass(frozen=True, eq=False, repr=False)
class GeneSets:
    """Named sets of human genes.

    Attributes
    ----------
    names
        The name of each set, by its id.
    members
        The distinct symbols of each set, in the same order.
    collections
        The collection of each set, by its id: a bundled name, a file's name, or `custom` for a dict.
    """

    names: pd.Series
    members: pa.ListArray
    collections: pd.Series

    def build_membership_matrix(self, genes: Sequence[str] | pd.Index) -> sparse.csr_array:
        """Build the binary sets-by-genes matrix. Only the first occurrence of a duplicate gene counts."""
        symbols, codes, offsets = self._encoded_members
        gene_indices = find_indices(symbols, genes).astype(np.int32)
        columns = gene_indices[codes]
        present = np.flatnonzero(columns >= 0)
        row_offsets = np.searchsorted(present, offsets).astype(np.int32)
        entries = (np.ones(len(present), np.int32), columns[present], row_offsets)
        return sparse.csr_array(entries, shape=(len(self.names), len(genes)))

    @cached_property
    def _encoded_members(self) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        """The unique symbols (about a tenth of all members), each member's code, and each set's offset."""
        encoded = self.members.flatten().dictionary_encode()
        offsets = self.members.offsets.to_numpy()
        return encoded.dictionary, encoded.indices.to_numpy().astype(np.intp), offsets - offsets[0]

    def __repr__(self) -> str:
        return f"<GeneSets: {len(self.names):,} sets>"


def load_gene_sets(collections: Collections = None) -> GeneSets:
    """Load one collection or a list of them. The default is Reactome.

    A collection is one of `GENE_SET_COLLECTIONS`, the path of a GMT file (plain, gzipped or zipped), or
    genes by set name. A set that an earlier collection has under the same id is omitted if its genes are
    the same, and otherwise gets the id `id (collection)`.
    """
    items = normalize_collections(collections) or GENE_SET_COLLECTIONS[:1]
    loaded = [_load_collection(item) for item in items]
    return loaded[0] if len(loaded) == 1 else _merge_collections(loaded)


def normalize_collections(collections: Collections) -> tuple[str | Path | dict[str, list[str]], ...]:
    """Return each collection as a bundled name, a `Path` or a dict. An existing file precedes a name."""
    if collections is None:
        return ()
    return tuple(
        map(_normalize_collection, collections if isinstance(collections, list | tuple) else [collections])
    )


def serialize_collections(collections: Collections) -> str | list[str | dict[str, list[str]]] | None:
    """Return the JSON value from which `load_gene_sets` loads the same sets. A dict is stored whole."""
    items = [item if isinstance(item, dict) else str(item) for item in normalize_collections(collections)]
    return items[0] if len(items) == 1 and isinstance(items[0], str) else items or None


def get_collection_files(collections: Collections) -> dict[str, Path]:
    """Return the GMT files among `collections`, under the keys `gene_sets`, `gene_sets_2` and so on."""
    paths = [item for item in normalize_collections(collections) if isinstance(item, Path)]
    return {
        f"gene_sets_{number}" if number > 1 else "gene_sets": path for number, path in enumerate(paths, 1)
    }


def _normalize_collection(collection: object) -> str | Path | dict[str, list[str]]:
    if isinstance(collection, Mapping):
        return normalize_mapping(collection)
    path = to_path(collection)
    name = str(path).lower().replace("-", "_")
    if path is not None and name in GENE_SET_COLLECTIONS and not path.is_file():
        return name
    if path is None or not path.exists():
        problem = f"{path} does not exist" if path else f"The type {type(collection).__name__} is not valid"
        raise InputError(
            f"{problem}. Gene sets are a GMT file, a dict of genes by set name, or one of "
            f"{', '.join(GENE_SET_COLLECTIONS)}.",
            "gene_sets",
        )
    return path


def _load_collection(collection: str | Path | dict[str, list[str]]) -> GeneSets:
    if isinstance(collection, str):
        return _load_bundled_collection(collection)
    if isinstance(collection, Path):
        table, name = read_gmt(collection), collection.name
    else:
        table, name = convert_mapping(collection), "custom"
    ids, names, members = (table[column].combine_chunks() for column in _COLUMNS)
    return _build_gene_sets(ids, names, members, name)


@cache
def _load_bundled_collection(collection: str) -> GeneSets:
    ids, names, members = (read_column(collection, column) for column in _COLUMNS)
    return _build_gene_sets(ids, names, members, collection)


def _build_gene_sets(ids: pa.Array, names: pa.Array, members: pa.ListArray, collection: str) -> GeneSets:
    index = pd.Index(pd.array(ids, dtype="str"), name="pathway")
    return GeneSets(
        pd.Series(pd.array(names, dtype="str"), index, name="name"),
        members,
        pd.Series(collection, index, name="collection"),
    )


def _merge_collections(loaded: list[GeneSets]) -> GeneSets:
    names = pd.concat([gene_sets.names for gene_sets in loaded])
    collections = pd.concat([gene_sets.collections for gene_sets in loaded])
    members = pa.concat_arrays([gene_sets.members.cast(pa.list_(pa.string())) for gene_sets in loaded])
    row_by_id: dict[str, int] = {}
    for row, (set_id, collection) in enumerate(collections.items()):
        while set_id in row_by_id and not members[row_by_id[set_id]].equals(members[row]):
            set_id = f"{set_id} ({collection})"
        row_by_id.setdefault(set_id, row)
    rows, index = list(row_by_id.values()), pd.Index(list(row_by_id), name="pathway")
    return GeneSets(
        names.iloc[rows].set_axis(index), members.take(rows), collections.iloc[rows].set_axis(index)
    )
