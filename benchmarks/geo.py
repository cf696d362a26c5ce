"""Reading GEO files from disk, beside GEOquery (R) and GEOparse (`pip install GEOparse six`).

Every reader is timed in a warm process, from a gzipped file to a matrix of probes by samples with its
metadata. GEOparse reads no series matrix, so it gets the same values as a SOFT family, with nothing but
ID_REF and VALUE in each sample. That file is larger, so speciesbridge is also timed on it.
"""

import gzip
import sys
import tempfile
from functools import partial
from pathlib import Path

import GEOparse
import numpy as np
import pandas as pd
from timing import SHARED, measure_seconds, print_table, run_command

from speciesbridge.io.geo.files import read_geo_file

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from geo_server import format_series_matrix, format_soft_family

GEOQUERY = """
suppressMessages(library(GEOquery))
read <- function() suppressMessages(getGEO(filename = commandArgs(TRUE)[1], getGPL = FALSE))
times <- replicate(3, system.time(series <<- read())[["elapsed"]])
cat(min(times), dim(exprs(series)))
"""


def time_geoquery(path: Path, shape: tuple[int, int]) -> float:
    elapsed, *dimensions = run_command("Rscript", "-e", GEOQUERY, path).split()
    assert tuple(map(int, dimensions)) == shape
    return float(elapsed)


def read_with_geoparse(path: Path) -> pd.DataFrame:
    series = GEOparse.get_GEO(filepath=str(path), silent=True)
    assert len(series.phenotype_data)
    return series.pivot_samples("VALUE")


def write_gzip(path: Path, text: str) -> Path:
    path.write_bytes(gzip.compress(text.encode(), 4))
    return path


def write_simulated_matrix(directory: Path, probe_count: int, sample_count: int) -> Path:
    names = [f"GSM{1000 + number}" for number in range(sample_count)]
    levels = np.random.default_rng(0).normal(8, 2, (probe_count, sample_count))
    values = pd.DataFrame(levels, index=[f"{number}_at" for number in range(probe_count)], columns=names)
    samples = pd.DataFrame({"state": np.resize(["sham", "burn"], sample_count)}, index=names)
    return write_gzip(directory / "GSE1_series_matrix.txt.gz", format_series_matrix(values, samples))


def compare_readers(name: str, matrix: Path, directory: Path) -> list[object]:
    raw = read_geo_file(matrix)
    text = format_soft_family(raw.values, raw.samples, pd.Series("TP53", index=raw.values.index))
    family = write_gzip(directory / "GSE1_family.soft.gz", text)
    matrix_seconds, family_seconds = (
        measure_seconds(partial(read_geo_file, path)) for path in (matrix, family)
    )
    geoparse_seconds = measure_seconds(partial(read_with_geoparse, family), repeats=2)
    ratios = [
        time_geoquery(matrix, raw.values.shape) / matrix_seconds,
        geoparse_seconds / matrix_seconds,
        geoparse_seconds / family_seconds,
    ]
    return [name, "{:,} × {:,}".format(*raw.values.shape), matrix_seconds, *ratios]


def measure_rows(directory: Path):
    for name in ("GSE42872", "GSE4107"):
        if (path := SHARED / "formats" / f"{name}_series_matrix.txt.gz").exists():
            yield compare_readers(name, path, directory)
    yield compare_readers("simulated", write_simulated_matrix(directory, 22_283, 200), directory)


if __name__ == "__main__":
    header = ["Series matrix", "Probes × samples", "Seconds", "Times faster than GEOquery"]
    header += ["Than GEOparse on the SOFT family", "Than GEOparse, both on the SOFT family"]
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_table(header, measure_rows(Path(temporary_directory)))
