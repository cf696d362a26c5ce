"""An expression matrix with its sample metadata."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.hints import Message
from speciesbridge.model.dataset import Dataset
from speciesbridge.model.design import Contrast

MAX_LOG2_RANGE = 100  # above the mean; no logged measurement reaches it, and every count library does


@dataclass(frozen=True, eq=False, repr=False)
class Cohort(Dataset):
    """One experiment with all of its samples. `load_cohort` creates one from a file, accession or table.

    The constructor validates a log2 matrix and does not transform it.

    Attributes
    ----------
    expression : DataFrame
        Samples by genes: the species' current symbols, log2 scale, finite. Z-scored input stays z-scored.
    samples : DataFrame
        Metadata by sample, in the order of `expression`. With a `contrast`, the column `group` holds
        `case`, `control`, or an empty string for a sample in neither group.
    species, name, scale : str
        The species, the name in messages and reports, and the scale of the input.
    features : DataFrame
        One row per input row: its `symbol`, and a `status` that is `kept` or the reason for dropping it.
    notes : tuple of str
        What was assumed or repaired while loading.
    library_size : Series or None
        Total counts by sample, if the input was counts or their logs. For logged samples whose levels differ
        and could not be equalized, 2 to the power of each level.
    contrast : Contrast or None
        The comparison that applies unless another is given, in the terms of the sample sheet.
    unlabeled_reason : str or Template
        Why `contrast` is None, and which options would define one.
    """

    expression: pd.DataFrame
    samples: pd.DataFrame
    library_size: pd.Series | None = None
    contrast: Contrast | None = None
    unlabeled_reason: Message = "Give a sample sheet with a 'group' column of 'case' and 'control'."

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_axes()
        self._check_values()
        object.__setattr__(self, "samples", self.samples.loc[self.expression.index])
        if "group" not in self.samples:
            object.__setattr__(self, "contrast", None)
        elif self.contrast is None and self.samples["group"].isin(["case", "control"]).all():
            object.__setattr__(self, "contrast", Contrast("group", ("case",), ("control",)))

    @property
    def is_case(self) -> pd.Series:
        """By sample of the contrast, True for cases and False for controls. An InputError without one."""
        if self.contrast is None:
            raise InputError(t"{self.name} has no case and control groups. {self.unlabeled_reason}", "group")
        group = self.samples["group"]
        return group[group.isin(["case", "control"])] == "case"

    def select_samples(self, names: pd.Index) -> Cohort:
        """Return the cohort of the samples in `names`, in that order, with their values unchanged.

        Parameters
        ----------
        names : Index
            Sample names.

        Returns
        -------
        Cohort
        """
        if names.equals(self.expression.index):
            return self
        library_size = None if self.library_size is None else self.library_size[names]
        return replace(self, expression=self.expression.loc[names], library_size=library_size)

    def replace_sheet(self, samples: pd.DataFrame, contrast: Contrast | None) -> Cohort:
        """Return the cohort with another sheet, whose rows are in the same order. No check is repeated."""
        cohort = copy(self)
        vars(cohort).update(samples=samples, contrast=contrast)
        return cohort

    def select_contrast_samples(self) -> Cohort:
        """Return the cohort without the samples that are in neither group of its contrast, if it has one."""
        return self if self.contrast is None else self.select_samples(self.is_case.index)

    def _check_axes(self) -> None:
        if not isinstance(self.expression, pd.DataFrame) or not isinstance(self.samples, pd.DataFrame):
            raise InputError("A Cohort takes `expression` and `samples` as DataFrames. Use load_cohort.")
        if self.expression.empty:
            raise InputError(f"{self.name} has no samples or no genes.", "expression")
        for axis in (self.expression.index, self.expression.columns, self.samples.index):
            if axis.has_duplicates:
                raise InputError(f"In {self.name}, {format_items(axis[axis.duplicated()].unique())} repeats.")
        if len(missing := self.expression.index.difference(self.samples.index)):
            raise InputError(
                f"In {self.name}, `samples` has no row for {format_items(missing)}. "
                "`expression` must have samples in rows and genes in columns.",
                "samples",
            )

    def _check_values(self) -> None:
        values = self.expression.to_numpy()
        if values.dtype.kind not in "fiu" or not np.isfinite(mean := values.mean()):
            raise InputError(
                f"The expression of {self.name} must be finite numbers. load_cohort imputes missing values.",
                "expression",
            )
        if (largest := values.max()) - mean > MAX_LOG2_RANGE:
            raise InputError(
                f"The values of {self.name} reach {largest:g}, so they are not on a log2 scale. "
                "load_cohort detects the scale and normalizes, unless another scale is stated.",
                "scale",
            )

    def __repr__(self) -> str:
        sample_count, gene_count = self.expression.shape
        return (
            f"<Cohort {self.name}: {sample_count:,} {self.species} samples, {gene_count:,} genes, "
            f"read as {self.scale}>"
        )
