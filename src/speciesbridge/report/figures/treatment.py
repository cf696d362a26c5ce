"""Figures of a treatment's reversal, and of the genes and pathways behind it."""

import numpy as np
import pandas as pd

from speciesbridge.model.treatment_record import TreatmentRecord
from speciesbridge.report import charts
from speciesbridge.report.data import ReportData
from speciesbridge.report.figures.translation_pathways import get_unique_labels
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLACK, BLUE, GRAY, GREEN, LIGHT_GRAY, ORANGE, PINK, RED
from speciesbridge.report.summaries.treatment import MEASURE_LABELS, STATUS_LABELS

type TreatmentData = ReportData[TreatmentRecord]

_ARM_COLORS = {"control": BLUE, "disease": RED, "treated": GREEN, "treated control": GRAY}
_STATUS_STYLES = {
    "rescued": (GREEN, "circle"),
    "not rescued": (ORANGE, "square"),
    "worsened": (RED, "triangle-up"),
    "off-target": (PINK, "diamond"),
    "undetermined": (LIGHT_GRAY, "circle"),
}
_MAX_GENES_PER_STATUS = 1500
_PATHWAYS_PER_STATUS = 6
_UNTESTED_PATHWAY_COUNT = 15
_UNBOUNDED_MARGIN = 0.25


def plot_reversal(data: TreatmentData) -> Spec:
    table = data.tables["reversal"].dropna(subset="estimate").replace({"measure": MEASURE_LABELS})
    values = table[["estimate", "low", "high"]].replace([-np.inf, np.inf], np.nan)
    is_bounded = values.notna().all(axis=1)
    # An unbounded interval spans the axis. With no line, its estimate would look like the most precise one.
    table = values.assign(
        measure=table["measure"].where(is_bounded, table["measure"] + " (unbounded)"),
        start=values["low"].fillna(min(0, values.min().min()) - _UNBOUNDED_MARGIN),
        end=values["high"].fillna(max(1, values.max().max()) + _UNBOUNDED_MARGIN),
    )
    chart = data.create_chart("reversal", table).encode(
        y=charts.encode_rows("measure"),
        tooltip=charts.build_tooltip(estimate="Reversal|.2f", low="From|.2f", high="To|.2f"),
    )
    title = "Share reversed"
    intervals = chart.set_mark("rule", color=GRAY, strokeWidth=2).encode(
        x=encode_field("start:Q", title=title, scale={"padding": 12}),
        x2="end",
        strokeDash=charts.encode_if("isValid(datum.low) && isValid(datum.high)", [1, 0], [2, 3]),
    )
    points = chart.set_mark("circle", size=110, opacity=1, color=BLACK).encode(
        x=encode_field("estimate:Q", title=title)
    )
    layers = intervals + points + charts.build_rule(x=0) + charts.build_rule(x=1)
    return layers.set_properties(width=300, height=40 * len(table))


def plot_disease_scores(data: TreatmentData) -> Spec:
    samples = data.tables["samples"]
    table = samples.assign(arm=samples["arm"].str.replace("_", " "))
    colors = {arm: color for arm, color in _ARM_COLORS.items() if arm in set(table["arm"])}
    table = table.sort_values("arm", key=lambda arms: arms.map(list(colors).index), kind="stable")
    points = (
        data.create_chart("disease_scores", table)
        .set_mark("circle", size=90, opacity=0.7)
        .encode(
            x=encode_field("disease_score:Q", title="Disease score (0: control, 1: disease)"),
            y=charts.encode_rows("arm"),
            color=charts.encode_color("arm", colors, legend=None),
            tooltip=charts.build_tooltip(sample="Sample", disease_score="Score|.2f"),
        )
    )
    return (points + charts.build_rule(x=0) + charts.build_rule(x=1)).set_properties(height=40 * len(colors))


def plot_gene_changes(data: TreatmentData) -> Spec:
    by_status = data.tables["genes"].groupby("status")["gene"]
    strides = by_status.transform("size") // _MAX_GENES_PER_STATUS + 1
    genes = data.tables["genes"][by_status.cumcount() % strides == 0].iloc[::-1]
    table = genes[["gene", "disease_log2_fold_change", "remaining_log2_fold_change"]].assign(
        status=genes["status"].map(STATUS_LABELS)
    )
    unit, limits = data.record["effect_unit"], table["disease_log2_fold_change"].agg(["min", "max"]).tolist()
    points = (
        data.create_chart("gene_changes", table)
        .set_mark("point", size=charts.get_point_size(len(table)), filled=True, opacity=0.7)
        .encode(
            x=encode_field("disease_log2_fold_change:Q", title=f"Disease against control ({unit})"),
            y=encode_field("remaining_log2_fold_change:Q", title=f"Treated against control ({unit})"),
            **charts.encode_color_and_shape("status", _STATUS_STYLES, table["status"]),
            tooltip=charts.build_tooltip(
                gene="Gene",
                status="Status",
                disease_log2_fold_change="Disease|.2f",
                remaining_log2_fold_change="Treated|.2f",
            ),
        )
    )
    diagonal = charts.build_rule(x=limits[0], y=limits[0], x2=limits[1], y2=limits[1])
    return points + diagonal + charts.build_rule(y=0)


def plot_pathway_changes(data: TreatmentData) -> Spec:
    top = select_called_pathways(data).groupby("status").head(_PATHWAYS_PER_STATUS)
    # The status comes first, since a narrow page truncates the label.
    labels = top["status"].map(STATUS_LABELS) + ": " + get_unique_labels(top)
    series = {"disease_effect": ("disease", RED), "remaining_effect": ("treated", GREEN)}
    return _plot_effect_pairs(data, "pathway_changes", top.assign(label=labels), series)


def plot_untested_pathways(data: TreatmentData) -> Spec:
    top = data.tables["untested_pathways"].head(_UNTESTED_PATHWAY_COUNT)
    series = {"human_effect": ("humans", BLUE), "disease_effect": ("model", RED)}
    return _plot_effect_pairs(data, "untested_effects", top.assign(label=get_unique_labels(top)), series)


def select_called_pathways(data: TreatmentData) -> pd.DataFrame:
    pathways = data.tables["pathways"]
    return pathways[pathways["status"] != "undetermined"]


def _plot_effect_pairs(
    data: TreatmentData, name: str, table: pd.DataFrame, series: dict[str, tuple[str, str]]
) -> Spec:
    """Plot two effects per `label`. `series` gives each column's legend label and color."""
    effects = table.melt("label", list(series), "series", "effect").dropna()
    effects["series"] = effects["series"].map(lambda column: series[column][0])
    chart = data.create_chart(name, effects).encode(
        x=encode_field("effect:Q", title="Mean change from control"),
        y=charts.encode_rows("label"),
    )
    styles = {
        label: (color, shape)
        for (label, color), shape in zip(series.values(), ("square", "circle"), strict=True)
    }
    points = chart.set_mark("point", size=70, filled=True, opacity=1).encode(
        **charts.encode_color_and_shape("series", styles, styles),
        tooltip=charts.build_tooltip(label="Pathway", series="Group", effect="Change|.2f"),
    )
    lines = chart.set_mark("line", color=LIGHT_GRAY).encode(detail="label:N")
    return (lines + points + charts.build_rule(x=0)).set_properties(width=300, height=19 * len(table))
