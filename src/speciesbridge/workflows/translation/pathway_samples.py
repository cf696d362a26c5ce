"""The pathway statistics that need samples: per-sample scores and inter-gene correlation."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from speciesbridge.genes.gene_sets import GeneSets
from speciesbridge.methods.covariates import regress_out
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.stats.camera import estimate_inter_gene_correlation
from speciesbridge.stats.enrichment import compute_mean_z_scores, drop_unused_genes
from speciesbridge.stats.linear import compute_orthonormal_basis

_MAX_SCORE_COUNT = 1_000_000
_MAX_CORRELATION_SAMPLES = 300


class SetCorrelations(NamedTuple):
    """By set, the mean correlation between its genes' residuals, which have `df` degrees of freedom."""

    values: pd.Series
    df: int


def estimate_set_correlations(
    expression: pd.DataFrame, design: np.ndarray, gene_sets: GeneSets
) -> SetCorrelations:
    """Estimate the correlations from the residuals on `design`, which has no intercept."""
    rows = slice(None, None, math.ceil(len(expression) / _MAX_CORRELATION_SAMPLES))
    columns, members = drop_unused_genes(gene_sets.build_membership_matrix(expression.columns))
    values = expression.to_numpy()[rows].take(columns, axis=1)
    basis = compute_orthonormal_basis(np.column_stack([np.ones(len(values)), design[rows]]))
    residuals, _ = regress_out(basis, values)
    residuals *= np.ptp(values, axis=0) > 0  # a constant gene's residuals are rounding errors
    correlations = pd.Series(estimate_inter_gene_correlation(residuals, members), gene_sets.names.index)
    return SetCorrelations(correlations, max(len(values) - basis.shape[1], 1))


def estimate_source_correlations(
    signatures: list[MappedSignature], gene_sets: GeneSets
) -> SetCorrelations | None:
    """Pool the estimates of the sources that have samples. Return None if none has."""
    estimates = [
        estimate_set_correlations(
            each.expression, np.column_stack([samples.design.predictor, samples.design.covariates]), gene_sets
        )
        for each in signatures
        if (samples := each.signature.samples) is not None
    ]
    if not estimates:
        return None
    df = sum(each.df for each in estimates)
    return SetCorrelations(
        pd.concat([each.values * each.df / df for each in estimates], axis=1).sum(axis=1), df
    )


def build_pathway_score_table(
    expression: pd.DataFrame, pathways: pd.DataFrame, gene_sets: GeneSets
) -> pd.DataFrame:
    """Return mean z-scores as `pathways` by samples. Beyond `_MAX_SCORE_COUNT` values, only found ones."""
    is_kept = np.arange(len(pathways)) < _MAX_SCORE_COUNT // len(expression)
    ids = pathways.index[is_kept | (pathways["found_by"] != "") | pathways["ranked_called"]]
    members = gene_sets.build_membership_matrix(expression.columns)
    scores = compute_mean_z_scores(expression.to_numpy(), members[gene_sets.names.index.get_indexer(ids)])
    return pd.DataFrame(scores.round(3) + 0.0, ids, expression.index.rename(None))
