"""The status of each gene in a source and a labeled target, and the shortlist over all sources."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from speciesbridge.model.membership import join_indexes
from speciesbridge.stats.fdr import MAX_Q, compute_q_values
from speciesbridge.stats.summary_tests import compute_conjunction_p, compute_equivalence_p
from speciesbridge.workflows.comparison.prepared_cohort import LOG2_UNIT, PreparedCohort

STATUSES = ("conserved", "opposite", "human_only", "source_only", "undetermined", "not_measured")
MAX_SMALL_EFFECT = float(np.log2(1.5))
MAX_SMALL_RATIO = 0.5  # of the other cohort's effect
DF_COLUMN = "degrees_of_freedom"  # of a pooled signature, whose p is not that of its t
_ASSUMED_TEST_COUNT = 20_000  # behind a table of significant genes


class _GeneTests(NamedTuple):
    """One cohort's statistics of the genes that both measure."""

    cohort: PreparedCohort
    effect: np.ndarray
    standard_error: np.ndarray
    p: np.ndarray
    q: np.ndarray
    is_detected: np.ndarray


def build_gene_table(source: PreparedCohort, target: PreparedCohort) -> pd.DataFrame:
    """A row for each gene that either cohort measures, by status and then by the evidence for it."""
    genes, (source_rows, target_rows) = join_indexes([source.genes.index, target.genes.index])
    is_shared = (source_rows >= 0) & (target_rows >= 0)
    q_by_status = _test_statuses(
        _select_tests(source, source_rows[is_shared]), _select_tests(target, target_rows[is_shared])
    )
    status, q = np.full(len(genes), STATUSES.index("not_measured")), np.full(len(genes), np.nan)
    conditions = list(q_by_status < MAX_Q)
    status[is_shared] = np.select(conditions, range(len(conditions)), STATUSES.index("undetermined"))
    q[is_shared] = np.select(conditions, list(q_by_status), np.nan)

    human_effect, human_q, source_effect, source_q = (
        np.append(cohort.genes[column].to_numpy(), np.nan)[rows]
        for cohort, rows in ((target, target_rows), (source, source_rows))
        for column in ("effect", "q")
    )
    order = np.lexsort([-np.abs(human_effect), human_q.round(12), q.round(12), status])
    genes, names = genes.take(order).rename("gene"), source.signature.list_source_genes()
    columns = {
        **{
            column: names[column].array.take(source_rows[order], allow_fill=True, fill_value="")
            for column in names
        },
        "gene": genes,
        "human_log2_fold_change": human_effect[order],
        "human_q_value": human_q[order],
        "source_log2_fold_change": source_effect[order],
        "source_q_value": source_q[order],
        "status": pd.Index(STATUSES).take(status[order]),
        "status_q_value": q[order],
    }
    return pd.DataFrame(columns, genes, copy=False)


def describe_untested_statuses(source: PreparedCohort, target: PreparedCohort) -> list[str]:
    """Return a note for each cohort that rules out some statuses."""
    notes = []
    for cohort, status in ((source, "human_only"), (target, "source_only")):
        if not cohort.has_p_values:
            notes.append(f"{cohort.name} has no p-values, so its genes' status is undetermined.")
        elif _get_log2_scale(cohort) is None:
            notes.append(f"Without fold changes in {cohort.name}, no gene can be shown to be {status}.")
        elif not cohort.signature.is_detected.any():
            notes.append(
                f"The data of {cohort.name} do not show which genes are expressed, so no gene can be shown "
                f"to be {status}. That needs uncentered values, or a table of all genes with mean expression."
            )
    return notes


