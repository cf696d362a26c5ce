"""The result of `translate` with several targets."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.model.replication_record import ReplicationRecord
from speciesbridge.model.verdict import Verdict
from speciesbridge.report.summaries.replication import summarize_replication
from speciesbridge.results.base import Result
from speciesbridge.results.translation import Translation

if TYPE_CHECKING:
    from anndata import AnnData


@dataclass(frozen=True, eq=False, repr=False)
class Replication(Result[ReplicationRecord]):
    """The genes and pathways of several human cohorts, combined by meta-analysis.

    Attributes
    ----------
    translations : dict of Translation
        By target name, its own result. A signature has none. Each is saved in a subdirectory.
    """

    translations: dict[str, Translation] = field(default_factory=dict)

    @property
    def targets(self) -> pd.DataFrame:
        """By target name: its `status`, whether it was `combined`, the `reason` and more."""
        return self.tables["targets"]

    @property
    def samples(self) -> pd.DataFrame:
        """By sample: its `target`, whether that is `supported`, and the columns of `Translation.samples`."""
        return self.tables["samples"]

    @property
    def genes(self) -> pd.DataFrame:
        """By human symbol, best first: a translation's columns, `heterogeneity` and `replication_count`."""
        return self.tables["genes"]

    @property
    def target_genes(self) -> pd.DataFrame:
        """One row per combined `target` and `gene`: its own test, and its `effect` and `weight`."""
        return self.tables["target_genes"]

    @property
    def pathways(self) -> pd.DataFrame:
        """By pathway id, best first: the enrichment of the combined calls, and `replication_count`."""
        return self.tables["pathways"]

    @property
    def verdict(self) -> Verdict:
        """`supported` if at least one target is. `reasons` says what replicates, and names each target."""
        stored = self.record["verdict"]
        return Verdict(stored["supported"], stored["reasons"], stored["advice"], stored["evidence"])

    def with_truth(self, truth: object, *, target: object = None) -> NoReturn:
        """Raise an InputError, since true labels score the labels of one target."""
        raise InputError("True labels score one target. Evaluate each of `translations`.", "truth")

    def to_anndata(self) -> AnnData:
        """Samples in `obs`, genes in `var`, and the other tables and the verdict in `uns`.

        There is no `X`, as the targets' scales differ. Each of `translations` exports its own.
        """
        from anndata import AnnData

        samples, verdict = self.samples.copy(), self.verdict
        if samples.index.has_duplicates:
            samples.index = pd.Index(samples["target"] + ":" + samples.index, name="sample")
        uns = {
            **{name: self.tables[name].copy() for name in ("pathways", "targets", "target_genes")},
            "summary": self.summary(),
            "verdict": {"supported": verdict.supported, "reasons": np.array(verdict.reasons)},
        }
        return AnnData(obs=samples, var=self.genes.copy(), uns=uns)

    def summary(self) -> str:
        """The verdict, each target's status and the headline counts."""
        return summarize_replication(self.tables, self.record)

    def write_into(self, staging: Path, *, report: bool = True, workbook: bool = False) -> None:
        super().write_into(staging, report=report, workbook=workbook)
        for name, translation in self.translations.items():
            directory = staging / self.record["directories"][name]
            directory.mkdir()
            translation.write_into(directory, report=report)
