"""The prediction from a reference, scored on human contrasts that use none of its samples.

    python benchmarks/accuracy_prediction.py [accuracy] [robustness] [cost]

`accuracy` gives the gain over the animal alone, its controls, and the gain with constants that were selected
without the tested disease. `robustness` gives the gain with unsuitable references. `cost` gives CPU times.
"""

import itertools
import sys
import time
from dataclasses import astuple, dataclass
from functools import cache

import numpy as np
import pandas as pd
from accuracy_cohorts import MANIFEST, get_labels, list_pairs, load_anonymized, load_cohort, read_expression
from accuracy_metrics import compute_effect_sizes, compute_hit_rate, normalize_values
from timing import print_table

import speciesbridge as sb
from speciesbridge.datasets.simulation import simulate_pair
from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.methods.prediction.constants import DEFAULT_CONSTANTS, Constants
from speciesbridge.methods.prediction.ranking import predict_ranking
from speciesbridge.stats.camera import run_camera_test
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.workflows.inputs import fit_sources
from speciesbridge.workflows.prediction.predict import get_gene_statistics, list_predicted_genes
from speciesbridge.workflows.prediction.references import align_reference
from speciesbridge.workflows.prediction.tables import build_pathway_table
from speciesbridge.workflows.translation.options import TranslateOptions

KINDS = {
    "external": "Controls of another study",
    "healthy": "Controls of the same study",
    "patients": "Patients of the same study",
}
GRID = [Constants(*values) for values in itertools.product((15, 30, 60), (1, 3, 9), (0.2, 0.4, 0.7, 1.0))]
# By tissue, the cohorts whose controls are an external reference. A target takes the first besides itself.
EXTERNAL_REFERENCES = {
    "blood": ("human_sepsis_GSE13904", "human_endotoxemia_GSE3284"),
    "colon": ("human_ibd_GSE6731", "human_crc_GSE50760"),
    "kidney": ("human_rcc_TCGA_KIRC", "human_rcc_GSE781"),
    "muscle": ("human_healthy_muscle_GTEx",),
}
TISSUES = {
    name: entry["tissue"]
    for name, entry in MANIFEST.items()
    if name.startswith("human") and entry["tissue"] in (*EXTERNAL_REFERENCES, "heart", "prostate")
}
MIN_REFERENCE_SIZE, MAX_REFERENCE_SIZE, DRAW_COUNT = 9, 40, 2
MIN_TOP_GENE_COUNT = 50
TOP_PATHWAY_COUNT = 20
MIN_CONTROL_COUNT = 8
MIN_GENE_COUNT = 8000  # the cohorts with fewer are excerpts
OPTIONS = TranslateOptions()


