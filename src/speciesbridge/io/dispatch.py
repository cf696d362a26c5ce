"""Selection of the reader for an input."""

from pathlib import Path
from typing import Any

import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.files import to_path
from speciesbridge.io.formats import build_table_settings, read_expression_file
from speciesbridge.io.frames import read_frame
from speciesbridge.io.geo.files import is_geo_file, read_geo_file
from speciesbridge.io.raw import RawData
from speciesbridge.model.load_options import LoadOptions

_GENERIC_NAMES = ("expression", "expr", "counts", "matrix", "data")


def read_data(data: Any, options: LoadOptions) -> RawData:
    """Read a file, a GEO accession or a DataFrame. File formats are detected by content."""
    if path := to_path(data):
        return _read_path(path, options)
    if isinstance(data, pd.DataFrame):
        return read_frame(data, build_table_settings(options))
    raise InputError(f"Give a path, a GEO accession, a DataFrame or an AnnData, not a {type(data).__name__}.")


def _read_path(path: Path, options: LoadOptions) -> RawData:
    if not path.is_file():
        from speciesbridge.io.geo.fetch import fetch_series, is_accession

        if is_accession(str(path)):
            return fetch_series(str(path), **options.to_arguments())
    if is_geo_file(path):
        return read_geo_file(path, platform=options.platform, species=options.species)
    return read_expression_file(path, options)


def get_default_name(data: Any) -> str:
    """Return the file name without extensions or, if that is generic, the directory name."""
    path = to_path(data)
    if path is None:
        return "the data"
    stem = path.resolve().name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    stem = stem.removesuffix("_series_matrix")
    return (path.resolve().parent.name if stem.lower() in _GENERIC_NAMES else stem) or "cohort"


def check_sample_names(samples: pd.Index, name: str) -> None:
    """Raise an InputError unless there are samples and their names are nonempty and unique."""
    if samples.empty:
        raise InputError(f"There are no samples in {name}, only annotation.")
    if (samples == "").any():
        raise InputError(f"In {name}, sample {samples.tolist().index('') + 1} has values but no name.")
    if samples.has_duplicates:
        raise InputError(
            f"In {name}, several samples are named {format_items(samples[samples.duplicated()].unique())}. "
            "Sample names must be unique."
        )
