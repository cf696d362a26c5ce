"""The loading pipeline, from any supported input to a `Cohort`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError
from speciesbridge.files import to_path
from speciesbridge.io.dispatch import get_default_name
from speciesbridge.io.raw import RawData
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.docstrings import document_options
from speciesbridge.model.load_options import LoadOptions
from speciesbridge.preprocessing.cohort_builder import build_cohort
from speciesbridge.preprocessing.features import check_unmapped_share
from speciesbridge.preprocessing.provenance import log_loading
from speciesbridge.preprocessing.reading import read_input
from speciesbridge.preprocessing.sample_kernels import compute_gene_sums


@document_options(LoadOptions)
def load_cohort(
    data: Any,
    *,
    samples: Any = None,
    species: str | None = None,
    group: str | None = None,
    case: object = None,
    control: object = None,
    where: Mapping[str, object] | None = None,
    probes: Any = None,
    platform: str | None = None,
    scale: str | None = None,
    columns: str | Sequence[str] = (),
    tx2gene: Any = None,
    supplement: str | None = None,
    layer: str | None = None,
    pseudobulk_by: str | Sequence[str] = (),
    min_cells: int | None = None,
    name: str | None = None,
) -> Cohort:
    """Load one experiment, with current gene symbols and values on a log2 scale.

    Parameters
    ----------
    data : path, str, DataFrame or AnnData
        A file (CSV, TSV, xlsx, xls, GCT, rds, RData, h5ad or one of GEO's, compressed or not), a directory or
        archive of one file per sample, or a GEO accession. Tables may have genes in rows or in columns.
    samples : path, DataFrame, Series or dict
    where : dict
        The samples to keep, as a value or values by column. A leading `!` excludes a value.
    probes : path, DataFrame, Series or dict
    tx2gene : path, DataFrame, Series or dict
    name : str
        The cohort's name in messages and reports.

    Returns
    -------
    Cohort
        All samples that `where` keeps. Those in neither group stay outside its contrast. Groups named `case`
        and `control`, or two of which one is a common term for a control, need no option.

    Raises
    ------
    InputError
        If an input or option cannot be used. The message names the cause.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> pair = sb.simulate_pair(genes=2000)
    >>> mice = sb.load_cohort(pair.mouse_counts, samples=pair.mouse_samples, name="mice")
    >>> mice.species, mice.scale, len(mice.samples)
    ('mouse', 'counts', 12)
    >>> int(mice.is_case.sum())
    6
    """
    options = LoadOptions.from_arguments(locals())
    is_named, name = bool(name or to_path(data)), name or get_default_name(data)
    try:
        raw = read_input(data, options)
        cohort = build_checked_cohort(raw, data, name, options, may_overwrite=_is_copied_on_reading(data))
    except MemoryError:
        raise InputError(f"There is not enough memory to load {name}.") from None
    if not is_named:
        cohort = replace(cohort, name=f"{cohort.species} cohort")
    sample_count, gene_count = cohort.expression.shape
    summary = f"{sample_count:,} {cohort.species} samples and {gene_count:,} genes, read as {cohort.scale}."
    log_loading(cohort.name, summary, cohort.notes)
    return cohort


def _is_copied_on_reading(data: Any) -> bool:
    """Whether `RawData.values` cannot share memory with the caller's `data`."""
    if isinstance(data, pd.DataFrame):
        return all(dtype.kind in "iu" for dtype in data.dtypes)
    return to_path(data) is not None


def build_checked_cohort(
    raw: RawData, data: Any, name: str, options: LoadOptions, *, may_overwrite: bool = False
) -> Cohort:
    """Build the cohort, and check the share of the reads that its dropped rows held."""
    matrix = raw.values.to_numpy()
    with np.errstate(all="ignore"):
        totals = compute_gene_sums(matrix.T)  # before `build_cohort` overwrites the values
        is_incomplete = np.isnan(totals)
        totals[is_incomplete] = np.nansum(matrix[is_incomplete], axis=1)
    cohort = build_cohort(raw, data, name, options, may_overwrite=may_overwrite)
    has_reads = cohort.scale == "counts" or (cohort.scale == "linear" and cohort.identifiers != "probe")
    if not has_reads or options.probes is not None or raw.platform:
        return cohort
    notes = check_unmapped_share(cohort.features, totals, name)
    return replace(cohort, notes=(*cohort.notes, *notes)) if notes else cohort
