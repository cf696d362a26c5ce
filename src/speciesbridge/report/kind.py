"""What a kind of result declares in order to have figures, a page and a notebook card."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from speciesbridge.report.data import ReportData
from speciesbridge.report.spec import Spec


@dataclass(frozen=True)
class State:
    """The outcome of a run. `figure_title` is the warning on figures that are exported from its page."""

    label: str
    severity: Literal["success", "info", "warning", "failure"]
    figure_title: str = ""
    missing_figure_reason: str = ""


@dataclass(frozen=True)
class Figure[RecordType]:
    """`plot` takes the `ReportData`, and any options of `Result.figure` as keywords."""

    plot: Callable[..., Spec]
    is_available: Callable[[ReportData[RecordType]], object] = lambda data: True


@dataclass(frozen=True)
class ReportKind[RecordType]:
    """`figures` is keyed by public name, in page order. `template` gets `build_view`'s result as `view`."""

    template: str
    build_view: Callable[[ReportData[RecordType]], object]
    get_state: Callable[[ReportData[RecordType]], State]
    figures: Mapping[str, Figure[RecordType]]
