"""Numeric codes for missing values, such as -999. Matrices are samples by genes."""

import numpy as np

from speciesbridge.preprocessing.scales import MAX_ABSOLUTE_VALUE, MAX_LOG_RANGE

MIN_AFFECTED_GENES = 20


def mask_missing_codes(matrix: np.ndarray, low: float, high: float) -> list[float]:
    """Replace codes with NaN in place, and return them. A code is an isolated, whole, extreme value.

    `low` and `high` are the extremes of `matrix`, or NaN if it has missing values.
    """
    codes: list[float] = []
    while len(codes) < 3:
        if codes or np.isnan(low):
            low, high = float(np.fmin.reduce(matrix, axis=None)), float(np.fmax.reduce(matrix, axis=None))
        if (code := _find_code(matrix, low, high)) is None:
            break
        matrix[matrix == code] = np.nan
        codes.append(code)
    return codes


def _find_code(matrix: np.ndarray, low: float, high: float) -> float | None:
    is_unlogged_zero = low == 0 and high > MAX_LOG_RANGE
    if not -MAX_ABSOLUTE_VALUE < low < high < MAX_ABSOLUTE_VALUE:
        return None
    if low.is_integer() and not is_unlogged_zero and _is_low_code(matrix, low, high):
        return low
    return high if high.is_integer() and _is_high_code(matrix, low, high) else None


def _is_low_code(matrix: np.ndarray, low: float, high: float) -> bool:
    next_low = matrix.min(where=matrix > low, initial=high)
    gap, other_range = next_low - low, high - next_low
    if other_range > MAX_LOG_RANGE:  # unlogged values, or logs with a second code
        return bool(low < 3 * min(next_low, 0) and gap >= 1)
    if low < 0 and gap > max(other_range, 8):
        return True
    # The log of a pseudocount falls on genes whose other values are low too, and a code on any gene.
    is_low = matrix == low
    is_affected = is_low.any(axis=0) & ~is_low.all(axis=0)
    if is_affected.sum() < MIN_AFFECTED_GENES or is_low.mean() > 0.1:
        return False
    minima = matrix.min(axis=0, where=matrix > low, initial=high)
    return bool((minima[is_affected] > np.median(minima[minima < high])).mean() > 0.3)


def _is_high_code(matrix: np.ndarray, low: float, high: float) -> bool:
    """Only among logged values can a large number be told from a measurement."""
    if high < 99 or (matrix[0] > low + MAX_LOG_RANGE).sum() > (matrix[0] == high).sum():
        return False
    next_high = matrix.max(where=matrix < high, initial=low)
    is_isolated = next_high - low < MAX_LOG_RANGE and high - next_high > MAX_LOG_RANGE
    return bool(is_isolated and np.count_nonzero(matrix == high) > 1)
