"""The eight methods of Brubaker et al. 2019: an elastic net's genes, then a classifier."""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sklearn
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from speciesbridge.errors import InputError
from speciesbridge.methods.brubaker.elastic_net.cross_validation import assign_subject_folds, cross_validate
from speciesbridge.methods.brubaker.network import NetworkClassifier
from speciesbridge.methods.brubaker.self_training import ROUND_COUNT, self_train
from speciesbridge.methods.covariates import regress_out
from speciesbridge.methods.problem import Problem
from speciesbridge.methods.protocol import Labeling, MethodSettings
from speciesbridge.parallel import list_blocks
from speciesbridge.stats.blas import limit_blas_threads
from speciesbridge.stats.components import compute_z_scores

_CLASSIFIERS = {
    "knn": KNeighborsClassifier(3, algorithm="ball_tree"),  # brute force breaks ties by thread
    "svm": SVC(kernel="linear", C=1),
    "rf": RandomForestClassifier(50),
    "nn": NetworkClassifier(),
}
_MAX_NETWORK_ATTEMPTS = 50
_MIN_GENE_COUNT = 2
_BLOCK_GENE_COUNT = 1024


class _StackedCohorts(NamedTuple):
    """Each cohort's z-scores on the target's `columns`, with the target's rows last."""

    values: np.ndarray
    columns: np.ndarray
    subjects: np.ndarray
    source_labels: np.ndarray


def label_brubaker(problem: Problem, settings: MethodSettings) -> Labeling:
    """Label the target with a supervised classifier, or by self-training if the method starts with `ss`."""
    if __name__ not in problem.derived:
        problem.derived[__name__] = _stack_cohorts(problem)
    values, columns, subjects, source_labels = problem.derived[__name__]
    classifier, is_forced = settings.method.removeprefix("ss"), []

    def select_genes(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        key = (settings.l1_ratio, settings.seed, rows.tobytes(), labels.tobytes())
        if key not in settings.cache:
            folds = assign_subject_folds(subjects[rows], settings.seed)
            selection = cross_validate(values[rows], labels.astype(float), folds, settings.l1_ratio)
            settings.cache[key] = np.flatnonzero(selection.coef), selection.is_forced
        is_forced.append(settings.cache[key][1])
        return settings.cache[key][0]

    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        labeling = self_train(
            _CLASSIFIERS[classifier],
            values,
            source_labels,
            problem.target.known,
            select_genes,
            seed=settings.seed,
            round_count=ROUND_COUNT if settings.method.startswith("ss") else 1,
            max_initial_attempts=_MAX_NETWORK_ATTEMPTS if classifier == "nn" else 1,
            on_round=settings.progress,
        )
    notes = list(labeling.notes)
    if problem.is_candidate.any():
        notes.append(f"Genes were selected among the {len(columns):,} candidates that every cohort measures.")
    if any(is_forced):
        round_numbers = ", ".join(str(number) for number in np.flatnonzero(is_forced) + 1)
        notes.append(
            f"The selected genes predicted the training labels no better than none (round {round_numbers}), "
            "so the largest penalty that keeps a gene was used."
        )
    rounds = tuple(replace(each, genes=columns[each.genes]) for each in labeling.rounds)
    strategy = "self_training" if len(rounds) > 1 else "supervised"
    return replace(labeling, rounds=rounds, notes=tuple(notes), strategy=strategy)


def _select_common_columns(problem: Problem) -> np.ndarray:
    """Return the target columns that every source measures, restricted to the candidates if any."""
    columns = functools.reduce(np.intersect1d, [np.sort(source.columns) for source in problem.sources])
    noun = "genes"
    if problem.is_candidate.any():
        columns, noun = columns[problem.is_candidate[columns]], "candidate genes"
    if len(columns) < _MIN_GENE_COUNT:
        raise InputError(
            f"The paper's methods need at least {_MIN_GENE_COUNT} {noun} that the target and every source "
            f"measure, but found {len(columns)}."
        )
    return columns


def _stack_cohorts(problem: Problem) -> _StackedCohorts:
    columns = _select_common_columns(problem)
    matrices, subjects, labels = [], [], []
    for source in problem.sources:
        samples = source.signature.require_samples("Each of the paper's methods")
        indices = np.intersect1d(source.columns, columns, return_indices=True)[1]
        matrices.append((samples.expression.to_numpy(), source.source_columns[indices]))
        subjects.append(samples.design.subjects)
        labels.append(samples.is_case)
    with limit_blas_threads():
        matrices.append((regress_out(problem.covariate_basis, problem.target.values)[0], columns))
    subjects.append(problem.target.subjects)
    values = np.empty((sum(map(len, subjects)), len(columns)))
    for block in list_blocks(len(columns), _BLOCK_GENE_COUNT):  # blocks avoid three copies of the target
        blocks = (matrix.take(genes[block], axis=1).astype(float, copy=False) for matrix, genes in matrices)
        np.concatenate([compute_z_scores(each) for each in blocks], out=values[:, block])
    return _StackedCohorts(
        values,
        columns,
        np.concatenate([codes * len(subjects) + index for index, codes in enumerate(subjects)]),
        np.concatenate(labels),
    )
