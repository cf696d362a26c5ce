"""The meta-analysis of the targets' genes, and its calls. `translate` and `compare` share it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from speciesbridge.stats.fdr import MAX_Q, compute_q_values
from speciesbridge.stats.linear import compute_signed_z
from speciesbridge.stats.meta_analysis import fit_random_effects
from speciesbridge.workflows.replication.analysis import TargetAnalysis
from speciesbridge.workflows.replication.combined_test import MAX_REPLICATION_P, compute_combined_p
from speciesbridge.workflows.replication.units import convert_effects, select_pooled_unit

_INPUT_COLUMNS = "effect standard_error unit_factor p_value q_value called stability".split()


class PooledGenes(NamedTuple):
    """The result of a meta-analysis.

    Attributes
    ----------
    genes
        A row per gene.
    estimates
        A row per target and gene, with its `weight`.
    reported_errors
        By gene, the standard error of `log2_fold_change`.
    unit_factors
        By row of `estimates`, the factor from its `effect` to the unit of the combined `log2_fold_change`.
    """

    genes: pd.DataFrame
    estimates: pd.DataFrame
    reported_errors: np.ndarray
    unit_factors: np.ndarray


def pool_analyses(members: Sequence[TargetAnalysis], unit: str) -> PooledGenes:
    """Pool targets whose effects convert to `unit`, which is that of the reported effects."""
    pooled_unit = select_pooled_unit(members, unit)
    return pool_genes({each.name: convert_effects(each, unit, pooled_unit) for each in members})


def pool_genes(tables: Mapping[str, pd.DataFrame]) -> PooledGenes:
    """Pool each gene over the targets that measure it. `tables` holds `convert_effects` by target name."""
    tables = {
        name: table[np.isfinite(table["effect"]) & table["standard_error"].between(0, np.inf, "neither")]
        for name, table in tables.items()
    }
    wide = pd.concat(tables, axis=1, sort=True).swaplevel(axis=1).rename_axis("gene")
    effects, errors, unit_factors, own_p, own_q, own_calls, stability = (
        wide[column].to_numpy(float).T for column in _INPUT_COLUMNS
    )
    fit = fit_random_effects(effects, errors)
    is_concordant = effects * fit.effect > 0
    change = np.nansum(fit.weights * effects * unit_factors, axis=0)
    replication_count = (is_concordant & (own_p < MAX_REPLICATION_P)).sum(axis=0)
    is_called_in_one = (is_concordant & (own_calls == 1)).any(axis=0)
    if len(tables) == 1:
        p, q, called = own_p[0], own_q[0], is_called_in_one
    else:
        # A target's own p-value allows for its inferred labels, and its standard error does not.
        z = np.sign(effects) * np.minimum(np.abs(compute_signed_z(effects, own_p)), np.abs(effects / errors))
        p = compute_combined_p(z, errors, np.sign(change) * (change * fit.effect > 0), fit.p)
        q = compute_q_values(p)
        called = (q < MAX_Q) & ((replication_count > 1) | is_called_in_one)
    columns = {
        "log2_fold_change": change,
        "p_value": p,
        "q_value": q,
        "called": called,
        "stability": np.fmax.reduce(stability * is_concordant, axis=0),
        "heterogeneity": fit.i_squared,
        "replication_count": replication_count,
        "target_count": fit.study_count,
        "effect": fit.effect,
        "standard_error": fit.standard_error,
        "random_effects_p_value": fit.p,
    }
    weighted = {
        name: table.assign(weight=weights[wide.index.get_indexer(table.index)])
        for (name, table), weights in zip(tables.items(), fit.weights, strict=True)
    }
    estimates = pd.concat(weighted, names=["target", "gene"]).reset_index()
    return PooledGenes(
        pd.DataFrame(columns, wide.index),
        estimates.drop(columns="unit_factor"),
        fit.standard_error * np.sqrt(np.nansum(fit.weights * unit_factors**2, axis=0)),
        estimates["unit_factor"].to_numpy(),
    )
