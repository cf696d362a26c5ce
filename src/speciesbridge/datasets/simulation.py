"""A simulated mouse experiment and human cohort, with real gene symbols and planted pathways."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.genes.orthologs import map_to_human
from speciesbridge.genes.tables import read_column

# Reactome id: (direction in mice, direction in humans)
PLANTED_PATHWAYS = {
    "R-HSA-6798695": (1, 1),  # Neutrophil degranulation
    "R-HSA-909733": (1, 1),  # Interferon alpha/beta signaling
    "R-HSA-156842": (-1, -1),  # Eukaryotic translation elongation
    "R-HSA-166658": (0, 1),  # Complement cascade
    "R-HSA-611105": (0, -1),  # Respiratory electron transport
    "R-HSA-191273": (1, 0),  # Cholesterol biosynthesis
}
_FACTOR_COUNT = 8
_MOUSE_SD, _HUMAN_SD = 0.25, 0.45  # of the log2 noise


@dataclass(frozen=True, eq=False)
class SimulatedPair:
    """Count tables (genes by samples), their sample sheets, and the true log2 fold changes."""

    mouse_counts: pd.DataFrame
    mouse_samples: pd.DataFrame
    human_counts: pd.DataFrame
    human_samples: pd.DataFrame
    human_effects: pd.Series
    mouse_effects: pd.Series


def simulate_pair(
    *, mice: tuple[int, int] = (6, 6), humans: tuple[int, int] = (36, 24), genes: int = 8000, seed: int = 0
) -> SimulatedPair:
    """Simulate RNA-seq counts of mice and humans, with correlated genes and planted pathways.

    Parameters
    ----------
    mice : tuple of int
        The numbers of case and of control mice.
    humans : tuple of int
        The numbers of case and of control humans.
    genes : int
        The number of orthologous genes.
    seed : int
        The same seed gives the same counts.

    Returns
    -------
    SimulatedPair
        `mouse_counts` and `human_counts` (genes by samples), the sheets `mouse_samples` and `human_samples`,
        and the true log2 fold changes `mouse_effects` and `human_effects`.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> pair = sb.simulate_pair(mice=(4, 4), genes=2000)
    >>> pair.mouse_counts.shape
    (2000, 8)
    """
    rng = np.random.default_rng(seed)
    symbols = read_column("mouse_genes", "symbol").to_pylist()
    orthologs = map_to_human(symbols, "mouse")["human"].dropna().sort_index().drop_duplicates()
    gene_sets = load_gene_sets()
    pathway_rows = gene_sets.names.index.get_indexer(list(PLANTED_PATHWAYS))
    members = gene_sets.build_membership_matrix(list(orthologs))[pathway_rows].toarray()
    sort_keys = rng.random(len(orthologs)) - members.any(axis=0) * (rng.random(len(orthologs)) < genes / 4000)
    selected = np.sort(np.argsort(sort_keys)[:genes])
    orthologs, members = orthologs.iloc[selected], members[:, selected]
    directions = np.sign(np.array(list(PLANTED_PATHWAYS.values())).T @ members)
    magnitudes = rng.uniform(0.4, 1.8, len(orthologs)) * (rng.random(len(orthologs)) < 0.8)
    mouse_effects, human_effects = directions * magnitudes * rng.uniform(0.6, 1.4, directions.shape)
    baseline = rng.normal(8, 1.8, len(orthologs))
    mouse_counts, mouse_sheet = _simulate_counts(rng, baseline, mouse_effects, mice, "mouse", _MOUSE_SD)
    human_counts, human_sheet = _simulate_counts(rng, baseline, human_effects, humans, "person", _HUMAN_SD)
    names = pd.Index(orthologs.to_numpy(), name="gene")
    return SimulatedPair(
        mouse_counts.set_axis(orthologs.index.rename("gene")),
        mouse_sheet,
        human_counts.set_axis(names),
        human_sheet,
        pd.Series(human_effects, names),
        pd.Series(mouse_effects, orthologs.index.rename("gene")),
    )


def _simulate_counts(
    rng: np.random.Generator,
    baseline: np.ndarray,
    effects: np.ndarray,
    group_sizes: tuple[int, int],
    prefix: str,
    noise_sd: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    is_case = rng.permutation(np.repeat([True, False], group_sizes))
    sample_count, gene_count = len(is_case), len(baseline)
    severity = is_case * rng.uniform(0.5, 1.3, sample_count)
    loadings = rng.normal(size=(gene_count, _FACTOR_COUNT))
    # einsum rather than BLAS, whose rounding may depend on the number of threads.
    latent = np.einsum("gf,fs->gs", loadings, rng.normal(size=(_FACTOR_COUNT, sample_count)))
    log_means = (baseline + rng.normal(0, 0.7, gene_count))[:, None] + np.outer(effects, severity)
    log_means += rng.normal(0, 0.25, sample_count)
    log_means += noise_sd * (rng.normal(size=(gene_count, sample_count)) + latent / 4)
    names = [f"{prefix}_{index + 1:0{len(str(sample_count))}d}" for index in range(sample_count)]
    metadata = {"group": np.where(is_case, "case", "control"), "batch": rng.choice(["A", "B"], sample_count)}
    sheet = pd.DataFrame(metadata, pd.Index(names, name="sample"))
    return pd.DataFrame(rng.poisson(2**log_means), columns=names), sheet
