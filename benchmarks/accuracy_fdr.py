"""The false discovery rate of the default method, for simulated effects in correlated genes."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from accuracy_cohorts import load_cohort
from accuracy_pairs import format_count
from timing import print_table

from speciesbridge.inference.gene_calls import call_genes
from speciesbridge.methods.problem import Problem
from speciesbridge.methods.protocol import MethodSettings
from speciesbridge.methods.source import AlignedSource
from speciesbridge.methods.target import PreparedTarget
from speciesbridge.model.signature import Signature
from speciesbridge.stats.fdr import MAX_Q, compute_q_values
from speciesbridge.stats.linear import fit_moderated_t
from speciesbridge.workflows.pipeline import label_and_verify

GENE_COUNT, SAMPLE_COUNT, REPEAT_COUNT = 3000, 60, 20
DIFFERENTIAL_FRACTION = 0.2
EFFECT_SIZES = (0, 0.5, 1, 2)
type Background = Callable[[np.random.Generator], np.ndarray]


def build_factor_background(factor_count: int, variance_fraction: float) -> Background:
    """Normal genes with `variance_fraction` of their variance from common factors."""

    def draw_values(rng: np.random.Generator) -> np.ndarray:
        common = rng.normal(size=(SAMPLE_COUNT, factor_count)) @ rng.normal(size=(factor_count, GENE_COUNT))
        noise = rng.normal(size=common.shape)
        return np.sqrt(variance_fraction / factor_count) * common + np.sqrt(1 - variance_fraction) * noise

    return draw_values


def build_control_background(cohort_name: str) -> Background:
    """Random genes of a real cohort's controls."""
    cohort = load_cohort(cohort_name)
    values = cohort.expression[cohort.samples["group"] == "control"].to_numpy()
    varying = np.flatnonzero(np.ptp(values, axis=0) > 0)
    return lambda rng: values[:, rng.choice(varying, GENE_COUNT, replace=False)]


def simulate_source(effects: np.ndarray, rng: np.random.Generator) -> AlignedSource:
    """Four cases and four controls that share half of `effects`."""
    source_effects = np.where(rng.random(GENE_COUNT) < 0.5, effects, rng.permutation(effects))
    is_case, columns = np.arange(8) < 4, np.arange(GENE_COUNT)
    fit = fit_moderated_t(rng.normal(size=(8, GENE_COUNT)) + np.outer(is_case, 3 * source_effects), is_case)
    statistics = {
        "log2_fold_change": fit.effect,
        "t": fit.t,
        "p_value": fit.p,
        "q_value": compute_q_values(fit.p),
    }
    signature = Signature(species="mouse", genes=pd.DataFrame(statistics, index=columns.astype(str)))
    return AlignedSource(signature, columns, columns, fit.effect, fit.t)


def measure_run(background: Background, effect_size: float, seed: int) -> dict[str, float]:
    rng, settings = np.random.default_rng(seed), MethodSettings(seed=seed)
    values = background(rng)
    effects = rng.normal(size=GENE_COUNT) * (rng.random(GENE_COUNT) < DIFFERENTIAL_FRACTION)
    is_case = rng.permutation(len(values)) < len(values) / 2
    severity = is_case * rng.uniform(0.5, 1.5, len(values))
    values = values + np.outer(severity, effect_size * effects * values.std(axis=0))
    target = PreparedTarget(values, known=np.full(len(values), np.nan), subjects=np.arange(len(values)))
    problem = Problem(target, (simulate_source(effects, rng),), np.zeros(GENE_COUNT, bool))
    labeling, verdict = label_and_verify(problem, settings)

    def compute_false_fraction(called: np.ndarray, estimates: np.ndarray) -> float:
        return (called & (estimates * effects * effect_size <= 0)).sum() / max(1, called.sum())

    fit = fit_moderated_t(values, labeling.is_case)
    calls = call_genes(problem, labeling, settings) if verdict.supported else None
    return {
        "supported": verdict.supported,
        "calls": compute_false_fraction(calls.called, calls.effect) if calls else np.nan,
        "unguarded": compute_false_fraction(compute_q_values(fit.p) < MAX_Q, fit.effect),
    }


def print_fdr_table() -> None:
    backgrounds = {
        "10 factors, 30% of variance": build_factor_background(10, 0.3),
        "3 factors, 60% of variance": build_factor_background(3, 0.6),
        "Real kidney controls": build_control_background("human_rcc_TCGA_KIRC"),
        "Real blood controls": build_control_background("human_trauma_GSE36809"),
    }
    rows = []
    for name, background in backgrounds.items():
        for effect_size in EFFECT_SIZES:
            runs = pd.DataFrame(measure_run(background, effect_size, seed) for seed in range(REPEAT_COUNT))
            rates = [f"{rate:.3f}".replace("nan", "") for rate in runs[["calls", "unguarded"]].mean()]
            rows.append([name, str(effect_size), format_count(runs["supported"]), *rates])
    print_table(["Background", "Effect", "Supported", "FDR of calls", "FDR without safeguards"], rows)


if __name__ == "__main__":
    print_fdr_table()
