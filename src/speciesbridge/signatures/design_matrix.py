"""The terms of a formula and a contrast, as one predictor and its covariates.

Every level has its own indicator, so no level is a reference. If `weights` is the contrast over the columns
`X`, and `predictor` is a combination of them whose contrast is 1, then the contrast is the coefficient of
`predictor` beside the covariates `X - outer(predictor, weights)`.
"""

import math
import re
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.hints import Hint
from speciesbridge.io.vocabulary import MISSING_VALUES
from speciesbridge.model.design import Contrast
from speciesbridge.preprocessing.covariates import is_categorical_name, normalize_column, parse_quantities
from speciesbridge.signatures.formula import CATEGORY_FUNCTIONS, NUMBER_FUNCTIONS, Term, Variable
from speciesbridge.stats.linear import compute_orthonormal_basis

_MAX_TERM_COLUMNS = 2000
_MIN_IDENTIFIER = 10_000  # a repeated integer of this size is a date or a serial number
_UNIT_NAME = re.compile(
    r"(subject|patient|donor|animal|mouse|rat|pig|cage|litter|block|pair|rep(licate)?|cohort|experiment)"
    r"[ ._-]?(id|no|number)?"
)


@dataclass(frozen=True, eq=False)
class _Factor:
    """Samples by columns. `weights` gives the contrast of a tested variable, and the mean of any other."""

    values: np.ndarray
    weights: np.ndarray
    is_numeric: bool = False
    is_inferred: bool = False  # the column holds numbers, and could be a quantity or categories


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """A model, parametrized so that the coefficient of `predictor` is the contrast.

    Attributes
    ----------
    blocks
        By term name, its covariates.
    cells
        By sample, an integer that is equal where the tested columns are.
    """

    predictor: np.ndarray
    blocks: dict[str, np.ndarray]
    tested_term: str
    cells: np.ndarray
    notes: list[str]

    def select_covariates(self, rows: np.ndarray) -> np.ndarray:
        """Return covariates of `rows` that are linearly independent of each other and of the intercept."""
        columns = np.hstack(list(self.blocks.values()))[rows]
        basis, selected = np.full((len(rows), 1), len(rows) ** -0.5), []
        for index, column in enumerate(columns.T):
            residual = column - basis @ (basis.T @ column)
            if (norm := np.linalg.norm(residual)) > 1e-8 * max(np.linalg.norm(column), 1e-4):
                basis = np.column_stack([basis, residual / norm])
                selected.append(index)
        return columns[:, selected]

    def find_confounded_terms(self, rows: np.ndarray) -> list[str]:
        """Return a smallest set of terms that leaves the contrast inestimable in `rows`, or none."""

        def is_confounded(names: list[str]) -> bool:
            columns = [np.ones(len(rows)), *(self.blocks[name][rows] for name in {*names, self.tested_term})]
            basis, predictor = compute_orthonormal_basis(np.column_stack(columns)), self.predictor[rows]
            residual = predictor - basis @ (basis.T @ predictor)
            return bool(np.linalg.norm(residual) <= 1e-8 * np.linalg.norm(predictor))

        names = [name for name in self.blocks if name != self.tested_term]
        if not is_confounded(names):
            return []
        for name in reversed(names.copy()):
            if is_confounded(others := [other for other in names if other != name]):
                names = others
        return names or [self.tested_term]

    def separate_cells(self) -> np.ndarray:
        """Return an equivalent predictor with a distinct value in each cell.

        The fit averages a subject's samples at equal values of the predictor, which must not merge arms.
        """
        block = self.blocks[self.tested_term]
        return self.predictor + block @ np.log(np.arange(block.shape[1]) + np.pi)


def build_design_matrix(sheet: pd.DataFrame, terms: list[Term], contrast: Contrast) -> DesignMatrix:
    """Encode `terms`, and the contrast's own terms where the formula omits them. `sheet` holds strings."""
    tested = {_find_variable(part, terms): part for part in contrast.parts}
    terms = [*terms, *((variable,) for variable in tested), tuple(tested)]
    terms = list({frozenset(term): term for term in terms}.values())
    factors = {
        variable: _encode_tested(sheet[variable.column], variable, tested[variable])
        if variable in tested
        else _encode_adjusted(sheet[variable.column], variable)
        for term in terms
        for variable in term
    }
    predictor = np.prod([factors[variable].values[:, 0] for variable in tested], axis=0)
    blocks = {}
    for term in terms:
        if math.prod(len(factors[variable].weights) for variable in term) > _MAX_TERM_COLUMNS:
            raise InputError(f"The term {_format_term(term)!r} has too many levels to be fitted.", "design")
        values = reduce(_multiply_rows, [factors[variable].values for variable in term])
        weights = reduce(np.kron, [factors[variable].weights for variable in term])
        has_contrast = set(tested) <= set(term)
        blocks[_format_term(term)] = values - np.outer(predictor, weights) * has_contrast
    tested_values = np.hstack([factors[variable].values for variable in tested])
    cells = np.unique(tested_values, axis=0, return_inverse=True)[1].ravel()
    notes = _describe_encoding(terms, factors, set(tested))
    return DesignMatrix(predictor, blocks, _format_term(tuple(tested)), cells, notes)


