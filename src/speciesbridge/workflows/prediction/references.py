"""A reference cohort, checked and reduced to one row per independent subject."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.hints import Message
from speciesbridge.methods.prediction.reference import PreparedReference, compute_residuals
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.prediction_record import TissueMatch
from speciesbridge.preprocessing.covariates import build_covariate_matrices
from speciesbridge.preprocessing.subjects import NO_SUBJECTS_ADVICE, Subjects, resolve_subjects
from speciesbridge.preprocessing.tissues import get_expression_levels
from speciesbridge.signatures.mapping import MappedSignature, map_expression
from speciesbridge.stats.linear import build_group_mean_matrix
from speciesbridge.workflows.alignment import find_shared_genes
from speciesbridge.workflows.prediction.tissue import match_tissue
from speciesbridge.workflows.translation.options import TranslateOptions

MIN_REFERENCE_SUBJECTS = 6
_MIN_RESIDUAL = 1e-3  # log2 units; smaller ones are rounding error


@dataclass(frozen=True, eq=False)
class AlignedReference:
    """A reference by human gene. `PreparedReference` describes the arrays."""

    cohort: Cohort
    genes: pd.Index
    residuals: np.ndarray
    levels: np.ndarray | None
    tissue: TissueMatch
    subjects: Subjects

    def select_genes(self, predicted_genes: pd.Index) -> PreparedReference:
        columns = predicted_genes.get_indexer(self.genes)
        return PreparedReference(columns, self.residuals, self.levels, self.tissue == "same")


def align_reference(
    cohort: Cohort, signatures: list[MappedSignature], options: TranslateOptions
) -> AlignedReference:
    """Check `cohort` against the sources, average each subject's samples, and remove the covariates."""
    _check_species(cohort, signatures)
    _check_subject_count(cohort, len(cohort.expression))
    expression = map_expression(cohort, options.orthologs)
    for signature in signatures:
        find_shared_genes(signature, expression.columns, cohort.name)
    tissue = match_tissue(cohort, signatures, options)

    sheet, values = cohort.samples.loc[expression.index], expression.to_numpy()
    covariates = np.hstack(
        [np.empty((len(sheet), 0)), *build_covariate_matrices(sheet, options.covariates).values()]
    )
    subjects = resolve_subjects(cohort, options.subject, labeled=False)
    codes = subjects.encode(sheet.index)
    if (subject_count := codes.max() + 1) < len(codes):
        _check_subject_count(cohort, subject_count, t", {subjects.origin}", t" {NO_SUBJECTS_ADVICE}")
        by_subject = build_group_mean_matrix(codes)
        values, covariates = by_subject @ values, by_subject @ covariates
    residuals = compute_residuals(values, covariates)
    if residuals.max() < _MIN_RESIDUAL:
        raise InputError(
            f"The samples of the reference {cohort.name} differ only by an offset or by the covariates, so "
            "it shows no co-expression.",
            "reference",
        )
    levels = None if get_expression_levels(cohort) is None else values.mean(axis=0)
    return AlignedReference(cohort, expression.columns, residuals, levels, tissue, subjects)


def _check_species(cohort: Cohort, signatures: list[MappedSignature]) -> None:
    if cohort.species != "human" and any(each.signature.species != cohort.species for each in signatures):
        raise InputError(
            f"The reference {cohort.name} is {cohort.species}. It must be human, or of the source's species.",
            "reference",
        )


def _check_subject_count(
    cohort: Cohort, subject_count: int, origin: Message = "", advice: Message = ""
) -> None:
    if subject_count < MIN_REFERENCE_SUBJECTS:
        raise InputError(
            t"The reference {cohort.name} has {subject_count} subjects{origin}. At least "
            t"{MIN_REFERENCE_SUBJECTS} are needed.{advice}",
            "reference",
        )
