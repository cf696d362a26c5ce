"""The stages of `translate` with several targets."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.hints import Hint, format_message
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.options import Progress
from speciesbridge.model.signature import Signature
from speciesbridge.results.replication import Replication
from speciesbridge.signatures.mapping import map_signature
from speciesbridge.signatures.pooling import pool_statistics
from speciesbridge.workflows.alignment import MIN_SHARED_GENES, MIN_TARGET_SAMPLES
from speciesbridge.workflows.input_checks import (
    check_covariates_apply,
    check_sources_and_targets,
)
from speciesbridge.workflows.inputs import Source, fit_contrasts, fit_sources, get_unique_names
from speciesbridge.workflows.replication.analysis import (
    TargetAnalysis,
    analyze_signature,
    analyze_translation,
    mark_duplicate_tables,
)
from speciesbridge.workflows.replication.assembly import build_replication
from speciesbridge.workflows.replication.overlap import list_shared_samples, list_unshared_samples
from speciesbridge.workflows.replication.target_options import divide_options
from speciesbridge.workflows.translation.options import TranslateOptions
from speciesbridge.workflows.translation.pathway_samples import estimate_source_correlations
from speciesbridge.workflows.translation.stages import translate_signatures

_MAX_OPPOSITE_CORRELATION = -0.1


def translate_to_targets(
    sources: list[Source],
    targets: Sequence[Source],
    options: TranslateOptions,
    progress: Progress | None = None,
) -> Replication:
    """Analyze each target on its own, with shared samples counted once, then pool the supported ones."""
    _check_arguments(sources, targets, options)
    signatures = fit_sources(sources, options)
    names = get_unique_names([*targets, *(each.signature for each in signatures)])[: len(targets)]
    targets = [_prepare_target(target, name, options) for target, name in zip(targets, names, strict=True)]

    shared, cohorts = list_shared_samples(targets), {}
    for target in targets:
        if isinstance(target, Cohort):
            samples = list_unshared_samples(target, shared)
            if len(samples) >= min(MIN_TARGET_SAMPLES, len(target.expression)):
                cohorts[target.name] = target.select_samples(samples)
    options_by_name = divide_options(list(cohorts.values()), shared["sample"].tolist(), options)

    analyses, source_z = [], pool_statistics(signatures)["z"]
    for target in targets:
        if isinstance(target, Signature):
            analyses.append(_analyze_labeled_target(target, source_z, options))
        elif (cohort := cohorts.get(target.name)) is None:
            reason = f"Fewer than {MIN_TARGET_SAMPLES} of its samples are in no other target."
            analyses.append(TargetAnalysis(target, "duplicate", reason))
        else:
            try:
                translated = translate_signatures(signatures, cohort, options_by_name[cohort.name], progress)
            except InputError as error:
                raise error.with_context(f"In the target {cohort.name}") from None
            analyses.append(replace(analyze_translation(translated), dataset=target))
    return build_replication(signatures, mark_duplicate_tables(analyses), shared, options)


def _analyze_labeled_target(
    signature: Signature, source_z: pd.Series, options: TranslateOptions
) -> TargetAnalysis:
    """Analyze a signature, which is unsupported if its genes oppose the source's."""
    mapped = map_signature(signature, options.orthologs)
    analysis = analyze_signature(mapped)
    if not analysis.is_supported:
        return analysis
    correlations = estimate_source_correlations([mapped], load_gene_sets(options.gene_sets))
    analysis = replace(analysis, correlations=correlations)
    correlation = mapped.genes["z"].corr(source_z, min_periods=MIN_SHARED_GENES)
    if correlation < _MAX_OPPOSITE_CORRELATION:
        reason = format_message(
            t"Its genes change in the direction opposite to the source's (correlation {correlation:.2f}). "
            t"Check its contrast; {Hint(reverse=True)} reverses a results table as it is loaded."
        )
        return replace(analysis, status="unsupported", reason=reason)
    return analysis


def _check_arguments(sources: list[Source], targets: Sequence[Source], options: TranslateOptions) -> None:
    if not targets or any(target is None for target in targets):
        raise InputError("The list of targets is empty or holds None. Give cohorts or signatures.", "target")
    check_sources_and_targets(sources, targets, options)
    check_covariates_apply(targets, options)
    if len(species := sorted({target.species for target in targets})) > 1:
        raise InputError(f"The targets must be of one species, not {' and '.join(species)}.", "target")


def _prepare_target(target: Source, name: str, options: TranslateOptions) -> Source:
    if isinstance(target, Cohort):
        return replace(target.select_contrast_samples(), name=name)
    return replace(fit_contrasts([target], subject=options.subject)[0], name=name)
