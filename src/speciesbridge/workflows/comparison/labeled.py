"""Sources against a labeled target: the score, agreement statistics, pathways and TransComp-R."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from speciesbridge.genes.gene_sets import GeneSets
from speciesbridge.model.membership import is_member
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.blas import limit_blas_threads
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.workflows.alignment import align_to_target
from speciesbridge.workflows.comparison import agreement, pathways
from speciesbridge.workflows.comparison.options import CompareOptions
from speciesbridge.workflows.comparison.pilot import build_pilot_table, build_unavailable_pilot_table
from speciesbridge.workflows.comparison.prepared_cohort import (
    PreparedCohort,
    prepare_cohort,
    select_shared_genes,
)
from speciesbridge.workflows.comparison.ranking import SourceResult
from speciesbridge.workflows.comparison.resampling import spawn_generators
from speciesbridge.workflows.comparison.scoring import score_by_cosine
from speciesbridge.workflows.comparison.transcompr import run_transcompr

_DEFAULT_RESAMPLES = 1000

type PreparedPair = tuple[PreparedCohort, PreparedCohort, np.random.Generator]


def prepare_pairs(
    sources: Sequence[MappedSignature], target: MappedSignature, options: CompareOptions
) -> Iterator[PreparedPair]:
    """Yield each source, the target on the genes of any source, and the source's random stream."""
    resamples = _DEFAULT_RESAMPLES if options.resamples is None else options.resamples
    draws = {"permutations": options.permutations, "resamples": resamples}
    target_rng, *rngs = spawn_generators(options.seed, len(sources))
    first, *others = (source.genes.index for source in sources)
    shared = np.flatnonzero(is_member(target.genes.index, first.append(others)))
    prepared = prepare_cohort(target, target_rng, **draws).take_genes(shared).compact_arrays()
    for source, rng in zip(sources, rngs, strict=True):
        yield prepare_cohort(source, rng, **draws), prepared, rng


def compare_to_labeled(
    sources: Sequence[MappedSignature],
    target: MappedSignature,
    gene_sets: GeneSets,
    options: CompareOptions,
    map_pairs: Callable[..., Iterator[tuple[SourceResult, np.random.Generator]]],
) -> Iterator[SourceResult]:
    """Return the result of each source. If `map_pairs` has threads, they start before this returns."""
    pairs = (
        (*select_shared_genes(source, prepared_target), rng)
        for source, prepared_target, rng in prepare_pairs(sources, target, options)
    )
    results = map_pairs(partial(_compare_pair, gene_sets=gene_sets), pairs)
    # The pilot curve stays in the calling thread: lookups in a shared pandas index are not thread-safe.
    return (
        _add_pilot_table(result, source, target, options, rng) if options.pilot else result
        for source, (result, rng) in zip(sources, results, strict=True)
    )


@limit_blas_threads()  # the caller's limit is thread-local in some libraries
def _compare_pair(pair: PreparedPair, gene_sets: GeneSets) -> tuple[SourceResult, np.random.Generator]:
    source, target, rng = pair
    enrichment = Enrichment(gene_sets, source.genes.index)
    selected = agreement.select_genes(source, target)
    components, projections, validation = run_transcompr(source, target, enrichment, rng)
    rows = [
        *agreement.correlate_selected_genes(source, target, selected),
        *agreement.run_permutation_tests(source, target).values(),
        *validation,
    ]
    tables = {
        "agreement": pd.DataFrame(rows),
        "components": components,
        "projections": projections,
        "selected_genes": selected[selected["seok"] | selected["takao"]],
    }
    notes = [
        f"Pathways are not compared, since {cohort.incomplete_reason}. They need a test of every gene."
        for cohort in (source, target)
        if cohort.incomplete_reason
    ]
    if not notes:
        tables["pathways"] = pathways.build_pathway_table(source, target, enrichment)
        notes = [*pathways.describe_low_resolution(source), *pathways.describe_low_resolution(target)]
    return SourceResult(score_by_cosine(source, target), tables, notes), rng


def _add_pilot_table(
    result: SourceResult,
    source: MappedSignature,
    target: MappedSignature,
    options: CompareOptions,
    rng: np.random.Generator,
) -> SourceResult:
    return result._replace(tables=result.tables | {"pilot": _build_pilot_table(source, target, options, rng)})


def _build_pilot_table(
    source: MappedSignature, target: MappedSignature, options: CompareOptions, rng: np.random.Generator
) -> pd.DataFrame:
    if not source.signature.has_groups:
        return build_unavailable_pilot_table(f"samples of {source.signature.name} in two groups")
    if (samples := target.signature.samples) is None:
        return build_unavailable_pilot_table(f"samples of {target.signature.name}")
    problem = align_to_target([source], samples.cohort, options).problem
    truth = samples.is_case if target.signature.has_groups else None
    return build_pilot_table(problem.sources[0], problem, truth, options.seed, rng)
