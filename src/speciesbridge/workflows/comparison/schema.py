"""The columns of a comparison's tables, which are the same whether or not a table has rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_TEXT_COLUMNS = (
    "source target statistic pathway name status component sample group gene measure evidence reason "
    "target_direction source_direction genes_high genes_low pathways_high pathways_low not_credible_reason "
    "tissue source_gene source_paralogs best_source conserved_in"
)
_INTEGER_COLUMNS = (
    "rank genes per_group cases controls draws conserved_count credible_count opposite_count measured_count"
)
_DTYPE_BY_COLUMN: dict[str, type] = {
    **dict.fromkeys(_TEXT_COLUMNS.split(), str),
    **dict.fromkeys(_INTEGER_COLUMNS.split(), int),
    **dict.fromkeys(["credible", "predictive", "seok", "takao"], bool),
}
_COLUMNS_BY_TABLE = {
    "ranking": "source rank score low high rank_low rank_high first_share credible genes evidence reason "
    "not_credible_reason tissue target",
    "genes": "source gene source_gene source_paralogs status status_q_value human_log2_fold_change "
    "human_q_value source_log2_fold_change source_q_value",
    "shortlist": "rank gene human_log2_fold_change human_q_value credible_count conserved_count "
    "opposite_count measured_count status_q_value best_source source_gene source_paralogs "
    "source_log2_fold_change conserved_in",
    "target_genes": "target gene log2_fold_change standard_error q_value weight",
    "agreement": "source statistic value genes p_value p_target p_source smallest_p_target smallest_p_source "
    "reason target",
    "pathways": "source pathway name status genes c_score d_score cosine reproduced reproduced_high "
    "target_changed source_changed target_direction source_direction p_value q_value p_target p_source "
    "q_target q_source reason target",
    "components": "source component source_variance target_variance source_auc target_auc coefficient "
    "p_value q_value predictive genes_high genes_low pathways_high pathways_low target",
    "projections": "source component sample group score target",
    "selected_genes": "source gene seok takao target",
    "pilot": "source measure per_group cases controls value low high draws reason target",
}


def concatenate_table(
    name: str, parts: Sequence[pd.DataFrame], *, is_pooled: bool = False, **labels: Sequence[str]
) -> pd.DataFrame:
    """Concatenate `parts`, with the columns and dtypes of the table `name` and of any meta-analysis.

    `labels` are further columns, with one value for each part.
    """
    columns = _COLUMNS_BY_TABLE[name].split() + ["heterogeneity", "replication_count"] * is_pooled
    part_indices = np.arange(len(parts)).repeat([len(part) for part in parts])
    table = pd.concat([part for part in parts if len(part)] or [pd.DataFrame()], ignore_index=True)
    for column, values in labels.items():
        table[column] = pd.array(values, dtype="str").take(part_indices)
    table = table.reindex(columns=columns)
    # `astype` with a dict would rebuild every column, and most have their dtype already.
    for column, dtype in table.dtypes.items():
        if dtype != (expected := pd.api.types.pandas_dtype(_DTYPE_BY_COLUMN.get(str(column), float))):
            table[column] = table[column].astype(expected)
    return table
