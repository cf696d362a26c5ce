"""Numerical relations between the columns of a table. Every array is rows by columns, finite."""

import numpy as np

MIN_ROW_COUNT = 50  # with fewer rows, the relations below can hold by chance
PROFILE_CORRELATION = 0.6  # samples of one species exceed it, unless the genes are centered
_MAX_REFERENCE_COLUMNS = 50


def sample_rows(matrix: np.ndarray) -> np.ndarray:
    """Return up to 1,000 evenly spaced, nonzero rows, with missing values replaced by the row's median."""
    row_count = min(1000, max(200, 100_000 // matrix.shape[1]))
    rows = matrix[:: max(1, len(matrix) // (2 * row_count))]
    is_finite = np.abs(rows) < 1e100
    indices = np.flatnonzero((is_finite.mean(axis=1) > 0.7) & ((is_finite & (rows != 0)).mean(axis=1) > 0.3))
    indices = indices[np.linspace(0, len(indices) - 1, min(row_count, len(indices)), dtype=int)]
    rows, is_finite = rows[indices], is_finite[indices]
    if is_finite.all():
        return rows
    return np.where(is_finite, rows, np.nanmedian(np.where(is_finite, rows, np.nan), axis=1, keepdims=True))


def _standardize_ranks(values: np.ndarray) -> np.ndarray:
    columns = np.ascontiguousarray(values.T)
    order = (columns.argsort(axis=1) + np.arange(0, columns.size, len(values))[:, None]).ravel()
    # Tied values are adjacent in `order`, and share the sum of their first and last positions.
    ordered = columns.take(order)
    is_first = np.append(True, ordered[1:] != ordered[:-1])
    is_first[:: len(values)] = True
    bounds = np.append(np.flatnonzero(is_first), columns.size)
    ranks = np.empty(columns.shape)
    ranks.put(order, np.repeat(bounds[:-1] + bounds[1:], np.diff(bounds)))
    ranks -= ranks.mean(axis=1, keepdims=True)
    return ranks.T / np.maximum(np.linalg.norm(ranks, axis=1), 1e-9)


def correlate_with_profile(values: np.ndarray) -> np.ndarray:
    """Return each column's Spearman correlation with the profile that the most columns share.

    All zero if no two columns share one, as with centered genes.
    """
    ranks = _standardize_ranks(values)
    correlations = ranks.T @ ranks[:, :: 1 + values.shape[1] // _MAX_REFERENCE_COLUMNS]
    is_close = correlations > PROFILE_CORRELATION
    members = is_close[:, np.argmax((correlations * is_close).sum(axis=0))]
    if members.sum() < 2:
        return np.zeros(values.shape[1])
    profile = ranks[:, members].sum(axis=1)
    return ranks.T @ profile / np.linalg.norm(profile)


def is_whole(values: np.ndarray) -> np.ndarray:
    """Return, by column, whether every value is an integer."""
    return (values == np.rint(values)).all(axis=0)


def is_probability(values: np.ndarray) -> np.ndarray:
    return (values.min(axis=0) >= 0) & (values.max(axis=0) <= 1)


def has_other_domain(column: np.ndarray, samples: np.ndarray) -> bool:
    """Whether `column` has a sign, range or precision that `samples` do not have."""
    return bool(
        ((column < 0).mean() > 0.1 and (samples < 0).mean() < 0.01)
        or (is_probability(column) and not is_whole(column) and np.quantile(samples, 0.9) > 2)
        or (column.min() > 0 and ((samples == 0).mean() > 0.02 or np.ptp(column) == 0))
        or is_whole(column) != (is_whole(samples).mean() > 0.5)
        or np.median(column) > 100 * np.quantile(np.abs(samples), 0.75)
    )


def has_same_distribution(column: np.ndarray, samples: np.ndarray) -> bool:
    """Whether `column` has about as many negatives as `samples`, and quartiles within a factor of 3."""
    if abs((column < 0).mean() - (samples < 0).mean()) > 0.2 and not 0.3 < (samples < 0).mean() < 0.7:
        return False
    quartiles = np.array([np.quantile(np.abs(x), [0.25, 0.5, 0.75]) for x in (column, samples)])
    quartiles += 0.05 * quartiles.max() + 1e-12
    return bool((quartiles.max(axis=0) < 3 * quartiles.min(axis=0)).all())


def _to_log_scale(values: np.ndarray) -> np.ndarray:
    """Return logarithms, NaN where undefined. Values that are already logged are returned unchanged."""
    if np.abs(values).max() < 30:
        return values
    return np.log2(np.where(values > 0, values, np.nan))


def _center_twice(values: np.ndarray) -> np.ndarray:
    centered = values - values.mean(axis=1, keepdims=True)
    return centered - np.median(centered, axis=0)


def _is_monotonic(first: np.ndarray, second: np.ndarray) -> bool:
    steps = np.diff(second[np.lexsort((second, first))])
    return bool((steps > 0).sum() >= MIN_ROW_COUNT / 2 and (steps < 0).sum() <= 0.01 * (steps > 0).sum())


def compare_blocks(first: np.ndarray, second: np.ndarray) -> str:
    """Classify two blocks whose columns are paired by name.

    Returns
    -------
    str
        `derived` if one is the other rescaled by sample or by gene length, `independent` if they look like
        different samples of one quantity, and otherwise `undetermined`.
    """
    if len(first) < MIN_ROW_COUNT:
        return "undetermined"
    if all(map(_is_monotonic, first.T, second.T, strict=True)):
        return "derived"
    logs = np.stack([_to_log_scale(first), _to_log_scale(second)])
    logs = logs[:, np.isfinite(logs).all(axis=(0, 2))]
    if logs.shape[1] < MIN_ROW_COUNT / 2:
        return "undetermined"
    residuals = [_center_twice(block) for block in logs]
    spread, mismatch = (np.median(np.abs(x)) for x in (residuals[0], residuals[0] - residuals[1]))
    gene_factors = (logs[0] - logs[1]).mean(axis=1)
    # Technical replicates also have matching residuals, but no factor by gene.
    if mismatch < 0.05 * spread and np.median(np.abs(gene_factors - np.median(gene_factors))) > 10 * mismatch:
        return "derived"
    is_alike = is_whole(first).all() == is_whole(second).all() and has_same_distribution(first, second)
    return "independent" if is_alike and mismatch > 0.8 * spread else "undetermined"


def is_summary_of(column: np.ndarray, members: np.ndarray) -> bool:
    """Whether `column` is proportional to the mean, median, an extreme or the spread of `members`."""
    is_usable = (members > 0).all(axis=1) & (column > 0) & (np.ptp(members, axis=1) > 0)
    if is_usable.sum() < MIN_ROW_COUNT / 2:
        return False
    column, members = column[is_usable], members[is_usable]
    scaled = members / np.median(members / members.mean(axis=1, keepdims=True), axis=0)
    # Even a sample without noise of its own differs from the members' mean by this standard error.
    standard_error = np.median(np.log(scaled).std(axis=1, ddof=1)) / np.sqrt(members.shape[1])
    for block in (members, scaled):
        for summarize in (np.mean, np.median, np.std, np.var):
            ratios = np.log(column / np.maximum(summarize(block, axis=1), 1e-100))
            if np.median(np.abs(ratios - np.median(ratios))) < 0.2 * standard_error:
                return True
    return any(
        np.isclose(column, x, rtol=1e-3).mean() > 0.95 for x in (members.min(axis=1), members.max(axis=1))
    )


def find_weighted_sums(values: np.ndarray) -> dict[int, np.ndarray]:
    """Map each column that equals a sum of others, with positive weights, to the indices of those."""
    if values.shape[1] < 3 or len(values) < max(MIN_ROW_COUNT, 2 * values.shape[1]):
        return {}
    levels = np.abs(values).mean(axis=1)
    is_high = levels >= max(np.quantile(levels, 0.25), 1e-100)  # rounding dominates the lowest values
    if is_high.sum() < MIN_ROW_COUNT / 2:
        return {}
    scaled = values[is_high] / levels[is_high, None]
    scaled /= np.maximum(np.linalg.norm(scaled, axis=0), 1e-100)
    eigenvalues, vectors = np.linalg.eigh(scaled.T @ scaled)
    precision = vectors / np.maximum(eigenvalues, 1e-14) @ vectors.T
    residual_norms = np.diag(precision) ** -0.5
    # Centering and batch correction also make columns dependent, but with large negative weights.
    coefficients = np.eye(len(precision)) - precision / np.diag(precision)
    is_additive = -coefficients.clip(max=0).sum(axis=0) < 0.6 * coefficients.clip(min=0).sum(axis=0)
    spread = np.median(np.linalg.norm(scaled - scaled.mean(axis=1, keepdims=True), axis=0))
    sums = {}
    for i in np.flatnonzero(is_additive & (residual_norms < 0.05 * spread)):
        from scipy.optimize import nnls

        others = np.delete(np.arange(scaled.shape[1]), i)
        weights, residual_norm = nnls(scaled[:, others], scaled[:, i], maxiter=100 * len(others))
        members = others[weights > 0.05 * weights.max()]
        if len(members) > 1:
            member_spread = np.linalg.norm(scaled[:, members].std(axis=1, ddof=1))
            if residual_norm < 0.05 * member_spread:
                sums[int(i)] = members
    return sums


def is_strand_triple(values: np.ndarray) -> bool:
    """Whether three columns are STAR's counts: unstranded, then the two strands that add up to it."""
    if values.shape[1] != 3:
        return False
    expressed = values[values[:, 0] >= 10]
    if len(expressed) < 5 or not is_whole(expressed).all():
        return False
    return bool(np.median(np.abs(expressed[:, 1:].sum(axis=1) / expressed[:, 0] - 1)) < 0.02)
