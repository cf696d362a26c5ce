"""What the analyses of single targets amount to: one ranking and, with labels, one gene table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from speciesbridge.errors import format_items
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.signature import Signature
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.summary_tests import compute_fisher_p
from speciesbridge.workflows.comparison.genes import build_gene_table, describe_untested_statuses
from speciesbridge.workflows.comparison.labeled import prepare_pairs
from speciesbridge.workflows.comparison.options import CompareOptions
from speciesbridge.workflows.comparison.prepared_cohort import prepare_cohort, select_shared_genes
from speciesbridge.workflows.comparison.ranking import SourceResult, SourceScore
from speciesbridge.workflows.comparison.scoring import build_concordance_test, score_by_cosine
from speciesbridge.workflows.comparison.source_checks import combine_checks

if TYPE_CHECKING:
    from speciesbridge.workflows.comparison.pooled_target import PooledTarget


@dataclass(frozen=True, eq=False)
class TargetAnalysis:
    """One target with the result of each source. `signature` is None if it is unlabeled."""

    dataset: Cohort | Signature
    signature: MappedSignature | None
    results: list[SourceResult]

    @property
    def scores(self) -> list[SourceScore]:
        return [result.score for result in self.results]


@dataclass(frozen=True, eq=False)
class Outcome:
    """The scores over `members`, the targets that are combined under `name`.

    Attributes
    ----------
    genes
        By source name, its gene table.
    estimates
        The input and the result of the meta-analysis, if there is one.
    effect_unit
        That of the meta-analysis, if there is one.
    """

    name: str
    members: list[TargetAnalysis]
    scores: list[SourceScore]
    genes: dict[str, pd.DataFrame] = field(default_factory=dict)
    estimates: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    effect_unit: str | None = None


class GeneComparison(NamedTuple):
    """By source name, the gene table against `targets`: the labeled ones that share a unit."""

    targets: list[MappedSignature]
    pooled: PooledTarget | None
    tables: dict[str, pd.DataFrame]
    notes: list[str]


def compare_genes(sources: Sequence[MappedSignature], labeled: Sequence[MappedSignature]) -> GeneComparison:
    """Pool the `labeled` targets and give each gene its status. This needs no result of a single target."""
    if not labeled:
        return GeneComparison([], None, {}, [])
    targets, pooled = (list(labeled), None) if len(labeled) == 1 else _pool_labeled_targets(labeled)
    target, *prepared_sources = (
        prepare_cohort(each, np.random.default_rng(0), permutations=0, resamples=0)
        for each in (pooled.signature if pooled else targets[0], *sources)
    )
    tables, notes = {}, []
    for source in prepared_sources:
        table = build_gene_table(source, target)
        tables[source.name] = table.join(pooled.statistics) if pooled else table
        notes += describe_untested_statuses(source, target)
    return GeneComparison(targets, pooled, tables, notes)


def combine_analyses(
    sources: Sequence[MappedSignature],
    analyses: list[TargetAnalysis],
    genes: GeneComparison,
    options: CompareOptions,
) -> Outcome:
    """Combine the targets of `genes` or, if none is labeled, all targets."""
    members = [each for each in analyses if not genes.targets or each.signature in genes.targets]
    name = members[0].dataset.name if len(members) == 1 else _format_combined_name(len(members))
    scores_by_source = list(zip(*(each.scores for each in members), strict=True))
    if not genes.targets:
        return Outcome(name, members, [_average_scores(scores) for scores in scores_by_source])

    notes = []
    if omitted := [each.dataset.name for each in analyses if each not in members]:
        notes.append(
            f"The ranking and the gene table leave out {format_items(omitted)}: only labelled targets with "
            "a test of every gene, in a common unit, are combined, and a table that repeats another target "
            "counts once. target_rankings.tsv ranks against each target."
        )
    notes += genes.notes
    if genes.pooled is None:
        return Outcome(name, members, members[0].scores, genes.tables, None, notes)
    pairs, scores = prepare_pairs(sources, genes.pooled.signature, options), []
    for (source, target, _), own_scores in zip(pairs, scores_by_source, strict=True):
        p = compute_fisher_p(np.array([each.p_target for each in own_scores]))
        test = build_concordance_test(p, "on combining the human cohorts' tests")
        score = score_by_cosine(*select_shared_genes(source, target), test)
        scores.append(replace(score, checks=combine_checks([each.checks for each in own_scores])))
    unit = genes.pooled.signature.signature.effect_unit
    return Outcome(name, members, scores, genes.tables, genes.pooled.estimates, notes, unit)


def _pool_labeled_targets(
    labeled: Sequence[MappedSignature],
) -> tuple[list[MappedSignature], PooledTarget | None]:
    # The meta-analysis imports the translation workflow, which a single target does not need.
    from speciesbridge.workflows.comparison.pooled_target import pool_targets, select_poolable_targets

    targets = select_poolable_targets(labeled)
    return targets, pool_targets(targets, _format_combined_name(len(targets))) if len(targets) > 1 else None


def _format_combined_name(target_count: int) -> str:
    return f"the {target_count} cohorts combined"


def _average_scores(scores: Sequence[SourceScore]) -> SourceScore:
    """Average a source's verdicts over unlabeled targets. More than half must be supported."""
    if len(scores) == 1:
        return scores[0]
    supported_count = sum(not (each.failures or each.checks.failures) for each in scores)
    evidence = f"Its translation is supported in {supported_count} of the {len(scores)} cohorts."
    return SourceScore(
        source=scores[0].source,
        score=float(np.mean([each.score for each in scores])),
        bootstrap_scores=np.mean([each.bootstrap_scores for each in scores], axis=0),
        degrees_of_freedom=min(each.degrees_of_freedom for each in scores),
        gene_count=min(each.gene_count for each in scores),
        failures=() if 2 * supported_count > len(scores) else (evidence,),
        evidence=evidence,
        checks=combine_checks([each.checks for each in scores]),
    )
