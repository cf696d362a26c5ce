"""Figures of a study's genes and pathways, after Figs 2B, 2C and 3 of Brubaker et al. 2019."""

import numpy as np
import pandas as pd

from speciesbridge.report import charts
from speciesbridge.report.data import StudyData
from speciesbridge.report.figures.study_scores import METHOD_LABELS
from speciesbridge.report.figures.translation_scores import build_f_score_bars
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLACK, BLUE, CONCORDANCE_COLORS, LIGHT_GRAY, ORANGE, SKY_BLUE

MAX_POINT_COUNT = 20_000
_MAX_COMBINATION_COUNT = 30
_MAX_GENE_COUNT = 20
_CONCORDANCE_EXPRESSION = (
    "datum.animal_log2_fold_change * datum.human_log2_fold_change > 0 ? 'same way' : 'opposite ways'"
)
_EFFECT_TOOLTIPS = {"animal_log2_fold_change": "Animal|.2f", "human_log2_fold_change": "Human|.2f"}
_RECOVERY_COLORS = {
    "every animal model": BLUE,
    "some animal models": SKY_BLUE,
    "translation only": ORANGE,
    "nothing": LIGHT_GRAY,
}


def plot_model_genes(data: StudyData) -> Spec:
    genes = data.tables["model_genes"].dropna(subset="animal_log2_fold_change")
    max_count = MAX_POINT_COUNT // genes["method"].nunique()
    genes = pd.concat(
        group.iloc[:: -(-len(group) // max_count)] for _, group in genes.groupby("method", sort=False)
    )
    chart = data.create_chart(
        "model_genes", genes.drop(columns="seeds").assign(method=genes["method"].map(METHOD_LABELS))
    )
    points = (
        chart.add_calculations(concordance=_CONCORDANCE_EXPRESSION)
        .set_mark("circle", size=20, opacity=0.55, aria=False)
        .encode(
            x=encode_field("animal_log2_fold_change:Q", title="Animal: log2 fold change"),
            y=encode_field("human_log2_fold_change:Q", title="Human: log2 fold change"),
            color=charts.encode_color("concordance", CONCORDANCE_COLORS),
            tooltip=charts.build_tooltip(gene="Gene", case="Pair", **_EFFECT_TOOLTIPS),
        )
    )
    return charts.build_facets(
        (charts.build_zero_rules(chart) + points).set_properties(width=280, height=260), "method", columns=2
    )


def plot_recurring_genes(data: StudyData) -> Spec:
    genes = data.tables["gene_recurrence"]
    genes = genes.sort_values(["cases", "human_log2_fold_change"], key=abs, ascending=False)
    top = genes[genes["cases"] > 1].groupby("method").head(_MAX_GENE_COUNT)
    top = pd.concat(top[top["method"] == method] for method in data.record["parameters"]["focus"])
    bars = (
        data.create_chart("recurring_genes", top.assign(method=top["method"].map(METHOD_LABELS)))
        .add_calculations(concordance=_CONCORDANCE_EXPRESSION)
        .set_mark("bar")
        .encode(
            x=encode_field(
                "cases:Q", title="Pairs whose model has the gene", axis={"format": "d", "tickMinStep": 1}
            ),
            y=charts.encode_rows(
                "gene", axis={"ticks": False, "labelPadding": 8, "labelFontStyle": "italic"}
            ),
            color=charts.encode_color("concordance", CONCORDANCE_COLORS),
            tooltip=charts.build_tooltip(
                gene="Gene", cases="Pairs|d", cohorts="Human cohorts|d", **_EFFECT_TOOLTIPS
            ),
        )
        .set_properties(width=220, height={"step": 16})
    )
    return charts.build_facets(bars, "method", columns=2, labels=top["gene"], independent_scales="y")


def plot_model_overlap(data: StudyData) -> Spec:
    """Build an UpSet plot: pathway counts above, and the membership matrix of models below."""
    overlap = data.tables["pathway_overlap"]
    max_count = max(3, _MAX_COMBINATION_COUNT // overlap["disease"].nunique())
    groups = overlap.groupby("disease", sort=False)
    visible = pd.concat(group.nlargest(max_count, "pathways") for _, group in groups)
    visible = visible.assign(
        column=np.arange(len(visible)),
        shared=visible["in_humans"],
        animal_only=visible["pathways"] - visible["in_humans"],
    )
    categories = {"shared": "also in humans", "animal_only": "animal only"}
    counts = visible.rename(columns=categories).melt(
        ["column", "disease", "models"], list(categories.values()), "kind", "count"
    )
    cases = data.tables["cases"]
    models = cases.loc[cases["status"] == "done", ["disease", "source"]].drop_duplicates()
    grid = visible[["column", "disease", "models"]].merge(models)
    grid = grid.assign(
        model=grid["disease"] + ": " + grid["source"],
        member=[
            f" & {source} & " in f" & {combination} & "
            for source, combination in zip(grid["source"], grid["models"], strict=True)
        ],
    )
    x = encode_field("column:O", axis=None, scale={"type": "band", "paddingInner": 0.2, "paddingOuter": 0.1})
    width = min(22 * len(visible), 600)
    bars = (
        data.create_chart("overlap_counts", counts)
        .set_mark("bar")
        .encode(
            x=x,
            y=encode_field("count:Q", title="Pathways", axis={"format": ",d", "tickMinStep": 1}),
            color=charts.encode_color(
                "kind", dict(zip(categories.values(), [BLUE, LIGHT_GRAY], strict=True))
            ),
            order="kind:O",
            tooltip=charts.build_tooltip(
                disease="Disease", models="Found by exactly", kind="Kind", count="Pathways|,d"
            ),
        )
        .set_properties(width=width, height=180)
    )
    members = data.create_chart("overlap_members", grid[["column", "model", "member"]]).encode(x=x)
    points = members.set_mark("circle", size=70, opacity=1).encode(
        y=charts.encode_rows("model", axis={"ticks": False, "domain": False, "labelPadding": 8}),
        color=charts.encode_if("datum.member", BLACK, "#e3e7eb"),
    )
    matrix = points.set_properties(width=width, height={"step": 18})
    return Spec(vconcat=[bars, matrix], spacing=4, usermeta=charts.estimate_margin(grid["model"]))


def plot_pathway_scores(data: StudyData) -> Spec:
    scores = data.tables["pathway_scores"]
    # With one model, the pooled row duplicates that model.
    models = (scores["kind"] == "animal").groupby(scores["disease"]).transform("sum")
    scores = scores[(scores["kind"] != "pooled") | (models > 1)]
    scores = scores.iloc[np.argsort(-models[scores.index].to_numpy(), kind="stable")]
    names = scores["predictor"].where(scores["kind"] != "method", scores["predictor"].map(METHOD_LABELS))
    chart = data.create_chart("pathway_scores", scores.assign(predictor=names))
    bars = build_f_score_bars(
        chart, "datum.kind == 'method'", height=19 * int(scores["disease"].value_counts().max())
    )
    return charts.build_facets(
        bars, "disease", columns=2, labels=names, independent_scales="y", labelLimit=220
    )


def plot_pathway_recovery(data: StudyData) -> Spec:
    recovery = data.tables["pathway_recovery"]
    counts = recovery[recovery["in_humans"]].groupby(["method", "disease", "recovered_by"], sort=False).size()
    table = counts.reset_index(name="pathways")
    chart = data.create_chart("pathway_recovery", table.assign(method=table["method"].map(METHOD_LABELS)))
    bars = charts.build_stacked_bars(chart, "disease", "recovered_by", _RECOVERY_COLORS).set_properties(
        width=260, height=24 * table["disease"].nunique()
    )
    return charts.build_facets(bars, "method", columns=2, labels=table["disease"])
