"""Construction of a `Cohort` from `RawData`."""

from typing import Any

import numpy as np
import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.files import to_path
from speciesbridge.genes.detection import GeneKeys
from speciesbridge.io.dispatch import check_sample_names
from speciesbridge.io.raw import RawData
from speciesbridge.io.vocabulary import SUMMARY_ROW
from speciesbridge.model.cohort import Cohort
from speciesbridge.model.load_options import LoadOptions
from speciesbridge.model.records import IN_MEMORY
from speciesbridge.parallel import open_background_task
from speciesbridge.preprocessing import features, provenance, samples, values
from speciesbridge.preprocessing.log_base import ScaleStatement
from speciesbridge.preprocessing.pseudobulk import PseudobulkData
from speciesbridge.preprocessing.row_selection import select_gene_rows
from speciesbridge.preprocessing.sample_kernels import take_columns
from speciesbridge.preprocessing.scales import is_zscored


def build_cohort(
    raw: RawData, data: Any, name: str, options: LoadOptions, *, may_overwrite: bool = False
) -> Cohort:
    """Select and label the samples, map the features to genes, and transform the values to log2."""
    check_sample_names(raw.values.columns, name)
    where = {key: value for key, value in (options.where or {}).items() if key not in raw.applied_conditions}
    sheet = None if isinstance(raw, PseudobulkData) and raw.includes_sheet else options.samples
    metadata, notes = samples.join_metadata(raw, sheet, where)
    metadata, contrast, group_notes, unlabeled_reason = samples.label_samples(metadata, options)

    ids = raw.values.index
    is_summary = SUMMARY_ROW.match_names(ids.tolist())
    measured = np.flatnonzero(~is_summary)
    # Hashing a file of cells takes longer than summing it, so its sums identify it.
    is_summed = isinstance(raw, PseudobulkData)
    hash_key = "<summed counts>" if is_summed else None if to_path(data) else IN_MEMORY
    # The values do not depend on the genes, whose errors take precedence.
    with open_background_task(
        _transform_values, raw, metadata.index, measured, name, options.scale, hash_key, may_overwrite
    ) as get_transformed:
        keys = GeneKeys(ids)
        id_type, names = features.find_gene_names(raw, options.probes, options.platform, name, keys)
        species = features.find_species(ids, id_type, names, options.species or raw.species, name, keys)
        rows, name_notes = features.assign_symbols(ids, id_type, names, species)
        file_hashes = provenance.hash_files(() if is_summed else raw.files, options)
        transformed, hashes = get_transformed()

    symbols, status = rows
    symbols[is_summary], status[is_summary] = None, "summary row"
    status[measured] = np.where(status[measured] == "kept", transformed.status, status[measured])
    usable = measured[transformed.status == "kept"]
    selected = select_gene_rows(
        transformed.matrix, symbols[usable], ids.to_numpy()[usable], is_relative=transformed.is_relative
    )
    if not selected.size:
        raise InputError(f"No row of {name} could be matched to a {species} gene: {format_items(ids, 3)}.")
    criterion = "variance" if transformed.is_relative else "mean"
    status[status == "kept"] = f"duplicate of a row with a higher {criterion}"
    status[usable[selected]] = "kept"
    feature_table = features.build_feature_table(ids, symbols, status)
    genes = pd.Index(feature_table["symbol"].array.take(usable[selected]), name="gene")
    return Cohort(
        expression=pd.DataFrame(
            take_columns(transformed.matrix, selected), metadata.index, genes, copy=False
        ),
        samples=metadata,
        species=species,
        name=name,
        scale=transformed.scale,
        identifiers=id_type,
        features=feature_table,
        library_size=transformed.library_size,
        notes=(*raw.notes, *notes, *group_notes, *name_notes, *transformed.notes),
        origin=provenance.build_origin(data, options, hashes | file_hashes),
        contrast=contrast,
        unlabeled_reason=unlabeled_reason,
    )


def _transform_values(
    raw: RawData,
    sample_names: pd.Index,
    measured: np.ndarray,
    name: str,
    scale: str | None,
    hash_key: str | None,
    may_overwrite: bool,
) -> tuple[values.LogMatrix, dict[str, str]]:
    """Transform the `measured` rows of `sample_names`. With a `hash_key`, also hash their raw values."""
    ids, matrix = raw.values.index, raw.values.to_numpy().T
    if not measured.size:
        raise InputError(f"There are no genes in {name}, only {format_items(ids)}.")
    scale = scale or ("zscore" if is_zscored(matrix) else None)
    if may_overwrite and len(sample_names) == len(matrix) and matrix.flags.c_contiguous:
        matrix.flags.writeable = True
    else:
        matrix = np.ascontiguousarray(matrix[raw.values.columns.get_indexer(sample_names)])
    if len(measured) < len(ids):
        matrix = take_columns(matrix, measured)
    hashes = {hash_key: provenance.hash_values(matrix)} if hash_key else {}
    statement = ScaleStatement(raw.stated_scale, raw.value_description)
    return values.transform_values(matrix, sample_names, ids[measured], scale, name, statement), hashes
