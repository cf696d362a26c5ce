"""Fast operations on each sample of a matrix of samples by genes."""

from collections.abc import Callable, Iterator

import numpy as np

from speciesbridge.parallel import list_blocks, map_in_threads

_BLOCK_VALUES = 2**18  # per task, few enough to stay in the CPU cache


def _list_blocks(matrix: np.ndarray) -> list[slice]:
    return list_blocks(len(matrix), 1 + _BLOCK_VALUES // max(1, matrix.shape[1]))


def map_blocks[Value](function: Callable[[slice], Value], matrix: np.ndarray) -> Iterator[Value]:
    """Yield `function(samples)` for consecutive slices of the samples, computed in threads."""
    return map_in_threads(function, _list_blocks(matrix))


def map_samples(function: Callable[[int], object], matrix: np.ndarray) -> np.ndarray:
    """Return `function(index)` for each sample, computed in threads."""
    blocks = map_blocks(lambda block: np.array(list(map(function, range(block.start, block.stop)))), matrix)
    return np.concatenate(list(blocks))


def compute_extremes(matrix: np.ndarray) -> np.ndarray:
    """Return the minima and the maxima of the samples, NaN for a sample with a missing value."""
    blocks = map_blocks(lambda block: (matrix[block].min(axis=1), matrix[block].max(axis=1)), matrix)
    return np.concatenate(list(blocks), axis=1)


def compute_sums(matrix: np.ndarray) -> np.ndarray:
    return np.concatenate(list(map_blocks(lambda block: matrix[block].sum(axis=1), matrix)))


def compute_gene_sums(matrix: np.ndarray) -> np.ndarray:
    """Sum each gene over the samples. The values may be unvalidated, so overflow is silent."""
    ignore_errors = np.errstate(all="ignore")  # as a decorator, since each thread has its own state
    block_sums = map_blocks(ignore_errors(lambda block: matrix[block].sum(axis=0)), matrix)
    return ignore_errors(sum)(block_sums, np.zeros(matrix.shape[1]))


def take_columns(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return `matrix[:, columns]`, overwriting the C-ordered `matrix` to avoid a copy."""
    result = matrix.reshape(-1)[: len(matrix) * len(columns)].reshape(len(matrix), len(columns))
    # Blocks are written in order, and so only over samples that have been read.
    taken = map_blocks(lambda block: matrix[block].take(columns, axis=1, mode="clip"), matrix)
    for block, values in zip(_list_blocks(matrix), taken, strict=True):
        result[block] = values
    return result
