"""The base of logged values, from the values and from what the file states. Matrices are samples by genes."""

import math
import re
from dataclasses import dataclass

import numpy as np

from speciesbridge.errors import InputError
from speciesbridge.hints import Hint
from speciesbridge.preprocessing import scales
from speciesbridge.preprocessing.leveling import find_floors, remove_pseudocounts

LOG2_FACTORS = {"log2": 1.0, "ln": math.log2(math.e), "log10": math.log2(10)}
MAX_TESTED_COUNT = 30  # rounding of the logs hides whether larger counts are whole
MIN_SINGLE_READ_RATIO = 0.015  # genes with one read per gene with none
# Bounds on the gene means of a transcriptome in log2, between their 0.1% and 99.9% quantiles.
MIN_SPAN, MAX_SPAN, MIN_TOP = 9, 28, 11

_BASE = (
    r"(?:log(?:arithm(?:ic)?)?\W{{0,2}}(?:(?:to |with )?(?:the )?base\W?)?{0}(?![\d.]\d|\d)|base\W?{0} log)"
)
_NOT_P_VALUE = r"(?!\W{0,3}(?:of )?(?:detection )?(?:p\b|p\W?val|fdr))"
_BASE_PATTERNS = {
    "log2": _BASE.format(2),
    "log10": _BASE.format(10) + _NOT_P_VALUE,
    "ln": rf"(?:natural\Wlog|\bln(?=\(|\W(?:transform|ratio|scale))|\blog1p\b|{_BASE.format('e')}\b)",
}


@dataclass(frozen=True)
class ScaleStatement:
    """What a file states about its values: `scale` in a structured field, `description` as free text."""

    scale: str | None = None
    description: str = ""


def resolve_scale(
    matrix: np.ndarray, maxima: np.ndarray, detected: str, statement: ScaleStatement, name: str
) -> str:
    """Refine the result of `scales.detect_scale`, which does not tell log bases apart."""
    if detected == "counts":
        return detected
    subset = scales.select_representative_samples(matrix, maxima)
    if np.nanmax(subset) - np.nanmin(subset) > 2 * scales.MAX_LOG_RANGE:
        return _find_log_base(matrix, subset, statement, name) if detected == "log2" else detected
    if np.nanmax(np.abs(subset)) < scales.MAX_LOG_RANGE:
        for is_right_base in (_has_known_total, _has_whole_counts):
            bases = [base for base, factor in LOG2_FACTORS.items() if is_right_base(subset * factor)]
            if len(bases) == 1:
                return bases[0]
    # Logs of values that are mostly far below their pseudocount are as skewed as unlogged ones.
    is_stated_log = statement.scale in LOG2_FACTORS and np.nanmax(subset) < scales.MAX_INTEGER_LOG
    return (
        _find_log_base(matrix, subset, statement, name) if detected == "log2" or is_stated_log else detected
    )


def _find_log_base(matrix: np.ndarray, subset: np.ndarray, statement: ScaleStatement, name: str) -> str:
    """Return `log2`, `ln` or `log10`. Evidence against log2 that leaves the base open is an InputError."""
    means = scales.compute_gene_means(matrix)
    low, top = np.quantile(means, [0.001, 0.999])
    # A statement may describe an earlier step of the processing, so it must fit the values.
    stated = [base for base in _find_stated_bases(statement) if LOG2_FACTORS[base] * (top - low) < MAX_SPAN]
    if len(stated) == 1:
        return stated[0]
    is_relative = scales.is_relative_scale(matrix)
    is_narrow = not is_relative and _is_too_narrow_for_log2(subset, low, top)
    if not is_narrow and (not stated or ("log2" in stated and not is_relative)):
        return "log2"
    candidates = [base for base in stated if base != "log2" or not is_narrow]
    if len(candidates) == 1:
        return candidates[0]
    reason = (
        f"its description names {' and '.join(stated)}"
        if stated
        else f"gene means run from {low:.1f} to {top:.1f}, which is too low and narrow for log2"
    )
    likeliest = (candidates or ["log10" if top < 6.5 else "ln"])[-1]
    raise InputError(
        t"The values of {name} are logged, but the base is unclear: {reason}. Fold changes depend on it. "
        t"Give the scale as log2, ln or log10, such as {Hint(scale=likeliest)}.",
        "scale",
    )


