import shutil
from functools import partial

import numpy as np
import pytest

import speciesbridge as sb
from speciesbridge.datasets.simulation import simulate_pair

COHORT_TEMPLATE = """
[cohorts.{name}]
data = "{species}_counts.tsv"
samples = "{species}_samples.tsv"
where = {{ part = {part} }}
expect = {{ cases = {cases}, controls = {controls} }}
"""
PAIR_TEMPLATE = '\n[[cases]]\ndisease = "fever"\nsource = "m{}"\ntarget = "h{}"\n'


@pytest.fixture(scope="session")
def study_inputs(tmp_path_factory):
    """One simulated pair, split into 2 mouse and 5 human cohorts by the column `part`."""
    directory = tmp_path_factory.mktemp("study_inputs")
    simulated = simulate_pair(mice=(10, 10), humans=(60, 40), genes=600, seed=2)
    for species, part_count in (("mouse", 2), ("human", 5)):
        sheet = getattr(simulated, f"{species}_samples")
        sheet = sheet.assign(part=sheet.groupby("group").cumcount() % part_count)
        sheet.to_csv(directory / f"{species}_samples.tsv", sep="\t")
        logs = np.log2(getattr(simulated, f"{species}_counts") + 1)
        # Noise in the target makes the methods differ.
        noise = np.random.default_rng(0).normal(0, 0.9 * (species == "human"), logs.shape)
        (logs + noise).round(4).to_csv(directory / f"{species}_counts.tsv", sep="\t")
    return directory


def _write_study(directory, settings, pairs):
    sources = [
        COHORT_TEMPLATE.format(name=f"m{n}", species="mouse", part=n, cases=5, controls=5) for n in range(2)
    ]
    targets = [
        COHORT_TEMPLATE.format(name=f"h{n}", species="human", part=n, cases=12, controls=8) for n in range(5)
    ]
    text = "".join([settings, "\n", *sources, *targets, *(PAIR_TEMPLATE.format(*pair) for pair in pairs)])
    (directory / "study.toml").write_text(text, encoding="utf-8")
    return directory / "study.toml"


@pytest.fixture
def write_study(study_inputs, tmp_path):
    """Write a study file beside a fresh copy of the inputs."""
    directory = shutil.copytree(study_inputs, tmp_path / "inputs")

    def write_file(settings='methods = ["knn"]\nl1_ratios = [1]', pairs=((0, 0),)):
        return _write_study(directory, settings, pairs)

    return write_file


@pytest.fixture
def run_serially(tmp_path):
    """Run a study file in this process, into `tmp_path / "out"`."""
    return partial(sb.run_study, out=tmp_path / "out", jobs=1, report=False)


@pytest.fixture(scope="session")
def reference_file(study_inputs):
    settings = 'methods = ["anchored", "knn", "ssknn"]\nl1_ratios = [0.5]'
    return _write_study(study_inputs, settings, [(0, 0), (1, 0), (0, 1), (1, 2), (0, 3), (1, 4)])


@pytest.fixture(scope="session")
def reference_directory(reference_file, tmp_path_factory):
    """The directory of an uninterrupted run of `reference_file` in one process."""
    directory = tmp_path_factory.mktemp("reference") / "study"
    sb.run_study(reference_file, directory, jobs=1, report=False)
    return directory


@pytest.fixture(scope="session")
def list_differing_files(reference_directory):
    """Return a function that lists the files in which a directory differs from `reference_directory`."""

    def read_files(directory):
        return {path.name: path.is_file() and path.read_bytes() for path in directory.iterdir()}

    expected = read_files(reference_directory).items()
    return lambda directory: sorted({name for name, _ in read_files(directory).items() ^ expected})
