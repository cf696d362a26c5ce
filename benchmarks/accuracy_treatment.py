"""Calibration of `assess_treatment`: its estimate, interval, p-value and calls, where the truth is known.

Diseased animals are split at random into a disease and a treated arm, and a share of the response is
subtracted from the treated arm. Name `simulated`, `real` or `human_weighted` to measure only that. The last
two read the real cohorts.
"""

import sys

import numpy as np
import pandas as pd
from accuracy_cohorts import load_cohort

import speciesbridge as sb
from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.signatures.mapping import map_expression, map_signature
from speciesbridge.stats.blas import limit_blas_threads
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.stats.fdr import MAX_Q
from speciesbridge.stats.reversal import ArmDesign, Reversal, ReversalModel
from speciesbridge.workflows.treatment.human_weighting import estimate_weighted_reversal
from speciesbridge.workflows.treatment.statuses import classify_features, fit_features, fit_pathways

REAL_NAMES = (
    "mouse_tb_GSE137092 mouse_infection_GSE20524 mouse_nafld_lidpad_Low2024 mouse_nafld_hfd_GSE122348 "
    "mouse_injury_pooled_GSE7404 mouse_pneumonia_pao1_aso_Cheng mouse_ad_5xfad_GSE140286 "
    "mouse_diabetes_stz_GSE161693 human_rcc_TCGA_KIRC human_sepsis_GSE13904 human_burn_GSE37069"
).split()
HUMAN_WEIGHTED_PAIRS = (  # the source, the target, and the target's outcome if that is not its groups
    ("mouse_infection_GSE20524", "human_sepsis_GSE13904", None),
    ("mouse_injury_pooled_GSE7404", "human_trauma_GSE36809", None),
    ("mouse_tb_GSE137092", "human_tb_GSE19439", None),
    ("mouse_nafld_lidpad_Low2024", "human_nafld_GSE135251", "nas_score"),
    ("mouse_nafld_hfd_GSE122348", "human_nafld_GSE135251", "nas_score"),
    ("mouse_nafld_lidpad_Low2024", "human_nafld_GSE135251", None),
)
ARM_SIZES = (3, 4, 6, 8)
HUMAN_WEIGHTED_ARM_SIZE = 5
GENE_COUNT = 3000


def build_design(arm_size):
    return ArmDesign(np.repeat(np.arange(3), arm_size), np.arange(3 * arm_size), np.empty((3 * arm_size, 0)))


