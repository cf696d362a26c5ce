"""Random streams, the stratified bootstrap, and relabeling from one resampled source."""

from dataclasses import replace

import numpy as np

from speciesbridge.methods.problem import Problem
from speciesbridge.methods.protocol import MethodSettings
from speciesbridge.methods.source import AlignedSource
from speciesbridge.stats.blas import limit_blas_threads
from speciesbridge.workflows.pipeline import VerifiedLabeling, label_and_verify


def spawn_generators(seed: int, source_count: int) -> list[np.random.Generator]:
    """Return streams for the target and each source, so that adding a source changes no other's tests."""
    return np.random.default_rng(seed).spawn(1 + source_count)


def draw_stratified_bootstrap(
    subjects: np.ndarray, strata: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw subjects with replacement within `strata`. Return their rows, and each row's draw index."""
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    drawn = np.sort(np.concatenate([rng.choice(each, len(each)) for each in members]))
    draw_indices, rows = np.nonzero(drawn[:, None] == subjects)
    return rows, draw_indices


@limit_blas_threads()  # the caller's limit is thread-local in some libraries
def label_with_source(source: AlignedSource, problem: Problem, seed: int) -> VerifiedLabeling:
    """Run the default method with `source` as the only source."""
    return label_and_verify(replace(problem, sources=(source,)), MethodSettings(seed=seed))
