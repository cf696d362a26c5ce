"""The ranking of sources, with bootstrap intervals for scores and ranks."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from speciesbridge.errors import format_items
from speciesbridge.hints import Hint, format_message
from speciesbridge.stats.fdr import compute_q_values
from speciesbridge.workflows.comparison.source_checks import SourceChecks

MAX_P = 0.05
_NO_BOOTSTRAP_REASON = "No interval: the cohorts were not resampled. Set the number of resamples to get one."
_NO_SAMPLES_REASON = "No interval: the source has no samples, and the target is a table or combines several."
_MULTIPLICITY_FAILURE = "With this many sources, the agreement could be chance."
_UNCONFIRMED_FAILURE = (
    t"Its tissue could not be confirmed, and a source of the target's tissue also scores well. To rank "
    t"without regard to tissue, give {Hint(cross_tissue=True)}."
)
_TIER_OFFSET = 3  # exceeds the range of any score


@dataclass(frozen=True, eq=False)
class SourceScore:
    """The score of one source against the target.

    Attributes
    ----------
    bootstrap_scores
        The score in each resample. Resample i of every source has the same target samples.
    degrees_of_freedom
        Those of the t quantile in the confidence interval, or 0 if nothing can be resampled.
    failures
        Why the agreement is not credible, before the correction for multiple sources and `checks`.
    p_target
        The p-value for that correction (Benjamini-Hochberg), or 0 if there is none.
    has_high_score
        Whether the score reaches its threshold, even if a test fails.
    """

    source: str
    score: float
    bootstrap_scores: np.ndarray
    degrees_of_freedom: int
    gene_count: int
    failures: tuple[str, ...]
    evidence: str
    p_target: float = 0.0
    has_high_score: bool = False
    checks: SourceChecks = field(default_factory=SourceChecks)


class SourceResult(NamedTuple):
    score: SourceScore
    tables: dict[str, pd.DataFrame]  # by table name, the rows of this source
    notes: list[str]


def build_ranking_table(source_scores: list[SourceScore], *, min_score: float) -> pd.DataFrame:
    """A row for each source, best first. Scores lie between `min_score` and 1.

    The order is by score within tiers: credible, not credible, of an unconfirmed tissue, and excluded by a
    check. An unconfirmed tissue counts against a source only if one of a confirmed tissue scores well.
    """
    scores = np.array([each.score for each in source_scores])
    is_significant = compute_q_values(np.array([each.p_target for each in source_scores])) <= MAX_P
    is_excluded = np.array([bool(each.checks.failures) for each in source_scores])
    is_unconfirmed = np.array([each.checks.is_unconfirmed for each in source_scores])
    has_high_score = np.array([each.has_high_score or not each.failures for each in source_scores])
    is_unconfirmed &= (has_high_score & ~is_excluded & ~is_unconfirmed).any()
    reasons = [
        " ".join(
            each.checks.failures
            or each.failures
            or [format_message(_UNCONFIRMED_FAILURE)] * unconfirmed
            or [_MULTIPLICITY_FAILURE] * (not significant)
        )
        for each, unconfirmed, significant in zip(
            source_scores, is_unconfirmed.tolist(), is_significant.tolist(), strict=True
        )
    ]
    is_credible = np.array(reasons) == ""
    check_tiers = np.select([is_excluded, is_unconfirmed], [3, 2], 0)
    tiers = np.maximum(check_tiers, ~is_credible)
    table = pd.DataFrame(
        {
            "source": [each.source for each in source_scores],
            "rank": _compute_ranks((scores - _TIER_OFFSET * tiers)[:, None])[:, 0],
            "score": scores,
            "credible": is_credible,
            "genes": [each.gene_count for each in source_scores],
            "evidence": [each.evidence for each in source_scores],
            "reason": _NO_BOOTSTRAP_REASON,
            "not_credible_reason": reasons,
            "tissue": [each.checks.tissue for each in source_scores],
        }
    )
    bootstrap_scores = np.array([each.bootstrap_scores for each in source_scores])
    if bootstrap_scores.size:
        # Resampling noise attenuates every score, so the replicates are recentered on the estimate.
        deviations = bootstrap_scores - bootstrap_scores.mean(axis=1, keepdims=True)
        df = np.minimum(
            [each.degrees_of_freedom or np.nan for each in source_scores], bootstrap_scores.shape[1] - 1
        )
        half_widths = stdtrit(df, 0.975) * bootstrap_scores.std(axis=1, ddof=1)
        ranks = _compute_ranks((scores - _TIER_OFFSET * check_tiers)[:, None] + deviations)
        rank_low, rank_high = np.quantile(ranks, [0.025, 0.975], axis=1, method="nearest")
        table = table.assign(
            low=np.maximum(scores - half_widths, min_score),
            high=np.minimum(scores + half_widths, 1),
            rank_low=np.minimum(rank_low, table["rank"]),
            rank_high=np.maximum(rank_high, table["rank"]),
            first_share=((ranks == 1) / (ranks == 1).sum(axis=0)).mean(axis=1),
            reason=np.where(np.isnan(df), _NO_SAMPLES_REASON, ""),
        )
        if np.isnan(df).all():
            table[["rank_low", "rank_high", "first_share"]] = np.nan
    return table.sort_values(["rank", "source"])


def format_conclusion(ranking: pd.DataFrame, target: str, measure: str) -> str:
    """State the best credible source, if any, and the sources whose rank intervals include its rank."""
    credible = ranking[ranking["credible"]]
    if credible.empty:
        if len(ranking) == 1:
            source, reason = ranking[["source", "not_credible_reason"]].iloc[0]
            return f"{source} is not shown to be a credible model of {target}. {reason}"
        return f"No source is shown to be a credible model of {target}, so do not choose one by this order."
    best = credible.iloc[0]
    score = f"{measure} {best['score']:.2f}"
    if len(ranking) == 1:
        return f"{best['source']} is a credible model of {target} ({score})."
    sentences = [f"{best['source']} is the best credible model of {target} ({score})."]
    if len(rejected := ranking.loc[ranking["score"] > best["score"] + 1e-9, "source"]):
        sentences.append(f"Higher scores that are not credible: {format_items(rejected, 3)}.")
    tied = credible["source"].iloc[1:][credible["rank_low"].iloc[1:] <= best["rank"]]
    if len(tied):
        sentences.append(f"It cannot be told apart from {format_items(tied, 3)}.")
    return " ".join(sentences)


def _compute_ranks(scores: np.ndarray) -> np.ndarray:
    """Rank each column in descending order, from 1. Ties get the minimum rank."""
    return 1 + np.array([(scores > row + 1e-9).sum(axis=0) for row in scores])
