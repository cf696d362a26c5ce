"""One run of a study: label the target of a pair, verify the labels and score them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np
import pandas as pd

from speciesbridge.files import to_path
from speciesbridge.genes.gene_sets import GeneSets
from speciesbridge.inference.evaluation import LabelEvaluator
from speciesbridge.methods.problem import Problem
from speciesbridge.methods.protocol import MethodSettings
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.verdict import Check
from speciesbridge.preprocessing.labels import read_truth
from speciesbridge.signatures.pooling import pool_statistics
from speciesbridge.stats.ranksum import RankSum
from speciesbridge.workflows.alignment import align_to_target
from speciesbridge.workflows.input_checks import check_phenotype_columns, check_sources, check_tissues
from speciesbridge.workflows.inputs import Source, check_inputs, fit_sources
from speciesbridge.workflows.options import PairOptions
from speciesbridge.workflows.pipeline import label_and_verify
from speciesbridge.workflows.study.plan import BASELINES, Pair, Setting
from speciesbridge.workflows.translation.gene_table import build_source_columns


class BaselineOutcome(TypedDict):
    """The scores of each baseline, and the pathway ids of the source and of the true labels."""

    scores: dict[str, dict[str, float]]
    animal_pathways: list[str]
    human_pathways: list[str]


class MethodOutcome(TypedDict):
    """The scores and verdict of one labeling. `model` is a table, by column, of its final model's genes."""

    scores: dict[str, float]
    supported: bool
    strength: float
    pathways: list[str]
    model: dict[str, list]


type Outcome = BaselineOutcome | MethodOutcome


@dataclass(frozen=True, eq=False)
class Trial:
    """The inputs of a worker for one pair. Methods receive only `problem`; `truth` is for scoring."""

    problem: Problem
    truth: np.ndarray
    source_genes: pd.DataFrame
    ranks: RankSum
    gene_sets: GeneSets
    input_checks: list[Check]

    @cached_property
    def _evaluator(self) -> LabelEvaluator:
        expression = pd.DataFrame(self.problem.target.values, columns=self.source_genes.index, copy=False)
        return LabelEvaluator(expression, self.truth, self.source_genes, self.gene_sets, self.ranks)

    def run_setting(self, setting: Setting, cache: dict) -> tuple[Outcome, dict]:
        """Return the outcome of `setting`, and a copy of `cache` with the entries that the method added."""
        evaluator, cache = self._evaluator, dict(cache)
        if setting == BASELINES:
            return {
                "scores": {
                    name: _to_python_numbers(scores) for name, scores in evaluator.score_baselines().items()
                },
                "animal_pathways": evaluator.get_pathway_ids(evaluator.compute_source_calls()),
                "human_pathways": evaluator.get_pathway_ids(evaluator.true_calls),
            }, cache
        method, l1_ratio, seed = setting
        labeling, verdict = label_and_verify(
            self.problem, MethodSettings(method, l1_ratio or 1.0, seed, cache), self.input_checks
        )
        columns = np.sort(labeling.rounds[-1].genes)
        values, model_genes = self.problem.target.values[:, columns], self.source_genes.iloc[columns]
        true_effects = values[self.truth].mean(axis=0) - values[~self.truth].mean(axis=0)
        return {
            "scores": _to_python_numbers(evaluator.score_labels(labeling.is_case, labeling.score)),
            "supported": bool(verdict.supported),
            "strength": float(verdict.evidence["strength"]),
            "pathways": evaluator.get_pathway_ids(evaluator.compute_calls(labeling.is_case)),
            "model": {
                "gene": model_genes.index.tolist(),
                "animal_log2_fold_change": model_genes["animal_log2_fold_change"].round(6).tolist(),
                "human_log2_fold_change": true_effects.round(6).tolist(),
            },
        }, cache


class TrialBuilder:
    """Builds trials. Consecutive pairs with the same target share its ranks."""

    def __init__(self, cohorts: dict[str, Source], gene_sets: GeneSets, orthologs: str | None) -> None:
        self._cohorts, self._gene_sets, self._orthologs = cohorts, gene_sets, orthologs
        self._ranks: dict[str, RankSum] = {}

    def build_trial(self, pair: Pair) -> Trial:
        sources, target = [self._cohorts[name] for name in pair.sources], self._cohorts[pair.target]
        assert isinstance(target, Cohort)  # checked when it was loaded
        target = target.select_contrast_samples()
        options = PairOptions(
            covariates=pair.covariates,
            subject=pair.subject,
            split_by=pair.split_by,
            phenotypes=pair.phenotypes,
            cross_tissue=pair.cross_tissue,
            orthologs=to_path(self._orthologs),
        )
        check_inputs(sources, target, options)
        check_phenotype_columns([*sources, target], options)
        signatures = fit_sources(sources, options)
        alignment = align_to_target(signatures, target, options)
        truth = read_truth(target.is_case, alignment.expression.index).to_numpy()
        if pair.target not in self._ranks:
            self._ranks = {pair.target: RankSum(alignment.problem.target.values)}
        source_genes = build_source_columns(
            signatures, pool_statistics(signatures), alignment.expression.columns
        )
        checks = [*check_sources(signatures, options), *check_tissues(signatures, target, options)]
        return Trial(
            alignment.problem, truth, source_genes, self._ranks[pair.target], self._gene_sets, checks
        )


def _to_python_numbers(scores: dict[str, float]) -> dict[str, float]:
    return {name: np.asarray(value).item() for name, value in scores.items()}
