"""The stratified delete-one jackknife."""

import numpy as np
from scipy.special import stdtr


class Jackknife:
    """The delete-one-subject jackknife, stratified by the arms that a subject is in."""

    def __init__(self, subjects: np.ndarray, arms: np.ndarray) -> None:
        strata = np.bincount(subjects, 2.0**arms)
        _, inverse, sizes = np.unique(strata, return_inverse=True, return_counts=True)
        # A stratum of one subject has no variance of its own, so it joins the largest.
        merged = np.where(sizes[inverse] > 1, inverse, sizes.argmax())
        _, self._strata, self._sizes = np.unique(merged, return_inverse=True, return_counts=True)

    def compute_deviations(self, replicates: np.ndarray) -> np.ndarray:
        """Return deviations by subject, whose sum of squares is the jackknife variance."""
        means = np.bincount(self._strata, replicates) / self._sizes
        return (replicates - means[self._strata]) * np.sqrt(1 - 1 / self._sizes)[self._strata]

    def test_positive(self, estimate: float, deviations: np.ndarray) -> float:
        """Return the one-sided p of a t-test that `estimate` is above 0."""
        return float(stdtr(self.count_df(deviations), -estimate / max(np.linalg.norm(deviations), 1e-300)))

    def count_df(self, deviations: np.ndarray) -> float:
        """Return Satterthwaite's degrees of freedom."""
        variances = np.bincount(self._strata, deviations**2)
        if not variances.any():
            return 1.0
        return float(1 / ((variances / variances.sum()) ** 2 / (self._sizes - 1)).sum())
