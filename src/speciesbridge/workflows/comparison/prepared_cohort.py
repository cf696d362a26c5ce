"""A signature, prepared for permutation tests and the bootstrap where it has samples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.model.membership import find_indices
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.concordance import ChangeProbabilities, fit_change_probabilities
from speciesbridge.stats.gene_subset import GeneSubset
from speciesbridge.stats.permutation import ContrastDesign, build_contrast_design
from speciesbridge.stats.summary_tests import compute_standard_errors, estimate_degrees_of_freedom
from speciesbridge.workflows.alignment import MIN_SHARED_GENES, find_shared_genes
from speciesbridge.workflows.comparison.sample_arrays import SampleArrays

LOG2_UNIT = "log2 fold change"
_MIN_SHARED_SIGNIFICANT_GENES = 50


@dataclass(frozen=True, eq=False)
class PreparedCohort:
    """The source or the target of a comparison.

    Attributes
    ----------
    design
        None without samples. `residuals` are then the single row of effects, and every contrast is [1].
    genes
        By human gene: `effect`, `standard_error`, `t`, `p`, `z`, and `q` among all the genes of the cohort.
    arrays, rows
        Matrices that subsets of the genes share, and the row of each of `genes` in them.
    permutation_contrasts, bootstrap_contrasts
        Contrasts as rows. The target's are shared by all sources (common random numbers).
    """

    signature: MappedSignature
    design: ContrastDesign | None
    genes: pd.DataFrame
    arrays: SampleArrays
    rows: np.ndarray
    permutation_contrasts: np.ndarray
    bootstrap_contrasts: np.ndarray

    @property
    def name(self) -> str:
        return self.signature.signature.name

    @cached_property
    def effect(self) -> np.ndarray:
        return self.genes["effect"].to_numpy()

    @property
    def contrast(self) -> np.ndarray:
        return self.design.contrast if self.design else np.ones(1)

    @property
    def has_log2_effects(self) -> bool:
        return self.signature.signature.effect_unit == LOG2_UNIT

    @property
    def is_filtered(self) -> bool:
        return self.signature.signature.significant_only

    @cached_property
    def has_p_values(self) -> bool:
        return has_p_values(self.signature)

    @property
    def incomplete_reason(self) -> str:
        """Why the distribution of the gene statistics is unknown, or an empty string."""
        if self.is_filtered:
            return f"{self.name} lists only significant genes"
        return "" if self.has_p_values else f"{self.name} has no p-values"

    @cached_property
    def moderated_df(self) -> float:
        return estimate_degrees_of_freedom(self.genes["t"].to_numpy(), self.genes["p"].to_numpy())

    @cached_property
    def posteriors(self) -> ChangeProbabilities:
        return fit_change_probabilities(self.genes["z"].to_numpy(), self.genes["p"].to_numpy())

    @cached_property
    def signed_weights(self) -> np.ndarray:
        """By gene, P(up) - P(down) or, if the mixture cannot be fitted, the effect."""
        return self.effect if self.incomplete_reason else self.posteriors.up - self.posteriors.down

    @cached_property
    def residuals(self) -> GeneSubset:
        """The cells' values of `genes`, after `design.residualize`."""
        return GeneSubset(self.arrays.get_residuals(), self.rows)

    @cached_property
    def normalized_scale(self) -> np.ndarray:
        """By gene, the factor that scales its `residuals` to unit norm."""
        return self.arrays.get_inverse_norms()[self.rows]

    def take_genes(self, indices: np.ndarray) -> PreparedCohort:
        return replace(self, genes=self.genes.take(indices), rows=self.rows[indices])

    def compact_arrays(self) -> PreparedCohort:
        """Return a cohort with `arrays` of its own, which will be computed for `genes` alone."""
        return replace(self, arrays=self.arrays.take_genes(self.rows), rows=np.arange(len(self.rows)))


def has_p_values(signature: MappedSignature) -> bool:
    """False if t is a multiple of the effect, as in a ranked list: p then reflects no replication."""
    effect, t = (signature.genes[column].to_numpy() for column in ("effect", "t"))
    return bool(signature.signature.samples) or not np.allclose(t, effect * (effect @ t) / (effect @ effect))


def prepare_cohort(
    signature: MappedSignature, rng: np.random.Generator, *, permutations: int, resamples: int
) -> PreparedCohort:
    """Adjust a cohort for its covariates and subjects, and draw its permutation and bootstrap contrasts."""
    columns = {name: signature.genes[name].to_numpy() for name in ("effect", "t", "p", "z")}
    effect, t = columns["effect"], columns["t"]
    columns |= {"q": signature.q_values.to_numpy(), "standard_error": compute_standard_errors(effect, t)}
    genes = pd.DataFrame(columns, signature.genes.index)
    rows = np.arange(len(genes))
    if (samples := signature.signature.samples) is None:
        contrasts = np.ones((1, 1))
        arrays = SampleArrays(effect[None], rows, None, contrasts)
        return PreparedCohort(signature, None, genes, arrays, rows, contrasts, np.ones((resamples, 1)))
    model = samples.design
    design = build_contrast_design(model.predictor, model.subjects, model.covariates)
    if not design.contrast.any() or design.degrees_of_freedom < 1:
        raise InputError(
            f"In {signature.signature.name}, cases and controls are confounded with "
            f"{format_items(model.covariate_names)}, so the adjusted contrast is not estimable. Remove the "
            "covariate that determines the groups."
        )
    contrasts = design.draw_permutation_contrasts(permutations, rng)
    return PreparedCohort(
        signature,
        design,
        genes,
        SampleArrays(samples.expression.to_numpy(), signature.source_columns, design, contrasts),
        rows,
        contrasts,
        design.draw_bootstrap_contrasts(resamples, rng),
    )


def select_shared_genes(
    source: PreparedCohort, target: PreparedCohort
) -> tuple[PreparedCohort, PreparedCohort]:
    """Restrict both to their shared genes. A list of significant genes needs fewer than other data."""
    target_indices = find_indices(source.genes.index, target.genes.index)
    shared = np.flatnonzero(target_indices >= 0)
    is_filtered = source.is_filtered or target.is_filtered
    if len(shared) < (_MIN_SHARED_SIGNIFICANT_GENES if is_filtered else MIN_SHARED_GENES):
        # This raises the InputError.
        find_shared_genes(source.signature, target.signature.genes.index, target.name)
    return source.take_genes(shared).compact_arrays(), target.take_genes(target_indices[shared])
