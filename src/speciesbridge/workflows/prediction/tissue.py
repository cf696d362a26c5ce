"""Whether a reference is confirmed to be of the source's tissue."""

from speciesbridge.errors import InputError, format_items
from speciesbridge.hints import Hint
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.prediction_record import TissueMatch
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.workflows.input_checks import check_tissues
from speciesbridge.workflows.translation.options import TranslateOptions


def match_tissue(cohort: Cohort, signatures: list[MappedSignature], options: TranslateOptions) -> TissueMatch:
    """Compare `cohort` with each source. A different tissue is an InputError without `cross_tissue`."""
    checks = [check for check in check_tissues(signatures, cohort, options) if check.code == "tissue"]
    if failed := next((check for check in checks if not check.passed), None):
        examples = format_items(failed.details["source_genes"] + failed.details["target_genes"], 6)
        raise InputError(
            t"The reference {cohort.name} and {failed.details['source']} appear to be different tissues: "
            t"{failed.observed:.0%} of the genes that one expresses most are weak or absent in the other "
            t"({examples}). Use a reference of the source's tissue or, if the difference is intended, give "
            t"{Hint(cross_tissue=True)}.",
            "reference",
        )
    if any(check.details["is_different"] for check in checks):
        return "different"
    return "same" if any(check.details["is_confirmed"] for check in checks) else "unknown"
