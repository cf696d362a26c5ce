"""Figures of a comparison: all sources, and one source in detail."""

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.report import charts
from speciesbridge.report.data import ComparisonData
from speciesbridge.report.figures.translation_pathways import get_unique_labels
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import (
    BLACK,
    BLUE,
    CONCORDANCE_COLORS,
    GRAY,
    LIGHT_GRAY,
    ORANGE,
    RED,
    SKY_BLUE,
)
from speciesbridge.report.summaries.comparison import select_first_target_rows

_STATUS_COLORS = {
    "mimics": BLUE,
    "reverses": BLACK,
    "lacks": ORANGE,
    "model only": SKY_BLUE,
    "unclear": LIGHT_GRAY,
}
LEADING_STATUSES = ("mimics", "reverses", "lacks")
_MAX_ROWS_PER_STATUS = 8
_RANKING_TITLES = {"cosine": "Cosine with the target", "strength": "Strength of the verdict"}
_PILOT_TITLES = {
    "signature_agreement": "Gene effects agree (cosine)",
    "signature_projected": "Gene effects agree (cosine)",
    "label_agreement": "Target labels agree",
    "strength": "Strength of the verdict",
    "supported": "Share of runs supported",
    "balanced_accuracy": "Balanced accuracy",
}


def get_best_source(data: ComparisonData) -> str:
    """Return the best credible source or, if none is credible, the first."""
    return (data.record["credible"] or data.tables["ranking"]["source"].tolist())[0]


def get_target_name(data: ComparisonData) -> str:
    assert data.record["target"] is not None
    return data.record["target"]["name"]


def select_source_rows(data: ComparisonData, table: str, source: str | None = None) -> pd.DataFrame:
    """Select the rows of `table` for `source`, which defaults to the best source, and the first target."""
    names = data.tables["ranking"]["source"].tolist()
    if source is not None and source not in names:
        raise InputError(f"This comparison has no source {source!r}. It has {format_items(names, 12)}.")
    rows = select_first_target_rows(data.tables, data.record, table)
    return rows[rows["source"] == (source or get_best_source(data))]


def plot_ranking(data: ComparisonData) -> Spec:
    table = data.tables["ranking"]
    table = table[["source", "score", "low", "high"]].assign(
        category=np.where(table["credible"], "credible", "not credible")
    )
    title = _RANKING_TITLES[data.record["ranked_by"]]
    chart = data.create_chart("ranking", table).encode(
        y=charts.encode_rows("source"),
        color=charts.encode_color("category", {"credible": BLUE, "not credible": GRAY}),
        tooltip=charts.build_tooltip(source="Source", score="Score|.2f", low="From|.2f", high="To|.2f"),
    )
    points = chart.set_mark("point", filled=True, size=100, opacity=1).encode(
        x=encode_field("score:Q", title=title, scale={"padding": 12}),
        shape=encode_field(
            "category:N", scale=charts.build_scale({"credible": "circle", "not credible": "diamond"})
        ),
    )
    layers = charts.build_rule(x=0) + points
    if table["low"].notna().any():
        layers += chart.set_mark("rule", strokeWidth=2).encode(
            x=encode_field("low:Q", title=title), x2="high"
        )
    return layers.set_properties(width=340, height=22 * len(table) + 10)


def plot_pathway_counts(data: ComparisonData) -> Spec:
    pathways = select_first_target_rows(data.tables, data.record, "pathways")
    counts = pathways[pathways["status"] != ""].groupby(["source", "status"], sort=False).size()
    chart = data.create_chart("pathway_counts", counts.reset_index(name="pathways"))
    return charts.build_stacked_bars(chart, "source", "status", _STATUS_COLORS).set_properties(
        width=400, height=24 * counts.index.unique("source").size
    )


def plot_leading_pathways(data: ComparisonData, *, source: str | None = None) -> Spec:
    pathways = select_source_rows(data, "pathways", source)
    top = pathways[pathways["status"].isin(LEADING_STATUSES)].groupby("status").head(_MAX_ROWS_PER_STATUS)
    columns = ["pathway", "name", "status", "reproduced", "c_score", "d_score", "genes"]
    chart = data.create_chart("leading_pathways", top[columns].assign(label=get_unique_labels(top))).encode(
        x=encode_field(
            "reproduced:Q",
            title="Share of target's change",
            axis={"format": ".0%"},
            scale={"padding": 10, "nice": False},
        ),
        y=charts.encode_rows("label"),
        color=charts.encode_color("status", {status: _STATUS_COLORS[status] for status in LEADING_STATUSES}),
        tooltip=charts.build_tooltip(
            name="Pathway",
            status="The source",
            reproduced="Share shown|.0%",
            c_score="c-score|.2f",
            d_score="d-score|.2f",
            genes="Genes|,d",
        ),
    )
    marks = chart.set_mark("rule").encode(x2={"datum": 0}) + chart.set_mark("circle", size=90, opacity=1)
    return (charts.build_rule(x=0) + charts.build_rule(x=1) + marks).set_properties(
        width=300, height=19 * len(top)
    )


