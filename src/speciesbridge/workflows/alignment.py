"""Signatures and a target cohort, joined into the arrays that a labeling method takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.methods.problem import Problem
from speciesbridge.methods.source import AlignedSource
from speciesbridge.methods.target import PreparedTarget
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.membership import find_indices, is_member
from speciesbridge.preprocessing.covariates import build_covariate_matrices
from speciesbridge.preprocessing.nuisances import find_sample_variables
from speciesbridge.preprocessing.subjects import NO_SUBJECTS_ADVICE, Subjects, resolve_subjects
from speciesbridge.signatures.mapping import MappedSignature, map_expression
from speciesbridge.workflows.options import PairOptions

MIN_TARGET_SAMPLES = 6
MIN_SHARED_GENES = 200


@dataclass(frozen=True, eq=False)
class Alignment:
    """A `Problem` with the inputs that it came from.

    Attributes
    ----------
    expression
        `problem.target.values`, indexed by sample and human gene.
    phenotypes
        By description, the target's columns that describe the disease. `problem` holds none of them.
    """

    problem: Problem
    expression: pd.DataFrame
    signatures: list[MappedSignature]
    target: Cohort
    phenotypes: dict[str, np.ndarray]


def align_to_target(
    signatures: list[MappedSignature],
    target: Cohort,
    options: PairOptions,
    *,
    known: pd.Series | None = None,
    candidates: Sequence[str] = (),
    is_continuous: bool = False,
) -> Alignment:
    """Restrict the sources to the target's genes. Of the target's labels, only `known` is passed on."""
    if len(target.expression) < MIN_TARGET_SAMPLES:
        raise InputError(
            f"The target {target.name} has {len(target.expression)} samples. "
            f"At least {MIN_TARGET_SAMPLES} are needed, and 12 for a result that can be supported.",
            "target",
        )
    expression = map_expression(target, options.orthologs)
    sources = tuple(_align_source(signature, expression.columns, target.name) for signature in signatures)
    sheet = target.samples.loc[expression.index]
    subjects = resolve_subjects(target, options.subject, labeled=False)
    label_columns = [target.contrast.column] if target.contrast else []
    variables = find_sample_variables(
        sheet.drop(columns=subjects.column or [], errors="ignore"),
        expression,
        target.library_size,
        [*options.phenotypes, *label_columns],
    )
    phenotypes = {name: each.values for name, each in variables.items() if each.role == "phenotype"}
    prepared = PreparedTarget(
        values=expression.to_numpy(),
        known=np.full(len(sheet), np.nan)
        if known is None
        else known.astype(float).reindex(sheet.index).to_numpy(),
        subjects=_encode_target_subjects(subjects, sheet.index, target.name),
        covariates=build_covariate_matrices(sheet, options.covariates),
        nuisances={name: each.values for name, each in variables.items() if name not in phenotypes},
        is_continuous=is_continuous,
    )
    problem = Problem(prepared, sources, is_member(expression.columns, candidates))
    return Alignment(problem, expression, signatures, target, phenotypes)


def find_shared_genes(source: MappedSignature, target_genes: pd.Index, target_name: str) -> pd.Index:
    """Return the source's genes that are in `target_genes`; an InputError below `MIN_SHARED_GENES`."""
    shared = source.genes.index[is_member(source.genes.index, target_genes)]
    if len(shared) < MIN_SHARED_GENES:
        raise InputError(
            f"{source.signature.name} and {target_name} share only {len(shared):,} genes, and "
            f"{MIN_SHARED_GENES} are needed. {len(source.genes):,} of the source's {len(source.orthologs):,} "
            f"genes, read as {source.signature.species}, have a human ortholog; the target has "
            f"{len(target_genes):,} genes that vary. Check each with `speciesbridge inspect`."
        )
    return shared


def _align_source(source: MappedSignature, target_genes: pd.Index, target_name: str) -> AlignedSource:
    shared = find_shared_genes(source, target_genes, target_name)
    rows = find_indices(shared, source.genes.index)
    return AlignedSource(
        source.signature,
        columns=find_indices(shared, target_genes),
        source_columns=source.source_columns[rows],
        effect=source.genes["effect"].to_numpy()[rows],
        t=source.genes["t"].to_numpy()[rows],
    )


def _encode_target_subjects(resolved: Subjects, samples: pd.Index, target_name: str) -> np.ndarray:
    subjects = resolved.encode(samples)
    if (subject_count := subjects.max() + 1) < MIN_TARGET_SAMPLES:
        raise InputError(
            t"The target {target_name} has {subject_count} subjects, {resolved.origin}. "
            t"At least {MIN_TARGET_SAMPLES} are needed. {NO_SUBJECTS_ADVICE}",
            "subject",
        )
    return subjects
