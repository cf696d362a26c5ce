"""A translation's evaluation scores and those of the baselines."""

import pandas as pd

from speciesbridge.report import charts
from speciesbridge.report.data import TranslationData
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLACK, LIGHT_GRAY, RED

BASELINE_LABELS = {
    "animal": "Source alone",
    "animal_moderated": "Source, moderated t",
    "every_gene": "Call everything",
    "first_component": "First component",
}
PREDICTOR_LABELS = {"translation": "Translation", **BASELINE_LABELS}
_METRIC_SHAPES = {"precision": "circle", "recall": "triangle-right"}
LEVEL_LABELS = {
    "gene": "Genes",
    "signed_gene": "Genes, with direction",
    "pathway": "Pathways",
    "signed_pathway": "Pathways, with direction",
}


def plot_baselines(data: TranslationData) -> Spec:
    table = pd.DataFrame(
        {
            "level": level,
            "predictor": PREDICTOR_LABELS[row["predictor"]],
            **{metric: row[f"{prefix}_{metric}"] for metric in ("precision", "recall", "f")},
        }
        for prefix, level in LEVEL_LABELS.items()
        for row in data.tables["evaluation"].to_dict("records")
    )
    bars = build_f_score_bars(
        data.create_chart("baselines", table), "datum.predictor == 'Translation'", height=110
    )
    return charts.build_facets(bars, "level", columns=2, labels=table["predictor"])


def build_f_score_bars(chart: Spec, highlight_test: str, height: int) -> Spec:
    """Plot `f`, `precision` and `recall` by `predictor`. Bars that pass `highlight_test` are red."""
    title = "F (bars), precision and recall"
    chart = chart.encode(
        y=charts.encode_rows("predictor"),
        tooltip=charts.build_tooltip(
            predictor="Predictor", f="F|.2f", precision="Precision|.2f", recall="Recall|.2f"
        ),
    )
    bars = chart.set_mark("bar", height=14).encode(
        x=charts.encode_fraction("f", title),
        color=charts.encode_if(highlight_test, RED, LIGHT_GRAY),
    )
    points = (
        chart.add_transform(fold=list(_METRIC_SHAPES))
        .set_mark("point", color=BLACK, fill="white", size=44, strokeWidth=1.1, opacity=1)
        .encode(
            x=charts.encode_fraction("value", title),
            shape=encode_field("key:N", scale=charts.build_scale(_METRIC_SHAPES)),
        )
    )
    return (bars + points).set_properties(width=190, height=height)