def plot_seok_and_takao(data: ComparisonData, *, source: str | None = None) -> Spec:
    selected, effects = select_source_rows(data, "selected_genes", source), data.tables["effects"]
    values = select_source_rows(data, "agreement", source).set_index("statistic")["value"]
    effects = effects.set_index(effects.columns[0])
    tables = []
    for rule, statistic, symbol in (("seok", "seok_r", "r"), ("takao", "takao_rho", "ρ")):
        genes = selected.loc[selected[rule], "gene"]
        value = f": {symbol} = {values[statistic]:.2f}" if pd.notna(values[statistic]) else ""
        columns = {
            "rule": f"{rule.title()}'s rule, {len(genes):,} genes{value}",
            "gene": genes.to_numpy(),
            "source": effects.loc[genes, source or get_best_source(data)].to_numpy(),
            "target": effects.loc[genes, get_target_name(data)].to_numpy(),
        }
        tables.append(pd.DataFrame(columns))
    chart = data.create_chart("seok_and_takao", pd.concat(tables))
    # Takao's rule selects genes only if the source has log2 fold changes.
    source_title = "Source: log2 fold change" if selected["takao"].any() else "Effect in the source"
    points = (
        chart.add_calculations(concordance="datum.source * datum.target > 0 ? 'same way' : 'opposite ways'")
        .set_mark("circle", size=16, opacity=0.6, aria=False)
        .encode(
            x=encode_field("source:Q", title=source_title),
            y=encode_field("target:Q", title="Target: log2 fold change"),
            color=charts.encode_color("concordance", CONCORDANCE_COLORS),
            tooltip=charts.build_tooltip(gene="Gene", source="Source|.2f", target="Target|.2f"),
        )
    )
    return charts.build_facets(
        (charts.build_zero_rules(chart) + points).set_properties(width=280, height=280), "rule", columns=2
    )


def plot_components(data: ComparisonData, *, source: str | None = None) -> Spec:
    table = select_source_rows(data, "components", source)
    table = table[["component", "source_variance", "target_variance", "target_auc", "q_value"]].assign(
        category=np.where(table["predictive"], "predictive (q < 0.05)", "not predictive")
    )
    bars = (
        data.create_chart("component_aucs", table)
        .set_mark("bar")
        .encode(
            x=encode_field("component:N", sort=None, title="Source component", axis={"labelOverlap": True}),
            y=charts.encode_fraction("target_auc", "AUC in the target"),
            color=charts.encode_color(
                "category", {"predictive (q < 0.05)": RED, "not predictive": LIGHT_GRAY}
            ),
            y2={"datum": 0.5},
            tooltip=charts.build_tooltip(
                component="Component",
                target_auc="AUC|.2f",
                q_value="q|.2~g",
                source_variance="Variance of the source|.1%",
                target_variance="Variance of the target|.1%",
            ),
        )
    )
    return bars + charts.build_rule(y=0.5)


def plot_projection(data: ComparisonData, *, source: str | None = None) -> Spec:
    table = select_source_rows(data, "components", source)
    top = (
        table.assign(negative_auc_gain=-(table["target_auc"] - 0.5).abs())
        .sort_values(["p_value", "negative_auc_gain"])
        .head(2)
    )
    scores = select_source_rows(data, "projections", source)
    scores = scores.pivot(index=["sample", "group"], columns="component", values="score")[top["component"]]
    x, y = (
        f"Source {row['component']} ({100 * row['target_variance']:.2g}% of the target's variance)"
        for row in top.to_dict("records")
    )
    return (
        data.create_chart("projection", scores.set_axis(["x", "y"], axis=1).reset_index())
        .set_mark("point", filled=True, size=charts.get_point_size(len(scores)), opacity=0.75)
        .encode(
            x=encode_field("x:Q", title=x),
            y=encode_field("y:Q", title=y),
            color=charts.encode_color("group", {"case": RED, "control": BLUE}),
            shape=encode_field("group:N", scale=charts.build_scale({"case": "circle", "control": "square"})),
            tooltip=charts.build_tooltip(sample="Sample", group="Group"),
        )
    )


def plot_pilot(data: ComparisonData, *, source: str | None = None) -> Spec:
    table = select_source_rows(data, "pilot", source).dropna(subset="value")
    table = table[["per_group", "value", "low", "high"]].assign(
        panel=table["measure"].map(_PILOT_TITLES),
        kind=np.where(table["measure"] == "signature_projected", "projected", "measured"),
    )
    chart = data.create_chart("pilot", table).encode(
        x=encode_field(
            "per_group:Q",
            title="Animals per group",
            axis={"format": "d", "tickMinStep": 1},
            scale={"padding": 10, "nice": False},
        )
    )
    scale = {
        "domain": [float(np.fmin.reduce([0, table["low"].min(), table["value"].min()])), 1.06],
        "nice": False,
    }
    band = chart.set_mark("area", color=BLUE, opacity=0.15).encode(
        y=encode_field("low:Q", title=None, scale=scale), y2="high", detail="kind:N"
    )
    values = chart.encode(
        y=encode_field("value:Q", title=None, scale=scale),
        tooltip=charts.build_tooltip(per_group="Per group|d", value="Mean|.2f", kind="Kind"),
    )
    line = values.set_mark("line", color=BLUE).encode(
        strokeDash=encode_field(
            "kind:N",
            scale=charts.build_scale({"measured": [1, 0], "projected": [4, 4]}),
            legend={"symbolSize": 400, "symbolStrokeColor": BLUE},
        )
    )
    points = values.add_transform(filter="datum.kind == 'measured'").set_mark(
        "circle", color=BLUE, size=40, opacity=1
    )
    return charts.build_facets(
        (band + line + points).set_properties(width=170, height=150), "panel", columns=3
    )
