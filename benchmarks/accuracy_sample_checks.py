"""The checks for replicates, merged studies, tissues and source batches, on the real cohorts.

python benchmarks/accuracy_sample_checks.py
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from accuracy_cohorts import MANIFEST, load_cohort, require_cohorts
from timing import print_table

import speciesbridge as sb
from speciesbridge.inference.merged_studies import MAX_MEDIAN_DIFFERENCE, find_clusters
from speciesbridge.inference.source_design import check_source_design
from speciesbridge.inference.tissue import (
    check_tissue,
    compare_top_genes,
    get_tissue_evidence,
    index_by_human_gene,
)
from speciesbridge.inference.tissue_identity import are_different_tissues, build_marker_profile
from speciesbridge.preprocessing.subjects import resolve_subjects
from speciesbridge.signatures.fitting import fit_default_contrast

type Cohorts = dict[str, sb.Cohort]
type Outcomes = Iterator[tuple[str, bool]]  # the kind of input, and whether the check flagged it

MAX_CONTROL_COUNT = 20
MARKER_THRESHOLDS = list(itertools.product((0.85, 0.9, 0.95), (0.2, 0.3, 0.4, 0.5, 0.6)))  # score, gap


def get_tissue(name: str) -> str:
    return MANIFEST[name]["tissue"]


def get_controls(cohort: sb.Cohort) -> pd.DataFrame:
    return (cohort.expression[~cohort.is_case] if cohort.contrast else cohort.expression)[:MAX_CONTROL_COUNT]


def build_cohort(values: np.ndarray, genes: pd.Index) -> sb.Cohort:
    expression = pd.DataFrame(values, columns=genes).rename(index=str)
    return sb.Cohort(expression, expression[[]], species="human")


def assess_replicates(humans: Cohorts, sources: Cohorts) -> Outcomes:
    for name, cohort in (humans | sources).items():
        without_sheet = replace(cohort, samples=cohort.samples.filter(["group"]))
        subjects = resolve_subjects(without_sheet, None, labeled=name in sources)
        yield "Replicates: cohorts as deposited", bool(subjects.replicates)
    rng = np.random.default_rng(0)
    for cohort, noise_sd in itertools.product(humans.values(), (0.15, 0.25)):
        controls = get_controls(cohort)[:12]
        people = np.arange(len(controls))
        for rows in (np.tile(people, 2), np.tile(people[:4], 8), np.append(people, people[:3])):
            values = controls.to_numpy()[rows] + rng.normal(0, noise_sd, (len(rows), controls.shape[1]))
            codes = resolve_subjects(build_cohort(values, controls.columns), None, labeled=False).codes
            is_exact = pd.factorize(codes)[0].tolist() == rows.tolist()
            yield f"Replicates: controls repeated with noise of SD {noise_sd}, all sets exact", is_exact


def is_merged(values: np.ndarray, is_first: np.ndarray) -> bool:
    subset = values[:, :: max(1, values.shape[1] // 2000)]
    return find_clusters(subset[:, np.ptp(subset, axis=0) > 0], is_first).difference > MAX_MEDIAN_DIFFERENCE


def assess_merged_studies(humans: Cohorts) -> Outcomes:
    rng = np.random.default_rng(0)
    for cohort in (cohort for cohort in humans.values() if cohort.contrast):
        values, is_case = cohort.expression.to_numpy(), cohort.is_case.to_numpy()
        yield "Merged: cases against controls", is_merged(values, is_case)
        for is_kept in (is_case, ~is_case):
            rows = np.append(np.flatnonzero(is_kept), rng.permutation(np.flatnonzero(~is_kept))[:3])
            yield "Merged: the same, with one group cut to 3", is_merged(values[rows], is_case[rows])
    for names in itertools.chain(itertools.combinations(humans, 2), itertools.combinations(humans, 3)):
        if len({get_tissue(name) for name in names}) == 1:
            parts = [get_controls(humans[name]) for name in names]
            values = pd.concat(parts, join="inner").to_numpy()
            values = values - np.median(values - values.mean(axis=0), axis=1, keepdims=True)
            is_first = np.arange(len(values)) < len(parts[0])
            yield f"Merged: controls of {len(names)} studies of one tissue", is_merged(values, is_first)


def assess_sources(humans: Cohorts, sources: Cohorts) -> Outcomes:
    for source_name, source in sources.items():
        signature = fit_default_contrast(source)
        yield "Source batches: as deposited", not all(each.passed for each in check_source_design(signature))
        for target_name, target in humans.items():
            relation = "the same" if get_tissue(source_name) == get_tissue(target_name) else "different"
            yield f"Tissues: {relation}", not check_tissue(signature, target).passed


def assess_held_out_tissues(humans: Cohorts, sources: Cohorts) -> Outcomes:
    """For each target tissue, choose the marker thresholds on the pairs of other tissues."""
    profiles, by_human_gene = {}, {}
    for name, cohort in (humans | sources).items():
        if (evidence := get_tissue_evidence(cohort)) is not None:
            profiles[name] = build_marker_profile(evidence, cohort.species)
            by_human_gene[name] = index_by_human_gene(evidence, cohort.species, None)

    def list_flags(source: str, target: str) -> list[bool]:
        if not {source, target} <= profiles.keys():
            return [False] * len(MARKER_THRESHOLDS)
        comparison = compare_top_genes(by_human_gene[source], by_human_gene[target])
        outcomes = (
            are_different_tissues(profiles[source], profiles[target], min_score=score, max_gap=gap)
            for score, gap in MARKER_THRESHOLDS
        )
        return [bool(comparison and comparison.is_different) if each is None else each for each in outcomes]

    pairs = list(itertools.product(sources, humans))
    flags = np.array([list_flags(*pair) for pair in pairs])
    tissues = np.array([[get_tissue(name) for name in pair] for pair in pairs])
    is_same = tissues[:, 0] == tissues[:, 1]
    for tissue in np.unique(tissues[:, 1]):
        is_training = (tissues != tissue).all(axis=1)
        # The fewest false flags, then the most true ones.
        best = np.lexsort([-flags[is_training & ~is_same].sum(0), flags[is_training & is_same].sum(0)])[0]
        for row in np.flatnonzero(tissues[:, 1] == tissue):
            yield f"Tissues, held out: {'the same' if is_same[row] else 'different'}", flags[row, best]


def main() -> None:
    require_cohorts(MANIFEST)
    cohorts = {name: load_cohort(name) for name in MANIFEST}
    humans = {name: cohort for name, cohort in cohorts.items() if name.startswith("human")}
    sources = {name: cohort for name, cohort in cohorts.items() if name not in humans}
    outcomes = [
        *assess_replicates(humans, sources),
        *assess_merged_studies(humans),
        *assess_sources(humans, sources),
        *assess_held_out_tissues(humans, sources),
    ]
    counts = (
        pd.DataFrame(outcomes, columns=["kind", "flagged"]).groupby("kind")["flagged"].agg(["sum", "size"])
    )
    print_table(["Input", "Flagged", "Of"], counts.itertuples())


if __name__ == "__main__":
    main()
