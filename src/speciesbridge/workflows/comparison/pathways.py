"""The pathways that a model mimics, reverses or lacks."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from speciesbridge.stats.concordance import compute_concordance
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.stats.fdr import MAX_Q, compute_q_values
from speciesbridge.stats.permutation import SlopeDesign, run_pooled_permutation_tests
from speciesbridge.workflows.comparison.agreement import compute_table_concordance_p
from speciesbridge.workflows.comparison.prepared_cohort import PreparedCohort

STATUSES = ("mimics", "reverses", "lacks", "model only", "unclear", "")
_DIRECTIONS = ("down", "", "up")
_RATIO_REASONS = (
    "",
    "The two cohorts' changes cannot be put on one scale.",
    "The target shows no change to reproduce.",
)
MIN_SCORE = 0.25
_MIN_CHANGED_FRACTION, _MIN_CHANGED_GENES = 1 / 3, 3  # so that one gene cannot determine a set's status
MAX_LACKING_FRACTION = 1 / 3  # the effect ratio that the upper confidence limit must exclude
_MAX_RELAXED_Q = 0.2
_Q_TOLERANCE = 1e-9


class _SetResponse(NamedTuple):
    """By set, the differential expression in one cohort.

    `direction` (±1, or 0 if not called) and `p` are those of its enrichment, and `changed_fraction` is a
    posterior mean. A set `is_affected` by enrichment or its called gene count, `is_likely_affected` also by
    its expected count.
    """

    direction: np.ndarray
    p: np.ndarray
    changed_fraction: np.ndarray
    is_affected: np.ndarray
    is_likely_affected: np.ndarray


def build_pathway_table(
    source: PreparedCohort, target: PreparedCohort, enrichment: Enrichment
) -> pd.DataFrame:
    """Every tested set with its scores, tests and status; within a status, the most enriched first."""
    members = enrichment.members.astype(np.float64)  # each product would convert it
    c_score, d_score = compute_concordance(source.posteriors, target.posteriors, members)
    is_concordant, max_score = c_score >= d_score, np.maximum(c_score, d_score)
    p_target, q_target = _run_permutation_test(target, source, members, is_concordant)
    p_source, q_source = _run_permutation_test(source, target, members, is_concordant)
    is_significant = (q_target <= _get_max_q(target)) & (q_source <= _get_max_q(source))
    target_sets, source_sets = (_compute_set_response(cohort, enrichment) for cohort in (target, source))
    ratio, ratio_limit = _estimate_effect_ratio(source, target, members)

    is_shared = target_sets.is_likely_affected & is_significant & (max_score >= MIN_SCORE)
    # A status must not contradict the ratio, or the directions in which the set is enriched.
    direction_product = target_sets.direction * source_sets.direction
    is_mimicked = is_shared & is_concordant & ~(ratio <= 0) & (direction_product >= 0)
    is_reversed = is_shared & ~is_concordant & ~(ratio >= 0) & (direction_product <= 0)
    is_lacking = target_sets.is_affected & (ratio_limit < MAX_LACKING_FRACTION)
    inverse_ratio_limit = _estimate_effect_ratio(target, source, members)[1]
    is_absent_in_target = ~target_sets.is_likely_affected & (inverse_ratio_limit < MAX_LACKING_FRACTION)
    is_model_only = source_sets.is_affected & is_absent_in_target
    conditions = [is_mimicked, is_reversed, is_lacking, is_model_only, target_sets.is_affected]
    status = np.select(conditions, list(range(5)), 5)

    has_ratio = target_sets.is_likely_affected & np.isfinite(ratio)
    squares = (members @ source.effect**2) * (members @ target.effect**2)
    columns: dict[str, Any] = {
        "pathway": enrichment.names.index.array,
        "name": enrichment.names.array,
        "status": _decode_names(STATUSES, status),
        "genes": enrichment.sizes,
        "c_score": c_score,
        "d_score": d_score,
        "cosine": members @ (source.effect * target.effect) / np.sqrt(np.where(squares > 0, squares, 1)),
        "reproduced": np.where(has_ratio, ratio, np.nan),
        "reproduced_high": np.where(has_ratio, ratio_limit, np.nan),
        "target_changed": target_sets.changed_fraction,
        "source_changed": source_sets.changed_fraction,
        "target_direction": _decode_names(_DIRECTIONS, target_sets.direction + 1),
        "source_direction": _decode_names(_DIRECTIONS, source_sets.direction + 1),
        "p_value": np.maximum(p_target, p_source),
        "q_value": np.maximum(q_target, q_source),
        "p_target": p_target,
        "p_source": p_source,
        "q_target": q_target,
        "q_source": q_source,
        "reason": _decode_names(
            _RATIO_REASONS, np.select([has_ratio, target_sets.is_likely_affected], [0, 1], 2)
        ),
    }
    enrichment_p = np.where(is_model_only, source_sets.p, target_sets.p)
    return pd.DataFrame(columns).take(np.lexsort([-max_score, enrichment_p, status]))


def describe_low_resolution(cohort: PreparedCohort) -> list[str]:
    """Return a note if the smallest attainable q-value exceeds this cohort's threshold."""
    count = len(cohort.permutation_contrasts)
    note = f"{cohort.name} was tested on only {count} labellings, too few to show that a pathway is"
    return [f"{note} mimicked or reversed."] if cohort.design and 2 / count > _get_max_q(cohort) else []


