"""The matrices of a cohort that do not depend on the cohort that it is compared with."""

from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import Any

import numpy as np

from speciesbridge.parallel import list_blocks
from speciesbridge.stats.agreement import PackedSigns, compute_permuted_signs
from speciesbridge.stats.permutation import ContrastDesign, compute_inverse_norms
from speciesbridge.stats.transcompr import standardize_columns

_BLOCK_ELEMENT_COUNT = 2**17


def _cache_under_lock[Value](method: Callable[[SampleArrays], Value]) -> Callable[[SampleArrays], Value]:
    """Cache the result. With `cached_property`, each source's thread would compute it for the target."""

    @wraps(method)
    def get_value(arrays: SampleArrays) -> Value:
        with arrays.lock:
            if method not in arrays.cache:
                arrays.cache[method] = method(arrays)
            return arrays.cache[method]

    return get_value


class SampleArrays:
    """Matrices by gene, computed on first use from the `columns` of `expression` (samples by genes).

    Without a `design`, `expression` is the single row of effects.
    """

    def __init__(
        self,
        expression: np.ndarray,
        columns: np.ndarray,
        design: ContrastDesign | None,
        permutation_contrasts: np.ndarray,
    ) -> None:
        self._expression, self._columns = expression, columns
        self._design, self._contrasts = design, permutation_contrasts
        self.lock = RLock()
        self.cache: dict[object, Any] = {}

    def take_genes(self, rows: np.ndarray) -> SampleArrays:
        return SampleArrays(self._expression, self._columns[rows], self._design, self._contrasts)

    def copy_expression(self, rows: np.ndarray) -> np.ndarray:
        """Samples by the genes at `rows`, as float64."""
        return self._expression[:, self._columns[rows]].astype(np.float64, copy=False)

    @_cache_under_lock
    def get_residuals(self) -> np.ndarray:
        """Genes by cells, after `design.residualize`."""
        if (design := self._design) is None:
            return self._expression.T[self._columns].astype(np.float32)
        return self._transform_genes(
            lambda block: design.residualize(design.cell_mean_matrix @ block), len(design.contrast)
        )

    @_cache_under_lock
    def get_inverse_norms(self) -> np.ndarray:
        """By gene, the factor that scales its residuals to unit norm."""
        return compute_inverse_norms(self.get_residuals().T)

    @_cache_under_lock
    def get_z_scores(self) -> np.ndarray:
        """Genes by samples."""
        return self._transform_genes(standardize_columns, len(self._expression))

    @_cache_under_lock
    def get_permuted_signs(self) -> PackedSigns:
        """The sign of each gene's effect in each permutation."""
        return compute_permuted_signs(self._contrasts, self.get_residuals().T)

    def _transform_genes(self, transform: Callable[[np.ndarray], np.ndarray], width: int) -> np.ndarray:
        """Apply `transform` to blocks of columns that stay in cache, and return its float32 transpose."""
        result = np.empty((len(self._columns), width), np.float32)
        order = np.argsort(self._columns)
        for block in list_blocks(len(order), _BLOCK_ELEMENT_COUNT // len(self._expression)):
            rows = order[block]
            result[rows] = transform(self.copy_expression(rows)).T
        return result
