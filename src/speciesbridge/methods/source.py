"""A source signature as arrays on the target's genes."""

from dataclasses import dataclass, replace

import numpy as np

from speciesbridge.model.signature import Signature
from speciesbridge.signatures.fitting import fit_samples


@dataclass(frozen=True, eq=False)
class AlignedSource:
    """One source, restricted to the genes that the target also measures.

    Attributes
    ----------
    columns, source_columns
        By gene, its index in `PreparedTarget.values` and in `signature.genes`.
    effect, t
        By gene, the log2 fold change and its moderated t.
    """

    signature: Signature
    columns: np.ndarray
    source_columns: np.ndarray
    effect: np.ndarray
    t: np.ndarray

    def refit_samples(self, rows: np.ndarray, subjects: np.ndarray | None = None) -> AlignedSource:
        """Return the source with the statistics of a resample of its samples. `signature` is unchanged."""
        fit = fit_samples(self.signature.require_samples("Resampling"), rows, subjects)
        return replace(self, effect=fit.effect[self.source_columns], t=fit.t[self.source_columns])