def _get_max_q(cohort: PreparedCohort) -> float:
    if cohort.design is None:
        return MAX_Q
    # The smallest attainable q is 2 / permutation_count, so a very small cohort's threshold is twice that.
    return min(max(MAX_Q, 4 / cohort.design.permutation_count), _MAX_RELAXED_Q) + _Q_TOLERANCE


def _run_permutation_test(
    permuted: PreparedCohort, fixed: PreparedCohort, members: sparse.csr_array, is_concordant: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By set, p and q in the direction of `is_concordant`, doubled since that depends on the data."""
    if permuted.design is None:
        tails = [compute_table_concordance_p(permuted, fixed, members, sign) for sign in (1, -1)]
        p = np.minimum(2 * np.where(is_concordant, *tails), 1)
        return p, compute_q_values(p)
    scores = permuted.residuals.sum_sets(members, fixed.signed_weights * permuted.normalized_scale)
    tests = run_pooled_permutation_tests(permuted.permutation_contrasts, scores)
    p, q = (np.minimum(2 * np.where(is_concordant, *each), 1) for each in tests)
    return p, q


def _decode_names(names: tuple[str, ...], codes: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return pd.array(names, dtype="str").take(codes)


def _compute_set_response(cohort: PreparedCohort, enrichment: Enrichment) -> _SetResponse:
    is_called = cohort.genes["q"].to_numpy() < MAX_Q
    tests = enrichment.test_directions(np.sign(cohort.effect) * is_called)
    expected_count = enrichment.members @ (cohort.posteriors.up + cohort.posteriors.down)
    min_count = np.maximum(_MIN_CHANGED_FRACTION * enrichment.sizes, _MIN_CHANGED_GENES)
    is_affected = (tests.signs != 0) | (tests.hits.sum(axis=0) >= min_count)
    return _SetResponse(
        direction=tests.signs,
        p=tests.p.min(axis=0),
        changed_fraction=expected_count / enrichment.sizes,
        is_affected=is_affected,
        is_likely_affected=is_affected | (expected_count >= min_count),
    )


def _estimate_effect_ratio(
    cohort: PreparedCohort, reference: PreparedCohort, members: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """By set, the effect in `cohort` divided by that in `reference`, and its 95% upper limit."""
    pair = (cohort, reference)
    use_log2 = all(each.has_log2_effects and not isinstance(each.design, SlopeDesign) for each in pair)
    if not use_log2 and not (cohort.design and reference.design):
        return np.full(members.shape[0], np.nan), np.full(members.shape[0], np.nan)
    weights, reference_weights = (
        reference.signed_weights * (1 if use_log2 else each.normalized_scale * len(each.contrast) ** 0.5)
        for each in pair
    )
    scores = cohort.residuals.sum_sets(members, weights)
    denominator = members @ (reference_weights * reference.residuals.combine_samples(reference.contrast))
    denominator = np.where(denominator > 0, denominator, np.nan)
    estimate = cohort.contrast @ scores
    if cohort.design:
        upper_limit = cohort.design.compute_upper_confidence_limit(scores)
    else:
        # The genes' correlation is unknown, so the standard errors add as they would if it were 1.
        errors = members @ (np.abs(reference.signed_weights) * cohort.genes["standard_error"].to_numpy())
        upper_limit = estimate + stdtrit(cohort.moderated_df, 0.95) * errors
    return estimate / denominator, upper_limit / denominator
