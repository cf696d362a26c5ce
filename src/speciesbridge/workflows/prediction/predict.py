"""The stages of a prediction: check, fit, align, rank and tabulate."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.genes.gene_sets import load_gene_sets
from speciesbridge.hints import Hint
from speciesbridge.methods.prediction.ranking import STABLE_SHARE, predict_ranking
from speciesbridge.methods.prediction.source import GeneStatistics
from speciesbridge.methods.registry import DEFAULT_METHOD
from speciesbridge.methods.source_weights import CANDIDATE_PRIOR_WEIGHT
from speciesbridge.model.cohort import Cohort
from speciesbridge.preprocessing.candidates import read_candidates
from speciesbridge.report.check_messages.verdict import describe_check, format_check_notes
from speciesbridge.results.prediction import Prediction
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.workflows.input_checks import check_phenotype_columns, check_sources
from speciesbridge.workflows.inputs import Source, check_inputs, fit_sources, get_unique_names
from speciesbridge.workflows.prediction.record import build_prediction_record
from speciesbridge.workflows.prediction.references import AlignedReference, align_reference
from speciesbridge.workflows.prediction.tables import build_gene_table, build_pathway_table
from speciesbridge.workflows.translation.diagnostic_tables import build_ortholog_table
from speciesbridge.workflows.translation.options import TranslateOptions


def predict_response(
    sources: list[Source], reference: Cohort | Sequence[Cohort], options: TranslateOptions
) -> Prediction:
    """Rank human genes by the sources' signature and the co-expression in each `reference`."""
    cohorts = list(reference) if isinstance(reference, Sequence) else [reference]
    _check_arguments(sources, cohorts, options)
    gene_sets = load_gene_sets(options.gene_sets)
    signatures = fit_sources(sources, options)
    source_checks = check_sources(signatures, options)
    if failed := [check for check in source_checks if not check.passed]:
        raise InputError(" ".join(describe_check(failed[0])), "source")
    references = [align_reference(each.select_contrast_samples(), signatures, options) for each in cohorts]

    genes = list_predicted_genes(signatures, references)
    is_candidate = genes.isin(read_candidates(options.candidates, genes))
    prepared = [each.select_genes(genes) for each in references]
    ranking = predict_ranking(
        [get_gene_statistics(signature, genes) for signature in signatures],
        prepared,
        np.where(is_candidate, CANDIDATE_PRIOR_WEIGHT, 1.0),
        seed=options.seed,
    )

    stable_gene_count = math.ceil(STABLE_SHARE * len(genes))
    gene_table = build_gene_table(ranking, genes, signatures, stable_gene_count)
    source_names = get_unique_names([each.signature for each in signatures])
    tables = {
        "genes": gene_table,
        "pathways": build_pathway_table(ranking, genes, prepared, gene_sets),
        "orthologs": build_ortholog_table(signatures, source_names, None),
    }
    record = build_prediction_record(signatures, references, ranking, stable_gene_count, options)
    record["notes"] += format_check_notes(source_checks)
    return Prediction(tables, record)


def check_target_absent(target: object) -> None:
    """Raise an InputError if a `target` is given together with a reference."""
    if target is not None:
        raise InputError(
            t"Give {Hint(target=...)} or {Hint(reference=...)}, not both. A target holds human cases and "
            t"controls; a reference holds healthy people alone, or patients alone.",
            "reference",
        )


def list_predicted_genes(signatures: list[MappedSignature], references: list[AlignedReference]) -> pd.Index:
    """Return the human genes that any source or reference measures, in name order."""
    indexes = [each.genes.index for each in signatures] + [each.genes for each in references]
    return reduce(pd.Index.union, indexes)


def get_gene_statistics(signature: MappedSignature, genes: pd.Index) -> GeneStatistics:
    table = signature.genes
    return GeneStatistics(genes.get_indexer(table.index), table["effect"].to_numpy(), table["t"].to_numpy())


def _check_arguments(sources: list[Source], references: list[Cohort], options: TranslateOptions) -> None:
    if not sources or not references or not all(isinstance(each, Cohort) for each in references):
        raise InputError(
            "A prediction needs a source and a reference with expression by sample, from load_cohort.",
            "reference",
        )
    check_inputs([*sources, *references], None, options)
    check_phenotype_columns([*sources, *references], options)
    if options.known is not None or options.all_patients or options.method != DEFAULT_METHOD:
        raise InputError(
            t"A prediction labels no samples, so {Hint(reference=...)} takes none of {Hint(method=...)}, "
            t"{Hint(known=...)} and {Hint(all_patients=...)}.",
            "reference",
        )
