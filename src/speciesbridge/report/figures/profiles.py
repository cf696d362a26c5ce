"""The distribution of one gene or pathway by group. On a page, the figure follows the table's selection."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from speciesbridge.report import charts
from speciesbridge.report.data import Profiles, ReportData
from speciesbridge.report.spec import Channel, Spec, encode_field
from speciesbridge.report.style import BLACK, BLUE, GRAY, RED

LINE_SEPARATOR = " · "  # in panel titles and axis labels; annotations.js uses it too
_LEVEL_COLORS = {"control": BLUE, "low score": BLUE, "middle score": GRAY, "case": RED, "high score": RED}
_GOLDEN_RATIO = 0.6180339887  # its multiples modulo 1 give deterministic, uniform jitter


def compute_jitter(index: pd.Series) -> pd.Series:
    """Return an offset from -0.5 to 0.5 for each integer of `index`."""
    return index * _GOLDEN_RATIO % 1 - 0.5


def plot_profiles(
    data: ReportData, name: str, profiles: Profiles, titles: Mapping[str, str], y_title: str
) -> Spec:
    """Plot a panel per cohort and key of `titles`: dots for listed samples, or else a box of quantiles.

    `profiles.columns` has the columns of `summarize_groups`, and `cohort` and the group's `label`.
    """
    columns = profiles.columns.reset_index(drop=True)
    columns = columns.assign(
        label=columns["label"] + LINE_SEPARATOR + columns["samples"].map("n = {:,}".format),
        jitter=(30 * compute_jitter(columns.groupby(["cohort", "group"]).cumcount() + 1)).round(),
    )
    data.profiles[name] = profiles._replace(columns=columns)
    table = pd.concat(
        columns.assign(
            panel=title + LINE_SEPARATOR + columns["cohort"], value=profiles.values.loc[key].to_numpy()
        )
        for key, title in titles.items()
    ).dropna(subset="value")
    split_lines = f"split(datum.value, '{LINE_SEPARATOR}')"
    colors = {level: color for level, color in _LEVEL_COLORS.items() if level in set(columns["group"])}
    chart = data.create_chart(name, table).encode(
        x=encode_field(
            "label:N",
            sort=None,
            title=None,
            axis={"labelAngle": 0, "labelExpr": split_lines, "ticks": False, "labelPadding": 6},
        )
    )
    color = charts.encode_color("group", colors, legend=None)

    def encode_y(field: str) -> Channel:
        scale = {"zero": False, "nice": False, "padding": 10}
        return encode_field(f"{field}:Q", title=y_title, scale=scale, axis={"tickCount": 5, "minExtent": 22})

    def encode_opacity(listed: float, summarized: float) -> Channel:
        return charts.encode_if("datum.statistic == 'value'", listed, summarized)

    # The five quantiles are their own five-number summary. No layer is filtered, as Vega warns of empty ones.
    operations = {"low": "min", "q1": "q1", "median": "median", "q3": "q3", "high": "max"}
    summary = chart.add_aggregates(
        ["panel", "label", "group"],
        **{name: (operation, "value") for name, operation in operations.items()},
        statistic=("max", "statistic"),
    )
    tooltip = charts.build_tooltip(
        label="Group", median="Median|.2f", q1="Lower quartile|.2f", q3="Upper quartile|.2f"
    )
    whiskers = summary.set_mark("rule").encode(
        y=encode_y("low"), y2="high", color=color, opacity=encode_opacity(0, 1)
    )
    boxes = summary.set_mark("bar", size=34).encode(
        y=encode_y("q1"), y2="q3", color=color, opacity=encode_opacity(0, 0.55), tooltip=tooltip
    )
    medians = summary.set_mark(
        "tick", orient="horizontal", color=BLACK, size=42, thickness=2, opacity=1
    ).encode(y=encode_y("median"), tooltip=tooltip)
    dots = chart.set_mark("circle", size=45, xOffset={"expr": "datum.jitter"}, aria=False).encode(
        y=encode_y("value"),
        color=color,
        opacity=encode_opacity(0.75, 0),
        tooltip=charts.build_tooltip(value="Value|.2f"),
    )
    panel = (whiskers + boxes + medians + dots).set_properties(width=60 * len(colors) + 10, height=170)
    header: dict[str, Any] = {
        "labelExpr": split_lines,
        "labelLimit": 200 if profiles.subject == "pathway" else 150,
    }
    return charts.build_facets(panel, "panel", columns=4, independent_scales="xy", **header)
