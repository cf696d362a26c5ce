"""`fit_signature`: any contrast in any linear model of a cohort."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.hints import Hint
from speciesbridge.io.vocabulary import MISSING_VALUES
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.design import Contrast, Design
from speciesbridge.model.records import Origin
from speciesbridge.model.signature import FitArguments, Signature, SignatureSamples
from speciesbridge.preprocessing.groups import get_column
from speciesbridge.preprocessing.subjects import NO_SUBJECTS_ADVICE, resolve_subjects
from speciesbridge.signatures.contrasts import (
    ContrastArgument,
    format_contrast,
    get_user_column,
    resolve_contrast,
)
from speciesbridge.signatures.design_matrix import DesignMatrix, build_design_matrix
from speciesbridge.signatures.fitting import (
    MIN_GROUP_SIZE,
    build_gene_statistics,
    check_group_sizes,
    fit_default_contrast,
    select_varying_genes,
)
from speciesbridge.signatures.formula import Term, parse_formula
from speciesbridge.text import normalize_text

MIN_RESIDUAL_DF = 2
MIN_CELL_SIZE = 2


def fit_signature(
    cohort: Cohort,
    *,
    design: str | None = None,
    contrast: ContrastArgument | None = None,
    subject: str | None = None,
    name: str | None = None,
) -> Signature:
    """Test one contrast in every gene, by a linear model with moderated variances, as limma does.

    Parameters
    ----------
    cohort : Cohort
        The samples of all arms, over which the variance is pooled.
    design : str
        A formula over the columns of the sample sheet, such as `"~ batch + sex + arm"`. Default: the
        contrast's column alone.
    contrast : tuple or str
        `(column, numerator, denominator)`, or the name of a numeric column for its slope. Under an
        interaction, it is the unweighted mean over the levels of the other column.
        `("genotype:diet", "KO:fat", "WT:chow")` is the interaction itself: fat against chow in KO, minus
        the same in WT. Default: the cohort's cases against its controls.
    subject : str
        The column that names the animal or person, for repeated measures. Default: as in `translate`.
    name : str
        The signature's name in messages and reports.

    Returns
    -------
    Signature
        A source or a labeled target for `translate` and `compare`.

    Raises
    ------
    InputError
        If the contrast cannot be estimated. The message names the confounded terms.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> pair = sb.simulate_pair(genes=2000)
    >>> mice = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples, name="mice")
    >>> signature = sb.fit_signature(mice, design="~ batch + group", contrast=("group", "case", "control"))
    >>> top_gene = signature.genes["t"].idxmax()
    >>> bool(pair.mouse_effects[top_gene] > 0)  # the simulated effect
    True
    """
    if not isinstance(cohort, Cohort):
        raise InputError("fit_signature takes a cohort. Read the samples with load_cohort first.", "cohort")
    if subject:
        get_column(cohort.samples, subject)
    resolved = None if contrast is None else resolve_contrast(contrast, cohort.samples)
    arguments = FitArguments(cohort, design, resolved, subject)
    if resolved is None and design is None:
        signature = fit_default_contrast(cohort, subject=subject)
        subjects = resolve_subjects(cohort.select_contrast_samples(), subject, labeled=True)
        signature = replace(signature, analysis_notes=tuple(subjects.format_notes(cohort.name)))
    else:
        signature = fit_contrast(arguments, resolved or _get_default_contrast(cohort, design))
    given = {"design": design, "contrast": resolved and format_contrast(resolved), "subject": subject}
    options = {key: value for key, value in given.items() if value}
    if resolved and not name:
        name = f"{cohort.name}: {resolved.label}"
    origin: Origin = {**cohort.origin, "options": cohort.origin["options"] | options}
    return replace(signature, name=name or cohort.name, origin=origin, fit_arguments=arguments)


def fit_contrast(arguments: FitArguments, contrast: Contrast, *, omitted_column: str = "") -> Signature:
    """Fit a resolved contrast, without the terms that involve `omitted_column`."""
    cohort = arguments.cohort
    terms = _parse_terms(arguments.design, cohort.samples, contrast)
    terms = [term for term in terms if omitted_column not in (variable.column for variable in term)]
    sheet, notes = _drop_samples_without_value(_get_sheet(cohort), contrast, cohort.name)
    cohort = cohort.select_samples(sheet.index)
    expression = select_varying_genes(cohort)
    sheet = sheet.loc[expression.index]
    _check_cell_sizes(sheet, contrast, cohort.name)
    matrix = build_design_matrix(sheet, terms, contrast)

    # Repeats are detected within an arm, so that animals numbered from 1 in each arm stay distinct.
    arms = cohort.samples.drop(columns=[part.column for part in contrast.parts], errors="ignore")
    arms = arms.assign(group=pd.Series(matrix.cells.astype(str), sheet.index))
    resolved = resolve_subjects(cohort.replace_sheet(arms, None), arguments.subject, labeled=True)
    subjects, rows = resolved.encode(sheet.index), np.arange(len(sheet))
    compared = rows
    if contrast.is_two_group:
        compared = rows[sheet[contrast.column].isin(contrast.numerator + contrast.denominator)]
        check_group_sizes(cohort.name, resolved, subjects[compared], matrix.predictor[compared] == 1)
    elif subjects.max() + 1 < MIN_GROUP_SIZE:
        raise InputError(
            t"{cohort.name} has {subjects.max() + 1} subjects, {resolved.origin}. At least {MIN_GROUP_SIZE} "
            t"are needed. {NO_SUBJECTS_ADVICE}"
        )
    covariates = _check_estimable(matrix, contrast, cohort.name)
    names = tuple(name for name in matrix.blocks if name != matrix.tested_term)
    model = Design(matrix.separate_cells(), covariates, subjects, names)
    samples = SignatureSamples(cohort, expression, model, trend=cohort.scale == "counts")
    genes = build_gene_statistics(samples)
    if not genes["t"].any():
        raise InputError(
            t"With its {subjects.max() + 1} subjects, {resolved.origin}, {cohort.name} has no replication "
            t"left for {contrast}. Remove terms from the design. {NO_SUBJECTS_ADVICE}",
            "design",
        )
    notes = [f"{cohort.name}: {note}" for note in (*notes, *matrix.notes)]
    if not any(variable.column == resolved.paired_column for term in terms for variable in term):
        notes += resolved.format_notes(cohort.name)
    return Signature(
        genes,
        _restore_column_name(contrast),
        _select_two_groups(samples, matrix, contrast, compared) if contrast.is_two_group else samples,
        analysis_notes=tuple(notes),
        **cohort.get_provenance(),
    )


def _get_sheet(cohort: Cohort) -> pd.DataFrame:
    """Return the sample sheet as strings, with the column `sample`. One object block is quickest to index."""
    sheet = cohort.samples.assign(sample=cohort.samples.index).astype(str)
    return pd.DataFrame(sheet.to_numpy(object, na_value=""), sheet.index, sheet.columns, dtype=object)


def _restore_column_name(contrast: Contrast) -> Contrast:
    column = "group" if contrast.column == "original_group" else contrast.column
    return replace(contrast, column=column, inner=contrast.inner and _restore_column_name(contrast.inner))


def _get_default_contrast(cohort: Cohort, design: str | None) -> Contrast:
    if cohort.contrast is None:
        raise InputError(
            t"{cohort.name} has no case and control groups, so its design needs "
            t"{Hint(contrast='COLUMN,NUMERATOR,DENOMINATOR')}.",
            "contrast",
        )
    contrast = resolve_contrast(cohort.contrast, cohort.samples)
    columns = {
        variable.column for term in _parse_terms(design, cohort.samples, contrast) for variable in term
    }
    return Contrast("group", ("case",), ("control",)) if "group" in columns else contrast


def _parse_terms(design: str | None, sheet: pd.DataFrame, contrast: Contrast) -> list[Term]:
    if design is None:
        return []
    tested = {part.column for part in contrast.parts}

    def resolve_column(name: str) -> str:
        return name if name in tested else str(get_user_column(sheet, name).name)

    return [
        tuple(variable._replace(column=resolve_column(variable.column)) for variable in term)
        for term in parse_formula(design, map(str, sheet.columns))
    ]


def _drop_samples_without_value(
    sheet: pd.DataFrame, contrast: Contrast, name: str
) -> tuple[pd.DataFrame, list[str]]:
    notes = []
    for part in contrast.parts:
        column = sheet[part.column]
        others = set(column) - {*part.numerator, *part.denominator}
        is_missing = column.isin(
            [cell for cell in others if normalize_text(cell) in MISSING_VALUES]
        ).to_numpy()
        if is_missing.all():
            raise InputError(f"The column {part.column!r} of {name} is empty.", "contrast")
        if is_missing.any():
            names = format_items(sheet.index[is_missing])
            notes.append(f"Samples with no value in column {part.column!r} are left out: {names}.")
            sheet = sheet[~is_missing]
    return sheet, notes


def _check_cell_sizes(sheet: pd.DataFrame, contrast: Contrast, name: str) -> None:
    """Check the sample counts of a slope or an interaction."""
    if contrast.is_two_group:
        return
    if len(sheet) < 2 * MIN_GROUP_SIZE:
        raise InputError(f"{name} has {len(sheet)} samples, and {contrast} needs {2 * MIN_GROUP_SIZE}.")
    parts = [part for part in contrast.parts if part.numerator]
    for sides in product(*((part.numerator, part.denominator) for part in parts)):
        masks = [sheet[part.column].isin(side) for part, side in zip(parts, sides, strict=True)]
        if masks and (count := np.all(masks, axis=0).sum()) < MIN_CELL_SIZE:
            raise InputError(
                f"{name} has {count} samples with {' and '.join(map(format_items, sides))}. An interaction "
                f"needs {MIN_CELL_SIZE} of each combination.",
                "contrast",
            )


def _check_estimable(matrix: DesignMatrix, contrast: Contrast, name: str) -> np.ndarray:
    """Return the covariates, or raise an InputError that names the terms at fault."""
    rows = np.arange(len(matrix.predictor))
    confounded = matrix.find_confounded_terms(rows)
    contrast = _restore_column_name(contrast)
    if confounded == [matrix.tested_term]:
        raise InputError(f"In {name}, {contrast} cannot be estimated: its values do not vary.", "contrast")
    if confounded:
        terms = format_items(term.replace("original_group", "group") for term in confounded)
        advice = (
            "An interaction needs samples in every combination of its columns."
            if any(":" in term for term in confounded)
            else "No analysis can separate their effects, and without that term the contrast includes both."
        )
        raise InputError(
            f"In {name}, {contrast} cannot be estimated: it is confounded with {terms}. {advice}", "design"
        )
    covariates = matrix.select_covariates(rows)
    if (coefficient_count := covariates.shape[1] + 2) > len(rows) - MIN_RESIDUAL_DF:
        raise InputError(
            f"The terms {format_items(matrix.blocks, 10)} need {coefficient_count} coefficients, too many "
            f"for the {len(rows)} samples of {name}. Remove a term from the design.",
            "design",
        )
    return covariates


def _select_two_groups(
    samples: SignatureSamples, matrix: DesignMatrix, contrast: Contrast, rows: np.ndarray
) -> SignatureSamples | None:
    """Return the compared arms as cases and controls; None if only other arms make them comparable."""
    if matrix.find_confounded_terms(rows):
        return None
    is_case = matrix.predictor[rows] == 1
    expression = samples.expression if len(rows) == len(samples.expression) else samples.expression.iloc[rows]
    cohort = samples.cohort.select_samples(expression.index)
    sheet = cohort.samples
    if "group" in sheet and "original_group" not in sheet:
        sheet = sheet.rename(columns={"group": "original_group"})
    sheet = sheet.assign(group=np.where(is_case, "case", "control"))
    cohort = cohort.replace_sheet(sheet, _restore_column_name(contrast))
    design = replace(samples.design.take(rows), predictor=is_case, covariates=matrix.select_covariates(rows))
    return replace(samples, cohort=cohort, expression=expression, design=design)
