"""Rows of xlsx and xls workbooks."""

import datetime
import io
import logging
import re
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from speciesbridge import limits
from speciesbridge.errors import InputError
from speciesbridge.files import is_zip, open_bytes, read_first_bytes

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_DATE_TYPES = (datetime.date, datetime.time, datetime.timedelta)
_PREVIEW_ROWS = 300
# The attribute in xlsx, and the Date1904 record with the start of the next one in xls.
_XLSX_1904, _XLS_1904 = rb"date1904=.(1|true)", b"\x22\0\2\0\1\0\x0e\0\2\0"


def is_workbook(path: Path) -> bool:
    """Whether a file has the signature of xlsx (a zip archive) or xls (an OLE compound file)."""
    return is_zip(path) or read_first_bytes(path).startswith(b"\xd0\xcf\x11\xe0")


def format_cell(value: object) -> str:
    """Format a cell as a spreadsheet displays it, so that every file format gives the same names."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value).strip()


def format_row(cells: list) -> list[str]:
    """Format the cells of a row, without its trailing empty ones."""
    row = list(map(format_cell, cells))
    while row and not row[-1]:
        row.pop()
    return row


def read_workbook_cells(path: Path, heading: str | None = None) -> Iterator[list]:
    """Yield the rows of the first visible sheet that contains a table, as typed cells of equal count.

    A sheet with a row that starts with `heading` takes precedence.
    """
    with open_bytes(path) as (content, _):
        data = content.read(limits.MAX_WORKBOOK_BYTES // 8 + 1)
    limits.check_unpacked(len(data), path.stat().st_size, path.name, limits.MAX_WORKBOOK_BYTES // 8)
    try:
        sheet = _load_table_sheet(data, path, heading)
        is_1904 = _uses_1904_dates(data)
    except InputError:
        raise
    except Exception as error:  # zipfile and calamine raise many exception types for a corrupt file
        problem = "too large" if "limit exceeded" in str(error) else "not a readable xlsx or xls workbook"
        raise InputError(f"{path.name} is {problem} ({error}).") from error
    last_row, last_column = sheet.end or (0, 0)
    limits.check_size(last_row + 1, last_column + 1, path.name, limits.MAX_WORKBOOK_CELLS)
    rows = sheet.iter_rows(preserve_errors=True)  # otherwise #DIV/0! would become a missing value
    for cells in _restore_numbers(rows, is_1904):
        yield [""] * (last_column + 1 - len(cells)) + cells


def _uses_1904_dates(data: bytes) -> bool:
    if not data.startswith(b"PK"):
        return _XLS_1904 in data
    book = zipfile.ZipFile(io.BytesIO(data))
    return "xl/workbook.xml" in book.namelist() and bool(re.search(_XLSX_1904, book.read("xl/workbook.xml")))


def _restore_numbers(rows: Iterator[list], is_1904: bool) -> Iterator[list]:
    """Replace dates by the numbers that the cells store, in numeric columns below the header."""
    preview = list(islice(rows, _PREVIEW_ROWS))
    widths = [len(row) - row.count("") for row in preview]
    start = next((i + 1 for i, width in enumerate(widths) if 2 * width >= max(widths) and width > 1), 0)
    columns = [i for i, cells in enumerate(zip(*preview[start:], strict=True)) if _is_numeric_column(cells)]
    yield from preview[:start]
    for row in chain(preview[start:], rows):
        if any(issubclass(cell_type, _DATE_TYPES) for cell_type in set(map(type, row))):
            for i in columns:
                row[i] = _to_serial_number(row[i], is_1904) if isinstance(row[i], _DATE_TYPES) else row[i]
        yield row


def _is_numeric_column(cells: tuple) -> bool:
    """Whether most cells are numbers, or dates too far from the present to be meant as dates."""
    filled = [cell for cell in cells if cell != ""]
    is_number = (
        not 1920 < cell.year < 2100 if isinstance(cell, datetime.date) else isinstance(cell, int | float)
        for cell in filled
    )
    return 2 * sum(is_number) > len(filled)


def _to_serial_number(cell: datetime.date | datetime.time | datetime.timedelta, is_1904: bool) -> float:
    epoch = datetime.datetime(1904, 1, 1) if is_1904 else datetime.datetime(1899, 12, 30)
    if isinstance(cell, datetime.timedelta):
        return cell / datetime.timedelta(days=1)
    if isinstance(cell, datetime.time):
        return (datetime.datetime.combine(epoch, cell) - epoch) / datetime.timedelta(days=1)
    moment = cell if isinstance(cell, datetime.datetime) else datetime.datetime.combine(cell, datetime.time())
    days = (moment - epoch) / datetime.timedelta(days=1)
    return days - 1 if days < 61 and not is_1904 else days  # Excel counts a 29 February 1900


def _load_table_sheet(data: bytes, path: Path, heading: str | None) -> CalamineSheet:
    from python_calamine import SheetVisibleEnum, load_workbook

    if is_zip(path):
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        limits.check_unpacked(size, path.stat().st_size, path.name, limits.MAX_WORKBOOK_BYTES)
    book = load_workbook(io.BytesIO(data))
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if heading and len(names) > 1:
        # GEO's template also has sheets of examples, which are never the user's samples.
        sheets = (
            book.get_sheet_by_name(x, load_merged_cells=False) for x in names if "example" not in x.lower()
        )
        for sheet in sheets:
            if any(row[:1] == [heading] for row in islice(sheet.iter_rows(), 100)):
                return sheet
    for name in [*names, names[0]]:  # the first sheet is the default
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if any(len(row) - row.count("") > 1 for row in islice(sheet.iter_rows(), 50)):
            break
    if len(names) > 1:
        logging.getLogger("speciesbridge").info(f"{path.name} has several sheets. Reading {name!r}.")
    return sheet
