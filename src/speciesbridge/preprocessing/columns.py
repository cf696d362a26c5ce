"""The role of a sample sheet's column, as its name and values suggest it, and its values as one variable."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from speciesbridge.io.vocabulary import MISSING_VALUES, split_words
from speciesbridge.preprocessing.covariates import is_categorical_name, normalize_column

type ColumnRole = Literal["sex", "technical", "phenotype", "identifier", "design", "unknown"]

# In order of precedence: `batch_group` is technical. A name that matches nothing is `unknown`.
_NAME_WORDS: dict[ColumnRole, str] = {
    "sex": "sex gender",
    "technical": "study dataset series gse cohort project experiment date operator technician kit protocol "
    "prep library extraction sequencing scan scanner array machine facility laboratory institution rin "
    "depth reads qc quality processing storage",
    "phenotype": "diagnosis dx disease diseased illness disorder condition phenotype status "
    "case control severity stage grade score outcome response responder survival death mortality "
    "clinical symptom symptomatic histology histopathology pathology fibrosis inflammation infection "
    "infected tumor tumour cancer lesion affected activity",
    "design": "treatment treated arm dose dosage drug agent stimulus diet genotype strain model line clone "
    "time timepoint hour hr day week wk month dpi hpi age weight cage litter replicate rep",
    "identifier": "subject patient donor individual participant person animal mouse rat",
}
_HEALTH_WORDS = frozenset(
    "control controls ctrl healthy normal sham placebo uninfected unaffected uninvolved benign asymptomatic "
    "remission mild".split()
)
_GROUPING_WORDS = frozenset(["group", "class", "label"])
_NUMBERING_WORDS = frozenset(["id", "number", "no", "index"])
MIN_IDENTIFIER_LEVELS = 6  # with fewer, `source_id` may as well number the studies


def infer_role(column: pd.Series) -> ColumnRole:
    """Return what `column` records. Values that set healthy against other samples outrank its name."""
    levels = set(normalize_column(column)) - MISSING_VALUES
    health_states = {not _HEALTH_WORDS.isdisjoint(split_words(level)) for level in levels}
    words = set(split_words(str(column.name), camel_case=True))
    words |= {word.removesuffix("s") for word in words}
    roles = [role for role, names in _NAME_WORDS.items() if words.intersection(names.split())]
    has_identifiers = roles == ["identifier"] and len(levels) >= MIN_IDENTIFIER_LEVELS
    if len(health_states) > 1 and len(levels) < len(column) and not has_identifiers:
        return "phenotype"
    if "sex" not in roles and is_categorical_name(str(column.name)):
        return "technical"
    if words & _GROUPING_WORDS and (words <= _GROUPING_WORDS or not are_arbitrary_codes(levels)):
        roles.append("phenotype")
    if words & _NUMBERING_WORDS and len(levels) >= MIN_IDENTIFIER_LEVELS:
        roles.append("identifier")
    if health_states == {True}:  # `control_A` against `control_B` is no diagnosis
        roles = [role for role in roles if role != "phenotype"]
    if len(levels) == 2:  # a flag, not a list of subjects
        roles = [role for role in roles if role != "identifier"]
    return next((role for role in _NAME_WORDS if role in roles), "unknown")


def encode_variable(column: pd.Series) -> np.ndarray | None:
    """Return floats for a quantity, with NaN for blanks, or strings for a category.

    Return None for a constant, a unique name or a row number, none of which can be a confounder.
    """
    cells = normalize_column(column)
    cells = cells.mask(cells.isin(MISSING_VALUES), "")
    level_count = cells.nunique()
    if level_count < 2:
        return None
    numbers = _parse_numbers(cells)
    if numbers is None or level_count <= len(cells) / 3:
        return cells.to_numpy(str) if level_count < len(cells) else None
    is_row_number = (np.diff(np.sort(numbers)) == 1).all() and infer_role(column) != "technical"
    return None if is_row_number else numbers


def are_arbitrary_codes(values: Iterable[object]) -> bool:
    """Whether the levels differ only by a serial number, a letter or a date, and so describe no treatment."""
    levels = {str(value) for value in values} - {""}
    stems = {re.sub(r"[\d\W_]+|(?<![a-z])[a-z](?![a-z])", "", level) for level in levels}
    is_measurement = any(
        re.fullmatch(r"\D*0+(\.0)?\D*|-?\d*\.\d*[1-9]\d*|[yntf+-]", level) for level in levels
    )
    return len(stems) == 1 and not is_measurement


def _parse_numbers(cells: pd.Series) -> np.ndarray | None:
    """Parse numbers or ISO dates, if most cells that are not blank hold one."""
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").to_numpy(float)
    if cells.str.match(r"\d{4}-\d\d-\d\d").any():
        dates = pd.to_datetime(cells.str[:10], format="%Y-%m-%d", errors="coerce")
        numbers = (dates - dates.min()).dt.total_seconds().to_numpy(float)
    is_finite = np.isfinite(numbers)
    return np.where(is_finite, numbers, np.nan) if is_finite.sum() > (cells != "").sum() / 2 else None
