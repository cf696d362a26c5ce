"""The report of `translate`."""

from dataclasses import dataclass

import pandas as pd

from speciesbridge.model.records import TranslationRecord
from speciesbridge.report import views
from speciesbridge.report.data import TranslationData
from speciesbridge.report.figures import translation_genes as gene_figures
from speciesbridge.report.figures import translation_pathways as pathway_figures
from speciesbridge.report.figures import translation_profiles as profile_figures
from speciesbridge.report.figures import translation_samples as sample_figures
from speciesbridge.report.figures import translation_scores as score_figures
from speciesbridge.report.kind import Figure, ReportKind, State
from speciesbridge.report.summaries.checks import CheckView, list_checks
from speciesbridge.report.summaries.translation import describe_reported_scores
from speciesbridge.report.views import DatasetView, Statistic, TableView

_SUPPORTED = State("Supported", "success")
_UNSUPPORTED = State(
    "Unsupported", "failure", "Unsupported run", "An unsupported run shows no genes or pathways."
)
_UNCHECKED = State("Not checked in humans", "warning", "Not checked in humans")
_PATHWAY_COLUMNS = (
    "pathway name direction found_by q ranked size leading_genes collection representative similar"
).split()


@dataclass(frozen=True)
class SamplesView:
    count: int
    known_count: int
    has_unadmitted: bool
    has_source_points: bool
    table: TableView
    min_certain_probability: float = sample_figures.MIN_CERTAIN_PROBABILITY


@dataclass(frozen=True)
class FindingsView:
    """`agreement_counts` counts the called genes by `agreement`. Version 0.2.0 has no ranked test."""

    statistics: list[Statistic]
    called_gene_count: int
    tested_gene_count: int
    agreement_counts: dict[str, int]
    effect_title: str
    top_gene_dataset: str
    gene_table: TableView | None
    source_columns: list[tuple[str, str, str]]
    omitted_source_count: int
    sources_without_expression: list[str]
    ranked_pathway_count: int | None
    confirmed_pathway_count: int
    distinct_pathway_count: int
    called_pathway_count: int
    tested_pathway_count: int
    pathway_table: TableView | None


@dataclass(frozen=True)
class EvaluationView:
    sample_count: int
    auc: float
    balanced_accuracy: float
    true_gene_count: int
    true_pathway_count: int
    reported_scores: list[str]
    table: TableView | None


@dataclass(frozen=True)
class TranslationView:
    """`samples` is None without a target, and `findings` is None if the run is unsupported."""

    sources: list[DatasetView]
    target: DatasetView | None
    source_role: str
    target_role: str
    checks: list[CheckView]
    is_source_opposed: bool
    advice: list[str]
    method: str
    l1_ratio: float | None
    seed: int
    covariates: list[str]
    all_patients: bool
    has_candidates: bool
    outcome_scores: str
    model_gene_count: float | None
    min_stability: float | None
    samples: SamplesView | None
    findings: FindingsView | None
    evaluation: EvaluationView | None


def _build_view(data: TranslationData) -> TranslationView:
    record, parameters, verdict = data.record, data.record["parameters"], data.record["verdict"]
    source_role, target_role = sample_figures.get_role_names(data)
    return TranslationView(
        sources=[views.build_dataset_view(data, source) for source in record["sources"]],
        target=views.build_dataset_view(data, record["target"]) if record["target"] else None,
        source_role=source_role,
        target_role=target_role,
        checks=list_checks(verdict) if verdict else [],
        is_source_opposed=verdict is not None and (verdict["evidence"].get("separation") or 0) < 0,
        advice=verdict["advice"] if verdict and not verdict["supported"] else [],
        method=parameters["method"],
        l1_ratio=parameters["l1_ratio"],
        seed=parameters["seed"],
        covariates=parameters["covariates"],
        all_patients=parameters["all_patients"],
        has_candidates=bool(parameters["candidates"]),
        outcome_scores=record["notes"][-1] if "outcome_evaluation" in data.tables else "",
        model_gene_count=record.get("thresholds", {}).get("model_genes"),
        min_stability=record.get("thresholds", {}).get("stability"),
        samples=_build_samples_view(data) if _has_target(data) else None,
        findings=_build_findings_view(data) if _has_findings(data) else None,
        evaluation=_build_evaluation_view(data) if _has_evaluation(data) else None,
    )


