"""The row order of gene and pathway tables."""

import numpy as np
import pandas as pd


def sort_by_significance(table: pd.DataFrame) -> pd.DataFrame:
    """Sort by `p_value`, then by the size of `log2_fold_change` if the table has it."""
    keys = [to_sort_key(table["p_value"])]
    if "log2_fold_change" in table:
        keys.insert(0, -np.abs(table["log2_fold_change"].to_numpy()).round(6))
    return table.iloc[np.lexsort(keys)]


def to_sort_key(p: pd.Series) -> np.ndarray:
    """Round to about 6 significant digits, so that near ties sort alike on any number of threads."""
    with np.errstate(divide="ignore"):
        return np.log(p.to_numpy(float)).round(6)
