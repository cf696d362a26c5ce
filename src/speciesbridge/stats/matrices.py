"""Indexing and quantiles of large matrices without needless copies."""

import numpy as np

_MAX_SORTED_WIDTH = 1000  # above this, partitioning row by row is faster than one sort


def take_submatrix(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return `values[np.ix_(rows, columns)]` in C order, without a copy if the indices are the identity."""
    if all(
        np.array_equal(indices, np.arange(size))
        for indices, size in zip((rows, columns), values.shape, strict=True)
    ):
        return np.ascontiguousarray(values)
    submatrix = np.empty((len(rows), len(columns)))
    for row, output_row in zip(rows, submatrix, strict=True):
        output_row[:] = values[row].take(columns)
    return submatrix


def find_varying_columns(values: np.ndarray) -> np.ndarray:
    """Return the indices of the non-constant columns. Most are known after two rows, and not read further."""
    constant = np.arange(values.shape[1])
    for row in values[1:]:
        constant = constant[row[constant] == values[0, constant]]
        if not constant.size:
            break
    return np.delete(np.arange(values.shape[1]), constant)


def compute_quantile(values: np.ndarray, fraction: float) -> float:
    """Return `np.quantile` of a vector without NaN. NumPy vectorizes only a partition at a single index."""
    position = fraction * (len(values) - 1)
    index = int(position)
    partitioned = np.partition(values, index)
    next_value = partitioned[index + 1 :].min() if position > index else partitioned[index]
    return float(partitioned[index] + (position - index) * (next_value - partitioned[index]))


def compute_row_medians(values: np.ndarray) -> np.ndarray:
    """Return `np.median(values, axis=1)` of a matrix without NaN, several times faster."""
    if (width := values.shape[1]) > _MAX_SORTED_WIDTH:
        return np.array([compute_quantile(row, 0.5) for row in values], values.dtype)
    ordered = np.array(values, order="C")
    ordered.sort(axis=1)
    return (ordered[:, (width - 1) // 2] + ordered[:, width // 2]) / 2
