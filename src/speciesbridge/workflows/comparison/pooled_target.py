"""Several labeled targets combined into one signature, by the meta-analysis of `translate`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from speciesbridge.model.membership import is_member
from speciesbridge.model.signature import Signature
from speciesbridge.signatures.detection import DETECTED_COLUMN
from speciesbridge.signatures.mapping import MappedSignature, map_signature
from speciesbridge.workflows.comparison.genes import DF_COLUMN
from speciesbridge.workflows.replication.analysis import analyze_signature, mark_duplicate_tables
from speciesbridge.workflows.replication.pooling import pool_analyses
from speciesbridge.workflows.replication.units import is_convertible, select_unit


class PooledTarget(NamedTuple):
    """`statistics` has `heterogeneity` and `replication_count` by gene, and `estimates` a row per cohort."""

    signature: MappedSignature
    statistics: pd.DataFrame
    estimates: pd.DataFrame


def select_poolable_targets(targets: Sequence[MappedSignature]) -> list[MappedSignature]:
    """Return the complete, distinct targets that share a unit or, if there is none, the first target."""
    analyses = mark_duplicate_tables([analyze_signature(each) for each in targets])
    if not (eligible := [each for each in analyses if each.is_supported]):
        return [targets[0]]
    unit = select_unit(eligible)
    names = {each.name for each in eligible if is_convertible(each, unit)}
    return [each for each in targets if each.signature.name in names]


def pool_targets(targets: Sequence[MappedSignature], name: str) -> PooledTarget:
    """Pool each gene over the targets that measure it."""
    analyses = [analyze_signature(each) for each in targets]
    unit = select_unit(analyses)
    pooled = pool_analyses(analyses, unit)
    genes = pooled.genes[["log2_fold_change", "p_value", "q_value"]]
    columns = {
        "t": genes["log2_fold_change"] / pooled.reported_errors,
        DF_COLUMN: np.inf,
        DETECTED_COLUMN: _find_detected_in_all(targets, genes.index),
    }
    first = next(each.signature for each in targets if each.signature.effect_unit == unit)
    signature = Signature(
        genes.assign(**columns), first.contrast, name=name, species="human", scale=first.scale
    )
    combined = genes.assign(target=name, standard_error=pooled.reported_errors, weight=1.0).reset_index()
    own = pooled.estimates.assign(
        log2_fold_change=pooled.estimates["effect"] * pooled.unit_factors,
        standard_error=pooled.estimates["standard_error"] * pooled.unit_factors,
    )
    return PooledTarget(
        map_signature(signature),
        pooled.genes[["heterogeneity", "replication_count"]],
        pd.concat([own[combined.columns], combined], ignore_index=True),
    )


def _find_detected_in_all(targets: Sequence[MappedSignature], genes: pd.Index) -> np.ndarray:
    """A flat background in one target would pull the pooled effect to 0, with a small standard error."""
    is_detected = np.ones(len(genes), bool)
    for each in targets:
        undetected = each.genes.index[~each.is_detected]
        is_detected &= ~is_member(genes, undetected)
    return is_detected
