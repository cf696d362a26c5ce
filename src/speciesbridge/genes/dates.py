"""Recover gene symbols that a spreadsheet converted to dates."""

import re
from datetime import date, timedelta

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_PREFIXES = {2: ["FEB"], 3: ["MARCH", "MARC"], 4: ["APR"], 9: ["SEPT"], 10: ["OCT"], 11: ["NOV"], 12: ["DEC"]}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|MRZ|MÄR|OKT|DEZ)[A-Z]?\.?"
_GERMAN_MONTHS = {"MRZ": "MAR", "MÄR": "MAR", "OKT": "OCT", "DEZ": "DEC"}
_TIME = r"(?:[ T][0:.]+(?: AM)?)?"
# R writes 2-Sep as X2.Sep when genes are column names.
_DAY_FIRST = rf"(?a)X?(?P<day>\d\d?)[-./ ]+{_MONTH}(?:[-./ ]\d{{2,4}})?"
_MONTH_FIRST = rf"(?a){_MONTH}[-./ ](?P<day>\d\d?)"
_YEAR_FIRST = rf"(?a)(\d{{4}})[-/](\d\d?)[-/](\d\d?){_TIME}"
_YEAR_LAST = rf"(?a)(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d){_TIME}"
_SERIAL_DATE = r"(?a)(3[6-9]|4\d)\d{3}"
DATE_START = rf"^(?:X?\d\d?[-./ ]|\d{{4}}[-/]|\d{{5}}$|{_MONTH}[-./ ])"  # a prefilter for the patterns above
_EXCEL_EPOCH = date(1899, 12, 30)


def recover_symbols_from_date(text: str) -> list[str]:
    """Return the upper-case symbols that a spreadsheet may have converted to the upper-case `text`."""
    if not re.match(DATE_START, text):
        return []
    return [
        "SEP15" if (month, day) == (9, 15) else f"{prefix}{day}"
        for month, day in _parse_month_day_pairs(text)
        for prefix in _PREFIXES.get(month, [])
    ]


def _parse_month_day_pairs(text: str) -> list[tuple[int, int]]:
    if match := re.fullmatch(_DAY_FIRST, text) or re.fullmatch(_MONTH_FIRST, text):
        return [(_MONTHS.index(_GERMAN_MONTHS.get(match["month"], match["month"])) + 1, int(match["day"]))]
    if match := re.fullmatch(_YEAR_FIRST, text):
        return _expand_date(*map(int, match.groups()))
    if match := re.fullmatch(_YEAR_LAST, text):
        first, second, year = map(int, match.groups())
        return _expand_date(year, first, second) + _expand_date(year, second, first)
    if re.fullmatch(_SERIAL_DATE, text):
        day = _EXCEL_EPOCH + timedelta(days=int(text))
        return _expand_date(day.year, day.month, day.day)
    return []


def _expand_date(year: int, month: int, day: int) -> list[tuple[int, int]]:
    """Return candidate (month, number) pairs. Some locales parse SEPT2 as 1 September 2002."""
    return [(month, day), (month, year % 100)] if day == 1 else [(month, day)]
