"""Differential expression statistics of one contrast, with the samples behind them if those are known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.dataset import Dataset
from speciesbridge.model.design import Contrast, Design
from speciesbridge.model.tsv import format_tsv
from speciesbridge.staging import create_file_atomically

STATISTIC_COLUMNS = ("log2_fold_change", "t", "p_value", "q_value")


@dataclass(frozen=True, eq=False)
class SignatureSamples:
    """The samples of a signature's contrast.

    Attributes
    ----------
    cohort
        Those samples, with their metadata. For two groups, without the other arms of the fit.
    expression
        The same samples in name order, by the genes of `Signature.genes`.
    design
        By row of `expression`.
    trend
        Whether the prior variance follows mean expression, as it does for counts.
    """

    cohort: Cohort
    expression: pd.DataFrame
    design: Design
    trend: bool

    @property
    def is_case(self) -> np.ndarray:
        """By row of `expression`, whether it is in the numerator. An InputError without two groups."""
        if self.design.predictor.dtype != bool:
            raise InputError(
                f"This analysis needs two groups, but the contrast of {self.cohort.name} is a slope or an "
                "interaction."
            )
        return self.design.predictor


@dataclass(frozen=True, eq=False)
class FitArguments:
    """The arguments of `fit_signature`, from which the fit is repeated by stratum or with other subjects."""

    cohort: Cohort
    design: str | None
    contrast: Contrast | None
    subject: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Signature(Dataset):
    """How each gene responds in one contrast. `fit_signature` and `load_signature` create one.

    Attributes
    ----------
    genes : DataFrame
        By the species' own symbol: `log2_fold_change`, `t`, `p_value`, `q_value` and, where it is known,
        `mean_expression`.
    species, name : str
        The species, and the name in messages and reports.
    contrast : Contrast or None
        What was compared, if that is known.
    samples : SignatureSamples or None
        None if only the statistics are known.
    significant_only : bool
        Whether `genes` was filtered by significance or effect size. An absent gene is then unknown, and the
        listed genes are no sample of all genes.
    is_ranking : bool
        Whether the input had scores or ranks in place of fold changes, so that effects have no unit.
    analysis_notes : tuple of str
        What a reader of any result needs to know about the contrast. They become notes of the run.
    stratum : tuple of str, or None
        The column and value, if the signature is one stratum of `split_by`.
    """

    genes: pd.DataFrame
    contrast: Contrast | None = None
    samples: SignatureSamples | None = None
    significant_only: bool = False
    is_ranking: bool = False
    analysis_notes: tuple[str, ...] = ()
    stratum: tuple[str, str] | None = None
    fit_arguments: FitArguments | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if missing := [column for column in STATISTIC_COLUMNS if column not in self.genes]:
            raise InputError(f"The genes of {self.name} lack the columns {format_items(missing)}.", "genes")
        if self.genes.index.has_duplicates or not np.isfinite(self.genes[["log2_fold_change", "t"]]).all(
            axis=None
        ):
            raise InputError(
                f"{self.name} needs one row per gene, with finite log2_fold_change and t.", "genes"
            )

    @property
    def cohort(self) -> Cohort | None:
        """The cohort of `samples` or else of the fit. None for a results table."""
        holder = self.samples or self.fit_arguments
        return holder.cohort if holder else None

    @property
    def has_groups(self) -> bool:
        """Whether there are samples in two groups, so that `samples.is_case` exists."""
        return self.samples is not None and self.samples.design.predictor.dtype == bool

    @property
    def effect_unit(self) -> str:
        if self.is_ranking:
            return "score of the ranked list"
        slopes = [part.column for part in self.contrast.parts if not part.numerator] if self.contrast else []
        return super().effect_unit + "".join(f" per unit of {column}" for column in slopes)

    def to_table(self) -> pd.DataFrame:
        """Return one row per gene, most significant first, with the columns `gene` and `contrast`."""
        order = np.lexsort((-self.genes["t"].abs(), self.genes["p_value"]))
        table = self.genes.iloc[order].rename_axis("gene").reset_index()
        label = self.contrast.label if self.contrast else ""
        return table.assign(contrast=f"{' '.join(self.stratum)}: {label}" if self.stratum else label)

    def save(self, path: str | Path) -> Path:
        """Write `to_table` as a new TSV file, which `load_signature` reads. It replaces no file.

        Parameters
        ----------
        path : path
            The new file.

        Returns
        -------
        Path
            The file that was written.
        """
        return save_signatures([self], path)

    def require_samples(self, purpose: str) -> SignatureSamples:
        """Return `samples`, or raise an InputError that says that `purpose` needs them."""
        if self.samples is None:
            raise InputError(
                f"{purpose} needs expression by sample, and {self.name} has only gene statistics."
            )
        return self.samples

    def __repr__(self) -> str:
        contrast = f", {self.contrast}" if self.contrast else ""
        return f"<Signature {self.name}: {len(self.genes):,} {self.species} genes{contrast}>"


def save_signatures(signatures: list[Signature], path: str | Path) -> Path:
    """Write the signatures' tables, one below the other, as a new TSV file."""
    path = Path(path).expanduser()
    if path.suffix.lower() in (".csv", ".xlsx", ".xls", ".gz"):
        raise InputError(f"The table is tab-separated text. Name it {path.with_suffix('.tsv').name}.", "path")
    if path.exists():
        raise InputError(f"{path} already exists. Give a new file name.", "path")
    with create_file_atomically(path) as staged_path:
        staged_path.write_bytes(format_tsv(pd.concat([each.to_table() for each in signatures])).encode())
    return path
