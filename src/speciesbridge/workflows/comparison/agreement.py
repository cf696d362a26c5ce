"""Agreement statistics, genome-wide and on the genes that pass Seok's and Takao's filters."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from speciesbridge.stats import agreement
from speciesbridge.stats.concordance import compute_concordance
from speciesbridge.stats.permutation import compute_upper_tail_p, normalize_columns
from speciesbridge.stats.summary_tests import compute_one_sided_p, compute_simes_p
from speciesbridge.workflows.comparison.prepared_cohort import PreparedCohort

Row = dict[str, Any]

_SEOK_ROWS = ("seok_r", "seok_r2", "seok_same_sign")
_TAKAO_ROWS = ("takao_rho", "takao_same_sign")
_TESTED_ROWS = ("cosine", "sign_agreement", "c_score", "d_score")
STATISTICS = (*_SEOK_ROWS, *_TAKAO_ROWS, *_TESTED_ROWS)
_MIN_SELECTED_GENES = 10
_UNTESTED_REASON = "No p-value: the labels chose these genes. The cosine tests agreement over all genes."


def build_untested_rows(statistics: Iterable[str], genes: int, reason: str, *values: Any) -> list[Row]:
    """Build rows that give the `reason` for having no p-value or, without `values`, no value either."""
    pairs = zip_longest(statistics, values, fillvalue=np.nan)
    return [{"statistic": name, "value": value, "genes": genes, "reason": reason} for name, value in pairs]


def select_genes(source: PreparedCohort, target: PreparedCohort) -> pd.DataFrame:
    """By shared gene, whether it passes Seok's and Takao's filters. Both require log2 fold changes."""
    seok = agreement.select_seok_genes(target.effect, target.genes["q"].to_numpy())
    takao = agreement.select_takao_genes(
        source.effect, source.genes["p"].to_numpy(), target.effect, target.genes["p"].to_numpy()
    )
    seok &= not _describe_missing_filter_input(target)
    takao &= not (_describe_missing_filter_input(source) or _describe_missing_filter_input(target))
    return pd.DataFrame({"gene": source.genes.index, "seok": seok, "takao": takao})


def correlate_selected_genes(
    source: PreparedCohort, target: PreparedCohort, selected: pd.DataFrame
) -> Iterator[Row]:
    """Yield Pearson's r on Seok's genes and Spearman's ρ on Takao's, each with its same-sign fraction."""
    for rule, names, cohorts in (("Seok", _SEOK_ROWS, [target]), ("Takao", _TAKAO_ROWS, [source, target])):
        is_selected = selected[rule.lower()].to_numpy()
        effects, count = (source.effect[is_selected], target.effect[is_selected]), int(is_selected.sum())
        if causes := list(filter(None, map(_describe_missing_filter_input, cohorts))):
            reason = f"{rule}'s rule needs fold changes and p-values, but {causes[0]}."
            yield from build_untested_rows(names, 0, reason)
        elif count < _MIN_SELECTED_GENES:
            reason = f"{rule}'s rule keeps {count} genes, and a correlation needs {_MIN_SELECTED_GENES}."
            yield from build_untested_rows(names, count, reason)
        else:
            r = (agreement.compute_pearson if rule == "Seok" else agreement.compute_spearman)(*effects)
            values = [*([r, r**2] if rule == "Seok" else [r]), np.mean(effects[0] * effects[1] > 0)]
            yield from build_untested_rows(names, count, _UNTESTED_REASON, *values)


def run_permutation_tests(source: PreparedCohort, target: PreparedCohort) -> dict[str, Row]:
    """Test AGDEX's cosine and sign agreement and CAMO's scores, one-sided, in each cohort in turn."""
    effects, cohorts = (source.effect, target.effect), {"target": target, "source": source}
    values = [agreement.compute_cosine(*effects), agreement.compute_sign_agreement(*effects), np.nan, np.nan]
    causes = [each.incomplete_reason for each in (source, target) if each.incomplete_reason]
    if not causes:
        values[2:] = np.concatenate(
            compute_concordance(source.posteriors, target.posteriors, _select_all(source))
        )
    columns: dict[str, np.ndarray] = {}
    common: Row = {"genes": len(source.genes), "reason": ""}
    for (role, tested), fixed in zip(cohorts.items(), (source, target), strict=True):
        agdex_p = np.full(2, np.nan)
        if tested.design:
            agdex_p = compute_upper_tail_p(_compute_permuted_agreement(tested, fixed.effect))
            common[f"smallest_p_{role}"] = 1 / len(tested.permutation_contrasts)
        else:
            common["reason"] = f"Shuffling labels needs samples, and {tested.name} has only gene statistics."
        columns[f"p_{role}"] = np.append(agdex_p, compute_overall_concordance_p(tested, fixed))
    columns |= {"p_value": np.maximum(columns["p_target"], columns["p_source"]), "value": np.array(values)}
    rows = {
        name: {"statistic": name, **common, **{key: column[index] for key, column in columns.items()}}
        for index, name in enumerate(_TESTED_ROWS)
    }
    for name in _TESTED_ROWS[2:] if causes else ():
        rows[name]["reason"] = f"The c-score and the d-score need a test of every gene, but {causes[0]}."
    return rows


def compute_overall_concordance_p(tested: PreparedCohort, fixed: PreparedCohort) -> np.ndarray:
    """Return p for the concordance and the discordance of all genes; NaN if `tested` has no p-values.

    The permuted statistic is the correlation of the labels with each cell's weighted sum of the genes. It
    linearizes the difference between the numerators of the c-score and the d-score.
    """
    if tested.design:
        scores = tested.residuals.combine_genes(fixed.signed_weights * tested.normalized_scale)
        return compute_upper_tail_p(
            tested.permutation_contrasts @ normalize_columns(scores[:, None]) * [1, -1]
        )
    if not tested.has_p_values:
        return np.full(2, np.nan)
    return np.concatenate(
        [compute_table_concordance_p(tested, fixed, _select_all(tested), s) for s in (1, -1)]
    )


def compute_table_concordance_p(
    tested: PreparedCohort, fixed: PreparedCohort, members: sparse.csr_array, sign: int
) -> np.ndarray:
    """By set, Simes' p that some gene of `tested` changes in the direction of `sign * fixed.effect`."""
    # The q-values of a filtered table account for the genes that it omits, and its p-values do not.
    p = tested.genes["q" if tested.is_filtered else "p"].to_numpy()
    return compute_simes_p(compute_one_sided_p(tested.effect, p, sign * fixed.effect), members)


def _compute_permuted_agreement(permuted: PreparedCohort, fixed_effect: np.ndarray) -> np.ndarray:
    """For each permutation, the cosine and the sign agreement of its effects with `fixed_effect`."""
    cosines = agreement.compute_permuted_cosines(
        permuted.permutation_contrasts, permuted.residuals, fixed_effect
    )
    signs = permuted.arrays.get_permuted_signs()
    return np.column_stack(
        [cosines, agreement.compute_permuted_sign_agreement(signs, permuted.rows, fixed_effect)]
    )


def _select_all(cohort: PreparedCohort) -> sparse.csr_array:
    count = len(cohort.genes)
    return sparse.csr_array((np.ones(count), np.arange(count), [0, count]), (1, count))


def _describe_missing_filter_input(cohort: PreparedCohort) -> str:
    if not cohort.has_p_values:
        return cohort.incomplete_reason
    if cohort.has_log2_effects:
        return ""
    signature = cohort.signature.signature
    return f"{cohort.name} is " + (
        "z-scored" if signature.scale == "zscore" else f"in {signature.effect_unit}"
    )