@dataclass(frozen=True)
class Split:
    kind: str
    source_name: str
    target: str
    reference: pd.DataFrame
    expected: pd.Series

    @property
    def labels(self):
        return {"kind": self.kind, "target": self.target, "disease": MANIFEST[self.target]["disease"]}

    @property
    def source(self):
        return fit_source(self.source_name)

    def compute_hit_rate(self, scores, genes=None):
        top_count = max(MIN_TOP_GENE_COUNT, len(self.expected) // 100)
        predicted = pd.Series(scores, genes).reindex(self.expected.index).fillna(0)
        return compute_hit_rate(predicted, self.expected, top_count)

    def compute_baseline(self):
        return compute_baseline(self.source_name)


@cache
def fit_source(name):
    return fit_sources([load_cohort(name)], OPTIONS)


@cache
def compute_baseline(name):
    """Score the source's genes, under human names, by the geometric mean of effect and significance."""
    genes = sb.translate(load_cohort(name)).genes
    effects, log_p = genes["log2_fold_change"], np.log(np.maximum(genes["p_value"], 1e-300))
    return np.sign(effects) * (-2 * log_p * effects**2) ** 0.25


def generate_references(target):
    """Yield the kind and values of each reference: random halves of a group, and another study's controls."""
    rng, is_case = np.random.default_rng(0), get_labels(target)
    for kind, group in {"healthy": is_case.index[~is_case], "patients": is_case.index[is_case]}.items():
        if (size := min(len(group) // 2, MAX_REFERENCE_SIZE)) >= MIN_REFERENCE_SIZE:
            for _ in range(DRAW_COUNT):
                yield kind, read_expression(target)[rng.choice(group, size, replace=False)]
    if others := [name for name in EXTERNAL_REFERENCES.get(TISSUES.get(target), ()) if name != target]:
        yield "external", read_controls(others[0])


def list_splits(kinds=KINDS):
    splits = []
    for source, target in list_pairs():
        for kind, reference in generate_references(target):
            if kind in kinds:
                is_case = get_labels(target).drop([] if kind == "external" else reference.columns)
                values = normalize_values(read_expression(target)[is_case.index], MANIFEST[target]["scale"])
                expected = compute_effect_sizes(values, is_case.to_numpy())
                splits.append(Split(kind, source, target, reference, expected))
    return splits


@cache
def read_controls(name):
    return read_expression(name).loc[:, ~get_labels(name)]


@cache
def load_controls(name):
    return load_anonymized(read_controls(name))


def build_inputs(split, cohorts, options=OPTIONS):
    references = [align_reference(cohort, split.source, options) for cohort in cohorts]
    genes = list_predicted_genes(split.source, references)
    return (
        genes,
        get_gene_statistics(split.source[0], genes),
        [each.select_genes(genes) for each in references],
    )


def rank_genes(genes, source, references, constants=DEFAULT_CONSTANTS):
    return predict_ranking([source], references, np.ones(len(genes)), resample_count=0, constants=constants)


def compute_gains(rows, column, baseline="animal"):
    """By kind, the mean hit rate over targets, relative to that of the animal alone."""
    means = rows.groupby(["kind", "target"])[[baseline, column]].mean().groupby("kind").mean()
    return means[column] / means[baseline]


def score_pathways(scores):
    tested = Enrichment(load_gene_sets(), scores.index)
    return pd.Series(run_camera_test(scores.to_numpy(), tested.members).statistic, tested.names.index)


def compute_pathway_hit_rate(predicted, expected):
    return compute_hit_rate(predicted.reindex(expected.index), expected, TOP_PATHWAY_COUNT)


def score_split(split):
    genes, source, references = build_inputs(split, [load_anonymized(split.reference)])
    ranking, baseline = rank_genes(genes, source, references), split.compute_baseline()
    columns, variance = references[0].columns, references[0].variance
    deviation = pd.Series(np.sqrt(variance / np.median(variance) + 1), genes[columns])
    permutation = np.random.default_rng(0).permutation(source.columns)
    shuffled = rank_genes(genes, source._replace(columns=permutation), references)
    with_shuffled_axis = ranking.source_term.copy()
    with_shuffled_axis[columns] += shuffled.fits[0].coexpression[0]
    pathways = build_pathway_table(ranking, genes, references, load_gene_sets())
    expected_pathways = score_pathways(split.expected)
    scores = {
        "Prediction": ranking.score,
        "Its source term alone": ranking.source_term,
        "With the axis of a shuffled signature, fully trusted": with_shuffled_axis,
        "Shuffled signature": shuffled.score,
    }
    scores |= {str(astuple(each)): rank_genes(genes, source, references, each).score for each in GRID}
    return {
        **split.labels,
        "animal": split.compute_hit_rate(baseline),
        "animal_pathways": compute_pathway_hit_rate(score_pathways(baseline), expected_pathways),
        "prediction_pathways": compute_pathway_hit_rate(pathways["score"], expected_pathways),
        "animal_up": split.compute_hit_rate(baseline.clip(lower=0)),
        "animal_down": split.compute_hit_rate(baseline.clip(upper=0)),
        "prediction_up": split.compute_hit_rate(ranking.score.clip(min=0), genes),
        "prediction_down": split.compute_hit_rate(ranking.score.clip(max=0), genes),
        "Animal weighted by the reference's variance": split.compute_hit_rate(
            baseline * deviation.reindex(baseline.index, fill_value=np.sqrt(2))
        ),
        **{name: split.compute_hit_rate(values, genes) for name, values in scores.items()},
    }


def measure_accuracy():
    rows = pd.DataFrame(map(score_split, list_splits()))
    candidates = [str(astuple(each)) for each in GRID]
    for disease in rows["disease"].unique():
        is_held_out = rows["disease"] == disease
        best = max(candidates, key=lambda name: np.log(compute_gains(rows[~is_held_out], name)).mean())
        rows.loc[is_held_out, "Constants selected without the disease"] = rows[best]
        print(f"Without {disease}: {best}")
    names = [name for name in rows if name[0].isupper()]
    table = [[name, *compute_gains(rows, name)[list(KINDS)]] for name in names]
    for end in ("up", "down", "pathways"):
        gains = compute_gains(rows, f"prediction_{end}", f"animal_{end}")
        table.append([f"Prediction, {end} only", *gains[list(KINDS)]])
    worse = (rows["Prediction"] < rows["animal"]).groupby(rows["kind"]).mean()
    print(rows.groupby(["kind", "target"])[["animal", "Prediction"]].mean().groupby("kind").mean().round(3))
    print_table(["Gain", *KINDS.values()], [*table, ["Share of runs below the animal", *worse[list(KINDS)]]])


def generate_other_references(split, index):
    """Yield a description, the cohorts and the options of each alternative. `index` selects the cohorts."""
    rng, reference, target = np.random.default_rng(0), split.reference, split.target
    cohort = load_anonymized(reference)
    values = cohort.expression
    noise = values.mean().to_numpy() + values.std().to_numpy() * rng.normal(size=values.shape)
    yield "Pure noise", [load_anonymized(pd.DataFrame(noise.T, values.columns))], OPTIONS
    yield (
        "Shuffled gene names",
        [load_anonymized(reference.set_axis(rng.permutation(reference.index)))],
        OPTIONS,
    )
    names = [name for name in TISSUES if is_suitable(name, target)]
    other_tissues = [name for name in names if TISSUES[name] != TISSUES[target]]
    other = load_controls(other_tissues[index % len(other_tissues)])
    yield "Wrong tissue", [other], OPTIONS
    yield "Wrong tissue, with cross_tissue", [other], TranslateOptions(cross_tissue=True)
    yield "Wrong tissue, centered", [load_anonymized((other.expression - other.expression.mean()).T)], OPTIONS
    further = [
        name
        for name in names
        if name not in other_tissues and not read_controls(name).columns.equals(reference.columns)
    ]
    if further:
        other = load_controls(further[index % len(further)])
        merged = pd.concat([values, other.expression], join="inner").T
        yield "Two merged studies", [load_anonymized(merged)], OPTIONS
        yield "The same two as separate references", [cohort, other], OPTIONS


def is_suitable(name, target):
    """Whether a cohort has enough controls and genes, and shares no sample with `target`."""
    controls, target_samples = read_controls(name), get_labels(target).index
    is_large = controls.shape[1] >= MIN_CONTROL_COUNT and len(controls) >= MIN_GENE_COUNT
    return is_large and controls.columns.intersection(target_samples).empty


def measure_robustness():
    results = []
    by_target = {split.target: split for split in list_splits(["external"])}
    for index, split in enumerate(by_target.values()):
        animal = split.compute_hit_rate(split.compute_baseline())
        for kind, cohorts, options in generate_other_references(split, index):
            try:
                genes, *inputs = build_inputs(split, cohorts, options)
                hit_rate = split.compute_hit_rate(rank_genes(genes, *inputs).score, genes)
            except sb.InputError:
                hit_rate = np.nan
            results.append({**split.labels, "kind": kind, "animal": animal, "prediction": hit_rate})
    rows = pd.DataFrame(results)
    accepted = rows.dropna()
    table = {
        "Runs": rows.groupby("kind").size(),
        "Refused": rows["prediction"].isna().groupby(rows["kind"]).sum(),
        "Gain of the others": compute_gains(accepted, "prediction"),
        "Runs that lose over 5%": (accepted["prediction"] < 0.95 * accepted["animal"])
        .groupby(rows["kind"])
        .sum(),
    }
    print_table(["Reference", *table], pd.DataFrame(table).itertuples())


def measure_cost():
    pair = simulate_pair(humans=(600, 400), genes=16000)
    mice, humans = (
        sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples),
        sb.load_cohort(pair.human_counts),
    )
    times = {"target": [], "reference": []}
    for _, role in itertools.product(range(3), times):
        start = time.process_time()
        sb.translate(mice, **{role: humans})
        times[role].append(time.process_time() - start)
    print_table(
        [f"{humans.expression.shape} as", "CPU seconds"], [(role, min(times[role])) for role in times]
    )


if __name__ == "__main__":
    sections = {"accuracy": measure_accuracy, "robustness": measure_robustness, "cost": measure_cost}
    for section in sys.argv[1:] or sections:
        sections[section]()
