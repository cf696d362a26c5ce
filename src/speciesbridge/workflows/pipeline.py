"""The label and verify stages, which `translate`, `compare` and studies share."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from speciesbridge.inference.confounding import check_phenotypes
from speciesbridge.inference.verdict import assess_labeling
from speciesbridge.methods.problem import Problem
from speciesbridge.methods.protocol import Labeling, MethodSettings
from speciesbridge.methods.registry import METHODS
from speciesbridge.model.verdict import Check, Verdict
from speciesbridge.report.check_messages.verdict import build_verdict


class VerifiedLabeling(NamedTuple):
    labeling: Labeling
    verdict: Verdict


def label_and_verify(
    problem: Problem,
    settings: MethodSettings,
    input_checks: Sequence[Check] = (),
    phenotypes: Mapping[str, np.ndarray] | None = None,
) -> VerifiedLabeling:
    """Label the target with the method of `settings`, and check the labels.

    The verdict also includes `input_checks`, and names those `phenotypes` that explain the labels.
    """
    labeling = METHODS[settings.method].import_function()(problem, settings)
    predictor = labeling.score if problem.target.is_continuous else labeling.is_case.astype(float)
    checks = [*input_checks, *check_phenotypes(problem.target, predictor, phenotypes or {})]
    return VerifiedLabeling(labeling, build_verdict(assess_labeling(problem, labeling).with_checks(checks)))
