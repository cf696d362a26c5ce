"""The score of a source against a labeled target, and whether it is credible."""

from typing import NamedTuple

import numpy as np

from speciesbridge.stats.agreement import compute_contrast_cosines, compute_cosine
from speciesbridge.workflows.comparison.agreement import compute_overall_concordance_p
from speciesbridge.workflows.comparison.prepared_cohort import PreparedCohort
from speciesbridge.workflows.comparison.ranking import MAX_P, SourceScore

MIN_COSINE = 0.2
_MAX_PANEL_FRACTION = 1 / 3  # of the target's genes


class ConcordanceTest(NamedTuple):
    """One cohort's test of concordance with the other. `p` is NaN if the cohort allows no test."""

    p: float
    description: str
    failure: str


def run_concordance_test(tested: PreparedCohort, fixed: PreparedCohort) -> ConcordanceTest:
    """Test `tested` by permuting its labels or, without samples, from its genes' p-values."""
    p = float(compute_overall_concordance_p(tested, fixed)[0])
    if np.isnan(p):
        return ConcordanceTest(p, f"no test in {tested.name}, which has no p-values", "")
    if tested.design is None:
        return build_concordance_test(p, f"from the gene p-values of {tested.name}")
    test = build_concordance_test(p, f"on shuffling the labels of {tested.name}")
    if (count := tested.design.permutation_count) < 1 / MAX_P:
        return test._replace(failure=f"{tested.name} has only {count} labellings, too few for p ≤ {MAX_P}.")
    return test


def build_concordance_test(p: float, method: str) -> ConcordanceTest:
    description = f"p = {p:.2g} {method}"
    return ConcordanceTest(p, description, f"The agreement could be chance: {description}." * (p > MAX_P))


def score_by_cosine(
    source: PreparedCohort, target: PreparedCohort, target_test: ConcordanceTest | None = None
) -> SourceScore:
    """Score by the cosine over the shared genes. `target_test` replaces the test of the target.

    The tests are those of concordance, since the cosine's is scale-invariant and has little power for strong
    effects. Unrelated strong effects correlate weakly, so the score must also reach `MIN_COSINE`.
    """
    factor = _compute_panel_factor(source, target)
    score = factor * float(compute_cosine(source.effect, target.effect))
    tests = [target_test or run_concordance_test(target, source), run_concordance_test(source, target)]
    failures = [test.failure for test in tests if test.failure]
    if score < MIN_COSINE:
        failures = [f"It shares too little of the response: the cosine is below {MIN_COSINE}."]
    if source.is_filtered and target.is_filtered:
        failures.insert(0, "Both tables list only significant genes, which inflates their agreement.")
    elif not (source.has_p_values or target.has_p_values):
        failures.insert(0, "Neither list has p-values or samples, so their agreement cannot be tested.")
    evidence = (
        f"Over {len(source.genes):,} shared genes the effects have a cosine of {score:.2f}"
        + f", after a correction by {factor:.2f} for a panel of responsive genes" * (factor < 1)
        + f" ({MIN_COSINE} is needed). Their concordance has {tests[0].description}, and "
        f"{tests[1].description} (at most {MAX_P} is needed)."
    )
    designs = [cohort.design for cohort in (source, target) if cohort.design]
    replicates = compute_contrast_cosines(
        source.bootstrap_contrasts,
        target.bootstrap_contrasts,
        source.residuals,
        target.residuals,
    )
    return SourceScore(
        source=source.name,
        score=score,
        bootstrap_scores=factor * replicates,
        degrees_of_freedom=min((design.degrees_of_freedom for design in designs), default=0),
        gene_count=len(source.genes),
        failures=tuple(failures),
        evidence=evidence,
        has_high_score=score >= MIN_COSINE,
        p_target=float(np.nan_to_num(tests[0].p)),
    )


def _compute_panel_factor(source: PreparedCohort, target: PreparedCohort) -> float:
    """Return the factor, at most 1, that removes the advantage of listing only responsive genes.

    It is the first-order correction of a correlation for range restriction: the complete cohort's root mean
    square effect over all of its genes, divided by that over the panel.
    """
    is_panel = source.is_filtered or len(source.genes) < _MAX_PANEL_FRACTION * len(target.signature.genes)
    if not is_panel and not target.is_filtered:
        return 1.0
    complete = source if target.is_filtered else target
    variance_ratio = (complete.signature.genes["effect"] ** 2).mean() / np.mean(complete.effect**2)
    return min(1.0, float(np.sqrt(variance_ratio)))
