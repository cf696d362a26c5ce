"""Products with some genes of a matrix that several analyses share, without a copy of those genes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from speciesbridge.parallel import list_blocks

_BLOCK_GENE_COUNT = 2048
_GRAM_SAMPLES_PER_COMBINATION = 2


@dataclass(frozen=True, eq=False)
class GeneSubset:
    """The distinct `rows` of a C-contiguous genes-by-samples `matrix`. Products use its dtype."""

    matrix: np.ndarray
    rows: np.ndarray

    @cached_property
    def gram(self) -> np.ndarray:
        """Samples by samples: the inner products over the genes."""
        gram = np.zeros((self.matrix.shape[1],) * 2)
        for block in self._iterate_blocks():
            gram += block.T @ block
        return gram

    def prefers_gram(self, combination_count: int) -> bool:
        """Whether `gram`, which is quadratic in the samples, is cheaper than that many products."""
        return self.matrix.shape[1] <= _GRAM_SAMPLES_PER_COMBINATION * combination_count

    def compute_squared_norms(self, contrasts: np.ndarray) -> np.ndarray:
        """For each row of `contrasts`, which weights the samples, the sum of squares over the genes."""
        if self.prefers_gram(len(contrasts)):
            return np.vecdot(contrasts @ self.gram, contrasts)
        squares = np.zeros(len(contrasts))
        for block in self._iterate_blocks():
            effects = contrasts.astype(block.dtype, copy=False) @ block.T
            squares += np.vecdot(effects, effects)
        return squares

    def to_array(self) -> np.ndarray:
        """Copy the subset, as samples by genes."""
        return self.matrix.take(self.rows, axis=0).T

    def combine_samples(self, weights: np.ndarray) -> np.ndarray:
        """By gene, the sum of the samples with these `weights`."""
        return (self.matrix @ weights.astype(self.matrix.dtype))[self.rows]

    def combine_genes(self, weights: np.ndarray) -> np.ndarray:
        """By sample, the sum of the genes with these `weights`: a vector, or one in each row."""
        padded = np.zeros((len(self.matrix), *weights.shape[:-1]), self.matrix.dtype)
        padded[self.rows] = weights.T
        return padded.T @ self.matrix

    def sum_sets(self, members: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
        """Samples by sets (the rows of `members`): the sum of the set's genes with these `weights`."""
        indices = members.indices
        entries = (weights.astype(self.matrix.dtype).take(indices), self.rows.take(indices), members.indptr)
        return (sparse.csr_array(entries, (members.shape[0], len(self.matrix))) @ self.matrix).T

    def multiply(self, other: GeneSubset) -> np.ndarray:
        """These samples by those of `other`, a subset of the same genes: the inner products."""
        if other is self:
            return self.gram
        if self.matrix.shape[1] > other.matrix.shape[1]:  # only the smaller subset is copied
            return other.multiply(self).T
        return other.combine_genes(self.to_array())

    def _iterate_blocks(self) -> Iterator[np.ndarray]:
        for block in list_blocks(len(self.rows), _BLOCK_GENE_COUNT):
            yield self.matrix.take(self.rows[block], axis=0)
