"""The figures of docs/replication.md: calls in a left-out cohort, error rates, and shared samples.

Name `left_out`, `added`, `conserved`, `simulated` or `shared` to measure only that.
"""

import sys
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from accuracy_cohorts import MANIFEST, load_cohort

import speciesbridge as sb
from speciesbridge.datasets.simulation import simulate_pair
from speciesbridge.preprocessing.shared_samples import MIN_CORRELATION, correlate_residuals
from speciesbridge.signatures.mapping import map_signature
from speciesbridge.stats.fdr import MAX_Q
from speciesbridge.workflows.comparison.genes import build_gene_table
from speciesbridge.workflows.comparison.pooled_target import pool_targets
from speciesbridge.workflows.comparison.prepared_cohort import LOG2_UNIT, prepare_cohort
from speciesbridge.workflows.replication.analysis import analyze_signature
from speciesbridge.workflows.replication.pooling import pool_analyses

TUBERCULOSIS_TARGETS = ("human_tb_GSE19439", "human_tb_GSE28623", "human_tb_hiv_GSE107104")
TUBERCULOSIS_SOURCES = ("mouse_tb_GSE137092", "mouse_sepsis_GSE38531", "pig_endotoxemia_Liu2019")
# A source, if there is one of the disease, and two studies.
STUDY_PAIRS = (
    ("mouse_crc_akp_LorenzoMartin2024", "human_crc_TCGA_COAD", "human_crc_GSE50760"),
    ("mouse_rcc_myc_GSE143253", "human_rcc_TCGA_KIRC", "human_rcc_GSE781"),
    ("mouse_injury_pooled_GSE7404", "human_sepsis_GSE13904", "human_burn_GSE37069"),
    ("mouse_heart_tac_GSE12337", "human_heart_dcm_GSE1145", "human_heart_dcm_GSE3585"),
    (None, "human_prostate_TCGA_PRAD", "human_prostate_GSE3325"),
    (None, "human_arthritis_ra_GSE55457", "human_arthritis_ra_GSE55235"),
)
SEED_COUNT = 8
COHORT_SIZE = 24


def split_cohort(name: str, count: int) -> list[sb.Cohort]:
    """Divide a cohort at random into `count` parts with equal groups. Samples are taken as independent."""
    cohort = load_cohort(name)
    order = cohort.is_case.sample(frac=1, random_state=0).sort_values(kind="stable").index
    return [
        replace(cohort.select_samples(order[start::count]), name=f"{name} {start}") for start in range(count)
    ]


def list_left_out_designs():
    """Yield the design, the source's name, the two cohorts to combine and the left-out cohort."""
    cohorts = [replace(load_cohort(name), name=name) for name in TUBERCULOSIS_TARGETS]
    for source in TUBERCULOSIS_SOURCES:
        for left_out in cohorts:
            yield "tuberculosis", source, [each for each in cohorts if each is not left_out], left_out
    for source, large, small in STUDY_PAIRS:
        halves, other = split_cohort(large, 2), replace(load_cohort(small), name=small)
        yield "two halves of a study; another study left out", source, halves, other
        yield "a half and another study; the other half left out", source, [halves[1], other], halves[0]


def score_left_out(
    genes: pd.DataFrame, estimates: pd.DataFrame, left_out: sb.Cohort
) -> dict[str, float] | None:
    """Compare the combined genes with each cohort's, on the genes that all three measure."""
    singles = [each.set_index("gene") for _, each in estimates.groupby("target")]
    if len(singles) < 2:
        return None
    truth = sb.fit_signature(left_out, subject="sample").genes
    common = truth.index.intersection(singles[0].index).intersection(singles[1].index)
    tables = [each.loc[common].sort_values("p_value", kind="stable") for each in (genes, *singles)]
    is_confirmed = [
        ((each["log2_fold_change"] * truth["log2_fold_change"] > 0) & (truth["p_value"] < 0.05))[each.index]
        for each in tables
    ]
    counts = [each["called"].sum() for each in tables]
    of_calls = [mask[each["called"]].mean() for mask, each in zip(is_confirmed, tables, strict=True)]
    at_equal_count = [mask.head(max(counts[0], 1)).mean() for mask in is_confirmed]
    return {
        "calls, one": np.mean(counts[1:]),
        "calls, combined": counts[0],
        "confirmed, one": np.nanmean(of_calls[1:]),
        "confirmed, combined": of_calls[0],
        "equal count, one": np.mean(at_equal_count[1:]),
        "equal count, better one": max(at_equal_count[1:]),
        "equal count, combined": at_equal_count[0],
    }


