"""The reversal along the human disease genes, and the test of whether the model has that response."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from speciesbridge.stats.reversal import ALPHA, CERTAIN_RESPONSE_P, Reversal, ReversalModel
from speciesbridge.workflows.treatment.statuses import ArmFits

MIN_DISEASE_GENES = 20


class WeightedReversal(NamedTuple):
    """`reversal` is None unless the model shares the human response. `reason` gives the evidence."""

    reversal: Reversal | None
    reason: str


def estimate_weighted_reversal(
    estimator: ReversalModel, fits: ArmFits, human: np.ndarray
) -> WeightedReversal:
    """`human` holds, by gene of the model, the effect of a human disease gene and otherwise 0."""
    if (gene_count := np.count_nonzero(human)) < MIN_DISEASE_GENES:
        return WeightedReversal(
            None,
            f"Only {gene_count} of the target's disease genes are measured in the model, and "
            f"{MIN_DISEASE_GENES} are needed.",
        )
    reversal, animal = estimator.estimate_projected_reversal(human), fits.disease.effect
    cosine = human @ animal / (np.linalg.norm(human) * np.linalg.norm(animal[human != 0]) or 1)
    if reversal.response_p_value >= CERTAIN_RESPONSE_P:
        # Passing a test by the noise of the disease arm would look like a reversal, so both arms are tested.
        animal = animal + fits.treatment.effect * estimator.treated_share
    # A large disease response has a significant projection on almost any axis, so the genes are tested too.
    p = compute_agreement_p(human, animal)
    evidence = f"cosine {cosine:.2f} over {gene_count:,} human disease genes, p = {p:.2g}"
    if p >= ALPHA:
        return WeightedReversal(
            None, f"The model does not reproduce the human response beyond chance ({evidence})."
        )
    return WeightedReversal(
        reversal,
        f"The model shares part of the human response ({evidence}). The weighted reversal is that of the "
        "shared part, not of the whole human disease.",
    )


def compute_agreement_p(human: np.ndarray, animal: np.ndarray) -> float:
    """Test that two vectors of effects correlate positively over genes.

    The variance is heteroscedasticity-consistent, since the same genes vary most in both species.
    """
    products = (human - human.mean()) * (animal - animal.mean())
    return float(ndtr(-products.sum() / (np.linalg.norm(products) or 1)))
