"""The gene table of a translation. `pooled` is the sources' `pool_statistics`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, take

from speciesbridge.inference.evaluation import compute_paper_signs
from speciesbridge.inference.gene_agreement import classify_genes
from speciesbridge.inference.gene_calls import GeneCalls
from speciesbridge.model.dataset import Dataset
from speciesbridge.model.membership import find_indices, is_member
from speciesbridge.signatures.mapping import MappedSignature
from speciesbridge.signatures.pooling import pool_samples
from speciesbridge.stats.fdr import MAX_Q, apply_paper_thresholds, compute_q_values, compute_weighted_q_values
from speciesbridge.stats.ranksum import RankSum
from speciesbridge.workflows.alignment import Alignment
from speciesbridge.workflows.inputs import get_unique_names
from speciesbridge.workflows.translation.ordering import sort_by_significance

_CONSTANT_GENE_ROW = {
    "log2_fold_change": 0.0,
    "p_value": 1.0,
    "q_value": 1.0,
    "called": False,
    "stability": 0.0,
    "animal_paper_call": 0,
}


def build_source_columns(
    signatures: list[MappedSignature], pooled: pd.DataFrame, genes: pd.Index
) -> pd.DataFrame:
    """Return the sources' statistics for the target's `genes`, missing where no source measures one."""
    pooled = pooled[is_member(pooled.index, genes)]
    if all(each.signature.has_groups for each in signatures):
        values, is_case = pool_samples(signatures, pooled.index)
        signs = compute_paper_signs(RankSum(values), is_case)
    else:  # the rank-sum test needs two groups of samples, so the paper's thresholds apply to the pooled p
        signs = np.sign(pooled["effect"].to_numpy()).astype(int) * apply_paper_thresholds(
            pooled["p"].to_numpy()
        )
    names = {"effect": "animal_log2_fold_change", "p": "animal_p_value", "q": "animal_q_value"}
    rows = find_indices(genes, pooled.index)
    columns = {name: take(pooled[column].to_numpy(), rows, allow_fill=True) for column, name in names.items()}
    columns["animal_paper_call"] = take(signs, rows, allow_fill=True, fill_value=0)
    return pd.DataFrame(columns, genes)


def build_target_gene_table(alignment: Alignment, calls: GeneCalls, pooled: pd.DataFrame) -> pd.DataFrame:
    """Return every measured target gene with its test and the sources' statistics, best first."""
    tested, target, is_candidate = (
        alignment.expression.columns,
        alignment.target,
        alignment.problem.is_candidate,
    )
    source = build_source_columns(alignment.signatures, pooled, tested)
    columns = {
        "log2_fold_change": calls.effect,
        "p_value": calls.p,
        "q_value": calls.q,
        "called": calls.called,
        "stability": calls.stability,
    }
    table = pd.DataFrame(columns | dict(source.items()), index=tested)
    if target.species == "human" and len(measured := target.expression.columns) > len(tested):
        constant = measured[~is_member(measured, tested)].sort_values()
        table = pd.concat([table, pd.DataFrame(_CONSTANT_GENE_ROW, index=constant)])
    significant_only = any(each.signature.significant_only for each in alignment.signatures)
    classes = classify_genes(table, significant_only=significant_only)
    table = table.assign(**classes)[[*columns, *classes, *source.columns]]
    if target.species == "human":
        table["input_name"] = list_input_names(target, table.index)
    if is_candidate.any():
        table["candidate"] = is_member(table.index, tested[is_candidate])
    return add_source_details(sort_by_significance(table.rename_axis("gene")), alignment.signatures)


def build_source_gene_table(pooled: pd.DataFrame, candidates: Sequence[str]) -> pd.DataFrame:
    """Return the sources' own genes under human names, best first."""
    is_candidate = pooled.index.isin(candidates)
    p, q = pooled["p"].to_numpy(), pooled["q"].to_numpy()
    if candidates:  # as a ratio, since the q-values of a results table may count tests that it does not list
        q = np.minimum(q / compute_q_values(p) * compute_weighted_q_values(p, is_candidate), 1)
    columns = {
        "log2_fold_change": pooled["effect"],
        "p_value": pooled["p"],
        "q_value": q,
        "called": q < MAX_Q,
        "checked_in_humans": False,
        **({"candidate": is_candidate} if candidates else {}),
    }
    return sort_by_significance(pd.DataFrame(columns).rename_axis("gene"))


def list_input_names(dataset: Dataset, symbols: pd.Index) -> ExtensionArray:
    """By current symbol, the names that the user's input has for it, where they differ."""
    features = dataset.features[
        dataset.features["symbol"].notna() & (dataset.features["symbol"] != dataset.features.index)
    ]
    names: dict[str, list[str]] = {}
    for name, symbol in zip(features.index.tolist(), features["symbol"].tolist(), strict=True):
        names.setdefault(symbol, []).append(str(name))
    joined = pd.array([" ".join(dict.fromkeys(each)) for each in names.values()], dtype="str")
    return joined.take(find_indices(symbols, list(names)), allow_fill=True, fill_value="")


def add_source_details(genes: pd.DataFrame, signatures: list[MappedSignature]) -> pd.DataFrame:
    """Add the sources' own symbols and paralogs and, if there are several sources, the statistics of each."""
    tables = [each.list_source_genes().reindex(genes.index, fill_value="") for each in signatures]
    columns: dict[str, pd.Series] = dict(tables[0].items())  # type: ignore[arg-type]
    if len(signatures) == 1:
        return genes.assign(**columns)
    for column in columns:
        rows = zip(*(table[column].tolist() for table in tables), strict=True)
        columns[column] = pd.Series(
            [" ".join(dict.fromkeys(" ".join(row).split())) for row in rows], genes.index
        )
    for name, signature in zip(get_unique_names([x.signature for x in signatures]), signatures, strict=True):
        label = name.replace("/", "_")  # HDF5, and so AnnData, allows no slash in a column name
        columns[f"animal_log2_fold_change ({label})"] = signature.genes["effect"]
        columns[f"animal_q_value ({label})"] = signature.q_values
    return genes.assign(**columns)
