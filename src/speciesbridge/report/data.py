"""The input of figures and views, and the serialization of their datasets."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from speciesbridge.model.records import ComparisonRecord, StudyRecord, TranslationRecord
from speciesbridge.report.spec import Spec
from speciesbridge.storage.run_directory import Tables

_STORED_DIGITS = 7
_MAX_EXPONENT = 308
_POWERS_OF_TEN = np.array([float(f"1e{exponent}") for exponent in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)])
_EXACT_RANGE = 1e-15, 1e6  # outside it, rounding needs a power of ten that no float equals
# SVG cannot hold control characters, so each maps to its Unicode control picture.
_CONTROL_PICTURES = {code: 0x2400 + code for code in range(32)} | {0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD}


class Profiles(NamedTuple):
    """`values` has a row per gene or pathway, and a column per row of `columns`."""

    subject: Literal["gene", "pathway"]
    columns: pd.DataFrame
    values: pd.DataFrame


class ReportData[RecordType]:
    """The tables and record of a run, and the datasets that its figures and tables register.

    A chart holds only the name of its data, so a page embeds each dataset once.
    """

    def __init__(self, tables: Tables, record: RecordType) -> None:
        self.tables = {name: _round_to_stored_precision(table) for name, table in tables.items()}
        self.record = record
        self.profiles: dict[str, Profiles] = {}
        self.searchable_subjects: dict[str, str] = {}  # by dataset of a table, its `TableView.subject`
        self.derived_tables: dict[object, pd.DataFrame] = {}  # by function; see `cache_table`
        self._datasets: dict[str, pd.DataFrame] = {}

    def count_rows(self, table: str) -> int:
        """Return the row count of `table`, or 0 if the run has no such table."""
        return len(self.tables.get(table, ()))

    def add_dataset(self, name: str, table: pd.DataFrame) -> str:
        """Register `table`, without its index, under `name`."""
        self._datasets[name] = table
        return name

    def list_searchable_keys(self, subject: str) -> list[str]:
        """Return the distinct symbols or ids in the tables whose subject is `subject`."""
        names = [name for name, each in self.searchable_subjects.items() if each == subject]
        return list(
            dict.fromkeys(key for name in names for key in list_texts(self._datasets[name][subject].dropna()))
        )

    def create_chart(self, name: str, table: pd.DataFrame) -> Spec:
        """Register `table` and return a chart of it with no mark."""
        return Spec(data={"name": self.add_dataset(name, table)})

    def serialize_rows(self) -> dict[str, str]:
        """Serialize each dataset as JSON rows. Given objects, Altair would validate and copy each row."""
        texts = {}
        for name, table in self._datasets.items():
            columns = [_to_json_values(column) for _, column in table.items()]
            rows = [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]
            texts[name] = to_script_json(rows)
        return texts

    def serialize_columns(self) -> str:
        """Serialize all datasets by column, with four significant digits and dictionary-encoded text."""
        return join_json_object(
            {
                name: join_json_object(
                    {str(field): _serialize_column(column) for field, column in table.items()}
                )
                for name, table in self._datasets.items()
            }
        )


type TranslationData = ReportData[TranslationRecord]
type ComparisonData = ReportData[ComparisonRecord]
type StudyData = ReportData[StudyRecord]


def cache_table[Data: ReportData](derive: Callable[[Data], pd.DataFrame]) -> Callable[[Data], pd.DataFrame]:
    """Compute a table once per `ReportData`. Each caller gets a copy-on-write view."""

    @wraps(derive)
    def get_table(data: Data) -> pd.DataFrame:
        if derive not in data.derived_tables:
            data.derived_tables[derive] = derive(data)
        return data.derived_tables[derive].copy(deep=False)

    return get_table


def list_texts(column: pd.Series) -> list[str]:
    """Return a column of text as a list, with "" for missing values."""
    return column.to_numpy(object, na_value="").tolist()


def _round_to_stored_precision(table: pd.DataFrame) -> pd.DataFrame:
    """Reset the index and round to the stored precision, so that a loaded run renders identically."""
    flat = table.reset_index(drop=not any(table.index.names))
    numbers = flat.select_dtypes(float)
    if numbers.empty:
        return flat
    values = _round_to_digits(numbers.to_numpy(float), _STORED_DIGITS)
    rounded = pd.DataFrame(values, flat.index, numbers.columns, copy=False)
    return pd.concat([flat.drop(columns=numbers.columns), rounded], axis=1)[flat.columns]


def _round_to_digits(values: np.ndarray, digit_count: int) -> np.ndarray:
    """Round to `digit_count` significant digits."""
    magnitude = np.floor(np.log10(np.fmax(np.abs(values), 1e-300).clip(max=1e300))).astype(np.intp)
    scale = _POWERS_OF_TEN[_MAX_EXPONENT + digit_count - 1 - magnitude]
    return np.rint(values * scale) / scale


def _to_json_values(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "f":
        return column.astype(object).where(np.isfinite(column), None).tolist()
    if column.dtype.kind in "biu":
        return column.tolist()
    texts = list(map(str, list_texts(column)))
    return texts if "".join(texts).isprintable() else [text.translate(_CONTROL_PICTURES) for text in texts]


def _serialize_column(column: pd.Series) -> str:
    if column.dtype.kind == "f":
        values = column.to_numpy(float, na_value=np.nan)
        values = np.where(np.isfinite(values), values, np.nan)
        digit_count = 6 if (np.abs(values) >= 1000).any() else 4  # large values, such as ranks, keep more
        rounded = _round_to_digits(values, digit_count) + 0.0  # adding zero turns -0 into 0
        is_extreme = (np.abs(values) < _EXACT_RANGE[0]) & (values != 0) | (np.abs(values) >= _EXACT_RANGE[1])
        rounded[is_extreme] = [float(f"{value:.{digit_count}g}") for value in values[is_extreme].tolist()]
        return serialize_numbers(pa.array(rounded, from_pandas=True))
    if column.dtype.kind not in "iu":
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        if len(levels) <= len(column) / 2:
            level_text = to_script_json(_to_json_values(pd.Series(levels)))
            return join_json_object({"levels": level_text, "codes": serialize_numbers(pa.array(codes))})
    return to_script_json(_to_json_values(column))


def serialize_numbers(numbers: pa.Array) -> str:
    """Serialize finite or null numbers as a JSON array, without creating a Python object for each."""
    texts = pa.ListArray.from_arrays([0, len(numbers)], numbers.cast(pa.string()).fill_null("null"))
    return f"[{pc.binary_join(texts, ',')[0].as_py()}]"


def join_json_object(members: dict[str, str]) -> str:
    """Serialize an object whose values are already JSON."""
    return "{" + ",".join(f"{to_script_json(name)}:{text}" for name, text in members.items()) + "}"


def to_script_json(value: object) -> str:
    """Serialize as compact JSON, with `<` escaped so that it cannot close a script element."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
