"""The result of `translate`, and its evaluation against true labels."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.inference.evaluation import LabelEvaluator
from speciesbridge.inference.outcome_evaluation import describe_outcome_scores, evaluate_outcome, read_outcome
from speciesbridge.inference.reported_lists import score_reported_lists
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.records import TranslationRecord
from speciesbridge.model.verdict import Check, Verdict
from speciesbridge.preprocessing.covariates import build_covariate_matrices
from speciesbridge.preprocessing.labels import Labels, read_truth, to_label_names
from speciesbridge.preprocessing.subjects import resolve_subjects
from speciesbridge.report.summaries.translation import summarize_translation
from speciesbridge.results.base import Result
from speciesbridge.results.truth_record import record_truth
from speciesbridge.signatures.mapping import map_expression
from speciesbridge.stats.linear import ModeratedFit, fit_moderated_t
from speciesbridge.storage.record import hash_files, to_json_value

if TYPE_CHECKING:
    from anndata import AnnData


@dataclass(frozen=True, eq=False, repr=False)
class Translation(Result[TranslationRecord]):
    """Human labels, genes and pathways, and whether to believe them.

    Attributes
    ----------
    target : Cohort or None
        The cohort that was labeled. A run directory does not hold it, so a loaded result has None.
    """

    target: Cohort | None = None

    @property
    def samples(self) -> pd.DataFrame:
        """By target sample: `label`, `probability` of case, the `score`, and whether it was `known`."""
        if "samples" not in self.tables:
            return pd.DataFrame(
                index=pd.Index([], dtype=str, name="sample"), columns=["label", "probability"]
            )
        return self.tables["samples"]

    @property
    def genes(self) -> pd.DataFrame:
        """By human symbol, best first: `log2_fold_change`, `p_value`, `q_value`, `called` and more."""
        return self.tables["genes"]

    @property
    def pathways(self) -> pd.DataFrame:
        """By pathway id, best first: `name`, `direction`, `p_value`, `q_value`, `called` and more."""
        return self.tables["pathways"]

    @property
    def verdict(self) -> Verdict | None:
        """Whether the labels are `supported`, and the `reasons`. None when there is no target."""
        if (stored := self.record["verdict"]) is None:
            return None
        checks = [Check(**check) for check in stored.get("checks", [])]
        return Verdict(stored["supported"], stored["reasons"], stored["advice"], stored["evidence"], checks)

    def with_truth(self, truth: Labels, *, target: Cohort | None = None) -> Translation:
        """Return a copy that also holds the true labels and the table `evaluation`.

        For an `all_patients` run, `truth` is a numeric outcome and the table is `outcome_evaluation`.

        Parameters
        ----------
        truth : path, DataFrame, Series or dict
            As in `evaluate`.
        target : Cohort
            The cohort again, for a result that was loaded from its directory.

        Returns
        -------
        Translation
            The copy, which saves and reports its scores.
        """
        if self.verdict is None:
            raise InputError(
                "This run inferred no labels, so there is nothing to score against the truth.", "truth"
            )
        expression = self._get_expression(target)
        if expression is None:
            raise InputError(
                "A run directory holds no expression matrix. Give the cohort again as `target=`."
            )
        target = target or self.target
        assert target is not None
        record = record_truth(self.record, truth, target)
        if self.record["parameters"]["all_patients"]:
            return replace(self, record=record)._with_outcome(truth, target, expression)
        is_case = read_truth(truth, expression.index)
        expression = expression if len(is_case) == len(expression) else expression.loc[is_case.index]
        gene_sets = load_gene_sets(self.record["parameters"]["gene_sets"])
        evaluator = LabelEvaluator(
            expression, is_case.to_numpy(), self.genes.loc[expression.columns], gene_sets
        )
        samples = self.samples.loc[expression.index]
        scores = {
            "translation": evaluator.score_labels(
                (samples["label"] == "case").to_numpy(), samples["score"].to_numpy()
            ),
            **evaluator.score_baselines(),
        }
        true_labels = pd.Series(to_label_names(is_case.to_numpy()), is_case.index)
        tables = {
            "samples": self.samples.assign(truth=true_labels.reindex(self.samples.index, fill_value="")),
            "evaluation": pd.DataFrame(list(scores.values()), pd.Index(list(scores), name="predictor")),
            "reported_evaluation": score_reported_lists(
                self.genes.loc[expression.columns],
                self.pathways,
                self._fit_true_groups(target, expression, is_case),
                gene_sets,
            ),
        }
        evaluation = {"samples": len(is_case), "sha256": hash_files({"truth": truth}).get("truth"), **scores}
        return replace(
            self, tables=self.tables | tables, record=record | {"evaluation": to_json_value(evaluation)}
        )

    def to_anndata(self, *, target: Cohort | None = None) -> AnnData:
        """Samples in `obs`, genes in `var`, pathways and the verdict in `uns`, and expression in `X`.

        Parameters
        ----------
        target : Cohort
            The cohort again. A loaded result has no `X` without it.

        Returns
        -------
        AnnData
        """
        from anndata import AnnData

        expression = self._get_expression(target, with_constant_genes=True)
        values = (
            None if expression is None else expression.loc[self.samples.index, self.genes.index].to_numpy()
        )
        uns = {"pathways": self.pathways.copy(), "summary": self.summary()}
        if self.verdict is not None:
            uns["verdict"] = {"supported": self.verdict.supported, "reasons": np.array(self.verdict.reasons)}
        return AnnData(values, obs=self.samples.copy(), var=self.genes.copy(), uns=uns)

    def summary(self) -> str:
        """The verdict, its reasons and the headline counts."""
        return summarize_translation(self.tables, self.record)

    def _fit_true_groups(self, target: Cohort, expression: pd.DataFrame, is_case: pd.Series) -> ModeratedFit:
        """Test each gene between the true groups, with the run's covariates and subjects."""
        parameters, samples = self.record["parameters"], self.samples.index
        matrices = build_covariate_matrices(target.samples.loc[samples], parameters["covariates"]).values()
        covariates = np.hstack([np.empty((len(samples), 0)), *matrices])[samples.get_indexer(is_case.index)]
        subjects = resolve_subjects(target, parameters["subject"], labeled=False).encode(is_case.index)
        return fit_moderated_t(expression.to_numpy(), is_case.to_numpy(), covariates, subjects)

    def _with_outcome(self, truth: Labels, target: Cohort, expression: pd.DataFrame) -> Translation:
        outcome = read_outcome(truth, target.samples.loc[expression.index])
        subjects = resolve_subjects(target, self.record["parameters"]["subject"], labeled=False)
        scores = evaluate_outcome(
            outcome,
            self.samples["score"][outcome.index],
            self.genes,
            expression.loc[outcome.index],
            subjects.encode(outcome.index),
        )
        tables = {
            "samples": self.samples.assign(outcome=outcome),
            "outcome_evaluation": pd.DataFrame([scores], pd.Index(["translation"], name="predictor")),
        }
        notes = [*self.record["notes"], describe_outcome_scores(scores)]
        if "outcome_evaluation" in self.tables:
            del notes[-2]  # that of the previous outcome
        return replace(self, tables=self.tables | tables, record=self.record | {"notes": notes})

    def _get_expression(
        self, target: Cohort | None, *, with_constant_genes: bool = False
    ) -> pd.DataFrame | None:
        target = target or self.target
        if target is None:
            return None
        if len(target.expression) > len(self.samples):
            target = target.select_contrast_samples()
        if target.species == "human" and with_constant_genes:
            expression = target.expression
        else:
            expression = map_expression(target, self.record["parameters"]["orthologs"])
        mismatched = expression.index.symmetric_difference(self.samples.index).union(
            expression.columns.difference(self.genes.index)
        )
        if len(mismatched):
            raise InputError(
                f"{target.name} is not the target of this run: they differ in {format_items(mismatched)}.",
                "target",
            )
        return expression


