"""Validation, imputation, filtering and normalization of raw values to a finite log2 matrix."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.hints import Hint
from speciesbridge.model.cohort import MAX_LOG2_RANGE
from speciesbridge.preprocessing import leveling, log_base, normalization, scales
from speciesbridge.preprocessing.log_base import LOG2_FACTORS
from speciesbridge.preprocessing.missing_codes import mask_missing_codes
from speciesbridge.preprocessing.sample_kernels import compute_extremes, compute_sums, take_columns
from speciesbridge.preprocessing.scales import MAX_ABSOLUTE_VALUE
from speciesbridge.stats.matrices import compute_row_medians

MAX_MISSING_FRACTION = 0.2
MAX_UNREPORTED_LEVEL_SD = 0.25


@dataclass(frozen=True, eq=False)
class LogMatrix:
    """A log2 matrix of samples by the features whose `status` is `kept`.

    `is_relative` marks ratios, centered values and z-scores, whose means are not expression levels.
    """

    matrix: np.ndarray
    status: np.ndarray
    scale: str
    library_size: pd.Series | None
    notes: list[str]
    is_relative: bool = False


def transform_values(
    matrix: np.ndarray,
    samples: pd.Index,
    features: pd.Index,
    scale: str | None,
    name: str,
    statement: log_base.ScaleStatement,
) -> LogMatrix:
    """Check and transform a C-ordered matrix of samples by features, whose memory is reused."""
    status = np.array(["kept"], dtype=object).repeat(len(features))
    notes = []
    minima, maxima = compute_extremes(matrix)
    if codes := mask_missing_codes(matrix, float(minima.min()), float(maxima.max())):
        notes.append(f"Read as a code for a missing value: {', '.join(f'{code:g}' for code in codes)}.")
        scale = scale or ("zscore" if scales.is_zscored(matrix) else None)
    has_missing = bool(codes or np.isnan(minima).any())
    if has_missing:
        is_observed = _find_observed_features(matrix, samples, name)
        matrix = _filter_features(matrix, is_observed, status, "too many missing values")
        minima, maxima = np.fmin.reduce(matrix, axis=1), np.fmax.reduce(matrix, axis=1)
        features = features[is_observed]
    if max(-minima.min(), maxima.max()) > MAX_ABSOLUTE_VALUE:
        is_extreme = np.abs(matrix) > MAX_ABSOLUTE_VALUE
        raise _create_cell_error(matrix, is_extreme, samples, features, name, "is not a usable number")
    _check_constant_samples(minima, maxima, samples, len(features), name)
    _check_duplicate_samples(matrix, samples, name)
    if scale is None and statement.scale not in LOG2_FACTORS:
        scale = statement.scale
    if scale is None:
        detected = scales.detect_scale(matrix, minima, maxima, samples, name)
        scale = log_base.resolve_scale(matrix, maxima, detected, statement, name)
    if scale in ("counts", "ratio") and minima.min() < 0:
        problem = "cannot be a count" if scale == "counts" else "cannot be an unlogged ratio"
        raise _create_cell_error(matrix, matrix < 0, samples, features, name, problem)

    if scale == "ratio":
        # A ratio of zero was rounded, or lies below the detection limit.
        np.log2(np.maximum(matrix, matrix.min(where=matrix > 0, initial=np.inf), out=matrix), out=matrix)
        notes.append("Unlogged ratios were turned into log2 ratios.")
    elif LOG2_FACTORS.get(scale, 1) != 1:
        matrix *= LOG2_FACTORS[scale]
        notes.append(f"Values in {scale} were turned into log2.")
    unit = scale
    is_in_log_range = maxima.max() - minima.min() < MAX_LOG2_RANGE
    if scale in LOG2_FACTORS and is_in_log_range and (restored := log_base.restore_unlogged(matrix)):
        unit = restored
        notes.append("The log and its pseudocount were undone, so that differences in depth can be removed.")
    if has_missing:
        imputed_count = _impute_medians(matrix, is_logged=unit not in ("counts", "linear"))
        notes.append(
            f"Missing values: {(status != 'kept').sum():,} rows that lack more than "
            f"{MAX_MISSING_FRACTION:.0%} of their values were dropped, and {imputed_count:,} other gaps were "
            "filled with the row's median."
        )
    result = LogMatrix(matrix, status, scale, None, notes)
    if unit in ("counts", "linear"):
        return _normalize_unlogged(result, unit, samples, name)
    return _normalize_logged(result, samples)


def _normalize_logged(data: LogMatrix, samples: pd.Index) -> LogMatrix:
    """Level the samples or, where that is not possible, report their levels as `library_size`."""
    matrix = data.matrix
    is_relative = data.scale in ("zscore", "ratio") or scales.is_relative_scale(matrix)
    data = replace(data, is_relative=is_relative)
    if data.scale == "zscore" or matrix.shape[1] < leveling.MIN_GENE_COUNT:
        # In z-scores, an offset has another size in each gene. Disease alone moves the median a little.
        levels = compute_row_medians(matrix - matrix.mean(axis=0))
        if levels.std() > MAX_UNREPORTED_LEVEL_SD:
            return replace(data, library_size=pd.Series(2**levels, samples, name="library_size"))
    elif np.ptp(matrix) < MAX_LOG2_RANGE * 2:  # otherwise the stated scale is wrong, which Cohort reports
        shift = leveling.level_samples(matrix, is_relative=is_relative)
        if shift > 0.1:
            data.notes.append(f"Samples were brought to one level, by up to {shift:.2g} in log2.")
    return data


def _normalize_unlogged(data: LogMatrix, scale: str, samples: pd.Index, name: str) -> LogMatrix:
    matrix, status, notes = data.matrix, data.status, data.notes
    floor = normalization.compute_linear_floor(matrix) if scale == "linear" else 0
    if scale == "linear":
        np.maximum(matrix, 0, out=matrix)
    sizes = _compute_library_sizes(matrix, samples, name)
    floor = floor or normalization.compute_count_floor(sizes)
    is_expressed = normalization.find_expressed_genes(matrix, sizes, floor)
    matrix = _filter_features(matrix, is_expressed, status, "too weakly expressed")
    if not matrix.size:
        raise InputError(t"No gene of {name} is expressed as {scale}. Give {Hint(scale=...)}.", "scale")
    filtered_sizes = _compute_library_sizes(matrix, samples, name)
    if scale == "counts":
        normalization.to_log_cpm(matrix, filtered_sizes)
        notes.append("Counts were filtered, normalised by TMM and turned into log2 counts per million.")
        return replace(data, matrix=matrix, library_size=pd.Series(sizes, samples, name="library_size"))
    normalization.to_log_linear(matrix, floor, filtered_sizes)
    notes.append(
        f"Unlogged values were filtered, normalised by TMM and turned into log2(value + {floor:.3g})."
    )
    return replace(data, matrix=matrix)


def _filter_features(matrix: np.ndarray, is_kept: np.ndarray, status: np.ndarray, reason: str) -> np.ndarray:
    status[np.flatnonzero(status == "kept")[~is_kept]] = reason
    return matrix if is_kept.all() else take_columns(matrix, np.flatnonzero(is_kept))


def _create_cell_error(
    matrix: np.ndarray, is_invalid: np.ndarray, samples: pd.Index, features: pd.Index, name: str, problem: str
) -> InputError:
    i, j = np.unravel_index(np.argmax(is_invalid), matrix.shape)
    advice = " If it is the log of zero, add 1 before taking logs." if matrix[i, j] == -np.inf else ""
    return InputError(
        f"In {name}, {matrix[i, j]:g} for gene {features[j]!r} in sample {samples[i]!r} {problem}.{advice}"
    )


def _find_observed_features(matrix: np.ndarray, samples: pd.Index, name: str) -> np.ndarray:
    is_missing = np.isnan(matrix)
    missing_fractions = is_missing.mean(axis=0)
    is_common = missing_fractions <= 0.5
    is_sparse = is_missing[:, is_common].sum(axis=1) > is_common.sum() / 2
    if is_sparse.any():
        names = format_items(samples[is_sparse])
        raise InputError(f"In {name}, most values of {names} are missing. Remove such samples.")
    if not (missing_fractions <= MAX_MISSING_FRACTION).any():
        raise InputError(f"Every gene of {name} lacks more than {MAX_MISSING_FRACTION:.0%} of its values.")
    return missing_fractions <= MAX_MISSING_FRACTION


def _impute_medians(matrix: np.ndarray, *, is_logged: bool) -> int:
    """Impute missing values in place with the gene's median, adjusted to the sample's level or depth."""
    depths, levels = np.ones(len(matrix)), np.zeros(len(matrix))
    if is_logged and matrix.shape[1] >= leveling.MIN_GENE_COUNT:
        means = scales.compute_gene_means(matrix)
        levels = np.array([np.nanmedian(row - means) for row in matrix])
    elif not is_logged:
        maxima = np.fmax.reduce(matrix, axis=0).clip(0)
        depths = np.array([row[row > 0].sum() / (maxima[~np.isnan(row)].sum() or 1) or 1 for row in matrix])
    imputed_count = 0
    for gene in np.flatnonzero(np.isnan(matrix.sum(axis=0))):
        column = matrix[:, gene]
        is_missing = np.isnan(column)
        median = np.median(((column - levels) / depths)[~is_missing])
        column[is_missing] = (median * depths + levels)[is_missing]
        imputed_count += int(is_missing.sum())
    return imputed_count


def _check_duplicate_samples(matrix: np.ndarray, samples: pd.Index, name: str) -> None:
    """Reject identical samples, which would count as independent replicates."""
    step = max(1, matrix.shape[1] // 200)
    buckets: dict[bytes, list[int]] = {}
    for i, row in enumerate(matrix):
        bucket = buckets.setdefault(row[::step].tobytes(), [])
        for j in bucket:
            if np.array_equal(row, matrix[j], equal_nan=True):
                raise InputError(
                    f"In {name}, samples {samples[j]!r} and {samples[i]!r} have identical values. Remove one."
                )
        bucket.append(i)


def _check_constant_samples(
    minima: np.ndarray, maxima: np.ndarray, samples: pd.Index, gene_count: int, name: str
) -> None:
    if gene_count > 2 and (maxima == minima).any():
        value = maxima[maxima == minima].min()
        names = format_items(samples[(maxima == value) & (minima == value)])
        text = "zero" if value == 0 else f"{value:g}"
        raise InputError(f"In {name}, every value of {names} is {text}. Remove such samples.")


def _compute_library_sizes(matrix: np.ndarray, samples: pd.Index, name: str) -> np.ndarray:
    sizes = compute_sums(matrix)
    is_empty = sizes <= max(np.median(sizes) / 1e4, 1 / MAX_ABSOLUTE_VALUE)
    if is_empty.any():
        names = format_items(samples[is_empty])
        raise InputError(f"In {name}, the library of {names} is empty, or nearly so. Remove such samples.")
    return sizes