def measure_left_out_cohorts() -> pd.DataFrame:
    """Score two cohorts, combined and each alone, on a third's true groups."""
    rows = {}
    for design, source_name, cohorts, left_out in list_left_out_designs():
        runs = {}
        if source_name not in TUBERCULOSIS_SOURCES[1:]:  # given labels do not depend on the source
            signatures = (map_signature(sb.fit_signature(each, subject="sample")) for each in cohorts)
            runs["given"] = pool_analyses(list(map(analyze_signature, signatures)), LOG2_UNIT)[:2]
        if source_name:
            unlabeled = [replace(each, samples=each.samples[[]]) for each in cohorts]
            result = sb.translate(load_cohort(source_name), unlabeled, subject="sample", gene_sets="hallmark")
            if result.verdict.supported:
                runs["inferred"] = result.genes, result.target_genes
        for labels, tables in runs.items():
            if scores := score_left_out(*tables, left_out):
                rows[labels, design, source_name or "", left_out.name] = scores
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(
        ["labels", "design", "source", "left out"]
    )
    print(table.round(3).to_string())
    groups = table.groupby(["labels", "design"])
    return groups.mean().assign(runs=groups.size())


def measure_added_cohorts() -> pd.DataFrame:
    """Add three cases and three controls to a large cohort: as they are, as noise, or with swapped labels."""
    rows = []
    for name in ("human_sepsis_GSE13904", "human_crc_TCGA_COAD", "human_prostate_TCGA_PRAD"):
        cohort = load_cohort(name)
        for seed in range(3):
            shuffled = cohort.is_case.sample(frac=1, random_state=seed)
            cases, controls = shuffled.index[shuffled], shuffled.index[~shuffled]
            large = sb.fit_signature(cohort.select_samples(cases[6:].append(controls[3:])), subject="sample")
            additions = {
                "same disease": cases[:3].append(controls[:3]),
                "no difference": cases[:6],
                "swapped": controls[:3].append(cases[:3]),
            }
            is_called = map_signature(large).q_values < MAX_Q
            is_strong = map_signature(large).q_values < 0.001
            for kind, samples in additions.items():
                sheet = pd.DataFrame({"group": np.repeat(["case", "control"], 3)}, samples)
                small = sb.fit_signature(sb.Cohort(cohort.expression.loc[samples], sheet, species="human"))
                pooled = pool_targets([map_signature(large), map_signature(small)], "combined").signature
                is_kept = pooled.q_values.reindex(is_called.index) < MAX_Q
                rows.append(
                    {"added": kind, "kept": is_kept[is_called].mean(), "q < 0.001": is_kept[is_strong].mean()}
                )
    return pd.DataFrame(rows).groupby("added").mean()


def simulate_signature(rng, genes: pd.Index, effect: np.ndarray, group_size: int, name: str):
    sheet = pd.DataFrame({"group": np.repeat(["case", "control"], group_size)}).rename(index=str)
    values = rng.normal(8, 1, (len(sheet), len(genes))) + np.outer(sheet["group"] == "case", effect)
    cohort = sb.Cohort(pd.DataFrame(values, sheet.index, genes), sheet, species="human", name=name)
    return map_signature(sb.fit_signature(cohort, subject="sample"))