def evaluate(result: Translation, truth: Labels, *, target: Cohort | None = None) -> pd.DataFrame:
    """Score a translation's labels against the true ones, whatever its verdict, beside trivial baselines.

    Parameters
    ----------
    result : Translation
        A run with one target.
    truth : path, DataFrame, Series or dict
        `case` or `control` by sample. Samples that it lacks are left out of the scores. For an `all_patients`
        run, numbers such as a stage, or the name of the target's column that has them.
    target : Cohort
        The cohort again, for a result that was loaded from its directory.

    Returns
    -------
    DataFrame
        A row each for `translation`, `animal`, `animal_moderated`, `every_gene` and `first_component`: AUC,
        balanced accuracy, and precision, recall and F of genes and pathways, as in the paper and signed.
        For an `all_patients` run, one row: the score's `spearman` correlation with the outcome, and how many
        of the called genes the outcome confirms.

    Raises
    ------
    InputError
        If the run inferred no labels, or `truth` or `target` does not match its samples.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> pair = sb.simulate_pair(genes=2000)
    >>> mice = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples, name="mice")
    >>> result = sb.translate(mice, sb.load_cohort(pair.human_counts))
    >>> scores = sb.evaluate(result, pair.human_samples["group"])
    >>> scores["signed_gene_f"].idxmax()
    'translation'
    """
    tables = result.with_truth(truth, target=target).tables
    return tables["outcome_evaluation" if result.record["parameters"]["all_patients"] else "evaluation"]
