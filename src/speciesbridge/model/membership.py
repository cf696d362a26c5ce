"""Membership tests and lookups between long lists of names."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def is_member(names: Collection[str], reference: Collection[str]) -> np.ndarray:
    """Return `names.isin(reference)`. pandas would convert `reference` to Arrow element by element."""
    return np.array(pc.is_in(_to_arrow(names), _to_arrow(reference)), dtype=bool)


def find_indices(names: Collection[str], reference: Collection[str]) -> np.ndarray:
    """Return each name's first index in `reference`, or -1. pandas would make a Python string of each."""
    return np.array(pc.index_in(_to_arrow(names), _to_arrow(reference)).fill_null(-1), dtype=np.intp)


def join_indexes(indexes: Sequence[pd.Index]) -> tuple[pd.Index, np.ndarray]:
    """Return the sorted union of unique `indexes` and, by index and name, the name's row or -1.

    An outer join in pandas would make a Python string of each name.
    """
    codes, union = indexes[0].append(list(indexes[1:])).factorize(sort=True)
    lengths = [len(index) for index in indexes]
    rows = np.full((len(indexes), len(union)), -1)
    rows[np.repeat(np.arange(len(indexes)), lengths), codes] = np.concatenate(list(map(np.arange, lengths)))
    return union, rows


def _to_arrow(names: Collection[str]) -> pa.Array:
    return pa.array(names, pa.large_string(), from_pandas=True)
