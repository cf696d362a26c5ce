"""How each gene's change in the source relates to its change in the target."""

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

CHANGE_P_VALUE_THRESHOLD = 0.05
AGREEMENTS = ("agrees", "disagrees", "human_only", "animal_only", "unchanged", "not_measured", "unknown")


def classify_genes(genes: pd.DataFrame, *, significant_only: bool) -> dict[str, ExtensionArray]:
    """Return the columns `agreement`, which needs a change in both species, and `animal`, which does not.

    With `significant_only`, a source lists only significant genes, so a gene that it lacks is `unknown`.
    """
    in_target = (genes["p_value"] < CHANGE_P_VALUE_THRESHOLD) | genes["called"]
    in_source = genes["animal_p_value"] < CHANGE_P_VALUE_THRESHOLD
    is_concordant = genes["log2_fold_change"] * genes["animal_log2_fold_change"] > 0
    is_unknown = genes["animal_p_value"].isna() & significant_only
    conditions = {
        "unknown": is_unknown,
        "not_measured": genes["animal_log2_fold_change"].isna(),
        "agrees": in_target & in_source & is_concordant,
        "disagrees": in_target & in_source,
        "human_only": in_target,
        "animal_only": in_source,
    }
    animal_conditions = {"unknown": is_unknown, "agrees": in_source & is_concordant, "disagrees": in_source}
    return {
        "agreement": _select_name(conditions, "unchanged"),
        "animal": _select_name(animal_conditions, "silent"),
    }


def _select_name(conditions: dict[str, pd.Series], default: str) -> ExtensionArray:
    """Return the name of the first true condition. Selecting codes avoids a Python string for each gene."""
    codes = np.select(list(conditions.values()), list(range(len(conditions))), len(conditions))
    return pd.array([*conditions, default], dtype="str").take(codes)
