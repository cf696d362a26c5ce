"""A linear model with five terms on 20,000 genes, against limma-trend and PyDESeq2.

- `fit_signature` and limma fit the same log values, in a process that has its libraries loaded. By default
  `fit_signature` also looks for technical replicates; with `subject="sample"` it does limma's work alone.
- PyDESeq2 fits the counts of a random sample of the genes, once, and its time is scaled to all of them.
- The command and the R script go from the count file to a table: edgeR's filter and TMM, then the fit.

Arguments replace the numbers of samples, 12 and 600.
"""

import os
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats
from simulated_files import COMMAND, create_output_path, simulate_inputs, write_inputs
from timing import BENCHMARK_DIRECTORY, Timing, measure_alternately, print_table, run_command

import speciesbridge as sb

DESIGN = "~ batch + sex + age + site + arm"
CONTRAST = ("arm", "treated", "control")
PYDESEQ2_VALUE_COUNT, MIN_PYDESEQ2_GENES = 24_000, 400
HEADER = ("Work", "Samples", "Ours (s)", "limma (s)", "PyDESeq2 (s)", "Times faster", "The same in CPU time")


def write_design(directory):
    """Write and return a sheet with the columns of `DESIGN`."""
    groups = pd.read_csv(directory / "truth.tsv", sep="\t", index_col=0)["group"]
    rng = np.random.default_rng(0)
    levels = {"batch": ["a", "b", "c"], "sex": ["F", "M"], "site": ["north", "south"]}
    columns = {name: rng.permutation(np.resize(values, len(groups))) for name, values in levels.items()}
    sheet = pd.DataFrame(columns, groups.index).assign(
        age=rng.uniform(20, 80, len(groups)).round(1), arm=groups.replace("case", "treated")
    )
    sheet.to_csv(directory / "design.tsv", sep="\t")
    return sheet


def run_limma(mode, directory):
    script = BENCHMARK_DIRECTORY / "signature.R"
    return run_command("Rscript", script, mode, directory, DESIGN, "".join(CONTRAST[:2]))


def read_t(path):
    return pd.read_csv(path, sep="\t", index_col=0)["t"]


def measure_pydeseq2(directory, sheet, own_genes):
    """Return its time for all of `own_genes`, and the number of genes that it fitted."""
    counts = pd.read_csv(directory / "humans.tsv", sep="\t", index_col=0).loc[own_genes.index]
    counts = counts.sample(max(PYDESEQ2_VALUE_COUNT // len(sheet), MIN_PYDESEQ2_GENES), random_state=0).T
    options = {"quiet": True, "n_cpus": int(os.environ.get("OMP_NUM_THREADS", os.cpu_count()))}
    effects = []

    def fit_pydeseq2():
        with warnings.catch_warnings(action="ignore"):
            dataset = DeseqDataSet(counts=counts, metadata=sheet, design=DESIGN, **options)
            dataset.deseq2()
            statistics = DeseqStats(dataset, list(CONTRAST), **options)
            statistics.summary()
        effects.append(statistics.results_df["log2FoldChange"])

    (timing,) = measure_alternately(fit_pydeseq2, repeats=1)
    assert effects[0].corr(own_genes["log2_fold_change"]) > 0.9
    return timing.wall * len(own_genes) / counts.shape[1], counts.shape[1]


def measure_fit(directory, sheet):
    cohort = sb.load_cohort(directory / "humans.tsv", samples=directory / "design.tsv")
    fit_design = partial(sb.fit_signature, cohort, design=DESIGN, contrast=CONTRAST)
    genes = fit_design().genes
    timings = measure_alternately(fit_design, partial(fit_design, subject="sample"), repeats=5)
    cohort.expression.loc[sheet.index, genes.index].to_numpy().tofile(directory / "values")
    (directory / "genes").write_text("\n".join([*genes.index, ""]))
    limma = Timing(*map(float, run_limma("fit", directory).split()))
    np.testing.assert_allclose(genes["t"], read_t(directory / "limma.tsv"), rtol=1e-5, atol=1e-8)
    seconds, gene_count = measure_pydeseq2(directory, sheet, genes)
    pydeseq2 = f"{seconds:.3g}, from {gene_count:,} genes"
    for name, own in zip(("`fit_signature`", 'The same, `subject="sample"`'), timings, strict=True):
        ratios = (min(peer, seconds) / own_seconds for peer, own_seconds in zip(limma, own, strict=True))
        yield name, len(sheet), own.wall, limma.wall, pydeseq2, *ratios


def measure_command(directory, sheet):
    command = [*COMMAND, "signature", directory / "humans.tsv", "--samples", directory / "design.tsv"]
    command += ["--design", DESIGN, "--contrast", ",".join(CONTRAST)]
    own, limma = measure_alternately(
        lambda: run_command(*command, "--out", create_output_path(directory, ".tsv")),
        partial(run_limma, "command", directory),
        repeats=3 if len(sheet) < 100 else 1,
    )
    assert read_t(next(directory.glob("run*.tsv"))).corr(read_t(directory / "limma.tsv")) > 0.999
    return (
        "`signature`, from files",
        len(sheet),
        own.wall,
        limma.wall,
        "",
        limma.wall / own.wall,
        limma.cpu / own.cpu,
    )


def measure_sizes(root, sample_counts):
    for sample_count in sample_counts:
        directory = write_inputs(root / str(sample_count), simulate_inputs(sample_count))
        sheet = write_design(directory)
        yield from measure_fit(directory, sheet)
        yield measure_command(directory, sheet)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        print_table(HEADER, measure_sizes(Path(root), list(map(int, sys.argv[1:])) or [12, 600]))
