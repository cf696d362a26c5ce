"""`assess_treatment`: check the arms, estimate the reversal, and classify genes and pathways."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.genes.gene_sets import Collections, GeneSets, load_gene_sets
from speciesbridge.inference.source_design import check_source_design
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.docstrings import document_options
from speciesbridge.model.records import PairRecord
from speciesbridge.model.signature import Signature
from speciesbridge.model.treatment_record import TargetUse
from speciesbridge.model.verdict import Check
from speciesbridge.report.check_messages.verdict import describe_check
from speciesbridge.results.treatment import Treatment
from speciesbridge.signatures.detection import find_detected_genes
from speciesbridge.signatures.mapping import MappedSignature, map_signature
from speciesbridge.stats.blas import limit_blas_threads
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.stats.reversal import (
    ARMS,
    CONTROL,
    DISEASE,
    DISEASE_SPECIFIC_REVERSAL,
    TREATED,
    TREATED_CONTROL,
    ReversalModel,
)
from speciesbridge.storage.record import to_json_value
from speciesbridge.workflows.input_checks import check_phenotype_columns
from speciesbridge.workflows.inputs import Source, check_inputs
from speciesbridge.workflows.run_record import build_pair_record
from speciesbridge.workflows.treatment import tables as table_builders
from speciesbridge.workflows.treatment.arms import Experiment, build_experiment
from speciesbridge.workflows.treatment.human import HumanResponse, has_labels, measure_human_response
from speciesbridge.workflows.treatment.human_weighting import estimate_weighted_reversal
from speciesbridge.workflows.treatment.options import TreatmentOptions
from speciesbridge.workflows.treatment.statuses import ArmFits, fit_features


@document_options(TreatmentOptions)
def assess_treatment(
    cohort: Cohort,
    target: Cohort | Signature | None = None,
    *,
    group: str,
    control: object,
    disease: object,
    treated: object,
    treated_control: object = (),
    covariates: str | Sequence[str] = (),
    subject: str | None = None,
    phenotypes: str | Sequence[str] = (),
    cross_tissue: bool = False,
    permutations: int = 2000,
    seed: int = 0,
    orthologs: str | Path | None = None,
    gene_sets: Collections = None,
) -> Treatment:
    """Estimate the share of the disease response that a treatment reverses, and in which genes and pathways.

    Parameters
    ----------
    cohort : Cohort
        The animals of all arms.
    target : Cohort or Signature
        The human disease: a labeled cohort, a signature, or an unlabeled cohort, which `translate` labels.
        It is not used if it is of another tissue, or if the inferred labels are unsupported.
    gene_sets : str, path, dict of genes by set name, or a list of these

    Returns
    -------
    Treatment
        The `reversal` with its interval, and the status of each gene and pathway.

    Raises
    ------
    InputError
        If an input or option cannot be used. The message names the cause.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> pair = sb.simulate_pair(genes=2000)
    >>> experiment = sb.simulate_treatment(pair, reversal=0.7)
    >>> mice = sb.load_cohort(experiment.counts, samples=experiment.samples)
    >>> result = sb.assess_treatment(mice, group="arm", control="sham", disease="vehicle", treated="drug")
    >>> result.outcome
    'reversed'
    >>> bool(result.reversal.low < 0.7 < result.reversal.high)
    True
    """
    options = TreatmentOptions.from_arguments(locals())
    if not isinstance(cohort, Cohort):
        raise InputError(
            "A treatment is assessed on one cohort with the samples of all arms, not on a results table or a "
            "fitted contrast. Read the samples with load_cohort.",
            "cohort",
        )
    check_inputs([cohort], target, options, accepts_signature=True)
    check_phenotype_columns([cohort, target], options)
    sets = load_gene_sets(options.gene_sets)
    with limit_blas_threads():
        return _assess_experiment(build_experiment(cohort, options), target, sets, options)


def _assess_experiment(
    experiment: Experiment, target: Source | None, gene_sets: GeneSets, options: TreatmentOptions
) -> Treatment:
    values, design = experiment.expression.to_numpy(), experiment.design
    estimator = ReversalModel(values, design, options.permutations, np.random.default_rng(options.seed))
    if not estimator.is_estimable:
        raise InputError(
            f"The arms of {experiment.cohort.name} are confounded with {format_items(options.covariates)}, "
            "or have too few samples to adjust for that. No analysis can separate their effects.",
            "covariates",
        )
    model = map_signature(experiment.fit_arms(DISEASE, CONTROL, options), options.orthologs)
    checks = _check_arms(experiment, model.signature, options)
    is_confounded = not all(check.passed for check in checks)
    human = None
    if target is not None and is_confounded:
        reasons = ["The arms are confounded."]
        human = HumanResponse(None, TargetUse(is_used=False, has_inferred_labels=False, reasons=reasons))
    elif target is not None:
        human = measure_human_response(target, model, options)

    names = table_builders.list_gene_names(model)
    reversals = {"animal": estimator.estimate_reversal()}
    fits, target_use = fit_features(values, design, trend=model.samples.trend), human.use if human else None
    if human and human.genes is not None:
        effects = human.genes["effect"][human.genes["is_changed"]].reindex(names.index, fill_value=0.0)
        weighted, reason = estimate_weighted_reversal(estimator, fits, effects.to_numpy())
        target_use = {**human.use, "is_used": bool(weighted), "reasons": [reason, *human.use["reasons"]]}
        if weighted:
            reversals["human_weighted"] = weighted
    if options.treated_control:
        reversals["disease_specific"] = estimator.estimate_reversal(DISEASE_SPECIFIC_REVERSAL)
    reversal_table = table_builders.build_reversal_table(reversals, is_confounded=is_confounded)
    has_axis = pd.notna(reversal_table["estimate"]["animal"])
    samples = {
        "arm": np.array(ARMS)[design.arms],
        "disease_score": estimator.compute_disease_scores() if has_axis else np.nan,
    }
    tables = {
        "reversal": reversal_table,
        **_build_feature_tables(
            experiment, model, names, fits, human, gene_sets, is_confounded=is_confounded
        ),
        "samples": pd.DataFrame(samples, experiment.expression.index),
    }
    record = _build_record(experiment, model, target, checks, options)
    return Treatment(
        tables,
        {
            **record,
            "arms": experiment.arms,
            "problems": list(
                dict.fromkeys(text for x in checks if not x.passed for text in describe_check(x))
            ),
            "min_p_value": to_json_value(estimator.min_p_value),
            "target_use": target_use,
        },
    )


def _build_record(
    experiment: Experiment,
    model: MappedSignature,
    target: Source | None,
    checks: list[Check],
    options: TreatmentOptions,
) -> PairRecord:
    mismatches = (describe_check(check)[0] for check in checks if check.code == "source_sex_mismatch")
    record = build_pair_record(
        "treatment",
        [model],
        target,
        options,
        uses_target_groups=target is not None and has_labels(target),
        notes=[*experiment.notes, *dict.fromkeys(mismatches)],
    )
    # `model` holds only the control and disease arms.
    source = record["sources"][0]
    source["samples"] = len(experiment.expression)
    del source["cases"], source["controls"], source["contrast"]
    record["effect_unit"] = model.signature.effect_unit
    return record


def _check_arms(experiment: Experiment, disease: Signature, options: TreatmentOptions) -> list[Check]:
    """Check each pair of compared arms against the batch columns and sex."""
    pairs = [(TREATED, DISEASE), *([(TREATED_CONTROL, CONTROL)] if options.treated_control else [])]
    signatures = [disease, *(experiment.fit_arms(*pair, options) for pair in pairs)]
    phenotypes = [*options.phenotypes, *experiment.columns]
    return [check for signature in signatures for check in check_source_design(signature, phenotypes)]


def _build_feature_tables(
    experiment: Experiment,
    model: MappedSignature,
    names: pd.DataFrame,
    fits: ArmFits,
    human: HumanResponse | None,
    gene_sets: GeneSets,
    *,
    is_confounded: bool,
) -> dict[str, pd.DataFrame]:
    is_detected, tested = find_detected_genes(model.signature), Enrichment(gene_sets, model.genes.index)
    genes = table_builders.build_gene_table(names, fits, human, is_detected)
    pathways, pathway_fit = table_builders.build_pathway_table(experiment, model, fits, tested)
    untested = {}
    if human and human.genes is not None:
        human_pathways = table_builders.score_human_pathways(human, model.genes.index, gene_sets)
        is_set_detected = 2 * (tested.members @ is_detected[model.source_columns].astype(int)) >= tested.sizes
        pathways = table_builders.add_human_pathway_columns(
            pathways,
            pathway_fit,
            human_pathways,
            np.asarray(is_set_detected),
            has_source_unit=human.has_source_unit,
        )
        untested = {
            "untested_genes": table_builders.build_untested_table(genes, human.genes, "log2_fold_change"),
            "untested_pathways": table_builders.build_untested_table(pathways, human_pathways, "effect"),
        }
    return {
        "genes": table_builders.finalize_statuses(genes, "log2_fold_change", is_confounded=is_confounded),
        "pathways": table_builders.finalize_statuses(pathways, "effect", is_confounded=is_confounded),
        **untested,
    }
