"""Aligned real pairs with true labels, for the benchmarks that label one target many times."""

import functools
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from accuracy_cohorts import MANIFEST, load_cohort
from accuracy_metrics import CALL_MAX_Q, MAX_P, PAPER_MAX_Q, compute_confirmed_fraction, compute_signed_f

from speciesbridge.inference.gene_calls import GeneCalls
from speciesbridge.methods.problem import Problem
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.fdr import compute_q_values
from speciesbridge.stats.ranksum import RankSum
from speciesbridge.workflows.alignment import align_to_target
from speciesbridge.workflows.inputs import fit_sources
from speciesbridge.workflows.options import PairOptions


@dataclass(frozen=True, eq=False)
class ScoredPair:
    """One problem with its true labels."""

    disease: str
    target_name: str
    problem: Problem
    is_case: np.ndarray

    def select_samples(self, rows: np.ndarray) -> ScoredPair:
        problem = replace(self.problem, target=self.problem.target.take(rows))
        return replace(self, problem=problem, is_case=self.is_case[rows])

    @functools.cached_property
    def ranks(self) -> RankSum:
        return RankSum(self.problem.target.values)

    def compute_signs(self, is_case: np.ndarray, max_q: float) -> np.ndarray:
        """Return +1, -1 or 0 by gene, as `select_signs` does. Ranking once is much faster than SciPy."""
        z, p = self.ranks.test_groups(is_case)
        return np.sign(z) * ((p < MAX_P) & (compute_q_values(p) <= max_q))

    def compute_signed_f(self, is_case: np.ndarray) -> float:
        return compute_signed_f(
            *(self.compute_signs(labels, PAPER_MAX_Q) for labels in (is_case, self.is_case))
        )

    def score_calls(self, calls: GeneCalls | None) -> dict[str, float]:
        """Return the delivered F and the fraction of confirmed calls. `calls` is None if unsupported."""
        expected = self.compute_signs(self.is_case, CALL_MAX_Q)
        signs = np.zeros(len(expected)) if calls is None else np.sign(calls.effect) * calls.called
        return {
            "delivered_f": compute_signed_f(signs, expected),
            "confirmed": compute_confirmed_fraction(signs, self.compute_signs(self.is_case, 1)),
        }


@functools.cache
def fit_source(name: str) -> MappedSignature:
    return fit_sources([load_cohort(name)], PairOptions())[0]


@functools.cache
def build_pair(source_name: str, target_name: str) -> ScoredPair:
    """Align one pair, without the target's sample sheet."""
    target = load_cohort(target_name)
    blind_target = replace(target, samples=target.samples[[]])
    alignment = align_to_target([fit_source(source_name)], blind_target, PairOptions())
    is_case = (target.samples.loc[alignment.expression.index, "group"] == "case").to_numpy()
    return ScoredPair(MANIFEST[target_name]["disease"], target_name, alignment.problem, is_case)


def format_count(is_true: pd.Series) -> str:
    return f"{int(is_true.sum())} of {len(is_true)}" if len(is_true) else ""


def format_mean(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.2f}"
