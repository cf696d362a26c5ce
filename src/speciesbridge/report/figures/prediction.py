"""Figures of a prediction's top genes and pathways."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.model.prediction_record import PredictionRecord
from speciesbridge.report import charts
from speciesbridge.report.data import ReportData
from speciesbridge.report.figures.translation_pathways import get_unique_labels
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLUE, GRAY, GREEN, LIGHT_GRAY, ORANGE, RED

type PredictionData = ReportData[PredictionRecord]

_GENES_PER_DIRECTION = 12
_PATHWAYS_PER_DIRECTION = 10
_ROW_HEIGHT = 17
_DIRECTION_COLORS = {"up": RED, "down": BLUE}
_TERM_LABELS = {"animal_score": "from the source", "human_score": "from the reference"}
_GENE_AXIS: dict[str, Any] = {"ticks": False, "labelPadding": 8, "labelFontStyle": "italic"}


def plot_top_genes(data: PredictionData, *, genes: Sequence[str] = ()) -> Spec:
    top = _select_genes(data, genes)
    terms = top.melt(["gene", "score"], list(_TERM_LABELS), "term", "value").replace({"term": _TERM_LABELS})
    bars = (
        data.create_chart("top_genes", terms)
        .set_mark("bar")
        .encode(
            x=encode_field("value:Q", title="Predicted score"),
            y=charts.encode_rows("gene", axis=_GENE_AXIS),
            color=charts.encode_color("term", dict(zip(_TERM_LABELS.values(), [ORANGE, GREEN], strict=True))),
            order=encode_field("term:N", sort="descending"),
            tooltip=charts.build_tooltip(gene="Gene", score="Score|.1f", term="Term", value="Value|.1f"),
        )
    )
    return (bars + charts.build_rule(x=0)).set_properties(height=_ROW_HEIGHT * len(top))


def plot_rank_stability(data: PredictionData, *, genes: Sequence[str] = ()) -> Spec:
    top = _select_genes(data, genes)[["gene", "direction", "rank", "rank_low", "rank_high"]]
    chart = data.create_chart("rank_stability", top).encode(
        y=charts.encode_rows("gene", axis=_GENE_AXIS),
        tooltip=charts.build_tooltip(gene="Gene", rank="Rank|,d", rank_low="From|,d", rank_high="To|,d"),
    )
    title, scale = "Rank, with its 80% range on resampling", {"type": "log", "nice": False, "padding": 8}
    ranges = chart.set_mark("rule", color=GRAY, strokeWidth=2).encode(
        x=encode_field("rank_low:Q", title=title, scale=scale), x2="rank_high"
    )
    points = chart.set_mark("circle", size=55, opacity=1).encode(
        x=encode_field("rank:Q", title=title), color=charts.encode_color("direction", _DIRECTION_COLORS)
    )
    return (ranges + points).set_properties(height=_ROW_HEIGHT * len(top))


def plot_top_pathways(data: PredictionData) -> Spec:
    top = select_top_rows(data.tables["pathways"], _PATHWAYS_PER_DIRECTION)
    table = top[["pathway", "name", "direction", "score", "animal_score"]].assign(
        label=get_unique_labels(top)
    )
    chart = data.create_chart("top_pathways", table).encode(
        x=encode_field("score:Q", title="Predicted pathway score"),
        y=charts.encode_rows("label"),
        tooltip=charts.build_tooltip(
            name="Pathway", pathway="Id", score="Score|.1f", animal_score="Source alone|.1f"
        ),
    )
    stems = chart.set_mark("rule", color=LIGHT_GRAY).encode(x2={"datum": 0})
    points = chart.set_mark("circle", size=80, opacity=1).encode(
        color=charts.encode_color("direction", _DIRECTION_COLORS)
    )
    return (stems + points + charts.build_rule(x=0)).set_properties(width=300, height=19 * len(table))


def select_top_rows(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Select the first `count` rows of each direction, since one direction can fill the top ranks."""
    return pd.concat([table[table["direction"] == direction].head(count) for direction in _DIRECTION_COLORS])


def _select_genes(data: PredictionData, genes: Sequence[str]) -> pd.DataFrame:
    """Select `genes` in rank order, or the top genes of each direction if it is empty."""
    table, requested = data.tables["genes"], {genes} if isinstance(genes, str) else set(genes)
    if missing := requested.difference(table["gene"]):
        raise InputError(f"The prediction does not rank {format_items(sorted(missing))}.", "genes")
    return table[table["gene"].isin(requested)] if requested else select_top_rows(table, _GENES_PER_DIRECTION)
