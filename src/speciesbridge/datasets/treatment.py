"""A simulated treatment experiment in the mouse model of `simulate_pair`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from speciesbridge.datasets.simulation import SimulatedPair

_ARMS = ("sham", "vehicle", "drug", "sham_drug")
_OFF_TARGET_COUNT = 40
_FACTOR_COUNT = 8
_NOISE_SD = 0.25  # log2


@dataclass(frozen=True, eq=False)
class SimulatedTreatment:
    """Counts (genes by samples), their sheet, and by gene the true `disease` and `off_target` effects."""

    counts: pd.DataFrame
    samples: pd.DataFrame
    effects: pd.DataFrame


def simulate_treatment(
    pair: SimulatedPair, *, reversal: float = 0.7, arm_size: int = 6, seed: int = 0
) -> SimulatedTreatment:
    """Simulate new mice with the disease of `pair`, and a drug that reverses that share of it.

    The column `arm` holds `sham`, `vehicle`, `drug` and `sham_drug`. The drug also changes other genes.

    Parameters
    ----------
    pair : SimulatedPair
        The result of `simulate_pair`, whose mouse genes and effects are used.
    reversal : float
        The share of the disease response that the drug reverses: 0 for none, 1 for all.
    arm_size : int
        The number of mice in each arm.
    seed : int
        The same seed gives the same counts.

    Returns
    -------
    SimulatedTreatment
        The `counts` (genes by samples), their sheet `samples`, and the true `effects`.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> experiment = sb.simulate_treatment(sb.simulate_pair(genes=2000), arm_size=4)
    >>> sorted(set(experiment.samples["arm"]))
    ['drug', 'sham', 'sham_drug', 'vehicle']
    """
    rng = np.random.default_rng(seed)
    genes, disease = pair.mouse_counts.index, pair.mouse_effects.to_numpy()
    is_control = (pair.mouse_samples["group"] == "control").to_numpy()
    baseline = np.log2(pair.mouse_counts.to_numpy()[:, is_control].mean(axis=1) + 1)
    off_target = np.zeros(len(genes))
    selected = rng.choice(np.flatnonzero(disease == 0), _OFF_TARGET_COUNT, replace=False)
    off_target[selected] = rng.choice([-1.5, 1.5], _OFF_TARGET_COUNT)

    arms = np.repeat(np.arange(len(_ARMS)), arm_size)
    severity = np.array([0, 1, 1 - reversal, 0])[arms] * rng.uniform(0.8, 1.2, len(arms))
    loadings, factors = (
        rng.normal(size=(len(genes), _FACTOR_COUNT)),
        rng.normal(size=(_FACTOR_COUNT, len(arms))),
    )
    noise = rng.normal(size=(len(genes), len(arms))) + np.einsum("gf,fs->gs", loadings, factors) / 4
    log_means = baseline[:, None] + np.outer(disease, severity) + np.outer(off_target, arms >= 2)
    names = pd.Index([f"mouse_{index + 1:02d}" for index in range(len(arms))], name="sample")
    return SimulatedTreatment(
        pd.DataFrame(rng.poisson(2 ** (log_means + _NOISE_SD * noise)), genes, names.rename(None)),
        pd.DataFrame({"arm": np.array(_ARMS)[arms]}, names),
        pd.DataFrame({"disease": disease, "off_target": off_target}, genes),
    )
