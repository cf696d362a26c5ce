"""The one fit of a contrast to a cohort."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.design import Design
from speciesbridge.model.signature import Signature, SignatureSamples
from speciesbridge.preprocessing.covariates import build_covariate_matrices
from speciesbridge.preprocessing.subjects import NO_SUBJECTS_ADVICE, Subjects, resolve_subjects
from speciesbridge.stats.fdr import compute_q_values
from speciesbridge.stats.linear import ModeratedFit, fit_moderated_t
from speciesbridge.stats.matrices import find_varying_columns, take_submatrix

MIN_GROUP_SIZE = 3


def fit_default_contrast(
    cohort: Cohort, *, covariates: Sequence[str] = (), subject: str | None = None
) -> Signature:
    """Test the cohort's cases against its controls, by moderated t."""
    cohort = cohort.select_samples(cohort.is_case.index)
    expression = select_varying_genes(cohort)
    design = _build_design(cohort, expression.index, covariates, subject)
    samples = SignatureSamples(cohort, expression, design, trend=cohort.scale == "counts")
    return Signature(build_gene_statistics(samples), cohort.contrast, samples, **cohort.get_provenance())


def select_varying_genes(cohort: Cohort) -> pd.DataFrame:
    """Return the expression of the non-constant genes, with the samples in name order."""
    values = cohort.expression.to_numpy()
    rows, columns = cohort.expression.index.argsort(), find_varying_columns(values)
    if not columns.size:
        raise InputError(f"No gene of {cohort.name} varies between its samples.")
    genes = cohort.expression.columns
    return pd.DataFrame(
        take_submatrix(values, rows, columns),
        index=cohort.expression.index[rows].rename("sample"),
        columns=(genes if len(columns) == len(genes) else genes[columns]).rename("gene"),
        copy=False,
    )


def build_gene_statistics(samples: SignatureSamples) -> pd.DataFrame:
    """Fit all samples, and return the table of `Signature.genes`."""
    fit = fit_samples(samples)
    statistics = {
        "log2_fold_change": fit.effect,
        "t": fit.t,
        "p_value": fit.p,
        "q_value": compute_q_values(fit.p),
        "mean_expression": samples.expression.to_numpy().mean(axis=0),
    }
    return pd.DataFrame(statistics, samples.expression.columns)


def fit_samples(
    samples: SignatureSamples, rows: np.ndarray | None = None, subjects: np.ndarray | None = None
) -> ModeratedFit:
    """Fit every gene on all samples or, for a resample, on `rows` that belong to `subjects`."""
    values, design = samples.expression.to_numpy(), samples.design
    if rows is not None:
        values, design = values[rows], design.take(rows, subjects)
    return fit_moderated_t(values, design.predictor, design.covariates, design.subjects, trend=samples.trend)


def _build_design(
    cohort: Cohort, samples: pd.Index, covariates: Sequence[str], subject: str | None
) -> Design:
    sheet, is_case = cohort.samples.loc[samples], cohort.is_case[samples].to_numpy()
    resolved = resolve_subjects(cohort, subject, labeled=True)
    subjects = resolved.encode(samples)
    check_group_sizes(cohort.name, resolved, subjects, is_case)
    matrices = build_covariate_matrices(sheet, covariates).values()
    return Design(is_case, np.hstack([np.empty((len(sheet), 0)), *matrices]), subjects, tuple(covariates))


def check_group_sizes(name: str, resolved: Subjects, subjects: np.ndarray, is_case: np.ndarray) -> None:
    """Raise an InputError unless both groups have `MIN_GROUP_SIZE` subjects."""
    case_count, control_count = len(set(subjects[is_case])), len(set(subjects[~is_case]))
    if min(case_count, control_count) < MIN_GROUP_SIZE:
        has_repeats = len(set(subjects)) < len(subjects)
        unit = f"subjects, {resolved.origin}" if has_repeats else "samples"
        advice = t" {NO_SUBJECTS_ADVICE}" if has_repeats else ""
        raise InputError(
            t"{name} has {case_count} case and {control_count} control {unit}. "
            t"At least {MIN_GROUP_SIZE} of each are needed.{advice}"
        )
