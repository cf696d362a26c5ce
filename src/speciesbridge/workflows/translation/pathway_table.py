"""The pathway table of a translation."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from speciesbridge.genes.gene_sets import GeneSets
from speciesbridge.stats.camera import run_camera_test
from speciesbridge.stats.enrichment import Enrichment, select_representatives
from speciesbridge.stats.fdr import MAX_Q, compute_q_values
from speciesbridge.stats.linear import compute_signed_z
from speciesbridge.workflows.translation.ordering import sort_by_significance, to_sort_key
from speciesbridge.workflows.translation.pathway_samples import SetCorrelations

_MAX_LEADING_GENES = 20


def build_pathway_table(
    genes: pd.DataFrame, gene_sets: GeneSets, correlations: SetCorrelations | None
) -> pd.DataFrame:
    """Test each set for over-representation among the called `genes`, and by the ranked test.

    `genes` is sorted by significance.
    """
    enrichment = Enrichment(gene_sets, genes.index)
    effects = genes["log2_fold_change"].to_numpy()
    signs = np.sign(effects) * genes["called"].to_numpy()
    table = enrichment.build_table(signs)
    symbols, members = pa.array(genes.index, pa.large_string()), enrichment.members.sorted_indices()
    called_signs = np.where(table["direction"] == "up", 1, -1) * table["called"].to_numpy()
    is_hit = signs[members.indices] * np.repeat(called_signs, enrichment.sizes) > 0
    hit_offsets = np.searchsorted(np.flatnonzero(is_hit), members.indptr)
    hits = pa.LargeListArray.from_arrays(hit_offsets, symbols.take(members.indices[is_hit]))
    z = compute_signed_z(effects, genes["p_value"].to_numpy())
    columns = {
        "leading_genes": _join_symbols(pc.list_slice(hits, 0, _MAX_LEADING_GENES)),
        "collection": gene_sets.collections[table.index],
        **_run_ranked_test(z, enrichment, correlations),
        "members": _join_symbols(
            pa.LargeListArray.from_arrays(members.indptr, symbols.take(members.indices))
        ),
    }
    return sort_by_significance(table.assign(**columns))


def add_source_columns(
    pathways: pd.DataFrame, genes: pd.DataFrame, pooled: pd.DataFrame, gene_sets: GeneSets
) -> pd.DataFrame:
    """Add the over-representation test on the `pooled` source statistics, and `found_by`."""
    effects = pooled["effect"].to_numpy()
    enrichment = Enrichment(gene_sets, pooled.index)
    tests = enrichment.test_directions(np.sign(effects) * (pooled["q"].to_numpy() < MAX_Q))
    products = np.nan_to_num(effects * genes["log2_fold_change"].reindex(pooled.index).to_numpy())
    source = pd.DataFrame(
        np.column_stack([*tests.q, tests.is_up, enrichment.members @ products]), enrichment.names.index
    )
    up_q, down_q, is_source_up, covariance = source.reindex(pathways.index).to_numpy().T
    is_up, source_q = (pathways["direction"] == "up").to_numpy(), np.minimum(up_q, down_q)
    matching_q = np.where(is_up, up_q, down_q)

    in_source, in_target = source_q < MAX_Q, pathways["called"].to_numpy()
    # A set can be enriched upward through some genes and downward through others, with every gene agreeing.
    is_opposite = in_target & in_source & (is_source_up != is_up) & (covariance < 0)
    in_both = in_target & (matching_q < MAX_Q) & ~is_opposite
    direction = np.where(np.where(in_both, is_up, is_source_up), "up", "down")
    return pathways.assign(
        animal_direction=np.where(in_both | in_source, direction, ""),
        animal_q_value=np.where(in_both, matching_q, source_q),
        found_by=np.select(
            [in_both, is_opposite, in_target, in_source], ["both", "opposite", "translation", "animal"], ""
        ),
    )


def add_representatives(pathways: pd.DataFrame, genes: pd.Index, gene_sets: GeneSets) -> pd.DataFrame:
    """Add `representative`: the id of the strongest similar set that was found in the same way."""
    members = gene_sets.build_membership_matrix(genes)[gene_sets.names.index.get_indexer(pathways.index)]
    representatives, is_remaining = np.arange(len(pathways)), np.ones(len(pathways), bool)
    for prefix in ("", "animal_", "ranked_"):
        if (directions := pathways.get(f"{prefix}direction")) is None:
            continue
        is_found = (directions != "" if prefix == "animal_" else pathways[f"{prefix}called"]).to_numpy()
        order = np.argsort(to_sort_key(pathways[f"{prefix}q_value"]), kind="stable")
        for direction in ("up", "down"):
            rows = order[(is_found & is_remaining & (directions == direction).to_numpy())[order]]
            representatives[rows] = rows[select_representatives(members[rows])]
        is_remaining &= ~is_found
    # The long text column stays last.
    return pathways.drop(columns="members").assign(
        representative=pathways.index[representatives], members=pathways["members"]
    )


def _join_symbols(lists: pa.Array) -> pd.api.extensions.ExtensionArray:
    return pd.array(pc.binary_join(lists, pa.scalar(" ", pa.large_string())), dtype="str")


def _run_ranked_test(
    z: np.ndarray, enrichment: Enrichment, correlations: SetCorrelations | None
) -> dict[str, np.ndarray]:
    """Run camera with limma's default correlation and with the estimated one, and keep the larger p."""
    result = run_camera_test(z, enrichment.members)
    p, estimates = result.p, np.full(len(result.p), np.nan)
    if correlations is not None:
        estimates = correlations.values[enrichment.names.index].to_numpy()
        # Residuals correlate only the noise of z, whose variance is 1. Real effects add to the variance of z.
        z_correlations = estimates / max(z.var(), 1)
        p = np.maximum(p, run_camera_test(z, enrichment.members, z_correlations, df=correlations.df).p)
    q = compute_q_values(p)
    return {
        "ranked_direction": np.where(result.statistic < 0, "down", "up"),
        "ranked_p_value": p,
        "ranked_q_value": q,
        "ranked_called": q < MAX_Q,
        "gene_correlation": estimates.round(4),
    }
