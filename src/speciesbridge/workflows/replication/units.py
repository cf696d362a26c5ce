"""The units of a meta-analysis: the one that it reports, and the one that it pools and tests in."""

from collections.abc import Sequence

import pandas as pd

from speciesbridge.workflows.comparison.prepared_cohort import LOG2_UNIT
from speciesbridge.workflows.replication.analysis import TargetAnalysis

STANDARDIZED_UNIT = "standard deviations"


def select_unit(analyses: Sequence[TargetAnalysis]) -> str:
    """Return the unit that most targets convert to. Ties favor log2, then the earlier target."""
    return max(
        (each.unit for each in analyses),
        key=lambda unit: (sum(is_convertible(each, unit) for each in analyses), unit.startswith(LOG2_UNIT)),
    )


def select_pooled_unit(members: Sequence[TargetAnalysis], unit: str) -> str:
    """Prefer standard deviations to `unit` for the test, since platforms compress fold changes unequally."""
    standardized = _to_standardized_unit(unit)
    return (
        standardized if len(members) > 1 and all(is_convertible(x, standardized) for x in members) else unit
    )


def is_convertible(analysis: TargetAnalysis, unit: str) -> bool:
    """Log2 effects convert to standard deviations if there are samples. Z-scores never convert to log2."""
    has_samples = analysis.standard_deviations is not None
    return analysis.unit == unit or (has_samples and _to_standardized_unit(analysis.unit) == unit)


def convert_effects(analysis: TargetAnalysis, unit: str, pooled_unit: str) -> pd.DataFrame:
    """Add `effect` and `standard_error` in `pooled_unit`, and the `unit_factor` from that to `unit`."""
    genes, divisor = analysis.genes, _get_divisor(analysis, pooled_unit)
    return genes.assign(
        effect=genes["log2_fold_change"] / divisor,
        standard_error=genes["standard_error"] / divisor,
        unit_factor=divisor / _get_divisor(analysis, unit),
    )


def _get_divisor(analysis: TargetAnalysis, unit: str) -> pd.Series | float:
    deviations = analysis.standard_deviations
    return 1 if analysis.unit == unit or deviations is None else deviations.where(deviations > 0)


def _to_standardized_unit(unit: str) -> str:
    return unit.replace(LOG2_UNIT, STANDARDIZED_UNIT, 1)
