"""TransComp-R as tables: the source's principal components as predictors of the target's groups."""

from functools import partial
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd

from speciesbridge.preprocessing.labels import to_label_names
from speciesbridge.stats import transcompr
from speciesbridge.stats.accuracy import compute_auc
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.stats.fdr import MAX_Q, compute_q_values
from speciesbridge.stats.gene_subset import GeneSubset
from speciesbridge.stats.hypergeometric import compute_overlap_p
from speciesbridge.stats.permutation import TwoGroupDesign, compute_upper_tail_p, normalize_columns
from speciesbridge.workflows.comparison.agreement import Row, build_untested_rows
from speciesbridge.workflows.comparison.prepared_cohort import PreparedCohort

VALIDATION_STATISTICS = ("transcompr_auc", "random_components_auc", "random_components_as_good")
_RANDOM_SET_COUNT = 100
_TAIL_FRACTION = 0.025  # of the genes, in each tail of a component's loadings
_ENRICHED_COMPONENT_COUNT = 12  # those most correlated with the target's labels
_LISTED_GENE_COUNT = 10
_LISTED_PATHWAY_COUNT = 5
_UNTESTED_REASON = "No p-value: judge it beside the random components. Each component has its own test."


def run_transcompr(
    source: PreparedCohort, target: PreparedCohort, enrichment: Enrichment, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame, list[Row]]:
    """Return the component table, the target's scores, and the cross-validation rows."""
    genes, design = source.genes.index, target.design
    if names := [each.name for each in (source, target) if not each.signature.signature.has_groups]:
        reason = f"TransComp-R needs samples in two groups, which {names[0]} does not have."
        return pd.DataFrame(), pd.DataFrame(), build_untested_rows(VALIDATION_STATISTICS, 0, reason)
    assert isinstance(design, TwoGroupDesign)
    source_z = transcompr.standardize_columns(source.arrays.copy_expression(source.rows))
    target_z = GeneSubset(target.arrays.get_z_scores(), target.rows)
    projection = transcompr.project_target(source_z, source.signature.samples.is_case, target_z)
    scores = design.cell_mean_matrix @ projection.target_scores
    correlations = np.abs(target.permutation_contrasts @ normalize_columns(design.residualize(scores)))
    p = compute_upper_tail_p(correlations)
    q = compute_q_values(p)
    names = [f"PC{index}" for index in range(1, len(p) + 1)]
    components: dict[str, Any] = {
        "component": names,
        "source_variance": projection.source_variance,
        "target_variance": projection.target_variance,
        "source_auc": compute_auc(projection.source_scores, source.signature.samples.is_case),
        "target_auc": compute_auc(design.residualize(scores, keep_pair_effects=True), design.is_case),
        "coefficient": transcompr.fit_coefficients(scores, design),
        "p_value": p,
        "q_value": q,
        "predictive": q < MAX_Q,
    }
    top_components = np.argsort(-correlations[0], kind="stable")[:_ENRICHED_COMPONENT_COUNT]
    tail_size = max(_LISTED_GENE_COUNT, round(_TAIL_FRACTION * len(genes)))
    for tail, sign in (("high", 1), ("low", -1)):
        tail_columns = _find_top_loadings(sign * projection.loadings, tail_size)
        listed_genes = genes.take(tail_columns[:, :_LISTED_GENE_COUNT].ravel()).tolist()
        components[f"genes_{tail}"] = list(
            map(" ".join, batched(listed_genes, _LISTED_GENE_COUNT, strict=True))
        )
        pathways = components[f"pathways_{tail}"] = np.full(len(names), "", object)
        pathways[top_components] = _format_enriched_pathways(tail_columns[top_components], enrichment)
    samples = target.signature.samples.expression.index
    projections = {
        "component": np.repeat(names, len(samples)),
        "sample": np.tile(samples, len(names)),
        "group": np.tile(to_label_names(target.signature.samples.is_case), len(names)),
        "score": projection.target_scores.T.ravel(),
    }
    return pd.DataFrame(components), pd.DataFrame(projections), _cross_validate(design, target_z, scores, rng)


def _find_top_loadings(loadings: np.ndarray, count: int) -> np.ndarray:
    """For each component, the columns of its highest loadings, highest first."""
    columns = np.sort(np.argpartition(-loadings, count)[:, :count])
    order = np.argsort(-np.take_along_axis(loadings, columns, axis=1), kind="stable")
    return np.take_along_axis(columns, order, axis=1)


def _format_enriched_pathways(columns: np.ndarray, enrichment: Enrichment) -> list[str]:
    """For each row of gene `columns`, join the names of the sets most over-represented among them."""
    indicators = np.zeros((enrichment.members.shape[1], len(columns)), np.int32)
    np.put_along_axis(indicators, columns.T, 1, axis=0)
    hits = (enrichment.members @ indicators).T
    names, joined = enrichment.names.to_numpy(), []
    for p in compute_overlap_p(hits, enrichment.sizes, columns.shape[1], enrichment.log_factorials):
        enriched = np.flatnonzero(compute_q_values(p) < MAX_Q)
        joined.append(
            "; ".join(names[enriched[np.argsort(p[enriched], kind="stable")[:_LISTED_PATHWAY_COUNT]]])
        )
    return joined


def _cross_validate(
    design: TwoGroupDesign, target_z: GeneSubset, scores: np.ndarray, rng: np.random.Generator
) -> list[Row]:
    build_rows = partial(build_untested_rows, VALIDATION_STATISTICS, len(target_z.rows))
    size, fold_count = min(design.is_case.sum(), (~design.is_case).sum()), transcompr.FOLD_COUNT
    if size < fold_count:
        return build_rows(f"Cross-validation needs {fold_count} subjects in each group, and one has {size}.")
    null = transcompr.compute_random_scores(target_z, _RANDOM_SET_COUNT * scores.shape[1], rng)
    sets = np.hstack([scores, design.cell_mean_matrix @ null]).reshape(len(scores), 1 + _RANDOM_SET_COUNT, -1)
    aucs = transcompr.compute_cross_validated_auc(sets, design, rng).round(6)
    return build_rows(_UNTESTED_REASON, aucs[0], np.median(aucs[1:]), np.mean(aucs[1:] >= aucs[0]))
