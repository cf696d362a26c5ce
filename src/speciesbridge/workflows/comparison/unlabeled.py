"""Sources against an unlabeled target, scored by the strength of `translate`'s verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from speciesbridge.methods.problem import Problem
from speciesbridge.methods.source import AlignedSource
from speciesbridge.model.cohort import Cohort
from speciesbridge.parallel import map_in_threads
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.permutation import build_contrast_design
from speciesbridge.workflows.alignment import align_to_target
from speciesbridge.workflows.comparison import agreement
from speciesbridge.workflows.comparison.options import CompareOptions
from speciesbridge.workflows.comparison.pilot import build_pilot_table, build_unavailable_pilot_table
from speciesbridge.workflows.comparison.ranking import SourceResult, SourceScore
from speciesbridge.workflows.comparison.resampling import (
    draw_stratified_bootstrap,
    label_with_source,
    spawn_generators,
)
from speciesbridge.workflows.comparison.transcompr import VALIDATION_STATISTICS

_DEFAULT_RESAMPLES = 20


def compare_to_unlabeled(
    sources: Sequence[MappedSignature], target: Cohort, options: CompareOptions
) -> Iterator[SourceResult]:
    """Yield the result of each source. A source is credible if its translation is supported."""
    default = _DEFAULT_RESAMPLES if len(sources) > 1 else 0
    resamples = default if options.resamples is None else options.resamples
    problem = align_to_target(list(sources), target, options).problem
    _, *rngs = spawn_generators(options.seed, len(sources))
    for source, rng in zip(problem.sources, rngs, strict=True):
        score = _score_by_verdict(source, problem, options.seed, resamples)
        tables = {"agreement": _build_agreement_table(score)}
        if options.pilot:
            tables["pilot"] = (
                build_pilot_table(source, problem, None, options.seed, rng)
                if source.signature.has_groups
                else build_unavailable_pilot_table(f"samples of {score.source} in two groups")
            )
        yield SourceResult(score, tables, [])


def _score_by_verdict(source: AlignedSource, problem: Problem, seed: int, resamples: int) -> SourceScore:
    verdict, target = label_with_source(source, problem, seed).verdict, problem.target
    model = source.signature.samples.design if source.signature.samples else None
    design = build_contrast_design(model.predictor, model.subjects) if model else None

    def compute_resampled_strength(index: int) -> float:
        rng, refit = np.random.default_rng([seed, index]), source
        rows, _ = draw_stratified_bootstrap(target.subjects, np.zeros(target.subjects.max() + 1), rng)
        if model and design:
            refit = source.refit_samples(*draw_stratified_bootstrap(model.subjects, design.strata, rng))
        replicate = label_with_source(refit, replace(problem, target=target.take(rows)), seed)
        return replicate.verdict.evidence["strength"]

    strengths = list(map_in_threads(compute_resampled_strength, range(resamples)))
    return SourceScore(
        source=source.signature.name,
        score=verdict.evidence["strength"],
        bootstrap_scores=np.array(strengths),
        degrees_of_freedom=design.degrees_of_freedom if design else int(target.subjects.max()),
        gene_count=len(source.columns),
        failures=() if verdict.supported else (verdict.reasons[0],),
        evidence=" ".join(verdict.reasons),
    )


def _build_agreement_table(score: SourceScore) -> pd.DataFrame:
    reason = "No p-value: this is the evidence of the verdict."
    rows = agreement.build_untested_rows(["strength"], score.gene_count, reason, score.score)
    statistics = [*agreement.STATISTICS, *VALIDATION_STATISTICS]
    rows += agreement.build_untested_rows(statistics, 0, "This needs the target's cases and controls.")
    return pd.DataFrame(rows)
