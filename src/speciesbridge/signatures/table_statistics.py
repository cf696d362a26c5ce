"""The statistics of a signature, completed from whichever columns a results table has."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from speciesbridge.errors import InputError, format_items
from speciesbridge.io.results.reader import ResultsTable
from speciesbridge.preprocessing.scales import MAX_ABSOLUTE_VALUE
from speciesbridge.stats.fdr import compute_q_values
from speciesbridge.stats.linear import compute_signed_z

MIN_UNSCORED_GENES = 1000  # a shorter list without scores is a selection, not a ranking of all genes
_MIN_SIGN_AGREEMENT = 0.8


class TableStatistics(NamedTuple):
    """`genes` has the columns of `Signature.genes` by row of the table, NaN where a row has no result."""

    genes: pd.DataFrame
    significant_only: bool
    is_ranking: bool
    notes: list[str]


def complete_statistics(table: ResultsTable, name: str) -> TableStatistics:
    """Derive the effect, t, p and q that the table lacks."""
    columns = {role: _restore_infinities(table.statistics[role].to_numpy()) for role in table.statistics}
    notes: list[str] = []
    p, q = (_get_probabilities(columns, role, table, name) for role in ("p", "q"))
    effect = _get_effect(columns)
    is_ranking = effect is None
    if effect is None:
        effect = _get_scores(columns, table, name, notes)
    if "direction" in columns and not (effect < 0).any():
        effect = np.where(columns["direction"] < 0, -effect, effect)
    if not (np.isfinite(effect) & (effect != 0)).any():
        raise InputError(f"{name} has no gene with a fold change or score other than 0.")
    # A gene that one group lacks has an infinite ratio.
    limit = np.abs(effect[np.isfinite(effect)]).max()
    effect = np.clip(effect, -limit, limit)
    t = _get_statistic(columns, effect)
    significant_only = _is_filtered(effect, p if p is not None else q)
    if p is None and q is not None:
        p = q if significant_only else _invert_q_values(q)
    if p is None and t is None:
        t = _standardize_scores(effect, significant_only)
        notes.append("It has no p-values. Those reported only say how extreme a gene is within the list.")
    if p is None:
        assert t is not None
        p = 2 * ndtr(-np.abs(t))
    z = compute_signed_z(effect, p)
    t = z if t is None else np.where(np.isfinite(t) & ~np.isnan(p), t, z)
    if q is None:
        q = _bound_q_values(p) if significant_only else compute_q_values(p)
    # DESeq2 gives no q-value to the genes that it filters for low counts.
    genes = pd.DataFrame(
        {"log2_fold_change": effect, "t": t, "p_value": p, "q_value": np.nan_to_num(q, nan=1)}
    )
    if "mean" in columns:
        is_linear = table.headers["mean"].casefold().startswith("base")
        genes["mean_expression"] = np.log2(np.abs(columns["mean"]) + 1) if is_linear else columns["mean"]
    return TableStatistics(genes, significant_only, is_ranking, notes)


def _restore_infinities(values: np.ndarray) -> np.ndarray:
    """Cuffdiff writes an infinite ratio or statistic as the largest float."""
    return np.where(np.abs(values) > MAX_ABSOLUTE_VALUE, np.copysign(np.inf, values), values)


def _get_probabilities(
    columns: dict[str, np.ndarray], role: str, table: ResultsTable, name: str
) -> np.ndarray | None:
    if role not in columns:
        logged = columns.get(f"minus_log10_{role}")
        return None if logged is None else 10 ** -np.abs(logged)
    values = columns[role]
    if (is_invalid := (values < 0) | (values > 1)).any():
        raise InputError(
            f"In {name}, the column {table.headers[role]!r} has {values[is_invalid][0]:g}, which is not a "
            "probability from 0 to 1."
        )
    return None if np.isnan(values).all() else values


def _get_effect(columns: dict[str, np.ndarray]) -> np.ndarray | None:
    for role, base in (("effect", 2), ("ln_effect", np.e), ("log10_effect", 10)):
        if role in columns:
            return columns[role] * np.log2(base)
    if (ratio := columns.get("fold_change")) is None:
        return None
    if (ratio < 0).any() and ((np.abs(ratio) < 1) & (ratio != 0)).any():
        return ratio  # neither a ratio nor a signed ratio, so it is logged
    with np.errstate(divide="ignore"):
        return np.where(ratio < 0, -1, 1) * np.log2(np.abs(ratio))


def _get_scores(
    columns: dict[str, np.ndarray], table: ResultsTable, name: str, notes: list[str]
) -> np.ndarray:
    """Return signed scores for a table without fold changes."""
    scores = columns.get("statistic", columns.get("score", columns.get("rank")))
    row_count = len(table.annotation)
    if scores is not None and ((scores < 0).any() or "direction" in columns):
        return scores
    if not columns and table.annotation.shape[1] == 1:
        scores = np.arange(1.0, row_count + 1)
    if scores is None or not np.array_equal(np.sort(scores), np.arange(1, row_count + 1)):
        headers = format_items([*table.annotation.columns, *table.headers.values()], 12)
        raise InputError(
            f"{name} does not say which genes go up and which go down. It needs a column such as "
            f"log2FoldChange, logFC or t, or signed scores, and has {headers}. Read expression by sample "
            "with load_cohort."
        )
    if row_count < MIN_UNSCORED_GENES:
        raise InputError(
            f"{name} lists {row_count:,} genes without scores. Add each gene's fold change or signed score, "
            f"or rank at least {MIN_UNSCORED_GENES:,} genes from the most increased to the most decreased."
        )
    notes.append("It has no scores, so it is read from the most increased gene to the most decreased.")
    return -ndtri((scores - 0.5) / row_count)


def _get_statistic(columns: dict[str, np.ndarray], effect: np.ndarray) -> np.ndarray | None:
    """Return the table's own signed statistic. That of a likelihood ratio test has no sign."""
    statistic = columns.get("statistic")
    if statistic is not None:
        products = (statistic * effect)[np.isfinite(statistic * effect)]
        is_unsigned = (effect < 0).any() and not (statistic < 0).any()
        if products.size and not is_unsigned and (products >= 0).mean() > _MIN_SIGN_AGREEMENT:
            return statistic
    if "squared_statistic" in columns:
        return np.sign(effect) * np.sqrt(np.abs(columns["squared_statistic"]))
    if "standard_error" in columns and not {"p", "minus_log10_p"} & set(columns):
        return effect / np.where(columns["standard_error"] > 0, columns["standard_error"], np.nan)
    return None