def _find_stated_bases(statement: ScaleStatement) -> list[str]:
    if statement.scale in LOG2_FACTORS:
        return [statement.scale]
    if not statement.description:  # compiling the patterns takes milliseconds
        return []
    return [
        base for base, pattern in _BASE_PATTERNS.items() if re.search(pattern, statement.description, re.I)
    ]


def _is_too_narrow_for_log2(subset: np.ndarray, low: float, top: float) -> bool:
    """A few hundred genes show the range of log10. That of ln is nearer to log2, and needs thousands."""
    gene_count = subset.shape[1]
    if gene_count >= 200 and top < 6.5 and top - low < 7:
        return True
    if gene_count >= 2000 and top < MIN_TOP and top - low < MIN_SPAN:
        return True
    # The brightest probe of a 16-bit scan is 11.1 in ln.
    return bool(gene_count >= 5000 and np.nanmax(subset) < 11.2 and low > 0.1)


def _has_known_total(logs: np.ndarray) -> bool:
    """Whether `logs`, read as log2, are those of parts per million or per ten thousand."""
    pseudocount = np.nanmin(logs) == 0
    return any(
        all(np.isclose(np.nansum(2**row - pseudocount), total, rtol=0.01) for row in logs)
        for total in (1e4, 1e6)
    )


def _has_whole_counts(logs: np.ndarray) -> bool:
    return _find_read_sizes(logs, find_floors(logs)) is not None


def _find_read_sizes(logs: np.ndarray, floors: np.ndarray | None) -> tuple[np.ndarray, np.ndarray] | None:
    """Return `floors` and `sizes` such that (2**(logs - floors) - 1) / sizes are whole counts, or None."""
    if floors is None:  # log2(count + 1) of genes that were filtered to have no zeros
        floors, sizes = np.zeros(len(logs)), np.ones(len(logs))
    else:
        sizes = np.array(
            [
                2 ** (row.min(where=row > floor, initial=floor + 99) - floor) - 1
                for row, floor in zip(logs, floors, strict=True)
            ]
        )
    # Rounded FPKM is also a multiple of one step: a decimal place, which few genes have as their value.
    if any(np.allclose(sizes, step, rtol=0.02) for step in (0.1, 0.01, 0.001)):
        return None
    for row, floor, size in zip(logs, floors, sizes, strict=True):
        counts = (np.exp2(row - floor) - 1) / size
        small = counts[(counts != 0) & (counts < MAX_TESTED_COUNT)]
        is_whole = (np.abs(small - np.rint(small)) < 0.15) & (small > 0)
        if is_whole.sum() < max(20, 0.95 * len(small)) or len(np.unique(np.rint(small))) < 8:
            return None
        if (np.rint(small) == 1).sum() < MIN_SINGLE_READ_RATIO * (counts == 0).sum():
            return None
    return floors, sizes


def restore_unlogged(logs: np.ndarray) -> str | None:
    """Overwrite log2(value + pseudocount) with the values, and return their scale, `counts` or `linear`.

    This applies to whole counts at any scaling and pseudocount, and to other values with zeros and a
    pseudocount of 1. Anything else is left unchanged, and the result is None.
    """
    floors = find_floors(logs)
    found = _find_read_sizes(logs, floors)
    floors = found[0] if found else floors
    if floors is None or (not found and floors.min() != 0):
        return None
    remove_pseudocounts(logs, floors)
    if found:
        logs /= found[1][:, None]
        np.rint(logs, out=logs)
        return "counts"
    subset = scales.select_representative_samples(logs, np.fmax.reduce(logs, axis=1))
    return "counts" if scales.are_estimated_counts(subset[~np.isnan(subset)], len(subset)) else "linear"
