"""Every gene's expression by group, in the target and in each source."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from speciesbridge.model.membership import find_indices
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.group_summaries import split_by_label, summarize_groups

_MAX_VALUE_COUNT = 1_200_000  # further sources are omitted, which bounds the size of the page

type GroupedExpression = tuple[pd.DataFrame, Mapping[str, np.ndarray]]


def build_expression_tables(
    signatures: list[MappedSignature], names: list[str], genes: pd.Index, target: GroupedExpression | None
) -> dict[str, pd.DataFrame]:
    """Return `expression`, by gene, and `expression_columns`, which describes its columns.

    `names` are those of the sources, then that of the target. A source needs two groups of samples.
    """
    cohorts = [("target", names[-1], *target)] if target else []
    cohorts += [
        (f"source{number}", name, source.expression, split_by_label(source.samples.is_case))
        for number, (source, name) in enumerate(zip(signatures, names, strict=False), 1)
        if source.signature.has_groups
    ]
    descriptions: list[pd.DataFrame] = []
    blocks: list[np.ndarray] = []
    for prefix, name, expression, masks in cohorts:
        columns, values = summarize_groups(expression.to_numpy(), masks)
        column_count = len(columns) + sum(map(len, descriptions))
        if len(blocks) >= 2 and column_count * len(genes) > _MAX_VALUE_COUNT:
            break
        descriptions.append(columns.set_axis(_build_column_names(prefix, columns)).assign(cohort=name))
        rows = find_indices(genes, expression.columns)
        blocks.append(np.where(rows[:, None] >= 0, values[rows], np.nan))
    if not blocks:
        return {}
    values, description = np.hstack(blocks), pd.concat(descriptions)
    is_measured = ~np.isnan(values).all(axis=1)
    table = pd.DataFrame(
        values[is_measured], genes[is_measured].rename("gene"), description.index.rename(None), copy=False
    )
    return {"expression": table, "expression_columns": description}


def _build_column_names(prefix: str, columns: pd.DataFrame) -> pd.Index:
    """Name each summary by its group and its quantile, or the rank of its value."""
    names, ranks = [], Counter[str]()
    for group, statistic in zip(columns["group"], columns["statistic"], strict=True):
        ranks[group] += 1
        names.append(
            f"{prefix}_{group.replace(' ', '_')}_{ranks[group] if statistic == 'value' else statistic}"
        )
    return pd.Index(names, name="column")
