"""Encoding of sample metadata as design matrix columns."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.hints import Hint
from speciesbridge.io.vocabulary import MISSING_VALUES
from speciesbridge.preprocessing.groups import find_column
from speciesbridge.text import normalize_text

_BATCH_NAMES = (
    "batch plate lane run site centre center hospital lab platform instrument sequencer flowcell chip slide"
)
_CATEGORICAL_NAME = re.compile(rf"(?<![a-z])({'|'.join(_BATCH_NAMES.split())}|sex|gender)(id|no)?(?![a-z])")
_MAX_INTEGER_LEVELS = 6  # an integer covariate with at most this many levels is categorical
_QUANTITY = r"^([^\W\d]+[ _-]?|)([+-]?(?:\d+[.,]?\d*|\.\d+)(?:e[+-]?\d+)?)(\D*)$"


def build_covariate_matrices(samples: pd.DataFrame, covariates: Sequence[str]) -> dict[str, np.ndarray]:
    """Return each covariate's design columns: one if continuous, treatment-coded dummies if categorical."""
    designs = {}
    for name in covariates:
        column = find_column(samples, name)
        if column is None:
            detail = f"It has {format_items(samples, 12)}." if samples.shape[1] else "Give its sample sheet."
            raise InputError(f"The target has no column {name!r} for a covariate. {detail}", "covariates")
        if column.name == "group" and column.isin(["case", "control", ""]).all():
            message = t"'group' is the outcome and cannot be a covariate. Give labels with {Hint(known=...)}."
            if "original_group" in samples:
                message = t"{message} For the sheet's own column, give {Hint(covariates='original_group')}."
            raise InputError(message, "covariates")
        designs[str(column.name)] = _encode_covariate(normalize_column(column), str(column.name))
    term_count = sum(design.shape[1] for design in designs.values())
    if term_count > len(samples) / 2:
        raise InputError(
            t"The covariates {format_items(designs)} need {term_count} terms, too many for {len(samples)} "
            t"samples. Give a column of subjects with {Hint(subject=...)}, and merge rare levels.",
            "covariates",
        )
    return designs


def normalize_column(column: pd.Series) -> pd.Series:
    """Convert cells to strings that compare equal regardless of letter case and spacing."""
    texts = list(map(str, column.tolist()))
    normalized = {text: normalize_text(text) for text in set(texts)}
    return pd.Series([normalized[text] for text in texts], column.index, "str", column.name)


def is_categorical_name(name: str) -> bool:
    """Whether a column name denotes a batch variable or sex."""
    return bool(_CATEGORICAL_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _encode_covariate(values: pd.Series, name: str) -> np.ndarray:
    if (is_missing := values.isin(MISSING_VALUES)).any():
        raise InputError(f"The covariate {name!r} has no value for {format_items(values.index[is_missing])}.")
    if values.nunique() < 2:
        raise InputError(f"The covariate {name!r} is {values.iloc[0]!r} in every sample. Remove it.")
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").replace([np.inf, -np.inf], np.nan)
    is_integer_coded = numbers.nunique() <= _MAX_INTEGER_LEVELS and (numbers.dropna() % 1 == 0).all()
    if is_categorical_name(name) or is_integer_coded or numbers.notna().mean() <= 0.5:
        return pd.get_dummies(values, drop_first=True).to_numpy(float)
    if numbers.isna().any():
        sample = numbers.isna().idxmax()
        raise InputError(
            f"The covariate {name!r} is numeric but has {values[sample]!r} for sample {sample!r}."
        )
    return numbers.to_numpy(float)[:, None]


def parse_quantities(column: pd.Series) -> pd.Series:
    """Return the cells as numbers, NaN where there is none. A unit that all of them share is ignored."""
    matches = [re.search(_QUANTITY, cell) for cell in normalize_column(column).tolist()]
    numbers = np.array([float(match[2].replace(",", ".")) if match else np.nan for match in matches])
    units = np.array([(match[1] + match[3]).strip().removesuffix("s") if match else "" for match in matches])
    # Zero is the same in every unit, and is often written without one.
    if len(set(units[np.abs(numbers) > 0])) > 1:
        numbers[units != ""] = np.nan
    return pd.Series(numbers, column.index)
