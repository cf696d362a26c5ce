"""Figures of a study's scores, after Figs 2A, 2D and S1 of Brubaker et al. 2019."""

import numpy as np
import pandas as pd

from speciesbridge.methods.registry import METHODS
from speciesbridge.report import charts
from speciesbridge.report.data import StudyData
from speciesbridge.report.figures.translation_scores import BASELINE_LABELS, LEVEL_LABELS
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLACK, BLUE, GRAY, GREEN, LIGHT_GRAY, ORANGE, PINK, RED, SKY_BLUE

METHOD_LABELS = {
    method: method if method == "anchored" else method.upper().replace("SS", "ss", method.startswith("ss"))
    for method in METHODS
} | BASELINE_LABELS
_METRIC_LABELS = {f"{prefix}_f": level for prefix, level in LEVEL_LABELS.items()}
_SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "triangle-left")


def plot_method_intervals(data: StudyData) -> Spec:
    intervals = data.tables["intervals"]
    table = pd.concat(intervals[intervals["metric"] == metric] for metric in _METRIC_LABELS)
    table = table.assign(
        level=table["metric"].map(_METRIC_LABELS),
        kind=np.where(table["method"].isin(list(BASELINE_LABELS)), "baseline", "method"),
        method=table["method"].map(METHOD_LABELS),
        # A t interval from few runs can exceed the range of an F-score.
        **{bound: table[bound].clip(0, 1) for bound in ("low", "high")},
    )
    base = data.create_chart("intervals", table)
    chart = base.encode(
        y=charts.encode_rows("method"),
        color=charts.encode_color("kind", {"method": RED, "baseline": GRAY}),
        tooltip=charts.build_tooltip(
            method="Method",
            mean="Mean F|.3f",
            low="Runs as independent, from|.3f",
            high="Runs as independent, to|.3f",
            cohort_low="Resampling cohorts, from|.3f",
            cohort_high="Resampling cohorts, to|.3f",
            runs="Runs|,d",
        ),
    )
    baseline_rule = (
        base.add_transform(filter=f"datum.method == '{METHOD_LABELS['animal']}'")
        .set_mark("rule", color=GRAY, strokeDash=[4, 4])
        .encode(x=charts.encode_fraction("mean", "Mean F"))
    )
    means = chart.set_mark("circle", size=50, opacity=1, stroke="white", strokeWidth=1).encode(x="mean:Q")
    run_intervals = chart.set_mark("rule", strokeWidth=6, opacity=0.45).encode(x="low:Q", x2="high")
    cohort_intervals = chart.set_mark("rule", strokeWidth=1.2).encode(x="cohort_low:Q", x2="cohort_high")
    layers = (baseline_rule + means + run_intervals + cohort_intervals).set_properties(
        width=190, height={"step": 21}
    )
    return charts.build_facets(layers, "level", columns=2, labels=table["method"])


def plot_precision_recall(data: StudyData) -> Spec:
    results = data.tables["results"]
    # Seeds are replicates, so only the first is plotted.
    results = results[(results["seed"] == results["seed"].iloc[0]) & (results["kind"] == "method")]
    table = results[["case", "l1_ratio", "verdict", "gene_precision", "gene_recall"]].assign(
        method=results["method"].map(METHOD_LABELS)
    )
    points = (
        data.create_chart("precision_recall", table)
        .set_mark("point", filled=True, size=charts.get_point_size(len(table)) // 2 + 20, opacity=0.75)
        .encode(
            x=charts.encode_fraction("gene_recall", "Gene recall", axis={"values": [0, 0.5, 1]}),
            y=charts.encode_fraction("gene_precision", "Gene precision", axis={"values": [0, 0.5, 1]}),
            color=charts.encode_color("verdict", {"supported": BLUE, "unsupported": ORANGE}),
            shape=encode_field(
                "verdict:N", scale=charts.build_scale({"supported": "circle", "unsupported": "diamond"})
            ),
            tooltip=charts.build_tooltip(
                case="Pair", l1_ratio="α", gene_precision="Precision|.2f", gene_recall="Recall|.2f"
            ),
        )
    )
    return charts.build_facets(points.set_properties(width=140, height=140), "method", columns=3)


def plot_case_scores(data: StudyData) -> Spec:
    scores = data.tables["case_scores"]
    scores = scores.iloc[np.argsort(pd.factorize(scores["disease"])[0], kind="stable")]
    table = scores.melt(
        ["case", "disease", "method"], ["gene_f", "signed_gene_f", "pathway_f"], "metric", "f"
    )
    table = table.assign(level=table["metric"].map(_METRIC_LABELS), method=table["method"].map(METHOD_LABELS))
    names = [METHOD_LABELS[method] for method in ("animal", *data.record["parameters"]["focus"])]
    colors = [GRAY, RED, BLUE, GREEN, ORANGE, PINK, SKY_BLUE, BLACK, RED, BLUE]
    chart = data.create_chart("case_scores", table).encode(y=charts.encode_rows("case"))
    points = chart.set_mark("point", filled=False, size=60, strokeWidth=1.8, opacity=1).encode(
        x=charts.encode_fraction("f", "F"),
        color=charts.encode_color("method", dict(zip(names, colors, strict=False))),
        shape=encode_field("method:N", scale=charts.build_scale(dict(zip(names, 2 * _SHAPES, strict=False)))),
        tooltip=charts.build_tooltip(case="Pair", disease="Disease", method="Method", f="F|.2f"),
    )
    ranges = chart.set_mark("rule", color=LIGHT_GRAY).encode(
        x=charts.encode_fraction("f", "F", aggregate="min"), x2=encode_field("f", aggregate="max")
    )
    layers = (ranges + points).set_properties(width=170, height={"step": 19})
    return charts.build_facets(layers, "level", columns=3, labels=table["case"].unique())
