"""One target's gene statistics, in the form that the meta-analysis takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from speciesbridge.model.replication_record import TargetStatus
from speciesbridge.results.translation import Translation
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.fdr import MAX_Q
from speciesbridge.stats.linear import compute_signed_z
from speciesbridge.stats.summary_tests import compute_standard_errors
from speciesbridge.workflows.alignment import MIN_SHARED_GENES
from speciesbridge.workflows.comparison.prepared_cohort import has_p_values
from speciesbridge.workflows.inputs import Source
from speciesbridge.workflows.translation.pathway_samples import SetCorrelations
from speciesbridge.workflows.translation.stages import TranslatedTarget

GENE_COLUMNS = ["log2_fold_change", "p_value", "q_value", "called", "stability"]
_NULL_MEDIAN_DIFFERENCE = 0.954  # of |z1 - z2|, for independent standard normal scores
_MIN_DIFFERENCE_RATIO = 0.45


@dataclass(frozen=True, eq=False)
class TargetAnalysis:
    """A target and what became of it.

    Attributes
    ----------
    genes
        By human gene, `GENE_COLUMNS` and the `standard_error`. Empty if the target cannot be pooled.
    standard_deviations
        By human gene, over the samples. None for a results table.
    correlations
        The inter-gene correlations of the gene sets. None for a results table.
    """

    dataset: Source
    status: TargetStatus
    reason: str
    unit: str = ""
    genes: pd.DataFrame = field(default_factory=pd.DataFrame)
    standard_deviations: pd.Series | None = None
    correlations: SetCorrelations | None = None
    translation: Translation | None = None

    @property
    def name(self) -> str:
        return self.dataset.name

    @property
    def is_supported(self) -> bool:
        return self.status in ("supported", "labeled")

    @property
    def z(self) -> pd.Series:
        return self.genes["log2_fold_change"] / self.genes["standard_error"]


def analyze_translation(translated: TranslatedTarget) -> TargetAnalysis:
    """Add to a translation's genes the standard errors of its linear model."""
    translation, alignment, fit = translated.translation, translated.alignment, translated.calls.fit
    expression, verdict = alignment.expression, translation.verdict
    assert verdict is not None
    # Standard errors from z, not t, carry the uncertainty of a small cohort's variances.
    errors = compute_standard_errors(fit.effect, compute_signed_z(fit.effect, fit.p))
    residual_df = max(len(expression) - 2 - alignment.problem.covariate_basis.shape[1], 1)
    return TargetAnalysis(
        alignment.target,
        "supported" if verdict.supported else "unsupported",
        "It passed every check." if verdict.supported else verdict.reasons[0],
        translation.record["effect_unit"],
        translation.genes.loc[expression.columns, GENE_COLUMNS].assign(standard_error=errors),
        _compute_standard_deviations(expression),
        SetCorrelations(translation.pathways["gene_correlation"], residual_df),
        translation,
    )


def analyze_signature(mapped: MappedSignature) -> TargetAnalysis:
    """Take a labeled target's statistics as they are, unless they are incomplete."""
    signature = mapped.signature
    if signature.significant_only or signature.is_ranking or not has_p_values(mapped):
        reason = (
            "A meta-analysis needs the effect and p-value of every measured gene, which it does not give."
        )
        return TargetAnalysis(signature, "excluded", reason, signature.effect_unit)
    effect, p, z = (mapped.genes[column] for column in ("effect", "p", "z"))
    values = [effect, p, mapped.q_values, mapped.q_values < MAX_Q, np.nan]
    genes = pd.DataFrame(dict(zip(GENE_COLUMNS, values, strict=True)))
    return TargetAnalysis(
        signature,
        "labeled",
        "Its groups were given, not inferred.",
        signature.effect_unit,
        genes.assign(standard_error=compute_standard_errors(effect.to_numpy(), z.to_numpy())),
        _compute_standard_deviations(mapped.expression) if signature.samples else None,
    )


def mark_duplicate_tables(analyses: Sequence[TargetAnalysis]) -> list[TargetAnalysis]:
    """Mark a target whose statistics are too close to an earlier one's to come from other samples.

    This applies to pairs with a results table, which has no samples to match.
    """
    marked: list[TargetAnalysis] = []
    for analysis in analyses:
        if original := next((each for each in marked if _has_same_errors(each, analysis)), None):
            reason = (
                f"Its statistics differ from those of {original.name} far less than independent samples do."
            )
            analysis = replace(analysis, status="duplicate", reason=reason)
        marked.append(analysis)
    return marked


def _has_same_errors(first: TargetAnalysis, second: TargetAnalysis) -> bool:
    has_table = first.standard_deviations is None or second.standard_deviations is None
    if not (has_table and first.is_supported and second.is_supported):
        return False
    differences = (first.z - second.z).abs().dropna()
    return (
        len(differences) >= MIN_SHARED_GENES
        and differences.median() < _MIN_DIFFERENCE_RATIO * _NULL_MEDIAN_DIFFERENCE
    )


def _compute_standard_deviations(expression: pd.DataFrame) -> pd.Series:
    """Sum the squares by row, since `std` would allocate a copy of the matrix."""
    values = expression.to_numpy()
    means = values.mean(axis=0, dtype=float)
    squares = sum((row - means) ** 2 for row in values)
    return pd.Series(np.sqrt(squares / (len(values) - 1)), expression.columns)
