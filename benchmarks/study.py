"""The real grid against the time that cv.glmnet would need for its gene selections alone.

The grid (eight methods by six α, and `anchored`) runs on every ninth whole pair or, with `all`, on each.
Its time includes loading, scoring, the analyses and saving, but not the report. A uniform random sample of
its selections is repeated in cv.glmnet with the same rows, labels and folds. Selections that
the study shares between methods count once for cv.glmnet too.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from accuracy_grid import write_study
from elastic_net import run_r_script
from timing import print_table

import speciesbridge as sb
from speciesbridge.methods.brubaker import labeling


class CallSampler:
    """A wrapper of `cross_validate` that keeps a reservoir sample of its arguments."""

    def __init__(self, sample_size):
        self.call_count, self.sampled_calls, self._sample_size = 0, {}, sample_size
        self._rng, self._cross_validate = np.random.default_rng(0), labeling.cross_validate

    def __call__(self, *arguments):
        self.call_count += 1
        is_filling = self.call_count <= self._sample_size
        index = self.call_count - 1 if is_filling else self._rng.integers(self.call_count)
        if index < self._sample_size:
            self.sampled_calls[index] = arguments
        return self._cross_validate(*arguments)


def measure_glmnet(directory, values, y, splits, l1_ratio):
    folds = np.empty(len(y))
    for fold, (_, test_rows) in enumerate(splits):
        folds[test_rows] = fold
    arrays = {"values": values, "y": y, "folds": folds}
    return float(run_r_script("elastic_net.R", directory, arrays, l1_ratio).split()[0])


def measure_study(path, job_count):
    """Return the study's wall time and its number of pairs."""
    start = time.perf_counter()
    study = sb.run_study(path, path.with_name(f"jobs-{job_count}"), jobs=job_count, report=False)
    if not study.complete:
        sys.exit(study.summary())
    return time.perf_counter() - start, len(study.cases)


def measure_against_glmnet(path, job_count, sample_size):
    with mock.patch.object(labeling, "cross_validate", CallSampler(sample_size)) as sampler:
        own_seconds, pair_count = measure_study(path, 1)
    if job_count > 1:
        own_seconds, _ = measure_study(path, job_count)
    times = np.array([measure_glmnet(path.parent, *call) for call in sampler.sampled_calls.values()])
    total = sampler.call_count * times.mean()
    standard_error = sampler.call_count * times.std(ddof=1) / len(times) ** 0.5
    estimate = f"{total:.0f} ± {standard_error:.0f}"
    return (
        pair_count,
        job_count,
        round(own_seconds),
        sampler.call_count,
        len(times),
        estimate,
        total / own_seconds,
    )


if __name__ == "__main__":
    pairs, sample_size = (slice(None), 60) if sys.argv[1:] == ["all"] else (slice(4, None, 9), 20)
    job_count = int(os.environ.get("OMP_NUM_THREADS", os.cpu_count()))
    with tempfile.TemporaryDirectory() as directory:
        row = measure_against_glmnet(
            write_study(Path(directory, "study.toml"), pairs), job_count, sample_size
        )
    header = (
        "Pairs",
        "Processes",
        "Study (s)",
        "Selections",
        "Sampled",
        "cv.glmnet (s, ± standard error)",
        "Ratio",
    )
    print_table(header, [row])