def _is_filtered(effect: np.ndarray, p: np.ndarray | None) -> bool:
    """A complete table has both signs, effects near 0, and large p-values."""
    effect = effect[np.isfinite(effect)]
    sizes = np.abs(effect)
    has_gap = sizes.min() > max(0.1, min(20 / len(sizes), 0.5)) * np.median(sizes)
    has_one_sign = (effect >= 0).all() or (effect <= 0).all()
    return bool(has_gap or has_one_sign or (p is not None and np.nanmax(p) < 0.5))


def _invert_q_values(q: np.ndarray) -> np.ndarray:
    """Return the largest p-values that have these Benjamini-Hochberg q-values."""
    return q * pd.Series(q).rank(method="max", pct=True).to_numpy()


def _bound_q_values(p: np.ndarray) -> np.ndarray:
    """Return q-values for the top of a list, taking the number of tests as that of protein-coding genes."""
    return compute_q_values(np.pad(p, (0, max(20_000 - len(p), 0)), constant_values=1))[: len(p)]


def _standardize_scores(scores: np.ndarray, significant_only: bool) -> np.ndarray:
    """Scale scores so that the median gene is typical of the null or, in a selection, has p = 0.001."""
    return (
        scores * ndtri(1 - 0.0005 if significant_only else 0.75) / np.nanmedian(np.abs(scores[scores != 0]))
    )
