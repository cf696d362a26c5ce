"""Figures of a comparison's gene statuses and of the meta-analysis of its targets."""

from collections.abc import Sequence

import pandas as pd

from speciesbridge.report import charts
from speciesbridge.report.data import ComparisonData
from speciesbridge.report.figures.comparison import select_source_rows
from speciesbridge.report.figures.forest import DEFAULT_GENE_COUNT, build_forest
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLACK, BLUE, ORANGE, PINK

STATUS_COLORS = {"conserved": BLUE, "opposite": BLACK, "human_only": ORANGE, "source_only": PINK}
MAX_GENES_PER_STATUS = 2500


def select_decided_genes(data: ComparisonData, source: str | None = None) -> pd.DataFrame:
    """Select the source's genes with the strongest evidence for each status in `STATUS_COLORS`."""
    genes = select_source_rows(data, "genes", source)
    return genes[genes["status"].isin(STATUS_COLORS)].groupby("status").head(MAX_GENES_PER_STATUS)


def plot_gene_statuses(data: ComparisonData, *, source: str | None = None) -> Spec:
    genes = select_decided_genes(data, source)
    chart = data.create_chart(
        "gene_statuses",
        genes[["gene", "source_gene", "status", "source_log2_fold_change", "human_log2_fold_change"]],
    )
    points = chart.set_mark("circle", size=16, opacity=0.6, aria=False).encode(
        x=encode_field("source_log2_fold_change:Q", title="Effect in the source"),
        y=encode_field("human_log2_fold_change:Q", title=f"Target: {data.record['effect_unit']}"),
        color=charts.encode_color("status", STATUS_COLORS),
        tooltip=charts.build_tooltip(
            gene="Gene",
            source_gene="In the source",
            status="Status",
            source_log2_fold_change="Source|.2f",
            human_log2_fold_change="Target|.2f",
        ),
    )
    return (charts.build_zero_rules(chart) + points).set_properties(width=420, height=340)


def plot_forest(data: ComparisonData, *, genes: Sequence[str] = ()) -> Spec:
    estimates = data.tables["target_genes"].rename(columns={"log2_fold_change": "effect"})
    is_combined = estimates["target"] == data.tables["ranking"]["target"].iloc[0]
    heterogeneity = select_source_rows(data, "genes")[["gene", "heterogeneity"]]
    combined = estimates[is_combined].merge(heterogeneity, how="left")
    if not len(genes):
        shortlist = data.tables["shortlist"]["gene"].head(DEFAULT_GENE_COUNT)
        candidates = [*shortlist, *combined.nsmallest(DEFAULT_GENE_COUNT, "q_value")["gene"]]
        genes = [*dict.fromkeys(candidates)][:DEFAULT_GENE_COUNT]
    return build_forest(data, estimates[~is_combined], combined, genes, data.record["effect_unit"])
