"""Ranked enrichment of 20,000 genes in all bundled sets, against limma's camera, gseapy and blitzgsea.

Each side starts with the sets loaded and their symbols interned, and its time includes matching them to the
genes. The peers get only the tested sets and genes.

- From z-scores, the peers are `cameraPR` and the two GSEA libraries with their default 1,000 permutations.
  Those run in a process of their own, which is stopped once it is behind `cameraPR`.
- From samples, both sides also fit the genes and estimate each set's correlation, as `translate` does. The
  peer is `camera` with `inter.gene.cor = NA`. Ours estimates the correlation from at most 300 samples.

Arguments replace the numbers of samples, 60 and 600.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from simulated_files import simulate_inputs, write_inputs
from timing import BENCHMARK_DIRECTORY, Timing, measure_alternately, measure_seconds, print_table, run_command

import speciesbridge as sb
from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.model.choices import GENE_SET_COLLECTIONS
from speciesbridge.stats.camera import run_camera_test
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.stats.fdr import compute_q_values
from speciesbridge.stats.linear import compute_signed_z, fit_moderated_t
from speciesbridge.workflows.translation.pathway_samples import estimate_set_correlations

HEADER = (
    "From",
    "Sets",
    "Ours (s)",
    "limma (s)",
    "gseapy",
    "blitzgsea",
    "Times faster",
    "The same in CPU time",
)


def compute_z(expression, is_case):
    fit = fit_moderated_t(expression.to_numpy(), is_case)
    return pd.Series(compute_signed_z(fit.effect, fit.p), expression.columns)


def enrich_z_scores(z, gene_sets):
    tested = Enrichment(gene_sets, z.index)
    p = run_camera_test(z.to_numpy(), tested.members).p
    return p, compute_q_values(p)


def enrich_samples(expression, is_case, gene_sets):
    z, tested = compute_z(expression, is_case), Enrichment(gene_sets, expression.columns)
    correlations, df = estimate_set_correlations(expression, is_case[:, None], gene_sets)
    p = run_camera_test(z.to_numpy(), tested.members, correlations[tested.names.index].to_numpy(), df=df).p
    return p, compute_q_values(p)


def prepare_gseapy(z, members_by_set):
    import gseapy

    return partial(gseapy.prerank, z, members_by_set, min_size=1, max_size=len(z), no_plot=True)


def prepare_blitzgsea(z, members_by_set):
    import blitzgsea

    return partial(blitzgsea.gsea, z.reset_index(), members_by_set, min_size=1, max_size=len(z))


def send_seconds(connection, prepare_call, *arguments):
    os.setpgrp()  # blitzgsea's pool must stop with this process
    call = prepare_call(*arguments)
    connection.send("started")
    connection.send(measure_seconds(call, 1))


def measure_with_timeout(timeout, prepare_call, *arguments):
    """Return the wall time of the call, without its imports, or infinity after `timeout` seconds."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=send_seconds, args=(sender, prepare_call, *arguments))
    process.start()
    sender.close()  # a failure of the process then raises EOFError
    receiver.recv()
    try:
        return receiver.recv() if receiver.poll(timeout) else np.inf
    finally:
        os.killpg(process.pid, signal.SIGKILL)


def measure_limma(genes, members_by_set, **arrays):
    """Return its time and p-values."""
    with tempfile.TemporaryDirectory() as directory:
        for name, lines in {"genes": genes, "sets": map(" ".join, members_by_set.values())}.items():
            Path(directory, name).write_text("\n".join([*lines, ""]))
        for name, array in arrays.items():
            np.asarray(array, float).tofile(Path(directory, name))
        output = run_command("Rscript", BENCHMARK_DIRECTORY / "enrichment.R", directory)
    wall, cpu, *p = map(float, output.split())
    return Timing(wall, cpu), np.array(p)


def list_tested_members(gene_sets, genes):
    tested, symbols = Enrichment(gene_sets, genes), genes.to_numpy()
    columns = np.split(tested.members.indices, tested.members.indptr[1:-1])
    return {name: symbols[each].tolist() for name, each in zip(tested.names.index, columns, strict=True)}


def build_row(name, set_count, own, limma, peer_seconds=(None, None)):
    cells = ["" if each is None else "slower" if np.isinf(each) else each for each in peer_seconds]
    fastest = min(filter(None, peer_seconds), default=np.inf)
    ratios = (min(peer, fastest) / seconds for peer, seconds in zip(limma, own, strict=True))
    return name, f"{set_count:,}", own.wall, limma.wall, *cells, *ratios


def measure_z_scores(z, gene_sets, members_by_set):
    (own,) = measure_alternately(partial(enrich_z_scores, z, gene_sets), repeats=5)
    limma, limma_p = measure_limma(z.index, members_by_set, z=z)
    np.testing.assert_allclose(enrich_z_scores(z, gene_sets)[0], limma_p, rtol=1e-6, atol=1e-300)
    peer_seconds = [
        measure_with_timeout(limma.wall, prepare_call, z, members_by_set)
        for prepare_call in (prepare_gseapy, prepare_blitzgsea)
    ]
    return build_row("z-scores", len(members_by_set), own, limma, peer_seconds)


def measure_samples(expression, is_case, gene_sets, members_by_set):
    run_test = partial(enrich_samples, expression, is_case, gene_sets)
    (own,) = measure_alternately(run_test)
    limma, limma_p = measure_limma(expression.columns, members_by_set, values=expression, is_case=is_case)
    assert pd.Series(run_test()[0]).corr(pd.Series(limma_p), method="spearman") > 0.99
    return build_row(f"{len(expression)} samples", len(members_by_set), own, limma)


def measure_sizes(root, sample_counts):
    gene_sets = load_gene_sets(GENE_SET_COLLECTIONS)
    for sample_count in sample_counts:
        directory = write_inputs(root / str(sample_count), simulate_inputs(sample_count))
        cohort = sb.load_cohort(directory / "humans.tsv", samples=directory / "truth.tsv")
        expression, is_case = cohort.expression, cohort.is_case.to_numpy()
        members_by_set = list_tested_members(gene_sets, expression.columns)
        if sample_count == sample_counts[0]:
            yield measure_z_scores(compute_z(expression, is_case), gene_sets, members_by_set)
        yield measure_samples(expression, is_case, gene_sets, members_by_set)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        print_table(HEADER, measure_sizes(Path(root), list(map(int, sys.argv[1:])) or [60, 600]))
