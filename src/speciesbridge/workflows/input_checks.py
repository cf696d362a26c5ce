"""The checks of a run's inputs, which need no labeling. `report.check_messages.verdict` words them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from speciesbridge.errors import InputError, format_with_suggestions
from speciesbridge.hints import Hint
from speciesbridge.inference.source_design import check_source_design
from speciesbridge.inference.tissue import check_tissue
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.signature import Signature
from speciesbridge.model.verdict import Check
from speciesbridge.preprocessing.groups import find_column
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.workflows.inputs import Source, check_inputs
from speciesbridge.workflows.options import PairOptions


def check_sources(signatures: Iterable[MappedSignature], options: PairOptions) -> list[Check]:
    """Check each source's groups against its batch columns and sex."""
    return [check for each in signatures for check in check_source_design(each.signature, options.phenotypes)]


def check_tissues(signatures: Iterable[MappedSignature], target: Cohort, options: PairOptions) -> list[Check]:
    """Compare each source's tissue with that of `target`. Strata with the same outcome share one check."""
    groups: dict[tuple[str, str, bool | None], list[Check]] = {}
    for signature in (each.signature for each in signatures):
        check = check_tissue(
            signature, target, cross_tissue=options.cross_tissue, orthologs=options.orthologs
        )
        name = signature.name
        if signature.stratum:
            name = name.removesuffix(f", {' '.join(signature.stratum)}")
        groups.setdefault((name, check.code, check.details.get("is_different")), []).append(check)
    outcome_counts = Counter(name for name, *_ in groups)
    return [
        _rename_source(
            checks[0], name if outcome_counts[name] == 1 else "; ".join(x.details["source"] for x in checks)
        )
        for (name, *_), checks in groups.items()
    ]


def _rename_source(check: Check, name: str) -> Check:
    details = check.details | {"source": name}
    if details.get("without_levels") == check.details["source"]:
        details["without_levels"] = name
    return replace(check, details=details)


def check_sources_and_targets(sources: list[Source], targets: Sequence[Source], options: PairOptions) -> None:
    """Run `check_inputs` for each of several targets, signatures included, and check the named columns."""
    for target in targets:
        check_inputs(sources, target, replace(options, subject=None), accepts_signature=True)
    # The subject column has to be in only one sheet of the whole run.
    check_inputs([*sources, *targets], None, options)
    check_phenotype_columns([*sources, *targets], options)


def check_phenotype_columns(datasets: Iterable[Cohort | Signature | None], options: PairOptions) -> None:
    """Raise an InputError if one of `options.phenotypes` is in no sample sheet of `datasets`."""
    cohorts = (each.cohort if isinstance(each, Signature) else each for each in datasets)
    sheets = [cohort.samples for cohort in cohorts if cohort]
    if missing := [x for x in options.phenotypes if all(find_column(sheet, x) is None for sheet in sheets)]:
        columns = [str(column) for sheet in sheets for column in sheet]
        names = format_with_suggestions([str(name) for name in missing], columns)
        raise InputError(f"No sample sheet has the phenotype column {names}.", "phenotypes")


def check_covariates_apply(targets: Sequence[Cohort | Signature], options: PairOptions) -> None:
    """Raise an InputError if `options.covariates` is set and every target is already fitted."""
    fitted = [target for target in targets if isinstance(target, Signature)]
    if options.covariates and len(fitted) == len(targets):
        has_samples = fitted[0].cohort is not None
        advice = "Add the columns to its design." if has_samples else "Adjusting needs expression by sample."
        raise InputError(
            t"{Hint(covariates=...)} cannot adjust {fitted[0].name}, whose statistics are already fitted. "
            t"{advice}",
            "covariates",
        )


def describe_unadjusted_targets(targets: Iterable[Cohort | Signature], options: PairOptions) -> list[str]:
    """Return a note for each target that `options.covariates` does not adjust."""
    return [
        f"The covariates do not adjust {target.name}, whose statistics are already fitted."
        for target in targets
        if options.covariates and isinstance(target, Signature)
    ]
