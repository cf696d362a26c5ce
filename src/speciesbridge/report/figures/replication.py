"""Figures of a meta-analysis over several targets."""

from collections.abc import Sequence

from speciesbridge.model.replication_record import ReplicationRecord
from speciesbridge.report import charts
from speciesbridge.report.data import ReportData
from speciesbridge.report.figures.forest import DEFAULT_GENE_COUNT, build_forest
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLUE, RED

type ReplicationData = ReportData[ReplicationRecord]


def plot_forest(data: ReplicationData, *, genes: Sequence[str] = ()) -> Spec:
    combined = data.tables["genes"]
    if not len(genes):
        ranked = combined.sort_values(["called", "replication_count"], ascending=False, kind="stable")
        genes = ranked["gene"].head(DEFAULT_GENE_COUNT).tolist()
    return build_forest(data, data.tables["target_genes"], combined, genes, data.record["pooled_unit"])


def plot_replication_counts(data: ReplicationData) -> Spec:
    called = data.tables["genes"].query("called")
    counts = (
        called.assign(direction=(called["log2_fold_change"] > 0).map({True: "up", False: "down"}))
        .groupby(["replication_count", "target_count", "direction"], as_index=False)
        .size()
        .sort_values(["replication_count", "target_count"], ascending=[False, True])
    )
    labels = counts["replication_count"].astype(str) + " of " + counts["target_count"].astype(str)
    return (
        data.create_chart("replication_counts", counts.assign(targets=labels))
        .set_mark("bar")
        .encode(
            x=encode_field("size:Q", title="Called genes", axis={"format": ",d", "tickMinStep": 1}),
            y=charts.encode_rows("targets"),
            color=charts.encode_color("direction", {"up": RED, "down": BLUE}),
            tooltip=charts.build_tooltip(targets="Targets", direction="Direction", size="Genes|,d"),
        )
        .set_properties(height=26 * labels.nunique())
    )
