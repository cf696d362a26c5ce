"""Support and delivered F against the fraction of known labels.

python benchmarks/accuracy_known_labels.py [METHOD]
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from accuracy_cohorts import list_pairs
from accuracy_metrics import average_by_target
from accuracy_pairs import ScoredPair, build_pair, format_count, format_mean
from timing import print_table

from speciesbridge.inference.gene_calls import call_genes
from speciesbridge.methods.protocol import MethodSettings
from speciesbridge.workflows.pipeline import label_and_verify

FRACTIONS = (0, 0.1, 0.25, 0.5, 0.75, 1)
WRONG_LABEL_FRACTION = 0.5


def measure_run(pair: ScoredPair, labels: np.ndarray, is_known: np.ndarray, settings: MethodSettings) -> dict:
    target = replace(pair.problem.target, known=np.where(is_known, labels, np.nan))
    problem = replace(pair.problem, target=target)
    labeling, verdict = label_and_verify(problem, settings)
    calls = call_genes(problem, labeling, settings) if verdict.supported else None
    return {"target": pair.target_name, "supported": verdict.supported, **pair.score_calls(calls)}


def measure_pair(pair: ScoredPair, settings: MethodSettings, rng: np.random.Generator) -> Iterator[dict]:
    quantiles = rng.permutation(len(pair.is_case)) / len(pair.is_case)  # nested sets of known samples
    designs = {f"{fraction:.0%}": (pair.is_case, fraction) for fraction in FRACTIONS}
    for name, labels in (("swapped", ~pair.is_case), ("shuffled", rng.permutation(pair.is_case))):
        designs[f"{WRONG_LABEL_FRACTION:.0%}, {name}"] = (labels, WRONG_LABEL_FRACTION)
    runs = {
        name: measure_run(pair, labels, quantiles < fraction, settings)
        for name, (labels, fraction) in designs.items()
    }
    for name, run in runs.items():
        yield run | {"known": name, "lost": runs["0%"]["supported"] and not run["supported"]}


def print_known_label_table(method: str) -> None:
    rng, settings = np.random.default_rng(0), MethodSettings(method)
    first_pairs = {target: (source, target) for source, target in reversed(list_pairs())}.values()
    runs = pd.DataFrame(
        run for names in first_pairs for run in measure_pair(build_pair(*names), settings, rng)
    )
    rows = []
    for name, part in runs.groupby("known", sort=False):
        means = average_by_target(part, "delivered_f"), part["confirmed"].mean()
        rows.append([name, format_count(part["supported"]), part["lost"].sum(), *map(format_mean, means)])
    print_table(["Known labels", "Supported", "Support lost", "Delivered F", "Confirmed calls"], rows)


if __name__ == "__main__":
    print_known_label_table(sys.argv[1] if sys.argv[1:] else "anchored")
