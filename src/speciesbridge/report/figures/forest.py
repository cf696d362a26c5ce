"""The forest plot of a meta-analysis over several targets."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from scipy.special import ndtri

from speciesbridge.errors import InputError, format_with_suggestions
from speciesbridge.report import charts
from speciesbridge.report.data import ReportData
from speciesbridge.report.spec import Spec, encode_field
from speciesbridge.report.style import BLACK, BLUE, GRAY

DEFAULT_GENE_COUNT = 9
_COMBINED_LABEL = "Combined"
_COLUMNS = ("gene", "target", "effect", "standard_error", "q_value", "weight")


def format_effect_title(unit: str) -> str:
    return unit if unit.startswith("log2") else f"Effect in {unit}"


def build_forest(
    data: ReportData[Any], estimates: pd.DataFrame, combined: pd.DataFrame, genes: Sequence[str], unit: str
) -> Spec:
    """Plot `genes` from the targets' `estimates` and the `combined` ones, which have `heterogeneity`."""
    requested = [genes] if isinstance(genes, str) else list(dict.fromkeys(genes))
    if missing := pd.Index(requested).difference(combined["gene"].tolist()).tolist():
        names = format_with_suggestions(missing, combined["gene"].tolist())
        raise InputError(f"No combined target measures {names}.", "genes")
    combined = pd.DataFrame({"gene": requested}).merge(combined).assign(target=_COMBINED_LABEL)
    titles = [
        gene if pd.isna(heterogeneity) else f"{gene} (I² {heterogeneity:.0%})"
        for gene, heterogeneity in zip(combined["gene"], combined["heterogeneity"], strict=True)
    ]
    codes, targets = estimates["target"].factorize()
    own, total = (each.reindex(columns=_COLUMNS, fill_value=1.0) for each in (estimates, combined))
    rows = pd.concat(
        [own.assign(order=codes, is_combined=False), total.assign(order=len(targets), is_combined=True)]
    )
    rows = combined[["gene"]].assign(title=titles).merge(rows)
    half_width = ndtri(0.975) * rows["standard_error"]
    rows = rows.assign(low=rows["effect"] - half_width, high=rows["effect"] + half_width)

    chart, title = data.create_chart("forest", rows), format_effect_title(unit)
    marks = chart.encode(
        y=encode_field("target:N", sort={"field": "order", "op": "min"}, title=None, axis={"ticks": False}),
        color=charts.encode_if("datum.is_combined", BLUE, BLACK),
        tooltip=charts.build_tooltip(
            target="Target", effect="Effect|.2f", q_value="q|.2~g", weight="Weight|.0%"
        ),
    )
    points = marks.set_mark("point", filled=True, opacity=1).encode(
        x=encode_field("effect:Q", title=title),
        size=encode_field("weight:Q", scale={"domain": [0, 1], "range": [12, 130]}, legend=None),
        shape=charts.encode_if("datum.is_combined", "diamond", "square"),
    )
    zero = chart.set_mark("rule", color=GRAY, strokeDash=[4, 4]).encode(x={"datum": 0})
    layers = (
        zero
        + marks.set_mark("rule", strokeWidth=1.5).encode(x=encode_field("low:Q", title=title), x2="high")
        + points
    )
    sized = layers.set_properties(width=190, height=19 * (len(targets) + 1))
    return charts.build_facets(sized, "title", columns=3, labels=[*targets, _COMBINED_LABEL])
