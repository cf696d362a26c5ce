"""Signatures and expression matrices indexed by human ortholog."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from speciesbridge.errors import InputError
from speciesbridge.genes.orthologs import map_to_human
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.signature import Signature, SignatureSamples
from speciesbridge.signatures.detection import find_detected_genes
from speciesbridge.stats.linear import compute_signed_z
from speciesbridge.stats.matrices import find_varying_columns, take_submatrix


@dataclass(frozen=True, eq=False)
class MappedSignature:
    """A signature indexed by human gene, in name order.

    Attributes
    ----------
    genes
        `effect`, `t`, `p`, the normal score `z`, and the `source_gene` that supplied them.
    orthologs
        By the signature's own gene: `human`, `status`, and whether it is `used` for that human gene.
    source_columns
        By human gene, its index in `signature.genes`.
    """

    signature: Signature
    genes: pd.DataFrame
    orthologs: pd.DataFrame
    source_columns: np.ndarray

    @property
    def samples(self) -> SignatureSamples:
        return self.signature.require_samples("This analysis")

    @cached_property
    def q_values(self) -> pd.Series:
        """By human gene, the signature's own q-value."""
        return pd.Series(self.signature.genes["q_value"].to_numpy()[self.source_columns], self.genes.index)

    @cached_property
    def is_detected(self) -> np.ndarray:
        """By human gene, whether it is shown to be expressed."""
        return find_detected_genes(self.signature)[self.source_columns]

    def list_source_genes(self) -> pd.DataFrame:
        """By human gene: `source_gene`, and `source_paralogs`, other measured genes with that ortholog."""
        unused = self.orthologs[~self.orthologs["used"]].sort_index()["human"].dropna()
        paralogs: dict[str, list[str]] = {}
        for gene, human in zip(unused.index.tolist(), unused.tolist(), strict=True):
            paralogs.setdefault(human, []).append(gene)
        joined = [" ".join(paralogs.get(human, ())) for human in self.genes.index.tolist()]
        return self.genes[["source_gene"]].assign(source_paralogs=joined)

    @cached_property
    def expression(self) -> pd.DataFrame:
        """Samples by human genes."""
        own = self.samples.expression
        values = take_submatrix(own.to_numpy(), np.arange(len(own)), self.source_columns)
        return pd.DataFrame(values, own.index, self.genes.index, copy=False)


def map_signature(signature: Signature, orthologs: Path | None = None) -> MappedSignature:
    """Index a signature by human ortholog."""
    measured = (
        signature.genes.index if signature.samples is None else signature.samples.cohort.expression.columns
    )
    mapping = map_to_human(measured, signature.species, table=orthologs)
    rows = measured.get_indexer(signature.genes.index)
    priority = signature.genes.get("mean_expression", signature.genes["t"].abs()).to_numpy()
    human_genes, selected = _select_representatives(mapping["human"].take(rows), priority)
    if human_genes.empty:
        raise InputError(
            f"No gene of {signature.name} has a human ortholog. Is it really {signature.species}?"
        )
    effect, t, p = (
        signature.genes[name].to_numpy()[selected] for name in ("log2_fold_change", "t", "p_value")
    )
    columns = {"effect": effect, "t": t, "p": p, "z": compute_signed_z(effect, p)}
    genes = pd.DataFrame(columns | {"source_gene": signature.genes.index[selected]}, human_genes)
    is_used = np.zeros(len(mapping), bool)
    is_used[rows[selected]] = True
    return MappedSignature(signature, genes, mapping.assign(used=is_used), selected)


def map_expression(cohort: Cohort, orthologs: str | Path | None = None) -> pd.DataFrame:
    """Return the non-constant genes by human ortholog, with samples and genes in name order."""
    values = cohort.expression.to_numpy()
    varying = find_varying_columns(values)
    human = map_to_human(cohort.expression.columns, cohort.species, table=orthologs)["human"].take(varying)
    human_genes, selected = _select_representatives(human, values.mean(axis=0)[varying])
    rows = cohort.expression.index.argsort()
    return pd.DataFrame(
        take_submatrix(values, rows, varying[selected]),
        index=cohort.expression.index[rows].rename("sample"),
        columns=human_genes,
        copy=False,
    )


def _select_representatives(human: pd.Series, priority: np.ndarray) -> tuple[pd.Index, np.ndarray]:
    """Return the human genes in name order and, for each, the row of `human` with the highest `priority`.

    `human` is indexed by source gene, whose name breaks ties.
    """
    names, source_genes = (pa.array(each.astype("str")) for each in (human, human.index))
    table = pa.table({"name": names, "priority": -priority.round(9), "source_gene": source_genes})
    order = pc.sort_indices(table, [(key, "ascending") for key in table.column_names])
    order = order.to_numpy().astype(np.intp)[: len(names) - names.null_count]  # nulls sort last
    ordered = pd.Index(pd.array(names.take(order), dtype="str"), name="gene")
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first], order[is_first]
