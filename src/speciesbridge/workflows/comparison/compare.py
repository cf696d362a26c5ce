"""`compare`: check, fit, score each source against the target, and rank."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.genes.gene_sets import Collections, load_gene_sets
from speciesbridge.hints import Hint
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.docstrings import document_options
from speciesbridge.model.options import Progress
from speciesbridge.model.signature import Signature
from speciesbridge.parallel import MAX_THREAD_COUNT
from speciesbridge.preprocessing.covariates import is_categorical_name
from speciesbridge.preprocessing.subjects import resolve_subjects
from speciesbridge.report.check_messages.replication import describe_shared_samples
from speciesbridge.results.comparison import Comparison
from speciesbridge.signatures.fitting import fit_default_contrast
from speciesbridge.signatures.mapping import MappedSignature, map_signature
from speciesbridge.stats.blas import limit_blas_threads, open_thread_map
from speciesbridge.text import normalize_text
from speciesbridge.workflows.comparison.assembly import build_comparison
from speciesbridge.workflows.comparison.labeled import compare_to_labeled
from speciesbridge.workflows.comparison.options import CompareOptions
from speciesbridge.workflows.comparison.outcome import TargetAnalysis, combine_analyses, compare_genes
from speciesbridge.workflows.comparison.source_checks import check_sources_against_target
from speciesbridge.workflows.comparison.unlabeled import compare_to_unlabeled
from speciesbridge.workflows.input_checks import (
    check_covariates_apply,
    check_sources,
    check_sources_and_targets,
    describe_unadjusted_targets,
)
from speciesbridge.workflows.inputs import (
    Source,
    fit_contrasts,
    fit_sources,
    get_unique_names,
    to_source_list,
)
from speciesbridge.workflows.replication.overlap import list_shared_samples, list_unshared_samples


@document_options(CompareOptions)
def compare(
    source: Source | Sequence[Source],
    target: Source | Sequence[Source],
    *,
    permutations: int = 1000,
    resamples: int | None = None,
    unlabelled: bool = False,
    pilot: bool = False,
    covariates: str | Sequence[str] = (),
    subject: str | None = None,
    split_by: str | None = None,
    phenotypes: str | Sequence[str] = (),
    cross_tissue: bool = False,
    seed: int = 0,
    orthologs: str | Path | None = None,
    gene_sets: Collections = None,
    progress: Progress | None = None,
) -> Comparison:
    """Measure how well each source models the target's disease, and rank the sources.

    Parameters
    ----------
    source : Cohort, Signature or list
        A labeled cohort or a signature, or several.
    target : Cohort, Signature or list
        The human cohort, a results table, or a slope over a continuous outcome. Several targets are analyzed
        one by one, and the labeled ones are combined.
    gene_sets : str, path, dict of genes by set name, or a list of these
    progress : callable
        Called with the completed and the total number of source-target pairs.

    Returns
    -------
    Comparison
        With a labeled target, the sources are ranked by the agreement of their effects with its own, and each
        gene gets a status. Otherwise they are ranked by the strength of `translate`'s verdict, and nothing
        else is measured.

    Raises
    ------
    InputError
        If an input or option cannot be used. The message names the cause.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> pair = sb.simulate_pair(genes=2000)
    >>> mice = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples, name="mice")
    >>> humans = sb.load_cohort(pair.human_counts, samples=pair.human_samples)
    >>> result = sb.compare(mice, humans, permutations=200, resamples=0)
    >>> result.ranking[["source", "credible"]].to_dict("records")
    [{'source': 'mice', 'credible': True}]
    >>> conserved = result.genes.query("status == 'conserved'")
    """
    options = CompareOptions.from_arguments(locals())
    sources, targets = to_source_list(source), [] if target is None else to_source_list(target)
    _check_arguments(sources, targets, options)
    pathway_sets = load_gene_sets(options.gene_sets)
    with open_thread_map(True, MAX_THREAD_COUNT) as map_pairs, limit_blas_threads():
        signatures, targets = _assign_unique_names(fit_sources(sources, options), targets)
        shared = list_shared_samples(targets)
        targets = [_drop_shared_samples(each, shared) for each in targets]
        fitted = [_fit_target(each, options) for each in targets]
        pending = []
        for dataset, target_signature in fitted:
            if target_signature:
                pending.append(
                    compare_to_labeled(signatures, target_signature, pathway_sets, options, map_pairs)
                )
            else:
                assert isinstance(dataset, Cohort)
                pending.append(compare_to_unlabeled(signatures, dataset, options))
        # These steps mostly hold the GIL, so they overlap with the permutations, which mostly release it.
        design_checks = [check_sources([each], options) for each in signatures]
        checks = [
            list(check_sources_against_target(signatures, design_checks, dataset, options))
            for dataset, _ in fitted
        ]
        genes = compare_genes(signatures, [signature for _, signature in fitted if signature])
        analyses: list[TargetAnalysis] = []
        for (dataset, target_signature), results, target_checks in zip(fitted, pending, checks, strict=True):
            analyses.append(TargetAnalysis(dataset, target_signature, []))
            for result, source_checks in zip(results, target_checks, strict=True):
                analyses[-1].results.append(
                    result._replace(score=replace(result.score, checks=source_checks))
                )
                if progress:
                    progress(sum(len(each.results) for each in analyses), len(signatures) * len(targets))
        outcome = combine_analyses(signatures, analyses, genes, options)
        outcome.notes.extend(describe_shared_samples(shared))
        outcome.notes.extend(describe_unadjusted_targets([dataset for dataset, _ in fitted], options))
        return build_comparison(signatures, analyses, outcome, options)


def _check_arguments(sources: list[Source], targets: list[Source], options: CompareOptions) -> None:
    if not targets:
        raise InputError("A comparison needs a target.", "target")
    check_sources_and_targets(sources, targets, options)
    if not options.unlabelled:
        check_covariates_apply(targets, options)


def _assign_unique_names(
    sources: list[MappedSignature], targets: list[Source]
) -> tuple[list[MappedSignature], list[Source]]:
    names = iter(get_unique_names([*(each.signature for each in sources), *targets]))
    sources = [replace(each, signature=replace(each.signature, name=next(names))) for each in sources]
    return sources, [replace(target, name=next(names)) for target in targets]


def _drop_shared_samples(target: Source, shared: pd.DataFrame) -> Source:
    if isinstance(target, Signature):
        return target
    if (samples := list_unshared_samples(target, shared)).empty:
        raise InputError(f"Every sample of {target.name} is also in another target. Give it once.", "target")
    return target.select_samples(samples)


def _fit_target(target: Source, options: CompareOptions) -> tuple[Source, MappedSignature | None]:
    """Return the dataset that is analyzed, and its signature unless it is unlabeled."""
    if isinstance(target, Cohort):
        target = target.select_contrast_samples()
        if options.unlabelled or not _has_groups(target, options):
            return target, None
        fitted = fit_default_contrast(target, covariates=options.covariates, subject=options.subject)
        return target, map_signature(fitted, options.orthologs)
    if options.unlabelled:
        return replace(target.require_samples("Ranking without groups").cohort, name=target.name), None
    [fitted] = fit_contrasts([target], subject=options.subject)
    return fitted, map_signature(fitted, options.orthologs)


def _has_groups(target: Cohort, options: CompareOptions) -> bool:
    """Whether the target is labeled. An InputError for one group, or an unidentified grouping column."""
    advice = t"To rank the sources without the target's groups, give {Hint(unlabelled=True)}."
    sheet = target.samples
    if target.contrast:
        if sheet["group"].nunique() == 1:
            raise InputError(t"Every sample of {target.name} is a {sheet['group'].iloc[0]}. {advice}")
        return True
    subject_column = resolve_subjects(target, options.subject, labeled=False).column
    design_columns = {normalize_text(name) for name in (*options.covariates, subject_column) if name}
    for column in sheet:
        is_nuisance = normalize_text(str(column)) in design_columns or is_categorical_name(str(column))
        if not is_nuisance and 1 < sheet[column].nunique() < len(sheet):
            raise InputError(t"The groups of {target.name} are not known. {target.unlabeled_reason} {advice}")
    return False
