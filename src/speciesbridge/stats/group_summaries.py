"""Compact distributions of many variables by group of samples."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from speciesbridge.parallel import run_in_blocks

MAX_LISTED_SAMPLES = 10
_BLOCK_SIZE = 2**17  # a block and its transpose stay in cache
QUANTILES = {"p5": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}


def summarize_groups(values: np.ndarray, masks: Mapping[str, np.ndarray]) -> tuple[pd.DataFrame, np.ndarray]:
    """Summarize each column of a samples-by-variables matrix within each non-empty group of `masks`.

    A group of at most `MAX_LISTED_SAMPLES` keeps its sorted values, and a larger one its `QUANTILES`.

    Returns
    -------
    statistics
        By summary: its `group`, the group's count of `samples`, and the `statistic`, `value` or a quantile.
    summaries
        Variables by summaries, with two decimals.
    """
    statistics = []
    blocks: list[np.ndarray] = [np.empty((values.shape[1], 0))]
    for group, mask in masks.items():
        block = _sort_by_variable(values, np.flatnonzero(mask))
        names = ["value"] * (sample_count := block.shape[1])
        if sample_count > MAX_LISTED_SAMPLES:
            # Indexing the sorted rows is several times faster than `np.quantile`.
            weight, lower = np.modf(np.array(list(QUANTILES.values())) * (sample_count - 1))
            index, names = lower.astype(int), list(QUANTILES)
            block = block[:, index] * (1 - weight) + block[:, index + 1] * weight
        statistics += [(group, sample_count, name) for name in names]
        blocks.append(block)
    return pd.DataFrame(statistics, columns=["group", "samples", "statistic"]), np.hstack(blocks).round(2)


def _sort_by_variable(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the values of `rows` as float32 variables by samples, each variable in ascending order."""
    ordered = np.empty((values.shape[1], len(rows)), np.float32)

    def sort_block(columns: slice) -> None:
        ordered[columns] = values[rows, columns].T
        ordered[columns].sort(axis=1)

    run_in_blocks(sort_block, values.shape[1], _BLOCK_SIZE // max(len(rows), 1))
    return ordered


def split_by_label(is_case: np.ndarray) -> dict[str, np.ndarray]:
    return {"control": ~is_case, "case": is_case}


def split_by_score(score: np.ndarray) -> dict[str, np.ndarray]:
    """Return the masks of the lowest, middle and highest third of `score`."""
    third = 3 * np.argsort(np.argsort(score, kind="stable")) // len(score)
    return {f"{name} score": third == index for index, name in enumerate(("low", "middle", "high"))}
