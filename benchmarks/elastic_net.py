"""Cross-validated elastic net against cv.glmnet, adelie, celer and scikit-learn, on the same folds and grid.

adelie needs NumPy 1, so the Python peers run in .venv-peers, which `make bench` creates. PEERS_PYTHON
overrides that interpreter. With R's doMC, cv.glmnet runs its folds in parallel.
`--samples 58 194 600 --l1-ratios 1 0.1` is a short selection.

- A Python peer times out, and is shown as "slower", once it is one fit behind cv.glmnet.
- Error is the largest relative difference between a CV curve and one solved to a tolerance of 1e-5.
- Folds are stratified, because glmnet rescales its ridge term by each fold's class proportions.
"""

import argparse
import functools
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit
from timing import BENCHMARK_DIRECTORY, SHARED, measure_seconds, print_table, run_command

from speciesbridge import ElasticNetSelector
from speciesbridge.methods.brubaker.elastic_net.cross_validation import cross_validate

PEERS_PYTHON = Path(os.environ.get("PEERS_PYTHON", BENCHMARK_DIRECTORY.parent / ".venv-peers/bin/python"))
GENE_COUNT = 14_000
REAL_COHORT_BY_SIZE = {10: "mouse_sepsis_GSE38531", 58: "human_burn_GSE37069", 194: "human_nafld_GSE135251"}


def load_real_cohort(name):
    """Return the `GENE_COUNT` most variable genes of a cohort, and its labels."""
    directory = SHARED / "cohorts" / name
    groups = pd.read_csv(directory / "samples.tsv", sep="\t", index_col=0)["group"]
    table = pd.read_csv(directory / "expression.tsv.gz", sep="\t", index_col=0)[groups.index]
    values = table.loc[table.std(axis=1).nlargest(GENE_COUNT).index].to_numpy().T
    return np.ascontiguousarray(values), (groups == "case").to_numpy(float)


def simulate_cohort(sample_count, seed=2):
    """Simulate heavy-tailed noise, 50 co-expression modules, and effects of varying size in 5% of genes."""
    rng, gene_rng = np.random.default_rng(seed), np.random.default_rng(3)
    y = np.arange(sample_count) % 2.0
    loadings = gene_rng.normal(size=(50, GENE_COUNT)) * (gene_rng.random((50, GENE_COUNT)) < 0.1)
    effects = gene_rng.normal(size=GENE_COUNT) * (gene_rng.random(GENE_COUNT) < 0.05)
    values = (
        rng.standard_t(6, (sample_count, GENE_COUNT)) + rng.normal(size=(sample_count, 50)) @ loadings * 0.6
    )
    return values + np.outer(y * rng.gamma(4, 0.25, sample_count), effects), y


def run_r_script(script_name, directory, arrays, *arguments):
    """Write `arrays` to `directory` as raw float64 files, run the script, and return its output."""
    for name, array in arrays.items():
        array.astype(float).tofile(directory / name)
    scripts = (BENCHMARK_DIRECTORY / name for name in (script_name, "glmnet.R"))
    return run_command("Rscript", *scripts, directory, *arguments)


def format_error(curve, reference_curve):
    return f"{np.abs(curve / reference_curve - 1).max():.2%}"


def measure_solvers(name, values, y, l1_ratios):
    folds = np.empty(len(y))
    folds[np.lexsort((np.random.default_rng(0).random(len(y)), y))] = np.arange(len(y)) % 10
    splits = list(PredefinedSplit(folds).split())
    references = [cross_validate(values, y, splits, l1_ratio, tolerance=1e-5) for l1_ratio in l1_ratios]
    with tempfile.TemporaryDirectory() as directory:
        arrays = {"values": values, "y": y, "folds": folds}
        lines = run_r_script("elastic_net.R", Path(directory), arrays, *l1_ratios).splitlines()
        glmnet_results = [(line[0], line[1:]) for line in np.loadtxt(lines, ndmin=2)]
        tasks = [
            {"lambdas": list(reference.lambdas), "l1_ratio": l1_ratio, "glmnet_seconds": result[0]}
            for reference, l1_ratio, result in zip(references, l1_ratios, glmnet_results, strict=True)
        ]
        Path(directory, "tasks.json").write_text(json.dumps(tasks))
        peer_results = [{}] * len(tasks)
        if PEERS_PYTHON.exists():
            peer_results = json.loads(
                run_command(PEERS_PYTHON, BENCHMARK_DIRECTORY / "elastic_net_peers.py", directory)
            )
    for l1_ratio, reference, glmnet_result, result_by_peer in zip(
        l1_ratios, references, glmnet_results, peer_results, strict=True
    ):
        selector = ElasticNetSelector(l1_ratio=l1_ratio, cv=splits)
        own_seconds = measure_seconds(functools.partial(selector.fit, values, y))
        cells = [f"{own_seconds:.3f} s ({format_error(selector.cv_error_, reference.cv_error)})"]
        cells += [
            f"{result[0] / own_seconds:.0f}× ({format_error(result[1], reference.cv_error)})"
            if result
            else "slower"
            for result in (glmnet_result, *result_by_peer.values())
        ]
        yield name, len(y), l1_ratio, *cells, *["not run"] * (5 - len(cells))


def measure_cohorts(sample_counts, l1_ratios):
    for sample_count in sample_counts:
        if (name := REAL_COHORT_BY_SIZE.get(sample_count)) and SHARED.is_dir():
            yield from measure_solvers(name, *load_real_cohort(name), l1_ratios)
        else:
            yield from measure_solvers("simulated", *simulate_cohort(sample_count), l1_ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    sample_counts = [*REAL_COHORT_BY_SIZE, 600, 2000]
    parser.add_argument("--samples", type=int, nargs="+", default=sample_counts, help="default: %(default)s")
    parser.add_argument(
        "--l1-ratios", type=float, nargs="+", default=[1, 0.5, 0.1], help="default: %(default)s"
    )
    arguments = parser.parse_args()
    print_table(
        ("Cohort", "Samples", "α", "speciesbridge (error)", "cv.glmnet", "adelie", "celer", "scikit-learn"),
        measure_cohorts(arguments.samples, arguments.l1_ratios),
    )