def _find_variable(part: Contrast, terms: list[Term]) -> Variable:
    variables = {variable for term in terms for variable in term if variable.column == part.column}
    if len(variables) > 1:
        raise InputError(f"The design has the tested column {part.column!r} in several forms.", "design")
    variable = variables.pop() if variables else Variable(part.column)
    if variable.function in (NUMBER_FUNCTIONS if part.numerator else CATEGORY_FUNCTIONS):
        raise InputError(f"The contrast is {part}, but the design has {_format_term((variable,))}.", "design")
    return variable


def _encode_tested(column: pd.Series, variable: Variable, part: Contrast) -> _Factor:
    if not part.numerator:
        return _Factor(_to_numbers(column, variable), np.ones(1), is_numeric=True)
    sides = [column.isin(side).to_numpy() for side in (part.numerator, part.denominator)]
    others = _build_indicators(normalize_column(column).to_numpy(object), ~(sides[0] | sides[1]))
    return _Factor(np.column_stack([*sides, others]), np.array([1.0, -1.0, *np.zeros(others.shape[1])]))


def _encode_adjusted(column: pd.Series, variable: Variable) -> _Factor:
    cells = normalize_column(column).to_numpy(object)
    if not MISSING_VALUES.isdisjoint(cells):
        samples = column.index[[cell in MISSING_VALUES for cell in cells]]
        raise InputError(
            t"The column {variable.column!r} has no value for {format_items(samples)}. "
            t"Complete it, or exclude these samples with {Hint(where={'sample': '!NAME'})}.",
            "design",
        )
    plain_numbers = pd.to_numeric([cell.replace(",", ".") for cell in cells], errors="coerce").astype(float)
    is_inferred = not variable.function and not np.isnan(plain_numbers).any() and len(set(plain_numbers)) > 2
    if variable.function in NUMBER_FUNCTIONS or (
        not variable.function and _is_quantity(variable.column, plain_numbers)
    ):
        numbers = _to_numbers(column, variable)
        return _Factor(numbers - numbers.mean(), np.zeros(1), is_numeric=True, is_inferred=is_inferred)
    indicators = _build_indicators(cells, np.ones(len(cells), bool))
    return _Factor(indicators, np.full(indicators.shape[1], 1 / indicators.shape[1]), is_inferred=is_inferred)


def _build_indicators(cells: np.ndarray, is_included: np.ndarray) -> np.ndarray:
    """Return samples by the sorted levels of the included cells. The row of any other cell is 0."""
    codes = np.full(len(cells), -1)
    codes[is_included], levels = pd.factorize(cells[is_included], sort=True)
    return (codes[:, None] == np.arange(len(levels))).astype(float)


def _is_quantity(name: str, numbers: np.ndarray) -> bool:
    """Whether a column holds measurements, as opposed to text or to integers that label batches.

    `numbers` is NaN where a cell is not a plain number.
    """
    is_number = ~np.isnan(numbers)
    if is_number.mean() <= 0.5 or is_categorical_name(name) or _UNIT_NAME.fullmatch(name.casefold()):
        return False
    levels = np.unique(numbers[is_number])
    if not is_number.all() or (levels % 1).any() or len(levels) > len(numbers) / 2:
        return True
    is_numbered = levels[0] in (0, 1) and (np.diff(levels) == 1).all()
    return not (is_numbered or levels[0] >= _MIN_IDENTIFIER)


def _to_numbers(column: pd.Series, variable: Variable) -> np.ndarray:
    numbers = parse_quantities(column).to_numpy()
    if np.isnan(numbers).any():
        sample = column.index[np.isnan(numbers).argmax()]
        raise InputError(
            f"The column {variable.column!r} must hold numbers in one unit, but sample {sample!r} has "
            f"{column[sample]!r}. For categories, name two values in the contrast, or write "
            f"C({variable.column}) in the design.",
            "design",
        )
    if variable.function not in ("", "numeric"):
        with np.errstate(all="ignore"):
            numbers = getattr(np, variable.function)(numbers)
        if not np.isfinite(numbers).all():
            raise InputError(
                f"{_format_term((variable,))} is undefined for {column[~np.isfinite(numbers)].iloc[0]!r}. "
                "log1p() accepts zeros.",
                "design",
            )
    return numbers[:, None]


def _multiply_rows(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def _format_term(term: Term) -> str:
    return ":".join(f"{function}({column})" if function else column for column, function in term)


def _describe_encoding(
    terms: list[Term], factors: dict[Variable, _Factor], tested: set[Variable]
) -> list[str]:
    notes = []
    for variable, factor in factors.items():
        name = variable.column
        if variable in tested:
            continue
        if any({variable, *tested} <= set(term) for term in terms):
            notes.append(
                f"Under the interaction, the contrast is taken at the mean of {name!r}."
                if factor.is_numeric
                else "Under the interaction, the contrast is the unweighted mean over the levels of "
                f"{name!r}."
            )
        if factor.is_inferred:
            notes.append(
                f"The column {name!r} is fitted as a quantity. C({name}) makes it categories."
                if factor.is_numeric
                else f"The column {name!r} is fitted as categories. numeric({name}) makes it a quantity."
            )
    return notes