def _build_samples_view(data: TranslationData) -> SamplesView:
    samples = sample_figures.rank_samples(data)
    hidden = ["group", "probability", "certainty"] if data.record["parameters"]["all_patients"] else []
    return SamplesView(
        count=len(samples),
        known_count=int(samples["known"].sum()),
        has_unadmitted=not data.tables["rounds"]["admitted"].all(),
        has_source_points=(data.tables["joint_pca"]["role"] == "source").any(),
        # `plot_disease_score` registers the dataset.
        table=TableView("samples", list(samples.columns.drop(hidden))),
    )


def _build_findings_view(data: TranslationData) -> FindingsView:
    genes, pathways = gene_figures.select_gene_columns(data), data.tables["pathways"]
    called, pathway_count = genes[genes["called"]], int(pathways["called"].sum())
    effects, agreement_counts = called["log2_fold_change"], {}
    if _has_target(data) and len(called):
        labels = gene_figures.get_agreement_labels(*sample_figures.get_role_names(data))
        agreement_counts = {key: int((called["agreement"] == label).sum()) for key, label in labels.items()}
    label = "genes track the score" if data.record["parameters"]["all_patients"] else "genes called"
    detail = f"{(effects > 0).sum():,} up, {(effects < 0).sum():,} down, of {data.record['tested_genes']:,}"
    found, has_ranked_test = _select_listed_pathways(data), "ranked_called" in pathways
    source_columns = list(gene_figures.list_source_columns(data).values())
    stored_cohorts = (
        set(data.tables["expression_columns"]["cohort"]) if "expression" in data.tables else set()
    )
    return FindingsView(
        statistics=[
            *(_count_groups(data, sample_figures.rank_samples(data)) if _has_target(data) else []),
            Statistic(len(called), label, detail),
            Statistic(pathway_count, "pathways called", f"of {len(pathways):,}"),
        ],
        called_gene_count=len(called),
        tested_gene_count=data.record["tested_genes"],
        agreement_counts=agreement_counts,
        effect_title=gene_figures.get_effect_title(data),
        top_gene_dataset=gene_figures.get_top_gene_dataset(data)["name"],
        gene_table=views.build_table(data, "genes", genes),
        source_columns=source_columns,
        sources_without_expression=[
            each["name"] for each in data.record["sources"] if each["name"] not in stored_cohorts
        ],
        omitted_source_count=sum(
            column.startswith("animal_q_value (") for column in data.tables["genes"].columns
        )
        - len(source_columns) // 2,
        ranked_pathway_count=int(pathways["ranked_called"].sum()) if has_ranked_test else None,
        confirmed_pathway_count=int((found["called"] & (found["ranked"] == found["direction"])).sum())
        if has_ranked_test
        else 0,
        distinct_pathway_count=len(pathway_figures.select_representative_rows(found[found["called"]])),
        called_pathway_count=pathway_count,
        tested_pathway_count=len(pathways),
        pathway_table=views.build_table(data, "pathways", found.filter(_PATHWAY_COLUMNS)),
    )


def _select_listed_pathways(data: TranslationData) -> pd.DataFrame:
    found = pathway_figures.select_found_pathways(data)
    if "ranked_called" not in found:
        return found
    return found.assign(
        ranked=found["ranked_direction"].where(found["ranked_called"], "not called"),
        similar=found.groupby("representative")["pathway"].transform("size") - 1,
    ).drop(columns=[] if data.tables["pathways"]["collection"].nunique() > 1 else "collection")