def measure_conserved_errors() -> pd.DataFrame:
    """Every gene changes in the animal, and a tenth in humans on average. Each cohort deviates from it."""
    rng, genes = np.random.default_rng(0), simulate_pair(genes=2000).human_counts.index.sort_values()
    is_true, rows = np.arange(len(genes)) % 10 == 0, []
    deviations = {
        "none": lambda: 0.0,
        "SD 0.4": lambda: 0.4,
        "SD varies by gene": lambda: rng.exponential(0.3, len(genes)),
    }
    for sizes in ((20, 20), (20, 20, 20), (30, 10), (60, 6)):
        for kind, draw_deviation in deviations.items():
            for _ in range(SEED_COUNT):
                effects = 1.5 * is_true + draw_deviation() * rng.normal(size=(len(sizes), len(genes)))
                targets = [
                    simulate_signature(rng, genes, effect, size, str(index))
                    for index, (effect, size) in enumerate(zip(effects, sizes, strict=True))
                ]
                source = simulate_signature(rng, genes, np.full(len(genes), 4.0), 8, "source")
                pair = (source, pool_targets(targets, "combined").signature)
                table = build_gene_table(*(prepare_cohort(x, rng, permutations=1, resamples=0) for x in pair))
                is_called = (table["status"][genes] == "conserved").to_numpy()
                false = (is_called & ~is_true).sum() / max(is_called.sum(), 1)
                rows.append(
                    {"sizes": str(sizes), "kind": kind, "false": false, "recall": is_called[is_true].mean()}
                )
    return pd.DataFrame(rows).groupby(["sizes", "kind"], sort=False).mean()


def measure_simulated_errors() -> pd.DataFrame:
    """Translate unlabeled cohorts from one population, so that they share their co-expression."""
    rows = []
    for seed in range(SEED_COUNT):
        pair = simulate_pair(genes=2000, humans=(3 * COHORT_SIZE // 2,) * 2, seed=seed)
        source = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples)
        parts = np.split(np.arange(3 * COHORT_SIZE), 3)
        cohorts = [sb.load_cohort(pair.human_counts.iloc[:, columns]) for columns in parts]
        for count in (1, 2, 3):
            genes = sb.translate(source, cohorts[:count]).genes
            true_effects = pair.human_effects[genes.index]
            is_true = (genes["log2_fold_change"] * true_effects > 0)[genes["called"]]
            rows.append(
                {
                    "cohorts": count,
                    "null p < 0.05": (genes["p_value"][true_effects == 0] < 0.05).mean(),
                    "false calls": (~is_true).sum() / max(len(is_true), 1),
                    "recall": is_true.sum() / np.count_nonzero(true_effects),
                }
            )
    return pd.DataFrame(rows).groupby("cohorts").mean()


def measure_shared_samples() -> pd.DataFrame:
    """For every pair of human cohorts, count the matches and give the correlations nearest the threshold."""
    rows = {}
    for pair in combinations([name for name in MANIFEST if name.startswith("human")], 2):
        best = pd.Series(correlate_residuals(*(load_cohort(name).expression for name in pair)).max(axis=0))
        matched, unmatched = best[best >= MIN_CORRELATION], best[best < MIN_CORRELATION]
        rows[pair] = {"shared": len(matched), "lowest match": matched.min(), "highest other": unmatched.max()}
    print(f"{len(rows)} pairs")
    return pd.DataFrame.from_dict(rows, orient="index").nlargest(8, ["shared", "highest other"])


if __name__ == "__main__":
    measures = {
        "left_out": measure_left_out_cohorts,
        "added": measure_added_cohorts,
        "conserved": measure_conserved_errors,
        "simulated": measure_simulated_errors,
        "shared": measure_shared_samples,
    }
    for name in sys.argv[1:] or measures:
        print(measures[name]().round(3).to_string(), end="\n\n", flush=True)
