"""The base class of all results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from speciesbridge.model.records import RunRecord
from speciesbridge.storage.run_directory import create_directory_atomically, write_run

if TYPE_CHECKING:
    from speciesbridge.report.style import Chart

REPORT_FILE = "report.html"
WORKBOOK_FILE = "results.xlsx"


# Altair, Jinja and XlsxWriter are imported on first use, so that a run without a report loads none of them.
@dataclass(frozen=True, eq=False, repr=False)
class Result[RecordType: RunRecord]:
    """The tables of a run and its record.

    Attributes
    ----------
    tables : dict of DataFrame
        Every table by name; each is saved as `<name>.tsv`.
    record : dict
        Parameters, versions and inputs; saved as `run.json`.
    """

    tables: dict[str, pd.DataFrame]
    record: RecordType

    def summary(self) -> str:
        """Return the result as plain text."""
        raise NotImplementedError

    @property
    def figure_names(self) -> list[str]:
        """The figures that this result has, in the order of its report."""
        from speciesbridge.report.registry import list_figure_names

        return list_figure_names(self.tables, self.record)

    def figure(self, name: str, *, genes: Sequence[str] | None = None, source: str | None = None) -> Chart:
        """Return one of `figure_names` as an Altair chart, which saves as SVG, PDF or PNG.

        Parameters
        ----------
        name : str
            One of `figure_names`.
        genes : list of str
            The genes to label in `volcano` or `fold_changes`, or to draw in `gene_expression`.
        source : str
            The source to draw in a comparison's figure of one source, instead of the best.

        Returns
        -------
        altair.Chart

        Raises
        ------
        InputError
            If this result has no such figure, or the figure does not take the option.
        """
        from speciesbridge.report.registry import build_standalone_figure

        return build_standalone_figure(self.tables, self.record, name, {"genes": genes, "source": source})

    def to_excel(self, path: str | Path) -> Path:
        """Write a new .xlsx workbook with the summary, every table and the record. It replaces no file.

        Parameters
        ----------
        path : path
            The new file.

        Returns
        -------
        Path
            The file that was written.
        """
        from speciesbridge.storage.workbook import write_workbook

        path = Path(path).expanduser()
        write_workbook(path, self.summary(), self.tables, self.record)
        return path

    def save(self, folder: str | Path, *, report: bool = True, workbook: bool = False) -> Path:
        """Write a new directory with the tables and run.json, which `load_result` reads. It replaces no run.

        Parameters
        ----------
        folder : path
            A new or empty directory.
        report : bool
            Whether to write report.html.
        workbook : bool
            Whether to write `to_excel`'s file as results.xlsx.

        Returns
        -------
        Path
            The directory that was written.
        """
        with create_directory_atomically(Path(folder)) as staging:
            self.write_into(staging, report=report, workbook=workbook)
        return Path(folder).expanduser()

    def write_into(self, staging: Path, *, report: bool = True, workbook: bool = False) -> None:
        """Write the run's files into a staging directory that the caller publishes."""
        write_run(staging, self.tables, self.record)
        if workbook:
            self.to_excel(staging / WORKBOOK_FILE)
        if report:
            from speciesbridge.report.page import render_page

            (staging / REPORT_FILE).write_bytes(render_page(self.tables, self.record).encode())

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from speciesbridge.report.page import render_card

        return render_card(self.tables, self.record, self.summary())
