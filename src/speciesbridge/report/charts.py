"""Encodings and layers shared by figures."""

from collections.abc import Iterable, Mapping
from typing import Any

from speciesbridge.report.spec import Channel, Spec, encode_field
from speciesbridge.report.style import GRAY


def encode_color(field: str, colors: Mapping[str, str], **options: Any) -> Channel:
    """Color by category, with the legend in the order of `colors`."""
    return encode_field(f"{field}:N", scale=build_scale(colors), **options)


def encode_color_and_shape(
    field: str, styles: Mapping[str, tuple[str, str]], present: Iterable[str]
) -> dict[str, Channel]:
    """Encode each category in `present` by color and shape, in one legend."""
    labels = set(present)
    return {
        channel: encode_field(
            f"{field}:N",
            scale=build_scale({name: style[index] for name, style in styles.items() if name in labels}),
            legend={"columns": 2},
        )
        for index, channel in enumerate(("color", "shape"))
    }


def build_scale(styles: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Map each category to its color, shape or size."""
    return {"domain": list(styles), "range": list(styles.values())}


def encode_rows(field: str, **options: Any) -> Channel:
    """Encode a nominal y axis in data order, so that no user-supplied text enters a specification."""
    return (
        encode_field(f"{field}:N", sort=None, title=None, axis={"ticks": False, "labelPadding": 8}) | options
    )


def encode_fraction(field: str, title: str | None, **options: Any) -> Channel:
    """Encode an axis with the domain 0 to 1."""
    return encode_field(f"{field}:Q", title=title, scale={"domain": [0, 1]}, **options)


def build_tooltip(**titles: str) -> list[Channel]:
    """Build a tooltip from titles by field. `"Title|.2f"` formats a number, and a bare title is text."""
    tooltips = []
    for field, text in titles.items():
        title, _, number_format = text.partition("|")
        options = {"format": number_format} if number_format else {}
        tooltips.append(encode_field(f"{field}:{'Q' if number_format else 'N'}", title=title, **options))
    return tooltips


def build_rule(**position: float) -> Spec:
    """Build a dashed rule at `x` or `y`, or from there to `x2` and `y2`."""
    line = Spec(data={"values": [{}]}).set_mark("rule", color=GRAY, strokeDash=[4, 4])
    return line.encode(**{channel: {"datum": value} for channel, value in position.items()})


def encode_if(test: str, if_true: object, if_false: object) -> Channel:
    """Encode a conditional value."""
    return {"condition": {"test": test, "value": if_true}, "value": if_false}


def get_point_size(count: int) -> int:
    """Return the mark area in square pixels for `count` points."""
    return 55 if count <= 150 else 26 if count <= 800 else 11


def build_facets(
    chart: Spec,
    field: str,
    *,
    columns: int,
    labels: Iterable[str] = (),
    independent_scales: str = "",
    **header: Any,
) -> Spec:
    """Facet by `field`, in data order. `labels` are the y-axis labels, if the axis is nominal.

    `independent_scales` is "y" or "xy" if the facets do not share those scales.
    """
    scales = {"scale": dict.fromkeys(independent_scales, "independent")} if independent_scales else {}
    order = {"field": "position", "op": "min"}
    return Spec(
        data=chart["data"],
        facet=encode_field(f"{field}:N", sort=order, header={"labelPadding": 4, **header}),
        spec=chart.remove_data(),
        columns=columns,
        spacing=18,
        usermeta=estimate_margin(labels),
        resolve={"axis": {"x": "independent"}, **scales},
    ).add_transform(window=[{"op": "row_number", "as": "position"}])


def estimate_margin(labels: Iterable[str]) -> dict[str, int]:
    """Estimate the y-axis width in pixels, which figures.js subtracts from the available width."""
    return {"axisMargin": max([45, *(round(12 + 6.3 * len(name)) for name in labels)])}


def build_stacked_bars(chart: Spec, row: str, segment: str, colors: Mapping[str, str]) -> Spec:
    """Build a bar of `pathways` per `row`, stacked by `segment` in the order of `colors`."""
    return (
        chart.add_calculations(stack=f"indexof({list(colors)}, datum.{segment})")
        .set_mark("bar")
        .encode(
            x=encode_field("pathways:Q", title="Pathways", axis={"format": ",d", "tickMinStep": 1}),
            y=encode_rows(row),
            color=encode_color(segment, colors),
            order="stack:Q",
            tooltip=build_tooltip(**{row: row.capitalize(), segment: "Kind"}, pathways="Pathways|,d"),
        )
    )


def build_zero_rules(chart: Spec) -> Spec:
    """Build rules at x = 0 and y = 0 per facet. `build_rule` has its own data, so it cannot be faceted."""
    rule = (
        Spec(data=chart["data"])
        .add_transform(aggregate=[{"op": "count", "as": "row_count"}])
        .set_mark("rule", color=GRAY, strokeDash=[4, 4])
    )
    return rule.encode(x={"datum": 0}) + rule.encode(y={"datum": 0})
