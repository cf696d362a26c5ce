"""Rank-sum tests against SciPy, and Reactome enrichment against gseapy."""

import gseapy
import numpy as np
import pandas as pd
from scipy import stats
from timing import measure_seconds, print_table

from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.genes.tables import read_column
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.stats.fdr import compute_q_values
from speciesbridge.stats.ranksum import RankSum

rng = np.random.default_rng(0)


def measure_rank_sum(sample_count, gene_count=20_000):
    values = rng.normal(8, 1, (sample_count, gene_count)).round(3)
    transposed = np.ascontiguousarray(values.T)
    is_case = np.arange(sample_count) % 3 == 0
    ranks = RankSum(values)
    peer_seconds = measure_seconds(
        lambda: stats.false_discovery_control(
            stats.mannwhitneyu(transposed[:, is_case], transposed[:, ~is_case], axis=1).pvalue
        )
    )
    first_seconds = measure_seconds(lambda: compute_q_values(RankSum(values).test_groups(is_case)[1]))
    repeat_seconds = measure_seconds(lambda: compute_q_values(ranks.test_groups(is_case)[1]), 10)
    yield (
        f"Rank-sum and FDR, {sample_count} by {gene_count:,}, first labelling",
        "SciPy",
        first_seconds,
        peer_seconds,
        peer_seconds / first_seconds,
    )
    yield (
        "The same, each further labelling",
        "SciPy",
        repeat_seconds,
        peer_seconds,
        peer_seconds / repeat_seconds,
    )


def measure_enrichment(called_count):
    coding_symbols = read_column("human_genes", "symbol").filter(read_column("human_genes", "protein_coding"))
    background, gene_sets = pd.Index(coding_symbols.to_pylist()), load_gene_sets()
    is_called = rng.permutation(len(background)) < called_count
    members_by_set = dict(zip(gene_sets.names.index, gene_sets.members.to_pylist(), strict=True))
    peer_seconds = measure_seconds(
        lambda: gseapy.enrich(
            list(background[is_called]),
            members_by_set,
            background=list(background),
            outdir=None,
            no_plot=True,
        )
    )
    own_seconds = measure_seconds(
        lambda: Enrichment(gene_sets, background).build_table(is_called.astype(int))
    )
    return (
        f"Reactome enrichment of {called_count:,} genes",
        "gseapy",
        own_seconds,
        peer_seconds,
        peer_seconds / own_seconds,
    )


if __name__ == "__main__":
    rows = [*measure_rank_sum(60), *measure_rank_sum(600), measure_enrichment(200), measure_enrichment(3000)]
    print_table(["Work", "Peer", "Ours (s)", "Peer (s)", "Times faster"], rows)
