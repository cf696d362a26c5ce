"""Blockwise access to a dense or sparse matrix, in memory or in an HDF5 file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

BLOCK_VALUES = 2**22
MAX_PREVIEW_ROWS, MAX_PREVIEW_COLUMNS = 200, 2000


@dataclass(frozen=True, eq=False)
class DenseMatrix:
    """`array` is anything whose row slices convert to NumPy arrays."""

    array: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape

    def read_preview(self) -> np.ndarray:
        """Read evenly spaced rows, which may be a view of `array`."""
        if isinstance(self.array, np.ndarray):
            return np.asarray(self.array[:: math.ceil(len(self.array) / MAX_PREVIEW_ROWS)], np.float64)
        return np.array(
            [
                self._read_rows(i, i + 1)[0]
                for i in _select_evenly_spaced_indices(self.shape[0], MAX_PREVIEW_ROWS)
            ]
        )

    def read_all(self) -> np.ndarray:
        return self._read_rows(0, self.shape[0])

    def sum_rows(self, codes: np.ndarray, group_count: int) -> np.ndarray:
        """Sum the rows by their group in `codes`. The code -1 excludes a row."""
        sums = np.zeros((group_count + 1, self.shape[1]))
        step = max(1, BLOCK_VALUES // self.shape[1])
        for start in range(0, len(codes), step):
            for code, row in zip(
                codes[start : start + step], self._read_rows(start, start + step), strict=True
            ):
                sums[code] += row
        return sums[:-1]

    def _read_rows(self, start: int, stop: int) -> np.ndarray:
        block = self.array[start:stop]
        block = block.compute() if hasattr(block, "compute") else block
        return np.asarray(block.toarray() if hasattr(block, "toarray") else block, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """CSR or CSC storage. `data` and `indices` are arrays or HDF5 datasets, read one block at a time."""

    data: Any
    indices: Any
    indptr: np.ndarray
    shape: tuple[int, int]
    is_csr: bool

    def __post_init__(self) -> None:
        line_count, line_length = self.shape if self.is_csr else self.shape[::-1]
        lengths = np.diff(self.indptr)
        if self.data.ndim != 1 or self.indices.ndim != 1 or self.indices.dtype.kind not in "iu":
            raise ValueError("data and indices of the sparse matrix must be vectors, and indices integers")
        is_valid = len(lengths) == line_count and ((lengths >= 0) & (lengths <= line_length)).all()
        if not is_valid or self.indptr[0] != 0 or self.indptr[-1] > min(len(self.data), len(self.indices)):
            raise ValueError("indptr does not fit the shape of the sparse matrix")

    def read_preview(self) -> np.ndarray:
        """Read evenly spaced rows. CSC storage gives only evenly spaced columns of them."""
        rows = _select_evenly_spaced_indices(self.shape[0], MAX_PREVIEW_ROWS)
        if self.is_csr:
            return np.array([self._read_line(i) for i in rows])
        return np.array(
            [
                self._read_line(j)[rows]
                for j in _select_evenly_spaced_indices(self.shape[1], MAX_PREVIEW_COLUMNS)
            ]
        ).T

    def read_all(self) -> np.ndarray:
        lines = np.array([self._read_line(i) for i in range(len(self.indptr) - 1)])
        return lines if self.is_csr else lines.T

    def sum_rows(self, codes: np.ndarray, group_count: int) -> np.ndarray:
        """Sum the rows by their group in `codes`. The code -1 excludes a row."""
        if not self.is_csr:
            return self._sum_rows_by_column(codes + 1, group_count + 1)[1:]
        from speciesbridge.io.sparse_kernels import add_csr_rows

        sums = np.zeros((group_count, self.shape[1]))
        for start, stop in self._iterate_blocks():
            # One group at a time, so that its sums stay in the CPU cache.
            block_codes = codes[start:stop]
            order = np.argsort(block_codes)[np.count_nonzero(block_codes < 0) :]
            indptr = self.indptr[start : stop + 1] - self.indptr[start]
            add_csr_rows(sums, block_codes, order, indptr, *self._read_block(start, stop))
        return sums

    def _sum_rows_by_column(self, codes: np.ndarray, group_count: int) -> np.ndarray:
        sums = np.zeros((group_count, self.shape[1]))
        for start, stop in self._iterate_blocks():
            indices, values = self._read_block(start, stop)
            bounds = self.indptr[start : stop + 1] - self.indptr[start]
            for column, (first, last) in enumerate(pairwise(bounds), start):
                sums[:, column] = np.bincount(codes[indices[first:last]], values[first:last], group_count)
        return sums

    def _iterate_blocks(self) -> Iterator[tuple[int, int]]:
        starts = np.searchsorted(self.indptr, np.arange(0, self.indptr[-1], BLOCK_VALUES))
        return pairwise(np.unique([*starts, len(self.indptr) - 1]).tolist())

    def _read_block(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        span = slice(self.indptr[start], self.indptr[stop])
        indices = self.indices[span]
        if indices.size and not 0 <= indices.min() <= indices.max() < self.shape[int(self.is_csr)]:
            raise ValueError("indices exceed the shape of the sparse matrix")
        return indices, self.data[span]

    def _read_line(self, index: int) -> np.ndarray:
        indices, values = self._read_block(index, index + 1)
        return np.bincount(indices.astype(np.intp), values, self.shape[int(self.is_csr)]).astype(
            float, copy=False
        )


type StoredMatrix = DenseMatrix | SparseMatrix


def _select_evenly_spaced_indices(length: int, max_count: int) -> np.ndarray:
    return np.linspace(0, length - 1, min(length, max_count)).astype(int)
