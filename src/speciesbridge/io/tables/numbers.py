"""Parsing of numbers with locale-specific decimal marks and thousands separators."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from speciesbridge.errors import InputError
from speciesbridge.io.vocabulary import MISSING_NUMBERS

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_ANY_STYLE = re.compile(r"[+\-−]?([.,]?\d[\d.,'\u2019\s]*(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
_GROUP_SEPARATORS = "'\u2019 \u00a0\u202f"


@dataclass(frozen=True)
class NumberStyle:
    """The decimal mark and the accepted thousands separators."""

    decimal: str = "."
    thousands: str = _GROUP_SEPARATORS


PLAIN = NumberStyle()


def is_numeric(cell: str) -> bool:
    """Whether a cell is a number in any style."""
    return cell.isdecimal() or _ANY_STYLE.fullmatch(cell) is not None


def find_style(cells: Sequence[str], name: str) -> NumberStyle:
    """Infer the decimal mark and thousands separators from a sample of cells. Ambiguity is an InputError."""
    if "," not in (text := "".join(cells)) and "." not in text:
        return PLAIN
    numbers = [cell.lstrip("+-−") for cell in cells if is_numeric(cell)]
    for mark, other in (",.", ".,"):
        marked = [number for number in numbers if mark in number]
        if not marked:
            continue
        grouped = re.compile(rf"[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d+)?")
        if not all(grouped.fullmatch(number) for number in marked):
            if mark == "," and sum("." in number for number in numbers) > 2 * len(marked):
                return PLAIN  # the few cells with commas are reported as invalid
            has_groups = any(other in number for number in marked)
            return NumberStyle(mark, _GROUP_SEPARATORS + other * has_groups)
        if any(other in number or number.count(mark) > 1 for number in marked):
            return NumberStyle(other, _GROUP_SEPARATORS + mark)
        # Every mark precedes three digits. A thousands separator would be absent from values below 1,000.
        unmarked = [number for number in numbers if mark not in number]
        if set(unmarked) <= {"0"} or any(len(number) > 3 and number.isdigit() for number in unmarked):
            return NumberStyle(mark)
        if any(other in number for number in unmarked):
            return NumberStyle(other, _GROUP_SEPARATORS + mark)
        if mark == "," or (len(marked) >= 5 and any(len(number) == 3 for number in unmarked)):
            raise InputError(
                f"In {name}, {marked[0]!r} could have a decimal mark or a thousands separator. "
                "Save the table without thousands separators, and with points as decimal marks."
            )
    return PLAIN


def parse_numbers(rows: Sequence[Sequence[str]], style: NumberStyle = PLAIN) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells as floats, NaN where missing, and a mask of the invalid cells."""
    cells = pc.utf8_trim_whitespace(pa.array([cell for row in rows for cell in row], pa.string()))
    is_missing = pc.is_in(cells, pa.array(MISSING_NUMBERS))
    cells = pc.replace_substring(cells, "−", "-")
    is_grouped = pc.match_substring_regex(cells, rf"^[+-]?[1-9]\d?\d?([{style.thousands}]\d\d\d)+(\D\d+)?$")
    if pc.any(is_grouped).as_py():
        cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, f"[{style.thousands}]", ""), cells)
    if style.decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    is_number = pc.match_substring_regex(cells, _NUMBER)
    values = pc.if_else(is_number, cells, "nan").cast(pa.float64())
    is_invalid = pc.invert(pc.or_(is_number, is_missing))
    shape = (len(rows), len(rows[0]) if rows else 0)
    return values.to_numpy().reshape(shape), is_invalid.to_numpy(zero_copy_only=False).reshape(shape)
