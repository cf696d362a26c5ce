"""Whether a source may be ranked by its score: its tissue and its batch structure."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import pandas as pd

from speciesbridge.inference.tissue import check_tissue
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.signature import Signature
from speciesbridge.model.verdict import Check
from speciesbridge.preprocessing.tissues import get_expression_levels
from speciesbridge.report.check_messages.verdict import describe_check
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.workflows.comparison.options import CompareOptions

type Tissue = Literal["same", "likely same", "unknown", "different"]

_RESPONSIVE_GENE_COUNT = 300
_LOW_FRACTION = 1 / 3
_MAX_LOW_RESPONSIVE_FRACTION = _LOW_FRACTION / 2  # half of that of random genes


class SourceChecks(NamedTuple):
    """`failures` exclude the source. `is_unconfirmed` does if one of a confirmed tissue scores well."""

    failures: tuple[str, ...] = ()
    tissue: Tissue = "same"
    is_unconfirmed: bool = False
    notes: tuple[str, ...] = ()


def check_sources_against_target(
    sources: Sequence[MappedSignature],
    design_checks: Sequence[list[Check]],
    target: Cohort | Signature,
    options: CompareOptions,
) -> Iterator[SourceChecks]:
    """Compare each source's tissue with the target's, and add the result to its `design_checks`."""
    for source, checks in zip(sources, design_checks, strict=True):
        tissue_check = check_tissue(
            source.signature, target, cross_tissue=options.cross_tissue, orthologs=options.orthologs
        )
        tissue: Tissue
        if tissue_check.code == "tissue":
            checks = [*checks, tissue_check]
        if tissue_check.details.get("is_different"):
            tissue = "different"
        elif tissue_check.details.get("is_confirmed"):
            tissue = "same"
        else:
            tissue = "likely same" if _has_expressed_response(source, target) else "unknown"
        yield SourceChecks(
            failures=tuple(" ".join(describe_check(check)) for check in checks if not check.passed),
            tissue=tissue,
            is_unconfirmed=tissue == "unknown" and not options.cross_tissue,
            notes=tuple(describe_check(check)[0] for check in checks if check.code == "source_sex_mismatch"),
        )


def combine_checks(checks: Sequence[SourceChecks]) -> SourceChecks:
    """Return the median outcome over several targets, so that a source fails only if it does for most."""
    return sorted(checks, key=lambda each: (bool(each.failures), each.is_unconfirmed))[(len(checks) - 1) // 2]


def _has_expressed_response(source: MappedSignature, target: Cohort | Signature) -> bool:
    """Whether the source's most significant genes are well expressed in the target.

    That is evidence for one tissue. The converse is not evidence for two, as induced genes may start low.
    """
    if (levels := get_expression_levels(target)) is None:
        return False
    quantiles: pd.Series = levels[levels > -float("inf")].rank(pct=True)
    t = source.genes["t"].reindex(quantiles.index).dropna()
    is_low = quantiles[t.abs().nlargest(_RESPONSIVE_GENE_COUNT).index] < _LOW_FRACTION
    return bool(is_low.mean() < _MAX_LOW_RESPONSIVE_FRACTION)