def draw_splits(expression, is_case, arm_size, rng, repeats):
    """Yield the values of random control, disease and treated arms, if the cohort is large enough."""
    cases, controls = expression.to_numpy()[is_case], expression.to_numpy()[~is_case]
    for _ in range(repeats if arm_size <= min(len(controls), len(cases) // 2) else 0):
        yield np.vstack([rng.permutation(controls)[:arm_size], rng.permutation(cases)[: 2 * arm_size]])


def compute_response(expression, is_case):
    return (expression[is_case].mean() - expression[~is_case].mean()).to_numpy()


def measure_split(values, arm_size, response, rng, members=None):
    """Yield a row for each planted share. `values` holds the control, disease and treated arms in order."""
    design = build_design(arm_size)
    for share in (0.0, 0.5):
        planted = values - share * np.outer(design.arms == 2, response)
        row = ReversalModel(planted, design, 200, rng).estimate_reversal()._asdict()
        if not share:
            # With the arms in reverse order, the "controls" are diseased too, so there is no response.
            null = ReversalModel(values[::-1], design, 20, rng).estimate_reversal()
            row["null_response"] = null.response_p_value < 0.05
            fits = fit_features(planted, design, trend=False)
            row["genes"] = (classify_features(fits, "effect")["status"] == "rescued").sum()
            if members is not None:
                pathways = classify_features(fit_pathways(planted, design, members, fits), "effect")
                row["pathways"] = (pathways["status"] == "rescued").sum()
        yield row | {"arm_size": arm_size, "share": share}


def run_simulations(rng, repeats=200):
    """Genes share five factors. Diseased animals vary in severity, and are noisier than the controls."""
    for arm_size in ARM_SIZES:
        is_diseased = np.repeat([0, 1, 1], arm_size)
        for _ in range(repeats):
            response = rng.normal(size=GENE_COUNT) * (rng.random(GENE_COUNT) < 0.15)
            noise = rng.normal(size=(len(is_diseased), 5)) @ rng.normal(0, 0.3, (5, GENE_COUNT))
            noise += rng.normal(size=noise.shape)
            noise *= np.outer(0.25 + 0.1 * is_diseased, rng.lognormal(0, 0.3, GENE_COUNT))
            severity = is_diseased * rng.normal(1, 0.15, len(is_diseased))
            yield from measure_split(noise + np.outer(severity, response), arm_size, response, rng)


def run_real_splits(rng, repeats=25):
    """Each cohort is the population, whose difference of means is the true response."""
    gene_sets = load_gene_sets()
    for name in REAL_NAMES:
        cohort = load_cohort(name)
        expression = map_expression(cohort)
        expression = expression.sample(min(GENE_COUNT, expression.shape[1]), axis=1, random_state=rng)
        members = Enrichment(gene_sets, expression.columns).members.astype(float)
        is_case = cohort.is_case[expression.index].to_numpy()
        response = compute_response(expression, is_case)
        for arm_size in ARM_SIZES:
            for values in draw_splits(expression, is_case, arm_size, rng, repeats):
                yield from measure_split(values, arm_size, response, rng, members)


def run_human_weighted_splits(rng, repeats=100):
    """As `run_real_splits`, along the disease genes of a real human cohort, or of one with shuffled genes."""
    for name, target_name, outcome in HUMAN_WEIGHTED_PAIRS:
        cohort = load_cohort(name)
        target = map_signature(sb.fit_signature(load_cohort(target_name), contrast=outcome))
        expression = map_expression(cohort)
        changes = target.genes["effect"][target.q_values < MAX_Q]
        direction = changes.reindex(expression.columns, fill_value=0.0).to_numpy()
        is_case = cohort.is_case[expression.index].to_numpy()
        response = compute_response(expression, is_case)
        design = build_design(HUMAN_WEIGHTED_ARM_SIZE)
        for values in draw_splits(expression, is_case, HUMAN_WEIGHTED_ARM_SIZE, rng, repeats):
            for share in (0.0, 0.5, 1.0):
                planted = values - share * np.outer(design.arms == 2, response)
                model, fits = (
                    ReversalModel(planted, design, 200, rng),
                    fit_features(planted, design, trend=False),
                )
                row = (estimate_weighted_reversal(model, fits, direction).reversal or Reversal())._asdict()
                shuffled = estimate_weighted_reversal(model, fits, rng.permutation(direction)).reversal
                source = f"{name} {outcome or 'groups'}"
                yield row | {"source": source, "share": share, "null_response": bool(shuffled)}


def summarize_runs(runs):
    bounded = runs[np.isfinite(runs["low"])]
    summary = {
        "runs": len(runs),
        "estimated": runs["estimate"].notna().mean(),
        "bounded": len(bounded) / len(runs),
        "false response": runs["null_response"].astype(float).mean(),
        "median": runs["estimate"].median(),
        "coverage": ((bounded["low"] <= runs.name[0]) & (runs.name[0] <= bounded["high"])).mean(),
        "width": (bounded["high"] - bounded["low"]).median(),
        "p<0.05": (runs["p_value"].dropna() < 0.05).mean(),
        "reversed": ((runs["p_value"] < 0.05) & (runs["low"] > 0)).mean(),
        "p<=0.5": (runs["p_value"].dropna() <= 0.5).mean(),
    }
    calls = runs.filter(["genes", "pathways"]).dropna()
    return pd.Series(summary | {f"any {name} rescued": (counts > 0).mean() for name, counts in calls.items()})


if __name__ == "__main__":
    modes = {
        "simulated": (run_simulations, "arm_size"),
        "real": (run_real_splits, "arm_size"),
        "human_weighted": (run_human_weighted_splits, "source"),
    }
    for mode in sys.argv[1:] or modes:
        run, column = modes[mode]
        with limit_blas_threads():
            table = pd.DataFrame(run(np.random.default_rng(0)))
        print(mode, table.groupby(["share", column]).apply(summarize_runs).round(3).to_string(), sep="\n")
