"""`translate`, which selects a workflow by the human data that it is given."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast, overload

from speciesbridge.genes.gene_sets import Collections
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.docstrings import document_options
from speciesbridge.model.options import Progress
from speciesbridge.preprocessing.labels import Labels
from speciesbridge.results.prediction import Prediction
from speciesbridge.results.replication import Replication
from speciesbridge.results.translation import Translation
from speciesbridge.workflows.input_checks import check_phenotype_columns, check_sources
from speciesbridge.workflows.inputs import Source, check_inputs, fit_sources, to_source_list
from speciesbridge.workflows.translation.assembly import build_source_only_result
from speciesbridge.workflows.translation.options import TranslateOptions
from speciesbridge.workflows.translation.stages import translate_signatures


@overload
def translate(
    source: Source | Sequence[Source], target: Cohort | None = None, *, reference: None = None, **options: Any
) -> Translation: ...
@overload
def translate(
    source: Source | Sequence[Source], *, reference: Cohort | Sequence[Cohort], **options: Any
) -> Prediction: ...
@overload
def translate(
    source: Source | Sequence[Source], target: Sequence[Source], *, reference: None = None, **options: Any
) -> Replication | Translation: ...
@document_options(TranslateOptions)  # type: ignore[misc]  # the overloads abbreviate the options
def translate(
    source: Source | Sequence[Source],
    target: Cohort | Sequence[Source] | None = None,
    *,
    reference: Cohort | Sequence[Cohort] | None = None,
    method: str = "anchored",
    l1_ratio: float = 1.0,
    seed: int = 0,
    known: Labels | None = None,
    candidates: str | Path | Sequence[str] | None = None,
    covariates: str | Sequence[str] = (),
    subject: str | None = None,
    split_by: str | None = None,
    phenotypes: str | Sequence[str] = (),
    cross_tissue: bool = False,
    all_patients: bool = False,
    orthologs: str | Path | None = None,
    gene_sets: Collections = None,
    progress: Progress | None = None,
) -> Translation | Prediction | Replication:
    """Infer the target's cases and controls from the source, then its disease genes and pathways.

    Parameters
    ----------
    source : Cohort, Signature or list
        A labeled cohort or a signature, or several.
    target : Cohort or list
        The human cohort, whose `group` column is ignored. A list of two or more may also hold signatures.
    reference : Cohort or list
        In place of a target: healthy people or patients alone, of the source's tissue.
    known : path, Series or dict
    candidates : list of str, or a file of them
    gene_sets : str, path, dict of genes by set name, or a list of these
    progress : callable
        Called with the completed and the total number of rounds.

    Returns
    -------
    Translation
        For one target. Without a target, it holds the source's own genes and pathways under human names, and
        no verdict.
    Replication
        For several targets: each on its own, and a meta-analysis of the supported ones.
    Prediction
        For a `reference`: a ranking of human genes, and no labels.

    Raises
    ------
    InputError
        If an input or option cannot be used. An unsupported verdict is a result, not an error.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> pair = sb.simulate_pair(genes=2000)
    >>> mice = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples, name="mice")
    >>> result = sb.translate(mice, sb.load_cohort(pair.human_counts))
    >>> result.verdict.supported
    True
    >>> result.samples["label"].value_counts().to_dict()
    {'case': 36, 'control': 24}
    >>> gene_list = result.genes.query("called")
    """
    options = TranslateOptions.from_arguments(locals())
    sources = to_source_list(source)
    if reference is not None:
        from speciesbridge.workflows.prediction.predict import check_target_absent, predict_response

        check_target_absent(target)
        return predict_response(sources, reference, options)
    if isinstance(target, Sequence) and not isinstance(target, str):
        if len(target) != 1:
            from speciesbridge.workflows.replication.replicate import translate_to_targets

            return translate_to_targets(sources, target, options, progress)
        target = cast("Cohort", target[0])  # `check_inputs` rejects a signature
    check_inputs(sources, target, options)
    check_phenotype_columns([*sources, target], options)
    if target is None:
        options.check_without_target()
    signatures = fit_sources(sources, options)
    if target is None:
        return build_source_only_result(signatures, check_sources(signatures, options), options)
    return translate_signatures(signatures, target.select_contrast_samples(), options, progress).translation
