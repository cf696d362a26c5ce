"""The default method: cross-validated self-training, constrained by the source signature."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from speciesbridge.methods.anchored.threshold import MIN_VARIANCE, estimate_threshold, is_bimodal
from speciesbridge.methods.panel import GenePanel
from speciesbridge.methods.problem import Problem
from speciesbridge.methods.protocol import Labeling, MethodSettings, Round
from speciesbridge.methods.source_weights import soft_threshold_top_k, standardize
from speciesbridge.stats.agreement import compute_pearson
from speciesbridge.stats.blas import limit_blas_threads

MODEL_GENE_COUNT = 300
MIN_SOURCE_CORRELATION = 0.6  # between a learned score and the source score
_DISCORDANT_T = 3  # a gene whose source t is this large in the opposite direction gets weight 0
_FOLD_COUNT = 10
_MAX_LEAVE_ONE_OUT_SUBJECTS = 60  # up to this size, random folds would change labels
_ROUND_COUNT = 5
_POWER_ITERATION_COUNT = 3
# The cases' standard deviation over the controls'. The larger final ratio assigns more mild cases to the
# cases; in earlier rounds it would also admit outlying controls, which the next fit then reinforces.
_TRAINING_SD_RATIO, _FINAL_SD_RATIO = 1.3, 1.7
# Log odds per standard deviation of the controls. Mild cases resemble controls more often than the reverse.
_CASE_SLOPE, _CONTROL_SLOPE = 2.0, 0.8
_KNOWN_LABEL_WEIGHT = 4  # in the initial score, where the source has weight 3


def label_anchored(problem: Problem, settings: MethodSettings) -> Labeling:
    """Infer which target samples are cases. The seed assigns subjects to folds."""
    with limit_blas_threads():
        return label_panel(problem.panel, settings.seed)


def label_panel(panel: GenePanel, seed: int) -> Labeling:
    """Label the samples from the genes of `panel` alone."""
    rng = np.random.default_rng(seed)
    adjusted = _label_from_source_score(panel, panel.source_weights.score_samples(panel.values), rng)
    if not panel.covariate_basis.size:
        return adjusted

    def compute_partial_correlation(labeling: Labeling) -> float:
        return compute_pearson(
            *(vector - panel.project_on_covariates(vector) for vector in (labeling.score, labeling.is_case))
        )

    # If one batch holds most of the cases, regressing it out hides the bimodality of the initial score.
    unadjusted_values = panel.values + panel.covariate_basis @ panel.covariate_coefficients
    unadjusted = _label_from_source_score(panel, panel.source_weights.score_samples(unadjusted_values), rng)
    return max(adjusted, unadjusted, key=compute_partial_correlation)


def _label_from_source_score(
    panel: GenePanel, source_score: np.ndarray, rng: np.random.Generator
) -> Labeling:
    """Self-train from `source_score`, with two fallbacks for a learned score that diverges from it."""
    values, is_unknown = panel.values, np.isnan(panel.known)
    folds = _assign_stratified_folds(source_score, panel.subjects, rng)
    # Target genes that correlate with the source score average out much of its noise before thresholding.
    learned_score, genes = _score_out_of_fold(panel, source_score, folds)
    if is_supervised := 0 in panel.known and 1 in panel.known:
        known_response = np.where(is_unknown, np.nanmean(panel.known), panel.known)
        learned_score += _KNOWN_LABEL_WEIGHT * _score_out_of_fold(panel, known_response, folds)[0]
    labeling = _self_train(panel, 2 * source_score + learned_score, genes, source_score, rng)
    if compute_pearson(labeling.score, source_score) >= MIN_SOURCE_CORRELATION:
        return labeling

    top_genes = np.flatnonzero(panel.source_weights.select_top_weights())
    direct = _self_train(panel, source_score, top_genes, source_score, rng, round_count=1)
    matches_known = np.array_equal(direct.is_case, direct.score > direct.threshold)
    if matches_known and is_bimodal(source_score, direct.is_case, panel.sample_weights.sum()):
        return replace(direct, strategy="source_score")
    if is_supervised:
        return replace(labeling, strategy="known_labels")

    # Power iteration from the source weights orients the leading principal axis toward the cases.
    axis = values @ panel.source_weights.weight
    for _ in range(_POWER_ITERATION_COUNT):
        axis = values @ (standardize(axis) @ values)
    labeling = _self_train(panel, axis.astype(float), np.arange(values.shape[1]), source_score, rng)
    return replace(labeling, strategy="principal_axis")


def _self_train(
    panel: GenePanel,
    score: np.ndarray,
    genes: np.ndarray,
    source_score: np.ndarray,
    rng: np.random.Generator,
    round_count: int = _ROUND_COUNT,
) -> Labeling:
    """Alternate between thresholding the score and refitting it to the resulting labels."""
    is_unknown = np.isnan(panel.known)
    is_leave_one_out = _is_leave_one_out(panel.subjects)
    rounds: list[Round] = []
    while True:
        score = standardize(score)
        is_final = len(rounds) + 1 == round_count
        sd_ratio = _FINAL_SD_RATIO if is_final else _TRAINING_SD_RATIO
        threshold = estimate_threshold(score, panel.sample_weights, panel.known, sd_ratio)
        is_case = np.where(is_unknown, score > threshold, panel.known == 1)
        confidence = np.where(is_unknown, _estimate_confidence(score, threshold, source_score), 1)
        rounds.append(Round(is_case, confidence, np.ones(len(score), bool), panel.columns[genes]))
        if is_final:
            return Labeling(
                is_case, np.where(is_case, confidence, 1 - confidence), score, threshold, tuple(rounds)
            )
        # Leave-one-out folds are not random, so unchanged labels would give the same score again.
        if not (is_leave_one_out and len(rounds) > 1 and np.array_equal(is_case, rounds[-2].is_case)):
            folds = _assign_stratified_folds(score, panel.subjects, rng)
            score, genes = _score_out_of_fold(panel, is_case.astype(float), folds)


def _is_leave_one_out(subjects: np.ndarray) -> bool:
    return bool(subjects.max() + 1 <= _MAX_LEAVE_ONE_OUT_SUBJECTS)


def _assign_stratified_folds(score: np.ndarray, subjects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a fold per sample, grouped by subject and stratified by `score`."""
    ranks = np.argsort(np.argsort(np.bincount(subjects, score) / np.bincount(subjects), kind="stable"))
    fold_count = len(ranks) if _is_leave_one_out(subjects) else _FOLD_COUNT
    blocks = rng.permuted(np.tile(np.arange(fold_count), (len(ranks) // fold_count + 1, 1)), axis=1)
    return blocks.ravel()[ranks][subjects]


def _score_out_of_fold(
    panel: GenePanel, response: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Score each sample by a sparse linear fit of `response` on the other folds. Also returns its genes."""
    covariate_fit = panel.project_on_covariates(response)
    response = response - covariate_fit
    training_weights = (folds != np.arange(folds.max() + 1)[:, None]) * panel.sample_weights
    training_weights /= training_weights.sum(axis=1, keepdims=True)
    centered = response - (training_weights @ response)[:, None]
    contrast = (
        training_weights * centered / np.sqrt(np.vecdot(training_weights, centered**2) + 1e-12)[:, None]
    )

    mean, effect = np.split(np.vstack([training_weights, contrast], dtype=np.float32) @ panel.values, 2)
    variance = np.maximum(training_weights.astype(np.float32) @ panel.squared_values - mean**2 - effect**2, 0)
    source = panel.source_weights
    concordance = np.clip(1 + np.sign(effect) * source.t / _DISCORDANT_T, 0, 2) * source.prior
    weights = soft_threshold_top_k(
        concordance * effect / np.sqrt(variance + np.median(variance[0]) + 1e-12), MODEL_GENE_COUNT
    )
    score = standardize(weights @ panel.values.T)[folds, np.arange(len(folds))].astype(float)

    # Where the groups are unbalanced over a covariate, regressing it out removed part of their difference.
    deviation = response - response.mean()
    score += covariate_fit * max(score @ deviation, 0) / (deviation @ deviation + 1e-12)
    return standardize(score), np.flatnonzero(soft_threshold_top_k(weights.mean(axis=0), MODEL_GENE_COUNT))


def _estimate_confidence(score: np.ndarray, threshold: float, source_score: np.ndarray) -> np.ndarray:
    """The probability that each label is right: logistic in its margin, scaled by R² with `source_score`."""
    is_above = score > threshold
    control_sd = np.sqrt(score[~is_above].var() + MIN_VARIANCE)
    r2 = max(compute_pearson(score, source_score), 0.1) ** 2
    return expit(
        r2 * np.where(is_above, _CASE_SLOPE, _CONTROL_SLOPE) * np.abs(score - threshold) / control_sd
    )
