"""The kinds of result that have reports, and access to their figures by public name."""

from collections.abc import Callable, Mapping
from inspect import signature

from speciesbridge.errors import InputError, format_items
from speciesbridge.report.data import ReportData
from speciesbridge.report.kind import ReportKind
from speciesbridge.report.kinds import comparison, prediction, replication, study, translation, treatment
from speciesbridge.report.spec import Spec
from speciesbridge.report.style import VEGA_CONFIG, Chart
from speciesbridge.storage.run_directory import Record, Tables

REPORT_KINDS: dict[str, ReportKind] = {
    "translation": translation.KIND,
    "comparison": comparison.KIND,
    "treatment": treatment.KIND,
    "prediction": prediction.KIND,
    "replication": replication.KIND,
    "study": study.KIND,
}


def get_kind(data: ReportData) -> ReportKind:
    return REPORT_KINDS[data.record["kind"]]


def get_available_plots(data: ReportData) -> dict[str, Callable[..., Spec]]:
    return {name: figure.plot for name, figure in get_kind(data).figures.items() if figure.is_available(data)}


def get_title_properties(data: ReportData) -> dict[str, str]:
    """Return the `title` of an exported figure, if the run needs a warning."""
    warnings = [
        get_kind(data).get_state(data).figure_title,
        data.record.get("simulated") and "Simulated data",
    ]
    return {"title": ". ".join(filter(None, warnings))} if any(warnings) else {}


def list_figure_names(tables: Tables, record: Record) -> list[str]:
    return list(get_available_plots(ReportData(tables, record)))


def build_standalone_figure(
    tables: Tables, record: Record, name: str, options: Mapping[str, object]
) -> Chart:
    """Build a figure with its data inlined and any warning as its title."""
    data = ReportData(tables, record)
    plots = get_available_plots(data)
    if name not in plots:
        names, state = format_items(plots, len(plots)) or "none", get_kind(data).get_state(data)
        message = f"This result has no figure {name!r}. It has {names}. {state.missing_figure_reason}"
        raise InputError(message.rstrip(), "name")
    options = {option: value for option, value in options.items() if value is not None}
    if unknown := options.keys() - signature(plots[name]).parameters.keys():
        raise InputError(f"The figure {name!r} does not take {format_items(sorted(unknown))}.")
    chart = (
        plots[name](data, **options)
        .set_properties(config=VEGA_CONFIG, **get_title_properties(data))
        .to_chart()
    )
    chart.datasets = data.serialize_rows()
    return chart
