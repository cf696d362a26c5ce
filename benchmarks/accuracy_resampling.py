"""The default method on resamples of real cohorts, and its constants chosen leaving one disease out."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy_cohorts import list_pairs
from accuracy_metrics import FAILED_F, RECOVERED_F, average_by_target
from accuracy_pairs import ScoredPair, build_pair, format_count, format_mean
from timing import print_table

from speciesbridge.inference import verdict
from speciesbridge.inference.gene_calls import call_genes
from speciesbridge.methods.anchored.labeling import label_anchored
from speciesbridge.methods.anchored.threshold import estimate_threshold
from speciesbridge.methods.protocol import MethodSettings

ADDITIONAL_PAIRS = (
    ("mouse_infection_GSE20524", "human_burn_GSE37069"),
    ("mouse_sepsis_GSE38531", "human_trauma_GSE36809"),
    ("mouse_toxoplasma_GSE119855", "human_tb_hiv_GSE107104"),
    ("mouse_kidney_uuo_GSE118339", "human_rcc_TCGA_KIRC"),
    ("human_prostate_TCGA_PRAD", "human_prostate_GSE3325"),
    ("human_prostate_GSE3325", "human_prostate_TCGA_PRAD"),
    ("human_arthritis_ra_GSE55235", "human_arthritis_ra_GSE55457"),
    ("human_arthritis_ra_GSE55457", "human_arthritis_ra_GSE55235"),
)
SD_RATIO_GRID = (1.0, 1.3, 1.7, 2.2)
CORRELATION_GRID = (0.6, 0.7, 0.8, 0.85, 0.9, 0.95)
# MIN_AGREEMENT, MIN_SEPARATION, SMALL_SAMPLE_PRODUCT
VERDICT_GRID = list(itertools.product((0.1, 0.15, 0.2), (1.8, 2.0, 2.2, 2.5), (200, 300, 400, 600)))
MAX_NULL_RATE = 0.08


def draw_resamples(is_case: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the kind and the rows of each resample that the cohort is large enough for."""
    cases, controls = np.flatnonzero(is_case), np.flatnonzero(~is_case)
    case_count, control_count = min(len(cases), 60), min(len(controls), 60)
    designs = [
        ("Whole", len(cases), len(controls), True),
        *[("Mostly cases", case_count, max(4, case_count // 6), case_count >= 12)] * 2,
        ("Mostly controls", max(4, control_count // 6), control_count, control_count >= 12),
        ("7 against 7", 7, 7, len(is_case) >= 24),
        ("Controls only", 0, len(controls), control_count >= 12),
        ("Controls only", 0, 14, control_count >= 18),
        ("Patients only", len(cases), 0, case_count >= 12),
        ("Patients only", 14, 0, case_count >= 18),
    ]
    for kind, case_size, control_size, is_possible in designs:
        if is_possible:
            yield (
                kind,
                np.sort(np.r_[rng.permutation(cases)[:case_size], rng.permutation(controls)[:control_size]]),
            )


def measure_run(kind: str, pair: ScoredPair) -> dict:
    problem, settings = pair.problem, MethodSettings()
    labeling = label_anchored(problem, settings)
    assessment = verdict.assess_labeling(problem, labeling)
    continuous_problem = replace(problem, target=replace(problem.target, is_continuous=True))
    vars(continuous_problem)["panel"] = problem.panel  # it does not depend on is_continuous
    continuous = verdict.assess_labeling(continuous_problem, labeling)
    run = assessment.evidence | {
        "kind": kind,
        "disease": pair.disease,
        "target": pair.target_name,
        "supported": assessment.supported,
        "sample_count": len(pair.is_case),
        "group_size": np.bincount(labeling.is_case, minlength=2).min(),
        "passes_other_checks": all(
            c.passed for c in assessment.checks if c.code not in ("agreement", "separation")
        ),
        "continuous_supported": continuous.supported,
        "continuous_correlation": continuous.evidence["correlation"]
        * all(c.passed for c in continuous.checks if c.code != "source_correlation"),
    }
    if pair.is_case.all() or not pair.is_case.any():
        return run
    for sd_ratio in SD_RATIO_GRID:
        threshold = estimate_threshold(
            labeling.score, problem.panel.sample_weights, problem.target.known, sd_ratio
        )
        run[sd_ratio] = pair.compute_signed_f(labeling.score > threshold)
    calls = call_genes(problem, labeling, settings) if assessment.supported else None
    samples = pd.DataFrame({"probability": labeling.probability, "is_case": pair.is_case})
    return run | pair.score_calls(calls) | {"f": pair.compute_signed_f(labeling.is_case), "samples": samples}


def select_without_disease(
    runs: pd.DataFrame, outcomes: pd.DataFrame, compute_objective: Callable[[pd.DataFrame], pd.Series]
) -> pd.Series:
    """For each run, return its outcome under the column that is best on the runs of all other diseases."""
    parts = []
    for _, held_out in runs.groupby("disease"):
        best = compute_objective(outcomes.loc[runs.index.difference(held_out.index)]).idxmax()
        parts.append(outcomes.loc[held_out.index, best])
    return pd.concat(parts).reindex(runs.index)


def compute_support(runs: pd.DataFrame, agreement: float, separation: float, product: int) -> pd.Series:
    with patch.multiple(verdict, MIN_SEPARATION=separation, SMALL_SAMPLE_PRODUCT=product):
        sizes = runs[["breadth", "sample_count", "group_size"]].to_numpy()
        min_separations = list(itertools.starmap(verdict.compute_min_separation, sizes))
    return (
        runs["passes_other_checks"]
        & (runs["agreement"] >= agreement)
        & (runs["separation"] >= min_separations)
    )


def print_labels_and_calls(runs: pd.DataFrame) -> None:
    runs = runs[runs["samples"].notna()]

    def compute_mean_f(scores: pd.DataFrame) -> pd.Series:
        return scores.groupby([runs["kind"], runs["target"]]).mean().groupby("kind").mean().mean()

    runs = runs.assign(held_out=select_without_disease(runs, runs[list(SD_RATIO_GRID)], compute_mean_f))
    rows = []
    for kind, part in runs.groupby("kind", sort=False):
        means = [average_by_target(part, column) for column in ("f", "held_out", 1.3, "delivered_f")]
        rows.append(
            [kind, format_count(part["supported"]), *map(format_mean, [*means, part["confirmed"].mean()])]
        )
    print_table(
        ["Target", "Supported", "Signed F", "Held out", "At ratio 1.3", "Delivered F", "Confirmed calls"],
        rows,
    )


def print_support(runs: pd.DataFrame) -> None:
    outcome = runs["kind"].mask(runs["f"] >= RECOVERED_F, "Recovered").mask(runs["f"] < FAILED_F, "Failed")
    names = ["Recovered", "Failed", "Patients only", "Controls only"]

    def compute_objective(is_supported: pd.DataFrame) -> pd.Series:
        recovered, failed, patients, controls = (
            is_supported[outcome.loc[is_supported.index] == name].mean() for name in names
        )
        return recovered - 0.3 * failed - 10 * controls - 5 * (patients - MAX_NULL_RATE).clip(lower=0)

    grid = pd.concat([compute_support(runs, *constants) for constants in VERDICT_GRID], axis=1)
    held_out = select_without_disease(runs, grid, compute_objective)
    print_table(
        ["Supported when", "Shipped constants", "Held out"],
        (
            [name, *(format_count(each[outcome == name]) for each in (runs["supported"], held_out))]
            for name in names
        ),
    )


def print_continuous_support(runs: pd.DataFrame) -> None:
    def compute_objective(is_supported: pd.DataFrame) -> pd.Series:
        rates = is_supported.groupby(runs["kind"]).mean()
        return rates.loc["Patients only"] - (rates.loc["Controls only"] > MAX_NULL_RATE)

    grid = pd.DataFrame({minimum: runs["continuous_correlation"] >= minimum for minimum in CORRELATION_GRID})
    columns = (runs["continuous_supported"], select_without_disease(runs, grid, compute_objective), grid[0.6])
    print_table(
        ["Supported with all_patients", "Shipped constants", "Held out", "At correlation 0.6"],
        (
            [kind, *(format_count(each[runs["kind"] == kind]) for each in columns)]
            for kind in ("Patients only", "Controls only")
        ),
    )


def print_calibration(runs: pd.DataFrame) -> None:
    samples = pd.concat(
        run.samples.assign(supported=run.supported)
        for run in runs.loc[runs["samples"].notna(), ["samples", "supported"]].itertuples()
    )
    bins = pd.cut(samples["probability"], [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])
    rows = []
    for interval, part in samples.groupby(bins, observed=True):
        cells = [f"{each['is_case'].mean():.2f} of {len(each):,}" for each in (part, part[part["supported"]])]
        rows.append([f"{interval.left:g} to {interval.right:g}", *cells])
    print_table(["Probability", "Cases, all runs", "Cases, supported runs"], rows)


def measure_runs() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    pairs = itertools.starmap(build_pair, [*list_pairs(), *ADDITIONAL_PAIRS])
    return pd.DataFrame(
        measure_run(kind, pair.select_samples(rows))
        for pair in pairs
        for kind, rows in draw_resamples(pair.is_case, rng)
    )


def print_tables(runs: pd.DataFrame) -> None:
    print_labels_and_calls(runs)
    print_support(runs)
    print_continuous_support(runs)
    print_calibration(runs)


if __name__ == "__main__":
    print_tables(measure_runs())
