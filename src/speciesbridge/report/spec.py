"""Vega-Lite specifications as dicts. Importing Altair and building its objects takes as long as a run."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from speciesbridge.report.style import Chart

type Channel = dict[str, Any]

_TYPE_BY_CODE = {"Q": "quantitative", "N": "nominal", "O": "ordinal"}


def encode_field(shorthand: str, **properties: Any) -> Channel:
    """Encode `name:Q`, `name:N` or `name:O`. A secondary channel, such as `x2`, has no type."""
    field, _, code = shorthand.partition(":")
    return {"field": field, **({"type": _TYPE_BY_CODE[code]} if code else {}), **properties}


class Spec(dict[str, Any]):
    """Each method returns a new specification, which shares the unchanged parts. `+` layers two."""

    def set_properties(self, **properties: Any) -> Spec:
        return Spec(self, **properties)

    def set_mark(self, mark_type: str, **properties: Any) -> Spec:
        return Spec(self, mark={"type": mark_type, **properties})

    def encode(self, **channels: str | Channel | list[Channel]) -> Spec:
        """Add channels. A str is the shorthand of `encode_field`."""
        encoding = {name: encode_field(x) if isinstance(x, str) else x for name, x in channels.items()}
        return Spec(self, encoding=self.get("encoding", {}) | encoding)

    def add_transform(self, **transform: Any) -> Spec:
        return Spec(self, transform=[*self.get("transform", ()), transform])

    def add_calculations(self, **expressions: str) -> Spec:
        transforms = [{"calculate": expression, "as": name} for name, expression in expressions.items()]
        return Spec(self, transform=[*self.get("transform", ()), *transforms])

    def add_aggregates(self, groupby: list[str], **aggregates: tuple[str, str]) -> Spec:
        """Replace the rows by one per group. Each of `aggregates` is an operation and its field."""
        fields = [{"op": op, "field": field, "as": name} for name, (op, field) in aggregates.items()]
        return self.add_transform(aggregate=fields, groupby=groupby)

    def remove_data(self) -> Spec:
        return Spec({key: value for key, value in self.items() if key != "data"})

    def __add__(self, other: Spec) -> Spec:
        """Layers inherit the first one's data if they share it, which a facet requires."""
        parent = self if "layer" in self else Spec(data=self["data"], layer=[self.remove_data()])
        layer = other.remove_data() if other["data"] == parent["data"] else other
        return Spec(parent, layer=[*parent["layer"], layer])

    def to_chart(self) -> Chart:
        """Convert to Altair's objects, which validate themselves when they are shown or saved."""
        import altair as alt

        chart_types = {"layer": alt.LayerChart, "facet": alt.FacetChart, "vconcat": alt.VConcatChart}
        chart_type: Any = next((chart_types[key] for key in chart_types if key in self), alt.Chart)
        # `from_dict` would turn the children into schema classes, which lack methods such as `interactive`.
        children = {
            key: [each.to_chart() for each in self[key]] for key in ("layer", "vconcat") if key in self
        }
        chart = chart_type.from_dict(self | {key: [] for key in children}, validate=False)
        for key, charts in children.items():
            chart[key] = charts
        if "spec" in self:
            chart.spec = self["spec"].to_chart()
        return chart
