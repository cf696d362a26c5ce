"""Scores against true labels: the paper's F-scores, their signed forms, and trivial baselines."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from speciesbridge.genes.gene_sets import GeneSets
from speciesbridge.stats.accuracy import (
    compute_auc,
    compute_balanced_accuracy,
    compute_precision_recall_f,
    count_calls,
)
from speciesbridge.stats.components import compute_principal_components, compute_z_scores
from speciesbridge.stats.enrichment import Enrichment
from speciesbridge.stats.fdr import MAX_Q, apply_paper_thresholds, compute_q_values
from speciesbridge.stats.ranksum import RankSum


class Calls(NamedTuple):
    """A sign by gene, a flag by pathway as in the paper, and a sign by pathway."""

    genes: np.ndarray
    pathways: np.ndarray
    signed_pathways: np.ndarray


def compute_paper_signs(
    ranks: RankSum, is_case: np.ndarray, columns: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Return +1, -1 or 0 for the genes in `columns`, by the paper's thresholds among those genes."""
    z, p = ranks.test_groups(is_case)
    return (np.sign(z[columns]) * apply_paper_thresholds(p[columns])).astype(np.int64)


class LabelEvaluator:
    """Scores any number of labelings of one target, on the genes that the source also measures.

    Parameters
    ----------
    expression
        Target samples by genes.
    source_columns
        The `animal_*` columns of a gene table, by the same genes.
    ranks
        The `RankSum` of `expression`, if it is already computed.
    """

    def __init__(
        self,
        expression: pd.DataFrame,
        truth: np.ndarray,
        source_columns: pd.DataFrame,
        gene_sets: GeneSets,
        ranks: RankSum | None = None,
    ) -> None:
        self._expression, self._truth = expression, truth
        self._ranks = ranks or RankSum(expression.to_numpy())
        self._ortholog_columns = np.flatnonzero(source_columns["animal_log2_fold_change"].notna())
        self._source = source_columns.iloc[self._ortholog_columns]
        self._enrichment = Enrichment(gene_sets, self._source.index)
        self._calls_by_labels: dict[bytes, Calls] = {}  # many settings of a study give the same labels
        self.true_calls = self.compute_calls(truth)

    def compute_calls(self, is_case: np.ndarray) -> Calls:
        """Return the genes and pathways that the paper's tests give for these labels."""
        if (key := is_case.tobytes()) not in self._calls_by_labels:
            signs = compute_paper_signs(self._ranks, is_case, self._ortholog_columns)
            self._calls_by_labels[key] = self._add_pathway_calls(signs)
        return self._calls_by_labels[key]

    def compute_source_calls(self) -> Calls:
        """Return the genes and pathways that the paper's tests give in the source alone."""
        return self._add_pathway_calls(self._source["animal_paper_call"].to_numpy())

    def get_pathway_ids(self, calls: Calls) -> list[str]:
        return self._enrichment.names.index[calls.pathways].tolist()

    def score_labels(self, is_case: np.ndarray, score: np.ndarray) -> dict[str, float]:
        """Return every metric of a labeling and its continuous score."""
        return {
            "auc": float(compute_auc(score[:, None], self._truth)[0]),
            "balanced_accuracy": compute_balanced_accuracy(is_case, self._truth),
            **self._score_calls(self.compute_calls(is_case)),
        }

    def score_baselines(self) -> dict[str, dict[str, float]]:
        """Score the predictors that need no translation. The source orients each of them."""
        effect = self._source["animal_log2_fold_change"].to_numpy()
        direction = np.where(effect < 0, -1, 1)
        moderated = direction * apply_paper_thresholds(self._source["animal_p_value"].to_numpy())
        pathway_direction = np.where(self._enrichment.members @ direction < 0, -1, 1)
        z_scores = compute_z_scores(
            self._expression.to_numpy().take(self._ortholog_columns, axis=1), overwrite=True
        )
        component = compute_principal_components(z_scores, 1)[0][:, 0]
        component *= 1 if component @ z_scores @ effect >= 0 else -1
        return {
            "animal": self._score_calls(self.compute_source_calls()),
            "animal_moderated": self._score_calls(self._add_pathway_calls(moderated)),
            "every_gene": self._score_calls(Calls(direction, pathway_direction != 0, pathway_direction)),
            "first_component": self.score_labels(component > 0, component),
        }

    def _add_pathway_calls(self, gene_signs: np.ndarray) -> Calls:
        is_enriched = compute_q_values(self._enrichment.count_and_test(gene_signs != 0)[1]) < MAX_Q
        return Calls(gene_signs, is_enriched, self._enrichment.compute_signs(gene_signs))

    def _score_calls(self, calls: Calls) -> dict[str, float]:
        expected = self.true_calls
        return {
            **compute_precision_recall_f(calls.genes != 0, expected.genes != 0, "gene_"),
            **compute_precision_recall_f(calls.genes, expected.genes, "signed_gene_"),
            **compute_precision_recall_f(calls.pathways, expected.pathways, "pathway_"),
            **compute_precision_recall_f(calls.signed_pathways, expected.signed_pathways, "signed_pathway_"),
            "genes": count_calls(calls.genes),
            "true_genes": count_calls(expected.genes),
            "pathways": count_calls(calls.pathways),
            "true_pathways": count_calls(expected.pathways),
        }
