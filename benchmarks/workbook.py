"""`load_cohort` against `pandas.read_excel` with openpyxl, its default, on 20,000 genes by 200 samples."""

import tempfile
from pathlib import Path

import pandas as pd
import xlsxwriter
from loading import simulate_counts
from timing import measure_alternately, print_table

from speciesbridge import load_cohort

SAMPLE_COUNT = 200


def write_workbook(table: pd.DataFrame, path: Path) -> None:
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["gene", *table.columns])
        for index, row in enumerate(table.itertuples(name=None), 1):
            sheet.write_row(index, 0, row)


def main() -> None:
    cohorts, frames = [], []
    with tempfile.TemporaryDirectory() as directory:
        write_workbook(simulate_counts(SAMPLE_COUNT), path := Path(directory) / "counts.xlsx")
        own, peer = measure_alternately(
            lambda: cohorts.append(load_cohort(path)),
            lambda: frames.append(pd.read_excel(path, index_col=0, engine="openpyxl")),
            repeats=1,
        )
    pd.testing.assert_frame_equal(cohorts[0].expression, load_cohort(frames[0]).expression)
    header = ["20,000 by 200", "load_cohort (s)", "pandas.read_excel (s)", "Times faster"]
    rows = zip(("Wall time", "CPU time"), own, peer, strict=True)
    print_table(header, ([label, first, second, second / first] for label, first, second in rows))


if __name__ == "__main__":
    main()
