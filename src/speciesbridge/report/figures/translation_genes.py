"""Figures of a translation's genes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.inference.gene_agreement import AGREEMENTS, classify_genes
from speciesbridge.model.records import DatasetRecord
from speciesbridge.report import charts
from speciesbridge.report.data import TranslationData, cache_table
from speciesbridge.report.directions import classify_directions
from speciesbridge.report.figures.profiles import compute_jitter
from speciesbridge.report.figures.translation_samples import GROUP_COLORS, format_group_names, get_role_names
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLACK, BLUE, HEIGHT, LIGHT_GRAY, ORANGE, RED, WIDTH

_GENE_COLUMNS = (
    "gene log2_fold_change p_value q_value called stability animal_log2_fold_change candidate".split()
)
_PARAMETERS = [{"name": "genes", "value": []}]  # the page sets this to the ticked genes
_MAX_LABEL_COUNT = 10
_MIN_P_VALUE = 1e-300
_MAX_SOURCE_VALUE_COUNT = 250_000  # bounds the size of the page
_SOURCE_COLUMN_PATTERN = re.compile(r"animal_(log2_fold_change|q_value) \((.*)\)", re.DOTALL)


@cache_table
def select_gene_columns(data: TranslationData) -> pd.DataFrame:
    """Select the gene columns that the page embeds."""
    genes = data.tables["genes"]
    effects = genes["log2_fold_change"]
    columns = {"direction": classify_directions(effects)}
    if "animal" in genes:  # classified here, as version 0.2.0 did not store `agreement`
        classes = classify_genes(genes, significant_only=(genes["animal"] == "unknown").any())
        labels = get_agreement_labels(*get_role_names(data))
        columns["agreement"] = pd.Series(classes["agreement"]).map(labels).to_numpy()
    columns |= {
        field: genes[column].to_numpy() for column, (field, _, _) in list_source_columns(data).items()
    }
    return genes.filter(_GENE_COLUMNS).assign(**columns)


def get_agreement_labels(source: str, target: str) -> dict[str, str]:
    """Return the display label of each of `AGREEMENTS`. A large p-value is "unclear", not "unchanged"."""
    labels = ["agrees", "disagrees", f"unclear in {source}", f"unclear in {target}", "unclear in both"]
    return dict(zip(AGREEMENTS, [*labels, f"not measured in {source}", "not listed in source"], strict=True))


def list_source_columns(data: TranslationData) -> dict[str, tuple[str, str, str]]:
    """By gene table column of one of several sources: its field, title and format on the page."""
    genes = data.tables["genes"]
    matches = [match for column in genes.columns if (match := _SOURCE_COLUMN_PATTERN.fullmatch(column))]
    return {
        match[0]: (
            f"source_{index}",
            *((f"q in {match[2]}", "p") if match[1] == "q_value" else (f"Effect in {match[2]}", ".2f")),
        )
        for index, match in enumerate(matches[: _MAX_SOURCE_VALUE_COUNT // len(genes) // 2 * 2])
    }


def get_effect_title(data: TranslationData) -> str:
    """Return the axis title for gene effects."""
    unit = data.record["effect_unit"].replace(" per standard deviation of the score", " per SD of score")
    return unit if unit.startswith("log2") else f"Difference in {unit}"


def plot_volcano(data: TranslationData, *, genes: Sequence[str] = ()) -> Spec:
    table = select_gene_columns(data)
    log_p = -np.log10(table["p_value"].clip(_MIN_P_VALUE))
    chart = (
        data.create_chart("genes", table)
        .add_calculations(
            log_p=f"-log(max(datum.p_value, {_MIN_P_VALUE})) / LN10",
            call="!datum.called ? 'not called' : datum.log2_fold_change > 0 ? 'up' : 'down'",
        )
        .encode(
            x=encode_field(
                "log2_fold_change:Q",
                title=get_effect_title(data),
                scale=_build_padded_scale(table["log2_fold_change"]),
            ),
            y=encode_field(
                "log_p:Q",
                title="−log10 p",
                scale={"domain": [0, round(1.07 * max(log_p.max(), 2), 2)], "nice": False},
            ),
        )
    )
    points = chart.set_mark("circle", size=16, opacity=0.65, aria=False).encode(
        color=charts.encode_color("call", {"up": RED, "down": BLUE, "not called": LIGHT_GRAY}),
        tooltip=charts.build_tooltip(
            gene="Gene", log2_fold_change="Effect|.2f", p_value="p|.2~g", q_value="q|.2~g"
        ),
    )
    default_genes = _select_non_overlapping(table["log2_fold_change"], log_p, table["gene"][table["called"]])
    return _add_gene_labels(data, "volcano", points, default_genes, genes).set_properties(params=_PARAMETERS)


def plot_fold_changes(data: TranslationData, *, genes: Sequence[str] = ()) -> Spec:
    table, (source, target) = select_gene_columns(data), get_role_names(data)
    shared = table.dropna(subset="animal_log2_fold_change")
    colors = {f"unclear in {source}": ORANGE, f"{source} agrees": BLUE, f"{source} disagrees": BLACK}
    unclear_label, agrees, disagrees = colors
    is_z_scored = {cohort["scale"] == "zscore" for cohort in data.record["sources"]}
    unit = (
        "log2 fold change"
        if is_z_scored == {False}
        else "difference in SD"
        if is_z_scored == {True}
        else "effect"
    )
    effect = get_effect_title(data)
    chart = (
        data.create_chart("genes", table)
        .add_transform(filter="isValid(datum.animal_log2_fold_change)")
        .add_calculations(
            call=f"!datum.called ? 'not called' : datum.agreement == 'agrees' ? '{agrees}'"
            f" : datum.agreement == 'disagrees' ? '{disagrees}' : '{unclear_label}'",
            layer="+datum.called",
        )
        .encode(
            x=encode_field(
                "animal_log2_fold_change:Q",
                title=f"{source.capitalize()}: {unit}",
                scale=_build_padded_scale(shared["animal_log2_fold_change"]),
            ),
            y=encode_field(
                "log2_fold_change:Q",
                title=f"{target.capitalize()}: {effect[0].lower()}{effect[1:]}",
                scale=_build_padded_scale(shared["log2_fold_change"]),
            ),
        )
    )
    points = chart.set_mark("circle", size=16, opacity=0.65, aria=False).encode(
        color=charts.encode_color("call", colors | {"not called": LIGHT_GRAY}),
        order="layer:Q",
        tooltip=charts.build_tooltip(
            gene="Gene",
            log2_fold_change=f"{target.capitalize()}|.2f",
            animal_log2_fold_change=f"{source.capitalize()}|.2f",
            call="Call",
        ),
    )
    unclear = shared[shared["called"] & (shared["agreement"] == unclear_label)]
    unclear = unclear[2 * unclear["animal_log2_fold_change"].abs() < unclear["log2_fold_change"].abs()]
    largest = unclear.sort_values("log2_fold_change", key=lambda effects: -effects.abs(), kind="stable")
    default_genes = _select_non_overlapping(
        shared["animal_log2_fold_change"], shared["log2_fold_change"], largest["gene"].head(35)
    )
    return (
        charts.build_rule(x=0)
        + charts.build_rule(y=0)
        + _add_gene_labels(data, "fold_changes", points, default_genes, genes)
    ).set_properties(params=_PARAMETERS)


def get_top_gene_dataset(data: TranslationData) -> DatasetRecord:
    """Return the dataset whose samples the table `top_genes` holds."""
    return data.record["target"] or max(data.record["sources"], key=lambda source: "samples" in source)


def plot_top_genes(data: TranslationData) -> Spec:
    values = data.tables["top_genes"]
    cohort = get_top_gene_dataset(data)
    title = "z-score" if cohort["scale"] == "zscore" else "log2 expression"
    y = encode_field(
        "value:Q",
        title=title,
        scale={"zero": False, "nice": False, "padding": 8},
        axis={"tickCount": 4, "minExtent": 22, "labelFlush": True},
    )
    size = charts.get_point_size(4 * values["sample"].nunique()) // 2 + 2
    tooltip = charts.build_tooltip(gene="Gene", sample="Sample", value="Value|.2f")
    if data.record["parameters"]["all_patients"]:
        scores = data.tables["samples"].set_index("sample")["score"]
        chart = data.create_chart("top_genes", values.assign(score=values["sample"].map(scores)))
        panel = chart.set_mark("circle", size=size, color=RED, aria=False).encode(
            x=encode_field("score:Q", title="Disease score", axis={"tickCount": 3}), y=y, tooltip=tooltip
        )
    else:
        names = dict(
            zip(GROUP_COLORS if data.record["target"] else ["case", "control"], [RED, BLUE], strict=True)
        )
        jitter = compute_jitter(values.groupby("sample", sort=False).ngroup())
        table = values.drop(columns="label").assign(
            group=format_group_names(data, values["label"]) if data.record["target"] else values["label"],
            x=((values["label"] == "case") + 0.6 * jitter).round(2),
        )
        chart = data.create_chart("top_genes", table)
        x = encode_field("x:Q", axis=None, scale={"domain": [-0.55, 1.55], "nice": False})
        points = chart.set_mark("circle", size=size, opacity=0.6, aria=False).encode(
            x=x, y=y, color=charts.encode_color("group", dict(reversed(names.items()))), tooltip=tooltip
        )
        medians = (
            chart.add_aggregates(["gene", "group"], value=("median", "value"), x=("mean", "x"))
            .add_calculations(x="round(datum.x)")
            .set_mark("tick", orient="horizontal", color=BLACK, size=42, thickness=2, opacity=1)
            .encode(x=x, y=y)
        )
        panel = points + medians
    panel = panel.set_properties(width=104, height=120)
    return charts.build_facets(
        panel, "gene", columns=4, independent_scales="y", labelFontStyle="italic", labelLimit=130
    )


def _build_padded_scale(values: pd.Series) -> dict[str, Any]:
    """Fix the domain explicitly, so that it also holds when the label layer is empty."""
    domain = [round(float(limit), 3) for limit in (min(values.min(), 0), max(values.max(), 0))]
    return {"domain": domain, "padding": 22, "nice": False}


def _select_non_overlapping(x: pd.Series, y: pd.Series, names: pd.Series) -> list[str]:
    """Select the first `names` whose labels do not overlap at phone width."""
    x_pixels = x / ((x.max() - x.min()) or 1) * WIDTH * 0.55
    y_pixels = y / ((y.max() - y.min()) or 1) * HEIGHT * 0.85
    selected: list[tuple[str, float, float]] = []
    for row, name in names.head(300).items():
        if all(
            abs(y_pixels[row] - top) > 18 or abs(x_pixels[row] - left) > 4 * (len(name) + len(other))
            for other, left, top in selected
        ):
            selected.append((name, x_pixels[row], y_pixels[row]))
    return [name for name, _, _ in selected[:_MAX_LABEL_COUNT]]


def _add_gene_labels(
    data: TranslationData, name: str, points: Spec, default_genes: list[str], genes: Sequence[str]
) -> Spec:
    """Label `genes`, or `default_genes` if it is empty. The top-level chart needs `_PARAMETERS`."""
    requested = [genes] if isinstance(genes, str) else list(genes)
    if missing := set(requested).difference(data.tables["genes"]["gene"]):
        raise InputError(f"This result has no gene {format_items(sorted(missing))}.")
    names = data.create_chart(
        f"{name}_labels", pd.DataFrame({"gene": requested or default_genes, "is_labeled": True})
    )
    lookup = {"from": {"data": names["data"], "key": "gene", "fields": ["is_labeled"]}}
    labeled = (
        points.add_transform(lookup="gene", **lookup)
        .add_transform(filter="length(genes) ? indexof(genes, datum.gene) >= 0 : datum.is_labeled")
        .set_properties(encoding={channel: points["encoding"][channel] for channel in ("x", "y", "tooltip")})
    )
    rings = labeled.set_mark("point", size=26, color=BLACK, strokeWidth=1, opacity=1)
    texts = labeled.encode(text="gene:N")
    style: dict[str, Any] = {"dy": -9, "fontStyle": "italic", "fontSize": 10, "limit": 110}
    halos = texts.set_mark("text", stroke="white", strokeWidth=3, strokeJoin="round", **style)
    return points + rings + halos + texts.set_mark("text", **style)
