"""The target as arrays, prepared once for any number of sources and methods."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from speciesbridge.parallel import run_in_blocks
from speciesbridge.stats.matrices import compute_row_medians

_BLOCK_SIZE, _MIN_BLOCK_WIDTH = 2**20, 256
_LEVEL_GENE_COUNT = 1000  # enough to estimate a sample's offset and norm
_OUTLIER_NORM_RATIO = 3  # a sample whose norm exceeds this multiple of the median norm is shrunk


@dataclass(frozen=True, eq=False)
class PreparedTarget:
    """Everything about the target that may inform its labels. Samples and genes are in name order.

    Attributes
    ----------
    values
        Samples by genes, log2, finite, none constant. Read-only.
    known
        By sample: 1 for a known case, 0 for a known control, NaN otherwise.
    subjects
        Integers from 0, equal for samples of one person.
    covariates
        By name, the design columns (samples by k, no intercept) of each covariate to adjust for.
    nuisances
        By name, variables that must not explain the groups: floats for a quantity, strings for a category.
    is_continuous
        The target has no controls, so its score is analyzed in place of two groups.
    """

    values: np.ndarray
    known: np.ndarray
    subjects: np.ndarray
    covariates: dict[str, np.ndarray] = field(default_factory=dict)
    nuisances: dict[str, np.ndarray] = field(default_factory=dict)
    is_continuous: bool = False

    @cached_property
    def centered(self) -> np.ndarray:
        """A float32 copy of `values`, centered by gene and by sample, with outlying samples shrunk."""
        offsets, shrinkage = _estimate_offsets_and_shrinkage(self.values)
        gene_means = shrinkage**2 @ self.values / (shrinkage @ shrinkage)
        offsets = (offsets - np.average(offsets, weights=shrinkage**2)).astype(np.float32)[:, None]
        values = np.empty(self.values.shape, np.float32)

        def center_block(genes: slice) -> None:
            block = np.subtract(self.values[:, genes], gene_means[genes], out=values[:, genes])
            block -= offsets
            block *= shrinkage.astype(np.float32)[:, None]
            block -= block.mean(axis=0)

        run_in_blocks(center_block, values.shape[1], max(_BLOCK_SIZE // len(values), _MIN_BLOCK_WIDTH))
        return values

    def take(self, rows: np.ndarray) -> PreparedTarget:
        """Return the resample of `rows`. Copies of a person stay one subject, and so in one fold."""
        values = self.values[rows]
        is_constant = np.ptp(values, axis=0) == 0
        values[:, is_constant] = np.resize(self.values[:, is_constant], (len(rows), is_constant.sum()))
        return replace(
            self,
            values=values,
            known=self.known[rows],
            subjects=np.unique(self.subjects[rows], return_inverse=True)[1],
            covariates={name: matrix[rows] for name, matrix in self.covariates.items()},
            nuisances={name: variable[rows] for name, variable in self.nuisances.items()},
        )


def _estimate_offsets_and_shrinkage(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By sample, its median offset and a factor that bounds the influence of a failed library."""
    subset = values[:, :: max(1, values.shape[1] // _LEVEL_GENE_COUNT)]
    subset = subset - compute_row_medians(subset.T)
    offsets = compute_row_medians(subset)
    norms = np.linalg.norm(subset - offsets[:, None], axis=1) + 1e-12
    return offsets, np.minimum(1, _OUTLIER_NORM_RATIO * np.median(norms) / norms) ** 2
