"""Rendering of a run's page and its notebook card."""

import math
import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

import jinja2
from markupsafe import Markup

from speciesbridge.parallel import map_in_threads
from speciesbridge.report import registry
from speciesbridge.report.annotations import serialize_annotations
from speciesbridge.report.data import ReportData, to_script_json
from speciesbridge.report.redaction import redact_paths
from speciesbridge.report.references import Citations
from speciesbridge.report.style import VEGA_CONFIG
from speciesbridge.report.summaries.datasets import format_count
from speciesbridge.report.views import build_page_view
from speciesbridge.storage.run_directory import Record, Tables

_TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"


def render_page(tables: Tables, record: Record) -> str:
    """Render one self-contained HTML file. The output is deterministic."""
    data = ReportData(*redact_paths(tables, record))
    kind, plots = registry.get_kind(data), registry.get_available_plots(data)
    specs = {name: plot(data) for name, plot in plots.items()}
    settings = {"specs": specs, "config": VEGA_CONFIG, **registry.get_title_properties(data)}
    page, view = build_page_view(data, kind.get_state(data), list(specs)), kind.build_view(data)
    serializers: dict[str, Callable[[], str]] = {
        "settings": partial(to_script_json, settings),
        "datasets": data.serialize_columns,
        "annotations": partial(serialize_annotations, data, record),
    }
    texts = map_in_threads(lambda serialize: serialize(), serializers.values())
    scripts = dict(zip(serializers, texts, strict=True))
    return _render_template(kind.template, page=page, view=view, json_scripts=scripts, cite=Citations())


def render_card(tables: Tables, record: Record, summary: str) -> str:
    """Render `summary` in the color of the run's state, with no script or external style."""
    data, (heading, _, body) = ReportData(tables, record), summary.partition("\n")
    state = registry.get_kind(data).get_state(data)
    names = {"tables": list(tables), "figure_names": list(registry.get_available_plots(data))}
    return _render_template("card.html", heading=heading, body=body, state=state, names=names)


def _render_template(name: str, /, **context: object) -> str:
    return _create_environment().get_template(name).render(context)


@cache
def _create_environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "format_number": _format_number,
        "format_count": format_count,
        "format_list": _format_list,
        "collapse_whitespace": _collapse_whitespace,
    }
    environment.globals["read_asset"] = _read_asset
    return environment


def _read_asset(name: str) -> Markup:
    return Markup((_TEMPLATE_DIRECTORY / name).read_text(encoding="utf-8"))


def _collapse_whitespace(text: Markup) -> Markup:
    """Join the lines of a template into one, with no space before a comma or period."""
    return Markup(re.sub(r" (?=[,.]( |$))", "", " ".join(text.split())))


def _format_number(value: float | None, number_format: str = ",") -> str:
    if value is None or math.isnan(value):
        return "–"
    is_count = number_format == "," and float(value).is_integer()  # version 0.2.0 stored counts as floats
    return format(int(value) if is_count else value, number_format).replace("-", "−")


def _format_list(items: Iterable[object]) -> str:
    *leading, last = map(str, items)
    return f"{', '.join(leading)} and {last}" if leading else last