def _count_groups(data: TranslationData, samples: pd.DataFrame) -> list[Statistic]:
    if data.record["parameters"]["all_patients"]:
        return [Statistic(len(samples), "patients", "scored, not labelled")]
    statistics = []
    for group in sample_figures.GROUP_COLORS:
        certainty = samples.loc[samples["group"] == group, "certainty"]
        uncertain_count, known_count = (certainty == "uncertain").sum(), (certainty == "known").sum()
        detail = f"{uncertain_count:,} uncertain" + (f", {known_count:,} known" if known_count else "")
        statistics.append(Statistic(len(certainty), f"{group} samples", detail))
    return statistics


def _build_evaluation_view(data: TranslationData) -> EvaluationView:
    scores, table = data.record["evaluation"]["translation"], data.tables["evaluation"]
    return EvaluationView(
        sample_count=data.record["evaluation"]["samples"],
        auc=scores["auc"],
        balanced_accuracy=scores["balanced_accuracy"],
        true_gene_count=scores["true_genes"],
        true_pathway_count=scores["true_pathways"],
        reported_scores=describe_reported_scores(data.tables.get("reported_evaluation", pd.DataFrame())),
        table=views.build_table(data, "evaluation", table.replace(score_figures.PREDICTOR_LABELS)),
    )


def _get_state(data: TranslationData) -> State:
    verdict = data.record["verdict"]
    return _UNCHECKED if verdict is None else _SUPPORTED if verdict["supported"] else _UNSUPPORTED


def _has_target(data: TranslationData) -> bool:
    return data.record["target"] is not None


def _has_findings(data: TranslationData) -> bool:
    return _get_state(data) != _UNSUPPORTED


def _has_pathways(data: TranslationData) -> bool:
    return _has_findings(data) and len(pathway_figures.select_found_pathways(data)) > 0


def _has_pathway_scores(data: TranslationData) -> bool:
    return _has_pathways(data) and "pathway_scores" in data.tables


def _has_rounds(data: TranslationData) -> bool:
    has_labels = _has_target(data) and not data.record["parameters"]["all_patients"]
    return has_labels and data.tables["rounds"]["round"].nunique() > 1


def _has_evaluation(data: TranslationData) -> bool:
    return "evaluation" in data.tables


_FIGURES: dict[str, Figure[TranslationRecord]] = {
    "volcano": Figure(gene_figures.plot_volcano, _has_findings),
    "fold_changes": Figure(
        gene_figures.plot_fold_changes, lambda data: _has_findings(data) and _has_target(data)
    ),
    "gene_expression": Figure(
        profile_figures.plot_gene_expression,
        lambda data: _has_findings(data) and data.count_rows("expression"),
    ),
    "top_genes": Figure(
        gene_figures.plot_top_genes, lambda data: _has_findings(data) and data.count_rows("top_genes")
    ),
    "pathway_overlap": Figure(
        pathway_figures.plot_pathway_overlap, lambda data: _has_pathways(data) and _has_target(data)
    ),
    "top_pathways": Figure(pathway_figures.plot_top_pathways, _has_pathways),
    "pathway_groups": Figure(profile_figures.plot_pathway_groups, _has_pathway_scores),
    "pathway_scores": Figure(
        profile_figures.plot_pathway_scores,
        lambda data: _has_pathway_scores(data) and data.tables["pathways"]["called"].any(),
    ),
    "disease_score": Figure(sample_figures.plot_disease_score, _has_target),
    "joint_pca": Figure(sample_figures.plot_joint_pca, _has_target),
    "rounds": Figure(sample_figures.plot_rounds, _has_rounds),
    "roc": Figure(sample_figures.plot_roc, _has_evaluation),
    "baselines": Figure(score_figures.plot_baselines, _has_evaluation),
}
KIND = ReportKind("translation.html", _build_view, _get_state, _FIGURES)
