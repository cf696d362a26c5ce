"""Summation of single cells into one sample per donor, or per donor and cell type."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from speciesbridge import limits
from speciesbridge.errors import InputError, format_items
from speciesbridge.hints import Hint
from speciesbridge.io.anndata import AnnotatedData, read_gene_names
from speciesbridge.io.frames import to_strings
from speciesbridge.io.raw import RawData
from speciesbridge.io.sheets.reader import read_sheet
from speciesbridge.io.vocabulary import MISSING_VALUES
from speciesbridge.model.load_options import LoadOptions
from speciesbridge.preprocessing import groups
from speciesbridge.preprocessing.scales import MAX_INTEGER_LOG
from speciesbridge.text import normalize_text

DEFAULT_MIN_CELLS = 10
_DONOR_NAME = re.compile(
    r"(donor|patient|individual|subject|participant|person|animal|mouse|rat|(bio)?sample|orig\W?ident)"
    r"[\W_]?(id|name|number|no)?"
)
_CONDITION_NAME = re.compile(r"group|condition|disease|diagnosis|treat|stim|status|tissue|site|time|visit")
_BULK_ADVICE = (
    t"Only if they are bulk samples with very few reads, give {Hint(pseudobulk_by='sample', min_cells=1)}."
)


@dataclass(frozen=True, eq=False)
class PseudobulkData(RawData):
    """Summed counts, and whether the sheet described the cells."""

    includes_sheet: bool = False


def sum_cells(data: AnnotatedData, options: LoadOptions) -> PseudobulkData:
    """Sum the raw counts of the cells that meet `options.where`, by `options.pseudobulk_by` or by donor."""
    obs = data.obs.set_axis(to_strings(data.obs.columns), axis=1)
    cell_sheet = _read_cell_sheet(options.samples, obs.index)
    if cell_sheet is not None:
        obs = pd.concat([cell_sheet.set_axis(obs.index), obs], axis=1)
    obs = obs.loc[:, ~obs.columns.duplicated()]
    own_names = {normalize_text(name) for name in obs}
    if "sample" in set(map(normalize_text, options.pseudobulk_by or ())) - own_names:
        obs = obs.assign(sample=to_strings(obs.index))  # `cells` is indexed by position, not by name
    where = {
        key: value for key, value in (options.where or {}).items() if normalize_text(str(key)) in own_names
    }
    cells = obs.reset_index(drop=True)
    if where:
        cells = cells.loc[groups.select_samples(_convert_columns(cells, list(where)), where).index]
    min_cells = options.min_cells or DEFAULT_MIN_CELLS
    keys = _convert_columns(cells, options.pseudobulk_by or [_find_donor_column(cells, min_cells)])
    codes, names, notes = _assign_samples(keys, min_cells)
    samples = _collect_metadata(cells[codes >= 0], codes[codes >= 0]).set_axis(names)
    if options.group and normalize_text(options.group) in own_names - set(map(normalize_text, samples)):
        raise InputError(
            t"The column {options.group!r} differs between the cells of one sample. Sum them separately, "
            t"with {Hint(pseudobulk_by=[*keys, options.group])}.",
            "pseudobulk_by",
        )

    layer_name = _find_count_layer(data, options.layer)
    layer = data.get_layer(layer_name)
    limits.check_size(len(names), len(layer.var), "The table of summed cells")
    all_codes = np.full(len(obs), -1)
    all_codes[cells.index] = codes
    sums = layer.matrix.sum_rows(all_codes, len(names))
    sizes = np.bincount(codes[codes >= 0])
    summary = (
        f"Single cells: the counts in {layer_name} of {sizes.sum():,} of {len(obs):,} cells were summed by "
        f"{format_items(keys)} into {len(names):,} samples of {sizes.min():,} to {sizes.max():,} cells. "
        f"A sample needs {min_cells:,}."
    )
    if sizes.max() == 1:
        summary = f"Each of the {len(names):,} observations in {layer_name} was taken as one bulk sample."
    genes, symbols = read_gene_names(layer.var)
    return PseudobulkData(
        pd.DataFrame(sums.T, index=genes, columns=names, copy=False),
        samples=samples,
        symbols=symbols,
        files=data.files,
        notes=(summary, *notes),
        stated_scale="counts",
        applied_conditions=tuple(where),
        includes_sheet=cell_sheet is not None,
    )


def _read_cell_sheet(sheet: Any, cell_names: pd.Index) -> pd.DataFrame | None:
    """Return `sheet` by cell, or None if it lists other names, which must be those of the summed samples."""
    if sheet is None:
        return None
    try:
        read_sheet(sheet, to_strings(cell_names[:: 1 + len(cell_names) // 100]))
    except InputError:  # any other defect is reported by the join to the summed samples
        return None
    names = to_strings(cell_names)
    return read_sheet(sheet, names)[0].groupby(level=0).first().reindex(names)


def _convert_columns(cells: pd.DataFrame, names: Sequence[object]) -> pd.DataFrame:
    """Return the named columns as categorical strings, which are converted once per level, not per cell."""
    columns = {}
    for name in names:
        column = groups.get_column(cells, name)
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        columns[column.name] = pd.Categorical(to_strings(levels)).take(codes)
    return pd.DataFrame(columns, cells.index)


def _encode_column(column: pd.Series) -> np.ndarray:
    return pd.factorize(column, use_na_sentinel=False)[0]


def _is_constant_within(column: pd.Series, codes: np.ndarray) -> bool:
    values = _encode_column(column)
    representatives = np.zeros(codes.max() + 1, dtype=values.dtype)
    representatives[codes] = values
    return bool((representatives[codes] == values).all())


def _find_donor_column(cells: pd.DataFrame, min_cells: int) -> str:
    """Return the column that clearly names the donor, or raise an InputError that lists the candidates."""
    level_counts = {name: cells[name].nunique() for name in cells}
    candidates = [name for name, count in level_counts.items() if 2 <= count <= len(cells) / min_cells]
    named = [name for name in candidates if _DONOR_NAME.fullmatch(normalize_text(name))]
    named.sort(key=lambda name: level_counts[name])
    if named:
        # A donor's cells are not one sample if they come from several samples or conditions.
        related = [x for x in candidates if x in named or _CONDITION_NAME.search(normalize_text(x))]
        assigned = cells.loc[cells[named[0]].notna(), related]
        codes = _encode_column(assigned[named[0]])
        varying = [name for name in related if not _is_constant_within(assigned[name], codes)]
        if not varying:
            return named[0]
    problem = "The data are single cells, which are not independent samples and must be summed by donor."
    if not candidates:
        raise InputError(
            t"{problem} No column groups the cells. Give a sheet with the donor of each cell as "
            t"{Hint(samples=...)}, and that column as {Hint(pseudobulk_by=...)}. {_BULK_ADVICE}",
            "pseudobulk_by",
        )
    listed = ", ".join(
        f"{name!r} ({level_counts[name]:,})" for name in [*dict.fromkeys(named + candidates)][:12]
    )
    reason = f"{varying[0]!r} varies within {named[0]!r}" if named else "No column clearly names the donor"
    example = [named[0], varying[0]] if named else "COLUMN"
    advice = t"" if named else t" {_BULK_ADVICE}"
    raise InputError(
        t"{problem} {reason}. The candidates, with their numbers of values, are {listed}. "
        t"Choose one or several, such as {Hint(pseudobulk_by=example)}.{advice}",
        "pseudobulk_by",
    )


def _assign_samples(keys: pd.DataFrame, min_cells: int) -> tuple[np.ndarray, pd.Index, list[str]]:
    """Return each cell's sample index, or -1 if it is left out, the sample names, and notes."""
    grouped = keys.groupby(list(keys), observed=True)
    sizes = grouped.size()
    levels = sizes.index.to_frame().astype(str)
    names = pd.Index(["_".join(row) for row in levels.to_numpy()], dtype=object)
    is_named = ~levels.map(normalize_text).isin(MISSING_VALUES).any(axis=1).to_numpy()
    is_kept = is_named & (sizes.to_numpy() >= min_cells)
    if not is_kept.any():
        raise InputError(
            t"No value of {format_items(keys)} has {min_cells:,} cells. Name the donor's column with "
            t"{Hint(pseudobulk_by=...)}, or lower {Hint(min_cells=...)}.",
            "pseudobulk_by",
        )
    notes = []
    if not is_named.all():
        notes.append(f"Left out {sizes[~is_named].sum():,} cells with no value of {format_items(keys)}.")
    if (is_small := is_named & ~is_kept).any():
        notes.append(
            f"Samples with fewer than {min_cells:,} cells were left out: {format_items(names[is_small])}."
        )
    codes = np.where(is_kept, np.cumsum(is_kept) - 1, -1)[grouped.ngroup().to_numpy()]
    return codes, names[is_kept], notes


