"""The pilot curve: the stability of the results as a function of the source's group size.

Agreement is measured between disjoint subsamples, since shared subjects would inflate it under the null.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from speciesbridge.methods.problem import Problem
from speciesbridge.methods.source import AlignedSource
from speciesbridge.model.signature import SignatureSamples
from speciesbridge.parallel import map_in_threads
from speciesbridge.stats.accuracy import compute_balanced_accuracy
from speciesbridge.stats.agreement import compute_contrast_cosines
from speciesbridge.stats.gene_subset import GeneSubset
from speciesbridge.stats.permutation import TwoGroupDesign
from speciesbridge.workflows.comparison.agreement import Row
from speciesbridge.workflows.comparison.resampling import label_with_source
from speciesbridge.workflows.pipeline import VerifiedLabeling

_GRID_POINT_COUNT = 6
_LABELING_DRAW_COUNT = 10
_SIGNATURE_DRAW_COUNT = 50
_LABELING_MEASURES = ("label_agreement", "strength", "supported", "balanced_accuracy")
_MEASURES = ("signature_agreement", "signature_projected", *_LABELING_MEASURES)

RowIndices = tuple[int, ...]


def build_pilot_table(
    source: AlignedSource, problem: Problem, truth: np.ndarray | None, seed: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Each measure at each number of subjects per group. `truth` is used only for balanced accuracy."""
    samples = source.signature.require_samples("The pilot curve")
    group_sizes = [len(set(samples.design.subjects[samples.is_case == group])) for group in (True, False)]
    rows = _build_signature_rows(samples, source.source_columns, group_sizes, rng)

    def label_subsample(indices: RowIndices) -> VerifiedLabeling:
        return label_with_source(source.refit_samples(np.array(indices)), problem, seed)

    draws_by_size = {
        size: list(_draw_disjoint_subsamples(samples, size, _LABELING_DRAW_COUNT, rng))
        for size in _build_size_grid(2, min(group_sizes), max(group_sizes))
    }
    subsamples = sorted({each for pairs in draws_by_size.values() for pair in pairs for each in pair if each})
    runs = dict(zip(subsamples, map_in_threads(label_subsample, subsamples), strict=True))
    for size, pairs in draws_by_size.items():
        values = defaultdict(list)
        for first, second in pairs:
            labeling, verdict = runs[first]
            values["strength"].append(verdict.evidence["strength"])
            values["supported"].append(float(verdict.supported))
            if truth is not None:
                values["balanced_accuracy"].append(compute_balanced_accuracy(labeling.is_case, truth))
            if second:
                is_equal = labeling.is_case == runs[second].labeling.is_case
                values["label_agreement"].append(np.mean(is_equal))
        values.setdefault("label_agreement", [])
        rows += [_summarize_draws(measure, size, group_sizes, draws) for measure, draws in values.items()]
    return pd.DataFrame(sorted(rows, key=lambda row: _MEASURES.index(row["measure"])))


def build_unavailable_pilot_table(requirement: str) -> pd.DataFrame:
    """One row without a value, whose reason names the `requirement` that is not met."""
    counts = dict.fromkeys(["per_group", "cases", "controls", "draws"], 0)
    reason = f"The pilot curve needs {requirement}."
    return pd.DataFrame([{"measure": _MEASURES[0], **counts, "reason": reason}])


def _build_signature_rows(
    samples: SignatureSamples, genes: np.ndarray, group_sizes: list[int], rng: np.random.Generator
) -> list[Row]:
    values = samples.expression.to_numpy()[:, genes].astype(np.float64, copy=False)
    values -= values.mean(axis=0)  # contrasts sum to 0, and centering keeps the products precise
    subset = GeneSubset(np.ascontiguousarray(values.T), np.arange(len(genes)))

    @cache
    def build_contrast(indices: RowIndices) -> np.ndarray:
        rows, contrast = list(indices), np.zeros(len(values))
        design = TwoGroupDesign(samples.is_case[rows], samples.design.subjects[rows])
        contrast[rows] = design.cell_mean_matrix.T @ design.contrast
        return contrast

    rows = []
    for size in _build_size_grid(1, min(group_sizes) // 2):
        pairs = _draw_disjoint_subsamples(samples, size, _SIGNATURE_DRAW_COUNT, rng)
        contrasts = np.reshape(
            [list(map(build_contrast, pair)) for pair in pairs if pair[1]], (-1, 2, len(values))
        )
        cosines = compute_contrast_cosines(contrasts[:, 0], contrasts[:, 1], subset, subset).tolist()
        rows.append(_summarize_draws("signature_agreement", size, group_sizes, cosines))
    measured = [row for row in rows if row["draws"]]
    if not measured:
        return rows
    # Spearman-Brown formula: constant signal variance, and noise variance proportional to 1 / size.
    base_size, r = measured[-1]["per_group"], max(measured[-1]["value"], 0)
    reason = f"No range: this is projected from the agreement at {base_size} per group."
    return rows + [
        {"measure": "signature_projected", "per_group": size, "cases": size, "controls": size, "draws": 0}
        | {"value": size * r / (base_size + (size - base_size) * r), "reason": reason}
        for size in _build_size_grid(base_size, min(group_sizes), 2 * max(group_sizes))
    ]


def _build_size_grid(min_size: int, *required_sizes: int) -> list[int]:
    """Return a geometric grid of integers from `min_size`, with `required_sizes` and half of the first."""
    grid = np.geomspace(min_size, max(required_sizes), _GRID_POINT_COUNT).round().astype(int)
    return sorted({*grid.tolist(), *required_sizes, max(min_size, required_sizes[0] // 2)})


def _draw_disjoint_subsamples(
    samples: SignatureSamples, size: int, draw_count: int, rng: np.random.Generator
) -> Iterator[tuple[RowIndices, RowIndices]]:
    """Yield the rows of up to `size` subjects per group, and of `size` others, or () if too few remain."""
    for _ in range(draw_count):
        ranks = rng.permutation(samples.design.subjects.max() + 1)[samples.design.subjects]
        first, _ = _select_first_subjects(samples.is_case, ranks, size)
        remaining_ranks = np.where(np.isin(ranks, ranks[first]), -1, ranks)
        second, is_complete = _select_first_subjects(samples.is_case, remaining_ranks, size)
        yield tuple(np.flatnonzero(first)), tuple(np.flatnonzero(second)) if is_complete else ()


def _select_first_subjects(is_case: np.ndarray, ranks: np.ndarray, size: int) -> tuple[np.ndarray, bool]:
    """Mask each group's `size` lowest-ranked subjects, except negative ranks; True if both have `size`."""
    cases, controls = (np.unique(ranks[group & (ranks >= 0)])[:size] for group in (is_case, ~is_case))
    mask = np.where(is_case, np.isin(ranks, cases), np.isin(ranks, controls))
    return mask, len(cases) == len(controls) == size


def _summarize_draws(measure: str, size: int, group_sizes: list[int], values: list[float]) -> Row:
    case_count, control_count = np.minimum(size, group_sizes)
    row = {"measure": measure, "per_group": size, "cases": case_count, "controls": control_count}
    if not values:
        reason = f"Two subsamples with no animal in common need {2 * size} animals in each group."
        return row | {"draws": 0, "reason": reason}
    low, high = np.quantile(values, [0.1, 0.9])
    return row | {"value": np.mean(values), "low": low, "high": high, "draws": len(values), "reason": ""}
