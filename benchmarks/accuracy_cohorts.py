"""Compare the real cohorts' files with their manifest, accuracy_cohorts.toml.

The environment variable SPECIESBRIDGE_COHORTS names the cohorts' directory, by default ../shared/cohorts.
Every accuracy benchmark reads the cohorts and the scoring runs through this module.
"""

import functools
import hashlib
import os
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from timing import BENCHMARK_DIRECTORY, SHARED

import speciesbridge as sb

COHORTS = Path(os.environ.get("SPECIESBRIDGE_COHORTS", SHARED / "cohorts")).resolve()
MANIFEST = tomllib.loads((BENCHMARK_DIRECTORY / "accuracy_cohorts.toml").read_text(encoding="utf-8"))
FILE_NAMES = ("expression.tsv.gz", "samples.tsv")
CASE_SUFFIX = "*"


class ScoringRun(NamedTuple):
    """One row of accuracy_runs.tsv. `is_case` is indexed by the selected samples, which may repeat."""

    kind: str
    source: str
    targets: tuple[str, ...]
    is_case: pd.Series


def get_labels(name: str) -> pd.Series:
    """Return whether each sample is a case, in the manifest's order."""
    samples = MANIFEST[name]["samples"].split()
    return pd.Series({each.removesuffix(CASE_SUFFIX): each.endswith(CASE_SUFFIX) for each in samples})


def read_runs() -> list[ScoringRun]:
    table = pd.read_csv(BENCHMARK_DIRECTORY / "accuracy_runs.tsv", sep="\t", comment="#", dtype=str)
    runs = []
    for row in table.itertuples():
        targets = tuple(row.target.split("+"))
        is_case = pd.concat(map(get_labels, targets))
        masks = {"all": slice(None), "cases": is_case, "controls": ~is_case}
        if row.samples in masks:
            selected = is_case[masks[row.samples]]
        else:
            selected = is_case.iloc[[int(index) for index in row.samples.split()]]
        runs.append(ScoringRun(row.kind, row.source, targets, selected))
    return runs


def list_pairs() -> list[tuple[str, str]]:
    """Return the source and the target of each run of kind `whole`."""
    return [(run.source, *run.targets) for run in read_runs() if run.kind == "whole"]


def list_missing_files(name: str) -> list[str]:
    return [f"{name}/{each}" for each in FILE_NAMES if not (COHORTS / name / each).is_file()]


def require_cohorts(names: Iterable[str]) -> None:
    """Exit with a list of the missing files, if there are any."""
    if missing := [path for name in sorted(set(names)) for path in list_missing_files(name)]:
        cause = f"Missing from {COHORTS}:\n  " + "\n  ".join(missing)
        sys.exit(
            f"{cause if COHORTS.is_dir() else f'The directory {COHORTS} does not exist.'}\n"
            "The cohorts are not part of speciesbridge. Set SPECIESBRIDGE_COHORTS to their directory, "
            "or rebuild them from benchmarks/accuracy_cohorts.toml as docs/accuracy.md describes."
        )


def get_cohort_paths(name: str) -> list[Path]:
    """Return the paths of the expression matrix and the sample sheet. Exit if either is missing."""
    require_cohorts([name])
    return [COHORTS / name / each for each in FILE_NAMES]


@functools.cache
def read_expression(name: str) -> pd.DataFrame:
    """Return the stored values, genes by samples, without using speciesbridge."""
    return pd.read_csv(get_cohort_paths(name)[0], sep="\t", index_col=0)


@functools.cache
def load_cohort(name: str) -> sb.Cohort:
    expression_path, sheet_path = get_cohort_paths(name)
    return sb.load_cohort(expression_path, samples=sheet_path, species=MANIFEST[name]["species"])


def load_anonymized(expression: pd.DataFrame) -> sb.Cohort:
    """Load human values with no sample sheet, under sample names that cannot reveal a group."""
    names = [f"S{index}" for index in range(expression.shape[1])]
    return sb.load_cohort(expression.set_axis(names, axis=1), species="human")


def compute_checksum(expression: pd.DataFrame, decimals: int) -> str:
    """Return a SHA-256 of the gene names and the rounded values that ignores the file's number format."""
    scaled_values = np.rint(expression.to_numpy(float) * 10**decimals).astype("<i8")
    return hashlib.sha256(
        "\n".join(map(str, expression.index)).encode() + scaled_values.tobytes()
    ).hexdigest()


def list_differences(name: str) -> list[str]:
    """Describe each difference between a cohort's files and its manifest entry."""
    if missing := list_missing_files(name):
        return [f"{path} is missing" for path in missing]
    entry, is_case, expression = MANIFEST[name], get_labels(name), read_expression(name)
    sheet = pd.read_csv(get_cohort_paths(name)[1], sep="\t", dtype=str)
    differences = []
    if absent := [each for each in ("sample", "group", *entry.get("sheet_columns", ())) if each not in sheet]:
        differences.append(f"samples.tsv lacks the columns {', '.join(absent)}")
    expected_rows = is_case.map({True: "case", False: "control"}).reset_index().to_numpy().tolist()
    if sheet.reindex(columns=["sample", "group"]).to_numpy().tolist() != expected_rows:
        differences.append("the samples or groups of samples.tsv differ from `samples`")
    if list(expression.columns) != list(is_case.index):
        differences.append("the columns of expression.tsv.gz differ from `samples`")
    elif len(expression) != entry["gene_count"]:
        differences.append(f"{len(expression)} genes, expected {entry['gene_count']}")
    elif compute_checksum(expression, entry["decimals"]) != entry["checksum"]:
        differences.append("the gene names, their order or the values differ from `checksum`")
    return differences


def main() -> None:
    match_count = 0
    for name in MANIFEST:
        differences = list_differences(name)
        match_count += not differences
        print(f"{name}: {'; '.join(differences) or 'matches'}")
    print(f"{match_count} of {len(MANIFEST)} cohorts in {COHORTS} match the manifest.")
    sys.exit(match_count < len(MANIFEST))


if __name__ == "__main__":
    main()
