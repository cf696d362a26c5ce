"""Read GEO's files from disk: series matrices, SOFT families, GDS files and platform tables."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from speciesbridge.errors import InputError, format_items
from speciesbridge.files import read_start
from speciesbridge.hints import Hint
from speciesbridge.io.raw import RawData
from speciesbridge.io.tables.delimited import read_rows

# Every input is tested by `is_geo_file`, so the parsers are imported only for files that need them.
if TYPE_CHECKING:
    from speciesbridge.io.geo.record import Record

_FORMAT_PATTERN = re.compile(
    r'^ *"?(?:(?P<soft>\^(?:DATABASE|SERIES|DATASET|PLATFORM|SAMPLE) *=|\^Annotation|!platform_table_begin)'
    r"""|(?P<matrix>!(?:Series|Sample)_\w+ *"?[\t,;]))""",
    re.IGNORECASE | re.MULTILINE,
)


def is_geo_file(path: str | Path) -> bool:
    """Return whether the content of `path` is in a GEO format."""
    return _detect_format(Path(path)) is not None


def read_geo_file(path: str | Path, *, platform: str | None = None, species: str | None = None) -> RawData:
    """Read the samples of one platform and species from a series matrix, SOFT family or GDS file.

    `platform` and `species` are required only if the file contains several. Nothing is downloaded.
    """
    from speciesbridge.io.geo.record import check_usable

    record = read_record(Path(path))
    if not any(map(len, record.values.values())):
        check_usable(record.summary, record.path.name)
        advice = (
            f"The accession {record.accession}, given as the data, fetches NCBI's counts or a supplement. "
        )
        raise record.create_empty_table_error(advice if record.accession else "")
    raw = record.select_data(platform, species)
    if raw.values.empty:
        raise record.create_empty_table_error()
    return raw


def read_geo_samples(path: str | Path) -> pd.DataFrame:
    """Read the metadata of all samples, indexed by accession. The expression table may be empty."""
    return read_record(Path(path), with_values=False).samples


def read_probes(path: str | Path) -> pd.Series:
    """Read gene symbols by probe from a GEO platform file or a probe table (see `build_probe_map`)."""
    from speciesbridge.io.geo.probes import create_no_genes_error, parse_probe_table
    from speciesbridge.io.geo.soft import read_entities

    path = Path(path)
    if is_geo_file(path):
        entities = read_entities(path, ("platform",))
        symbols_by_platform = {
            entity.name: entity.symbols for entity in entities if entity.symbols is not None
        }
        if len(symbols_by_platform) > 1:
            advice = t"Give the file of one with {Hint(probes='FILE')}."
            raise InputError(
                t"{path.name} has several platforms, {format_items(symbols_by_platform)}. {advice}", "probes"
            )
        symbols = next(iter(symbols_by_platform.values()), None)
    else:
        symbols = parse_probe_table(read_rows(path), path.name)
    if symbols is None:
        raise create_no_genes_error(path.name)
    return symbols


def read_record(path: Path, *, with_values: bool = True) -> Record:
    """Parse a GEO file. With `with_values=False`, skip its tables."""
    from speciesbridge.io.geo.series_matrix import read_series_matrix
    from speciesbridge.io.geo.soft import read_soft

    file_format = _detect_format(path)
    if file_format is None:
        read_start(path)  # raises the specific error if the file is unreadable
        raise InputError(f"{path.name} is not a GEO series matrix, SOFT family or GDS file.")
    return (read_soft if file_format == "soft" else read_series_matrix)(path, with_values=with_values)


def _detect_format(path: Path) -> str | None:
    try:
        match = _FORMAT_PATTERN.search(read_start(path))
    except InputError:  # binary formats have other readers
        return None
    return match.lastgroup if match else None
