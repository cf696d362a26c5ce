import errno
import os

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from openpyxl.utils.escape import unescape

import speciesbridge as sb
from speciesbridge.storage.workbook import write_workbook

TEXTS = [
    "=1+1",
    "</script><b>",
    "<r><t>&</t></r>",
    "https://example.org",
    "+1",
    "-2",
    "@SUM(A1)",
    "#N/A",
    "SEPT2",
    "007",
    "bell\x07",
    "_x0041_",
    "a\rb",
]


def test_workbook_contains_summary_tables_and_record(get_result, tmp_path):
    result = get_result("no_target")
    sheets = pd.read_excel(result.to_excel(tmp_path / "run.xlsx"), sheet_name=None, engine="openpyxl")
    assert list(sheets) == ["summary", *result.tables, "record"]
    assert sheets["summary"]["summary"][0].startswith("NOT CHECKED IN HUMANS")
    text_columns = result.genes.select_dtypes(exclude=["number", "bool"]).columns
    genes = sheets["genes"].set_index("gene").astype(dict.fromkeys(text_columns, object))
    genes = genes.fillna(dict.fromkeys(text_columns, "")).astype(result.genes.dtypes[text_columns].to_dict())
    pd.testing.assert_frame_equal(genes, result.genes, check_index_type=False)
    record = sheets["record"].set_index("field")["value"]
    assert (record["command"], record["sources.1.cases"]) == (result.record["command"], 6)


def test_workbook_preserves_cell_types(tmp_path):
    numbers = [1.5, float("nan"), float("inf"), *range(len(TEXTS) - 3)]
    table = pd.DataFrame({"=title": numbers}, pd.Index(TEXTS, name="gene"))
    write_workbook(tmp_path / "run.xlsx", "=summary", {"genes": table}, {"command": "=cmd|calc"})
    book = openpyxl.load_workbook(tmp_path / "run.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    names, values = book["genes"].iter_cols(min_row=2, values_only=True)
    assert [unescape(name) for name in names] == TEXTS
    assert values[:4] == (1.5, None, "inf", 0)


@pytest.mark.parametrize(
    ("name", "message"),
    [("taken.xlsx", "never overwritten"), ("run.xls", "ends in .xlsx"), ("absent/run.xlsx", "no directory")],
)
def test_to_excel_rejects_invalid_path(get_result, tmp_path, name, message):
    (tmp_path / "taken.xlsx").write_text("mine")
    with pytest.raises(sb.InputError, match=message):
        get_result("no_target").to_excel(tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("taken.xlsx", "mine")]


def test_workbook_rejects_table_over_row_limit(tmp_path):
    with pytest.raises(sb.InputError, match="1,048,576 rows"):
        write_workbook(tmp_path / "run.xlsx", "", {"long": pd.DataFrame({"n": range(2**20)})}, {})


def test_failed_write_leaves_no_partial_file_and_overwrites_nothing(tmp_path, monkeypatch):
    path, original_close = tmp_path / "run.xlsx", xlsxwriter.Workbook.close

    def fail_with_full_disk(book):
        original_close(book)
        raise xlsxwriter.exceptions.FileCreateError(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))

    def write_concurrently(book):
        original_close(book)
        path.write_text("theirs")

    for close, message, expected_contents in (
        (fail_with_full_disk, "No space", []),
        (write_concurrently, "exists", ["theirs"]),
    ):
        monkeypatch.setattr(xlsxwriter.Workbook, "close", close)
        with pytest.raises(OSError, match=message):
            write_workbook(path, "", {}, {})
        assert [file.read_text() for file in tmp_path.iterdir()] == expected_contents
