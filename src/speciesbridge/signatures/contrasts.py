"""A contrast as the user gives it, resolved to the columns and values of a sample sheet."""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.model.design import Contrast
from speciesbridge.preprocessing.covariates import parse_quantities
from speciesbridge.preprocessing.groups import (
    find_column,
    format_value_counts,
    get_column,
    match_value,
    to_string_list,
)

type ContrastArgument = str | Sequence[object] | Contrast


def resolve_contrast(contrast: ContrastArgument, sheet: pd.DataFrame) -> Contrast:
    """Return the contrast with the sheet's own spelling of each column and value."""
    parts = contrast.parts if isinstance(contrast, Contrast) else _parse_contrast(contrast, sheet)
    resolved = [_resolve_part(part, sheet) for part in parts]
    if len({part.column for part in resolved}) < len(resolved):
        raise InputError(f"The contrast names a column twice: {contrast!r}.", "contrast")
    return reduce(lambda inner, outer: replace(outer, inner=inner), reversed(resolved))


def format_contrast(contrast: Contrast) -> str:
    """Return the text that `resolve_contrast` reads as `contrast`."""
    parts = [part for part in contrast.parts if part.numerator]
    if not parts:
        return contrast.column
    numerator = ":".join("|".join(part.numerator) for part in parts)
    denominator = ":".join("|".join(part.denominator) for part in parts)
    text = io.StringIO()
    csv.writer(text).writerow([":".join(part.column for part in contrast.parts), numerator, denominator])
    return text.getvalue().rstrip("\r\n")


def get_user_column(sheet: pd.DataFrame, name: str) -> pd.Series:
    """Return a column by the name in the user's sheet, whose `group` may be kept as `original_group`."""
    is_renamed = name.strip().casefold() == "group" and "original_group" in sheet
    return sheet["original_group"] if is_renamed else get_column(sheet, name)


def _parse_contrast(contrast: str | Sequence[object], sheet: pd.DataFrame) -> list[Contrast]:
    if isinstance(contrast, str):
        is_column = find_column(sheet, contrast) is not None
        items: Sequence[object] = (
            [contrast] if is_column else next(csv.reader([" ".join(contrast.split())], skipinitialspace=True))
        )
    else:
        items = contrast if isinstance(contrast, Sequence) else []
    if len(items) == 1:
        return [Contrast(str(items[0]))]
    if len(items) != 3 or not all(sides := [tuple(to_string_list(side)) for side in items[1:]]):
        raise InputError(
            "The contrast must be a column, its numerator and its denominator, such as arm,drug,vehicle, or "
            f"a numeric column for its slope, not {contrast!r}.",
            "contrast",
        )
    name = str(items[0])
    if ":" not in name or find_column(sheet, name) is not None:
        return [Contrast(name, *sides[:2])]  # type: ignore[arg-type]
    columns = [column.strip() for column in name.split(":")]
    numerators, denominators = (":".join(side).split(":") for side in sides)
    if len(numerators) != len(denominators) or not 0 <= len(columns) - len(numerators) <= 1:
        raise InputError(
            f"The interaction {name!r} needs one value of each column on both sides, such as "
            "genotype:diet,KO:fat,WT:chow.",
            "contrast",
        )
    parts = [Contrast(c, (n,), (d,)) for c, n, d in zip(columns, numerators, denominators, strict=False)]
    return parts + [Contrast(column) for column in columns[len(parts) :]]


def _resolve_part(part: Contrast, sheet: pd.DataFrame) -> Contrast:
    column = get_user_column(sheet, part.column)
    if not part.numerator:
        return Contrast(str(column.name))
    values = part.numerator + part.denominator
    levels = _match_values(column, values)
    if not all(levels.values()) and (assigned := find_column(sheet, part.column)) is not None:
        assigned_levels = _match_values(assigned, values)
        if all(assigned_levels.values()):
            column, levels = assigned, assigned_levels
    for value in values:
        if not levels[value]:
            raise InputError(
                f"No sample has {value!r} in column {part.column!r}, which contains "
                f"{format_value_counts(column.astype(str))}.",
                "contrast",
            )
    numerator, denominator = (
        tuple(sorted({level for value in side for level in levels[value]}))
        for side in (part.numerator, part.denominator)
    )
    if overlap := set(numerator) & set(denominator):
        raise InputError(f"{min(overlap)!r} is on both sides of the contrast.", "contrast")
    return Contrast(str(column.name), numerator, denominator)


def _match_values(column: pd.Series, values: Sequence[str]) -> dict[str, set[str]]:
    """By value, the levels of `column` that match it."""
    levels = pd.Series(column.astype(str).unique(), dtype=object)
    return {value: _match_levels(levels, value) for value in values}


def _match_levels(levels: pd.Series, value: str) -> set[str]:
    """Return the levels that match `value` as text, as a number, or as alternatives joined by `|`."""
    is_match = match_value(levels, value).to_numpy()
    if not is_match.any() and "|" in value:
        alternatives = [_match_levels(levels, each) for each in value.split("|")]
        return set().union(*alternatives) if all(alternatives) else set()
    if not is_match.any():
        is_match = parse_quantities(levels).to_numpy() == pd.to_numeric(value, errors="coerce")
    return set(levels.to_numpy()[is_match])
