"""A whole ssNN run against the same loop on cv.glmnet and nnet in R, and the training of a wide network.

Two settings favor R. nnet is limited to 20 iterations (default 100), about the epoch count at which our
network stops early. Its hidden layer is limited to about 2,000 weights, since the cost of BFGS is quadratic
in their count: at the paper's size, 600 humans take many minutes. R is run with the lasso only.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from elastic_net import GENE_COUNT, run_r_script, simulate_cohort
from timing import measure_seconds, print_table

import speciesbridge as sb
from speciesbridge.genes.tables import read_column
from speciesbridge.methods.brubaker.labeling import label_brubaker
from speciesbridge.methods.brubaker.network import NetworkClassifier
from speciesbridge.methods.problem import Problem
from speciesbridge.methods.protocol import MethodSettings
from speciesbridge.methods.source import AlignedSource
from speciesbridge.methods.target import PreparedTarget

MOUSE_COUNT = 12


def build_problem(mice, mouse_labels, humans):
    """Align the source's columns to the target's one to one, with no preprocessing."""
    genes = sorted(read_column("mouse_genes", "symbol").to_pylist())[:GENE_COUNT]
    names = [f"mouse{index:02d}" for index in range(len(mice))]
    sheet = pd.DataFrame({"group": np.where(mouse_labels, "case", "control")}, names)
    signature = sb.fit_signature(
        sb.Cohort(expression=pd.DataFrame(mice, names, genes), samples=sheet, species="mouse", name="mice")
    )
    columns = np.arange(GENE_COUNT)
    source = AlignedSource(
        signature, columns, columns, *signature.genes[["log2_fold_change", "t"]].to_numpy().T
    )
    target = PreparedTarget(humans, known=np.full(len(humans), np.nan), subjects=np.arange(len(humans)))
    return Problem(target, (source,), is_candidate=np.zeros(GENE_COUNT, bool))


def measure_self_training(sample_count):
    mice, mouse_labels = simulate_cohort(MOUSE_COUNT, seed=2)
    humans, truth = simulate_cohort(sample_count, seed=3)
    problem = build_problem(mice, mouse_labels, humans)

    def label_target(l1_ratio):
        uncached = replace(problem, target=replace(problem.target))  # a copy has no cached arrays
        return label_brubaker(uncached, MethodSettings("ssnn", l1_ratio))

    accuracy = (label_target(1).is_case == truth).mean()
    own_seconds = measure_seconds(partial(label_target, 1), repeats=2)
    with tempfile.TemporaryDirectory() as directory:
        arrays = {"values": np.vstack([mice, humans]), "y": mouse_labels}
        output = run_r_script("self_training.R", Path(directory), arrays, 1, MOUSE_COUNT + sample_count)
    r_seconds, selection_seconds, *r_labels = map(float, output.split())
    return (
        sample_count,
        own_seconds,
        r_seconds / own_seconds,
        selection_seconds / own_seconds,
        f"{accuracy:.2f} / {(r_labels == truth).mean():.2f}",
        measure_seconds(partial(label_target, 0.1), repeats=1),
    )


def measure_network(sample_count, gene_count):
    values, y = simulate_cohort(sample_count)
    network = NetworkClassifier(random_state=0)
    fit_seconds = measure_seconds(partial(network.fit, values[:, :gene_count], y))
    return sample_count, gene_count, network.hidden_units_, network.n_iter_, fit_seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--humans", type=int, nargs="+", default=[60, 600], help="default: %(default)s")
    parser.add_argument("--no-networks", action="store_true", help="omit the table of single networks")
    arguments = parser.parse_args()
    print_table(
        (
            "Humans",
            "ssNN (s)",
            "R's loop, ×",
            "Its cv.glmnet calls alone, ×",
            "Accuracy, ours / R",
            "α = 0.1 (s)",
        ),
        map(measure_self_training, arguments.humans),
    )
    if not arguments.no_networks:
        print_table(
            ("Samples", "Genes", "Hidden units", "Epochs", "One network (s)"),
            map(measure_network, (60, 600, 600), (300, 300, 1000), strict=True),
        )
