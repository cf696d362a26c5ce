import csv
import io

import numpy as np
import pandas as pd
import pytest

from speciesbridge.model.tsv import format_tsv

TEXTS = ["", "nan", "IL6", "=1+1", "-", "'quoted", 'a "b"', "tab\there", "two\nlines", "\r", "α é", None]


def format_cell(value):
    if pd.isna(value):
        return ""
    if isinstance(value, str):
        return "'" + value if value.startswith(tuple("=+-@\t\r\n'")) else value
    return f"{value:.7g}" if isinstance(value, float) else str(value)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("row_count", [0, 1, 50])
def test_format_tsv_matches_cell_by_cell_formatting(seed, row_count):
    rng = np.random.default_rng(seed)
    texts = rng.choice(np.array(TEXTS, dtype=object), row_count)
    columns = {
        "wide range": rng.normal(size=row_count) * 10.0 ** rng.integers(-300, 300, row_count),
        "=text": pd.array(texts, dtype="str"),
        "special": rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 0.25], row_count),
        "objects": pd.Series(texts, dtype=object),
        "integers": rng.integers(-5, 5, row_count),
        "booleans": rng.random(row_count) < 0.5,
        "nullable": pd.array(rng.choice(np.array([1, None]), row_count), dtype="Int64"),
    }
    table = pd.DataFrame(columns).iloc[:, rng.permutation(len(columns))]
    table = pd.concat([table, table.iloc[::-1]])  # text columns then have two Arrow chunks
    expected = [list(map(format_cell, row)) for row in [table.columns, *table.astype(object).to_numpy()]]
    assert list(csv.reader(io.StringIO(format_tsv(table), newline=""), delimiter="\t")) == expected


def test_format_tsv_of_table_without_columns_is_one_empty_line():
    assert format_tsv(pd.DataFrame()) == "\n"
