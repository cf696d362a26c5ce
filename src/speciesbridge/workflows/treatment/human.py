"""The human disease response of a target, and which parts of it the model has."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from speciesbridge.inference.source_design import check_source_design
from speciesbridge.inference.tissue import check_tissue
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.signature import Signature
from speciesbridge.model.treatment_record import TargetUse
from speciesbridge.report.check_messages.verdict import describe_check
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.fdr import MAX_Q, compute_q_values
from speciesbridge.stats.linear import ModeratedFit, compute_signed_z
from speciesbridge.stats.summary_tests import compute_equivalence_p
from speciesbridge.workflows.alignment import find_shared_genes
from speciesbridge.workflows.comparison.genes import MAX_SMALL_EFFECT, MAX_SMALL_RATIO
from speciesbridge.workflows.inputs import Source, fit_sources
from speciesbridge.workflows.translation.translate import translate
from speciesbridge.workflows.treatment.options import TreatmentOptions

_RANKED_SHARE = 0.1  # of a ranked list, which has no significance


@dataclass(frozen=True, eq=False)
class HumanResponse:
    """A target's response.

    Attributes
    ----------
    genes
        By human gene: `effect`, `z`, `q` and `is_changed`. None if the target failed a check.
    is_complete
        Whether `genes` also lists the unchanged genes.
    has_source_unit
        Whether the effects are in the unit of the model's, so that their sizes can be compared.
    """

    genes: pd.DataFrame | None
    use: TargetUse
    is_complete: bool = True
    has_source_unit: bool = True


def has_labels(target: Source) -> bool:
    """Whether `target` is a signature, or a cohort with both cases and controls."""
    return isinstance(target, Signature) or (target.contrast is not None and target.is_case.nunique() == 2)


def measure_human_response(
    target: Source, model: MappedSignature, options: TreatmentOptions
) -> HumanResponse:
    """Fit the target, or label it by the default method, and check its tissue and design."""
    is_inferred = not has_labels(target)
    if isinstance(target, Cohort) and is_inferred:
        genes, reasons = _infer_response(target, model, options)
    else:
        genes, reasons = _fit_response(target, model, options)
    return HumanResponse(
        genes,
        TargetUse(is_used=False, has_inferred_labels=is_inferred, reasons=reasons),
        is_complete=not (isinstance(target, Signature) and target.significant_only),
        has_source_unit=target.effect_unit == model.signature.effect_unit,
    )


def classify_in_model(
    human_effect: np.ndarray,
    is_changed: np.ndarray,
    disease: ModeratedFit,
    is_detected: np.ndarray,
    *,
    has_source_unit: bool,
) -> np.ndarray:
    """By feature, how the model's `disease` response relates to the human one. Empty unless `is_changed`.

    `human_only` needs the equivalence test of `compare`, and not merely a large p-value. A feature that
    passes it without being detected in the model is `not_measured` or, if none is detected, `undetermined`.
    """
    aligned = np.sign(human_effect) * disease.effect
    is_significant = compute_q_values(disease.p) < MAX_Q
    errors = np.divide(disease.effect, disease.t, out=np.full(len(aligned), np.inf), where=disease.t != 0)
    margin = np.minimum(MAX_SMALL_EFFECT, MAX_SMALL_RATIO * np.abs(human_effect))
    small_p = compute_equivalence_p(disease.effect, errors, disease.df.min(initial=np.inf), margin)
    is_small = has_source_unit & (compute_q_values(np.where(is_changed, small_p, np.nan)) < MAX_Q)
    conditions = {
        "": ~is_changed,
        "conserved": is_significant & (aligned > 0),
        "opposite": is_significant,
        "human_only": is_small & is_detected,
        "not_measured": is_small & is_detected.any(),
    }
    return np.select(list(conditions.values()), list(conditions), "undetermined")


def _infer_response(
    target: Cohort, model: MappedSignature, options: TreatmentOptions
) -> tuple[pd.DataFrame | None, list[str]]:
    shared = {name: getattr(options, name) for name in ("seed", "subject", "cross_tissue", "orthologs")}
    result = translate(
        model.signature, target, phenotypes=options.phenotypes, gene_sets=options.gene_sets, **shared
    )
    verdict, table = result.verdict, result.genes
    assert verdict is not None  # there is a target
    if not verdict.supported:
        failed = [
            reason for reason, check in zip(verdict.reasons, verdict.checks, strict=True) if not check.passed
        ]
        return None, [
            "The target has no labels, and those inferred from the model are unsupported.",
            *failed,
            *verdict.advice,
        ]
    effect = table["log2_fold_change"]
    z = compute_signed_z(effect.to_numpy(), table["p_value"].to_numpy())
    genes = pd.DataFrame({"effect": effect, "z": z, "q": table["q_value"], "is_changed": table["called"]})
    return genes, ["The target's labels were inferred from the model, and their verdict is supported."]


def _fit_response(
    target: Source, model: MappedSignature, options: TreatmentOptions
) -> tuple[pd.DataFrame | None, list[str]]:
    (mapped,) = fit_sources([target], options)
    signature = mapped.signature
    if not signature.significant_only:
        find_shared_genes(model, mapped.genes.index, target.name)
    checks = check_source_design(signature, options.phenotypes)
    tissue = check_tissue(
        model.signature,
        signature.cohort or signature,
        cross_tissue=options.cross_tissue,
        orthologs=options.orthologs,
    )
    if failed := [check for check in (*checks, tissue) if not check.passed]:
        return None, [sentence for check in failed for sentence in describe_check(check)]
    genes = mapped.genes[["effect", "z"]].assign(q=mapped.q_values)
    is_changed = (genes["q"] < MAX_Q) | signature.significant_only
    if signature.is_ranking and not is_changed.any():
        is_changed = genes["effect"].abs().rank(pct=True) > 1 - _RANKED_SHARE
    return genes.assign(is_changed=is_changed), [describe_check(tissue)[0]]
