"""The report of `translate` with several targets."""

from dataclasses import dataclass

from speciesbridge.model.replication_record import ReplicationRecord
from speciesbridge.report import views
from speciesbridge.report.check_messages.replication import select_replicated_genes
from speciesbridge.report.directions import classify_directions
from speciesbridge.report.figures import replication as figures
from speciesbridge.report.figures.forest import format_effect_title
from speciesbridge.report.figures.replication import ReplicationData
from speciesbridge.report.figures.translation_genes import get_agreement_labels
from speciesbridge.report.kind import Figure, ReportKind, State
from speciesbridge.report.summaries.replication import get_outcome_label
from speciesbridge.report.views import DatasetView, Statistic, TableView

_GENE_COLUMNS = "gene log2_fold_change q_value called replication_count target_count heterogeneity agreement"
_PATHWAY_COLUMNS = (
    "pathway name direction q_value replication_count ranked_called size leading_genes representative"
)


@dataclass(frozen=True)
class ReplicationView:
    """`directories` holds, by target name, the relative directory of its own report."""

    sources: list[DatasetView]
    targets: list[DatasetView]
    directories: dict[str, str]
    is_supported: bool
    combined_count: int
    reasons: list[str]
    advice: list[str]
    statistics: list[Statistic]
    effect_title: str
    pooled_unit: str
    target_table: TableView | None
    shared_sample_table: TableView | None
    gene_table: TableView | None
    pathway_table: TableView | None
    method: str
    seed: int


def _build_view(data: ReplicationData) -> ReplicationView:
    record, verdict, is_supported = data.record, data.record["verdict"], _is_supported(data)
    genes, pathways, targets = (data.tables[name] for name in ("genes", "pathways", "targets"))
    genes = genes.assign(direction=classify_directions(genes["log2_fold_change"]))
    if "agreement" in genes:
        genes["agreement"] = genes["agreement"].map(get_agreement_labels("source", "target"))
    called_pathways, combined_count = pathways[pathways["called"]], int(targets["combined"].sum())
    return ReplicationView(
        sources=[views.build_dataset_view(data, each) for each in record["sources"]],
        targets=[views.build_dataset_view(data, each) for each in record["targets"]],
        directories=record["directories"],
        is_supported=is_supported,
        combined_count=combined_count,
        reasons=verdict["reasons"],
        advice=[] if is_supported else verdict["advice"],
        statistics=[
            Statistic(
                combined_count, f"target{'' if combined_count == 1 else 's'} combined", f"of {len(targets)}"
            ),
            Statistic(int(genes["called"].sum()), "genes called", f"of {len(genes):,}"),
            Statistic(len(select_replicated_genes(genes)), "of those replicate", "in at least two targets"),
            Statistic(len(called_pathways), "pathways called", f"of {len(pathways):,}"),
        ],
        effect_title=format_effect_title(record["effect_unit"]),
        pooled_unit=record["pooled_unit"],
        target_table=views.build_table(data, "targets", targets.drop(columns="reason")),
        shared_sample_table=views.build_table(data, "shared_samples", data.tables["shared_samples"]),
        gene_table=views.build_table(
            data, "genes", genes.filter([*_GENE_COLUMNS.split(), "direction", "source_gene", "input_name"])
        )
        if is_supported
        else None,
        pathway_table=views.build_table(data, "pathways", called_pathways[_PATHWAY_COLUMNS.split()]),
        method=record["parameters"]["method"],
        seed=record["parameters"]["seed"],
    )


def _is_supported(data: ReplicationData) -> bool:
    return data.record["verdict"]["supported"]


def _get_state(data: ReplicationData) -> State:
    label = get_outcome_label(data.record)
    if not _is_supported(data):
        return State(label, "failure", "Unsupported run", "An unsupported run shows no genes or pathways.")
    if data.record["verdict"]["evidence"]["replicated_genes"]:
        return State(label, "success")
    return State(label, "warning", "Not replicated")


_FIGURES: dict[str, Figure[ReplicationRecord]] = {
    "forest": Figure(figures.plot_forest, _is_supported),
    "replication_counts": Figure(
        figures.plot_replication_counts, lambda data: data.record["verdict"]["evidence"]["replicated_genes"]
    ),
}
KIND = ReportKind("replication.html", _build_view, _get_state, _FIGURES)
