"""Gene sets: over-representation among called genes, per-sample scores and redundancy."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammaln

from speciesbridge.genes.gene_sets import GeneSets
from speciesbridge.parallel import list_blocks
from speciesbridge.stats.fdr import MAX_Q, compute_q_values
from speciesbridge.stats.hypergeometric import compute_overlap_p

MIN_SET_SIZE = 5
MIN_SIMILARITY = 0.5
_SAMPLE_BLOCK_SIZE = 32


class DirectionalTests(NamedTuple):
    """Arrays of directions (up, then down) by sets. `q` is corrected across both directions."""

    hits: np.ndarray
    p: np.ndarray
    q: np.ndarray

    @property
    def is_up(self) -> np.ndarray:
        return self.p[0] <= self.p[1]

    @property
    def signs(self) -> np.ndarray:
        """By set: +1 or -1 if it is called in that direction, else 0."""
        return np.where(self.is_up, 1, -1) * (self.q.min(axis=0) < MAX_Q)


class Enrichment:
    """One-sided Fisher tests of every set with at least `MIN_SET_SIZE` of the `background` genes.

    Attributes
    ----------
    names
        The name of each tested set, by id.
    members
        Tested sets by background genes, 0 or 1.
    """

    def __init__(self, gene_sets: GeneSets, background: pd.Index) -> None:
        members = gene_sets.build_membership_matrix(background)
        sizes = np.diff(members.indptr).astype(np.int64)
        tested = np.flatnonzero(sizes >= MIN_SET_SIZE)
        self.names = gene_sets.names.iloc[tested].rename_axis("pathway")
        self.members: sparse.csr_array = members[tested]
        self.sizes = sizes[tested]
        self.log_factorials = gammaln(np.arange(1, len(background) + 2))

    def count_and_test(self, called: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return, by set, the number of `called` genes and the hypergeometric upper-tail p-value."""
        hits = (self.members @ called.astype(np.int32)).astype(np.int64)
        return hits, compute_overlap_p(hits, self.sizes, int(called.sum()), self.log_factorials)

    def test_directions(self, signs: np.ndarray) -> DirectionalTests:
        """Test up (+1) and down (-1) calls separately."""
        hits, p = map(
            np.array, zip(self.count_and_test(signs > 0), self.count_and_test(signs < 0), strict=True)
        )
        return DirectionalTests(hits, p, compute_q_values(p.ravel()).reshape(p.shape))

    def build_table(self, signs: np.ndarray) -> pd.DataFrame:
        """Report each set's more significant direction of `test_directions`."""
        tests = self.test_directions(signs)
        q = tests.q.min(axis=0)
        columns = {
            "name": self.names,
            "direction": np.where(tests.is_up, "up", "down"),
            "p_value": tests.p.min(axis=0),
            "q_value": q,
            "called": q < MAX_Q,
            "size": self.sizes,
            "hits": np.where(tests.is_up, *tests.hits),
        }
        return pd.DataFrame(columns)

    def compute_signs(self, gene_signs: np.ndarray) -> np.ndarray:
        """By set: +1 or -1 if it is called in that direction, else 0."""
        return self.test_directions(gene_signs).signs


def compute_mean_z_scores(values: np.ndarray, members: sparse.csr_array) -> np.ndarray:
    """Return, as sets by samples, the mean of the members' z-scores. No column of `values` is constant."""
    columns, members = drop_unused_genes(members)
    mean = values.mean(axis=0, dtype=np.float64)[columns]
    deviations = np.empty((len(columns), len(values)), np.float32)
    for rows in list_blocks(len(values), _SAMPLE_BLOCK_SIZE):  # blocks avoid a float64 copy of the matrix
        deviations[:, rows] = (values[rows].take(columns, axis=1) - mean).T
    deviations *= np.sqrt((len(values) - 1) / np.einsum("gs,gs->g", deviations, deviations))[:, None]
    return members.astype(np.float32) @ deviations / np.diff(members.indptr)[:, None]


def drop_unused_genes(members: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the columns of the genes that are in some set, and `members` on those columns alone."""
    is_used = np.bincount(members.indices, minlength=members.shape[1]) > 0
    indices = (is_used.cumsum(dtype=members.indices.dtype) - 1)[members.indices]
    shape = members.shape[0], int(is_used.sum())
    return np.flatnonzero(is_used), sparse.csr_array((members.data, indices, members.indptr), shape)


def select_representatives(members: sparse.csr_array) -> np.ndarray:
    """By set, the row of its representative. The rows of `members` are in order of preference.

    A set joins the first representative whose similarity to it is at least `MIN_SIMILARITY`, or becomes one.
    The similarity is the shared gene count over the geometric mean of the sizes, so a set is not absorbed
    by a much larger one that contains it.
    """
    shared = (members @ members.T).toarray()
    sizes = shared.diagonal().astype(float)
    representatives = np.full(len(sizes), -1)
    for row, size in enumerate(sizes):
        if representatives[row] < 0:
            is_similar = shared[row] >= MIN_SIMILARITY * np.sqrt(size * sizes)
            representatives[is_similar & (representatives < 0)] = row
    return representatives