def build_shortlist(genes: pd.DataFrame, credible_sources: Collection[str]) -> pd.DataFrame:
    """Rank the genes that some source conserves. `genes` has the best source's rows first."""
    codes, symbols = genes["gene"].factorize(sort=True)
    source_codes, sources = genes["source"].factorize()
    is_conserved = (genes["status"] == "conserved").to_numpy()
    rows = np.flatnonzero(is_conserved)
    listed, first, groups = np.unique(codes[rows], return_index=True, return_inverse=True)
    masks = {
        "conserved_count": is_conserved,
        "credible_count": is_conserved & sources.isin(credible_sources)[source_codes],
        "opposite_count": (genes["status"] == "opposite").to_numpy(),
        "measured_count": (genes["status"] != "not_measured").to_numpy(),
    }
    counts = {name: np.bincount(codes[mask], minlength=len(symbols))[listed] for name, mask in masks.items()}
    q = np.full(len(listed), np.inf)
    np.minimum.at(q, groups, genes["status_q_value"].to_numpy()[rows])
    names: list[list[str]] = [[] for _ in listed]
    for group, source in zip(groups.tolist(), sources.take(source_codes[rows]).tolist(), strict=True):
        names[group].append(source)
    table = genes.take(rows[first])
    table = table.assign(
        **counts, best_source=table["source"], status_q_value=q, conserved_in=list(map("; ".join, names))
    )
    keys = [
        -np.abs(table["human_log2_fold_change"].to_numpy()),
        q,
        counts["opposite_count"] - counts["conserved_count"],
        -counts["credible_count"],
    ]
    return table.take(np.lexsort(keys)).reset_index(drop=True).assign(rank=np.arange(1, len(table) + 1))


def _select_tests(cohort: PreparedCohort, rows: np.ndarray) -> _GeneTests:
    return _GeneTests(
        cohort,
        is_detected=cohort.signature.is_detected[rows],
        **{name: cohort.genes[name].to_numpy()[rows] for name in ("effect", "standard_error", "p", "q")},
    )


def _test_statuses(source: _GeneTests, target: _GeneTests) -> np.ndarray:
    """Return the q-values of the first four `STATUSES` (rows), or 1 where a gene is no candidate."""
    if not (source.cohort.has_p_values and target.cohort.has_p_values):
        return np.ones((4, len(source.p)))
    is_called = (source.q < MAX_Q) & (target.q < MAX_Q)
    # The genes that a filtered table omits were tested too, and count with p = 1.
    is_filtered = source.cohort.is_filtered or target.cohort.is_filtered
    padding = (0, max(_ASSUMED_TEST_COUNT - len(is_called), 0) * is_filtered)
    rows = []
    for sign in (1, -1):
        p = compute_conjunction_p(source.p, target.p, sign * source.effect * target.effect > 0)
        q = compute_q_values(np.pad(p, padding, constant_values=1))[: len(p)]
        rows.append(np.where(is_called, q, 1))
    return np.array([*rows, _test_small_effect(source, target), _test_small_effect(target, source)])


def _test_small_effect(unchanged: _GeneTests, changed: _GeneTests) -> np.ndarray:
    """Among the genes that only `changed` calls, return q for the claim that `unchanged` changes little.

    A gene at background level is flat whatever its true change, so it is no candidate.
    """
    q = np.ones(len(unchanged.p))
    scale, other_scale = _get_log2_scale(unchanged.cohort), _get_log2_scale(changed.cohort)
    rows = np.flatnonzero((changed.q < MAX_Q) & unchanged.is_detected)
    if scale is None or not rows.size:
        return q
    relative_margin = (
        np.inf if other_scale is None else MAX_SMALL_RATIO * other_scale * np.abs(changed.effect[rows])
    )
    p = compute_equivalence_p(
        unchanged.effect[rows],
        unchanged.standard_error[rows],
        _get_degrees_of_freedom(unchanged.cohort),
        np.minimum(MAX_SMALL_EFFECT, relative_margin) / scale,
    )
    q[rows] = np.maximum(compute_q_values(p), changed.q[rows])
    return np.where(unchanged.q >= MAX_Q, q, 1)


def _get_degrees_of_freedom(cohort: PreparedCohort) -> float:
    genes = cohort.signature.signature.genes
    return float(genes[DF_COLUMN].iloc[0]) if DF_COLUMN in genes else cohort.moderated_df


def _get_log2_scale(cohort: PreparedCohort) -> float | None:
    """Return the factor from an effect to a log2 fold change: for a slope, the range of the predictor."""
    signature = cohort.signature.signature
    if cohort.has_log2_effects:
        return 1.0
    if signature.samples and signature.effect_unit.startswith(LOG2_UNIT):
        return float(np.ptp(signature.samples.design.predictor))
    return None
