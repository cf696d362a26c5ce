"""Cross-validation of the inferred groups against the labels that the user gave."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speciesbridge.methods.anchored.labeling import label_panel
from speciesbridge.methods.panel import GenePanel
from speciesbridge.methods.protocol import Labeling
from speciesbridge.stats.linear import build_group_mean_matrix, index_subject_cells
from speciesbridge.stats.ranksum import RankSum

_FOLD_COUNT = 5
_SEED = 0  # the verdict on given labels does not depend on the run's seed


class Validation(NamedTuple):
    """How well the default method predicts known labels that are withheld from it.

    Attributes
    ----------
    expected_error
        The expected fraction of wrong labels in the worse of the two groups. Known labels count as right.
    p
        The one-sided rank-sum p of the held-out scores of known cases against known controls.
    """

    expected_error: float
    p: float


def label_without_known(panel: GenePanel, is_withheld: np.ndarray) -> Labeling:
    """Run the default method as if the samples of `is_withheld` had no known label."""
    return label_panel(replace(panel, known=np.where(is_withheld, np.nan, panel.known)), _SEED)


def validate_known_labels(panel: GenePanel, is_case: np.ndarray) -> Validation:
    """Cross-validate on `panel.known`. `is_case` may come from any method."""
    is_known = ~np.isnan(panel.known)
    predicted, score = _predict_held_out(panel)
    units, _, unit_is_case = index_subject_cells(panel.subjects[is_known], is_case[is_known])
    z, p = RankSum(build_group_mean_matrix(units) @ score[is_known, None]).test_groups(unit_is_case)

    # Laplace's rule of succession estimates the error rate of each predicted label.
    weights = 1 / np.bincount(units)[units]
    error_counts = np.bincount(predicted[is_known], weights * (predicted != is_case)[is_known], minlength=2)
    error_rates = (error_counts + 1) / (np.bincount(predicted[is_known], weights, minlength=2) + 2)
    # The rates hold for the default method's labels, so another method's label is wrong if it differs.
    errors = np.where(label_panel(panel, _SEED).is_case == is_case, error_rates[is_case.astype(int)], 1)
    expected_error = max(
        (errors * ~is_known)[group].mean() if group.any() else 1 for group in (is_case, ~is_case)
    )
    return Validation(float(expected_error), float(p[0] / 2 if z[0] > 0 else 1))


def _predict_held_out(panel: GenePanel) -> tuple[np.ndarray, np.ndarray]:
    """Return each known sample's held-out label and score. Folds are stratified and grouped by subject."""
    known_rows = np.flatnonzero(~np.isnan(panel.known))
    subjects, first = np.unique(panel.subjects[known_rows], return_index=True)
    subjects = subjects[np.argsort(panel.known[known_rows[first]], kind="stable")]
    is_case, score = np.zeros(len(panel.known), bool), np.zeros(len(panel.known))
    for fold in range(min(_FOLD_COUNT, len(subjects))):
        is_withheld = np.isin(panel.subjects, subjects[fold::_FOLD_COUNT])
        labeling = label_without_known(panel, is_withheld)
        is_case[is_withheld], score[is_withheld] = labeling.is_case[is_withheld], labeling.score[is_withheld]
    return is_case, score
