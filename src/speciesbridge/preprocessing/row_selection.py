"""Selection of one row for a gene that has several."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def select_gene_rows(
    matrix: np.ndarray, symbols: np.ndarray, ids: np.ndarray, *, is_relative: bool = False
) -> np.ndarray:
    """Return the index of the column with the highest mean for each symbol, sorted by symbol.

    With `is_relative`, a mean is no expression level, and the highest variance is used instead.
    Ties, as between z-scored rows, are broken by identifier and then by maximum, never by position.
    """
    names = pa.array(symbols, pa.string())
    order = pc.array_sort_indices(names).to_numpy().astype(np.intp)[: len(names) - names.null_count]
    sorted_names = names.take(order)
    is_first = np.ones(len(order), dtype=bool)
    is_first[1:] = pc.not_equal(sorted_names[1:], sorted_names[:-1])
    if not is_first.all():
        positions = np.flatnonzero(~(is_first & np.append(is_first[1:], True)))  # of genes with several rows
        columns = order[positions]
        values = matrix.take(columns, axis=1)
        scores = (values.var(axis=0) if is_relative else values.mean(axis=0)).round(9)
        id_ranks = pc.rank(pa.array(ids[columns], pa.string()), tiebreaker="dense").to_numpy()
        keys = (-values.max(axis=0), id_ranks, -scores, is_first.cumsum()[positions])
        order[positions] = columns[np.lexsort(keys)]
    return order[is_first]
