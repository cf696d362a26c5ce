"""Whole commands against a limma script and against reading with pandas, from count files to tables.

The script, ../shared/limma_baseline.R, runs edgeR's filter, TMM and limma-trend on each cohort, with the
true groups. The counts are simulated with current gene symbols, or real with their deposited symbols and
widened by noisy copies of the humans. Arguments are the numbers of humans; `compare` uses the first.
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_cohorts import COHORTS
from simulated_files import build_pair_command, read_with_pandas, simulate_inputs, write_inputs
from timing import SHARED, measure_alternately, print_table, run_command

BASELINE_SCRIPT = SHARED / "limma_baseline.R"
REAL_SOURCE, REAL_TARGET = "mouse_toxoplasma_GSE119855", "human_tb_hiv_GSE107104"
HEADER = ("Command", "Counts", "Humans", "Seconds", "limma (s)", "Times faster", "Times pandas' reading")


def measure_command(subcommand, directory, options=(), extra_cohorts=(), repeats=7):
    """Return the time columns of `HEADER`. `extra_cohorts` are (counts, sheet) paths for the script."""
    paths = [directory / f"{name}.tsv" for name in ("mice", "sheet", "humans", "truth")]
    paths += [path for cohort in extra_cohorts for path in cohort]
    own, limma, reading = measure_alternately(
        lambda: run_command(*build_pair_command(subcommand, directory, *options, "--no-report")),
        partial(run_command, "Rscript", BASELINE_SCRIPT, *paths),
        partial(read_with_pandas, directory),
        repeats=repeats,
    )
    reading_ratio = "" if extra_cohorts else f"{own.wall / reading.wall:.1f}"
    return f"{own.wall:.2f}", f"{limma.wall:.2f}", f"{limma.wall / own.wall:.1f}", reading_ratio


def write_real_inputs(directory, sample_count):
    """Write the files of `write_inputs`. Each human is a real one with gamma-Poisson noise."""
    (mice, sheet), (humans, truth) = (
        [
            pd.read_csv(COHORTS / name / file, sep="\t", index_col=0)
            for file in ("expression.tsv.gz", "samples.tsv")
        ]
        for name in (REAL_SOURCE, REAL_TARGET)
    )
    rng, names = np.random.default_rng(0), pd.Index(map("h{}".format, range(sample_count)), name="sample")
    truth = truth.iloc[np.arange(sample_count) % len(truth)]
    means = humans[truth.index].to_numpy()
    tables = {
        "mice": mice,
        "sheet": sheet[["group"]],
        "humans": pd.DataFrame(rng.poisson(means * rng.gamma(4, 1 / 4, means.shape)), humans.index, names),
        "truth": truth[["group"]].set_axis(names),
    }
    directory.mkdir()
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.tsv", sep="\t")
    return directory


def write_source(directory, seed):
    """Write another mouse experiment, and return the paths of its counts and its sheet."""
    pair = simulate_inputs(6, seed)
    counts_path, sheet_path = directory / f"mice{seed}.tsv", directory / f"sheet{seed}.tsv"
    pair.mouse_counts.to_csv(counts_path, sep="\t")
    pair.mouse_samples.to_csv(sheet_path, sep="\t")
    return counts_path, sheet_path


def measure_commands(root, sample_counts):
    for count in sample_counts:
        directories = {"Simulated": write_inputs(root / str(count), simulate_inputs(count))}
        if (COHORTS / REAL_TARGET).is_dir():
            directories["Real"] = write_real_inputs(root / f"real{count}", count)
        for origin, directory in directories.items():
            cells = measure_command("translate", directory, repeats=7 if count < 100 else 3)
            yield "`translate --no-report`", origin, count, *cells
    directory = root / str(sample_counts[0])
    sources = [write_source(directory, seed) for seed in (8, 9)]
    options = ["--target-samples", directory / "truth.tsv"]
    for counts_path, sheet_path in sources:
        options += ["--source", counts_path, "--source-samples", sheet_path]
    cells = measure_command("compare", directory, options, sources)
    yield "`compare --no-report`, three sources", "Simulated", sample_counts[0], *cells


if __name__ == "__main__":
    if not BASELINE_SCRIPT.is_file():
        print(f"Skipped: {BASELINE_SCRIPT} does not exist.")
    elif not shutil.which("Rscript"):
        print("Skipped: Rscript is not installed.")
    else:
        with tempfile.TemporaryDirectory() as root:
            print_table(HEADER, measure_commands(Path(root), list(map(int, sys.argv[1:])) or [60, 600]))