def _collect_metadata(cells: pd.DataFrame, codes: np.ndarray) -> pd.DataFrame:
    """Return the columns that are constant within every sample, as strings by sample."""
    first_cells = np.unique(codes, return_index=True)[1]
    constant = [name for name in cells if _is_constant_within(cells[name], codes)]
    return pd.DataFrame({name: to_strings(cells[name].iloc[first_cells]) for name in constant}, dtype=object)


def _find_count_layer(data: AnnotatedData, requested: str | None) -> str:
    """Return the layer with raw counts. A requested layer may hold fractional counts, but not logs."""
    if requested:
        preview = data.get_layer(requested).matrix.read_preview()
        if _are_counts(preview) or (preview.min() >= 0 and preview.max() > MAX_INTEGER_LOG):
            return requested
    names = [name for name, layer in data.layers.items() if _are_counts(layer.matrix.read_preview())]
    # Other whole-numbered layers, such as spliced and unspliced, hold only a part of the counts.
    usual = [name for name in names if re.search("count|raw|umi", name, re.I)] + ["X"] * ("X" in names)
    if not requested and (usual or len(names) == 1):
        return max(usual or names, key=lambda name: (len(data.layers[name].var), name == "counts"))
    if names:
        problem = f"{requested} does not hold raw counts" if requested else "Several layers hold counts"
        raise InputError(
            t"{problem}, and single cells are summed as raw counts. Select one of {format_items(names)}, "
            t"such as {Hint(layer=(usual or names)[0])}.",
            "layer",
        )
    raise InputError(
        t"The data are single cells, which are summed as raw counts, but the values in "
        t"{format_items(data.layers)} are not whole counts. Supply the raw counts. If a layer holds "
        t"estimated counts, name it with {Hint(layer=...)}.",
        "layer",
    )


def _are_counts(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and values.any() and (values == np.rint(values)).all())
