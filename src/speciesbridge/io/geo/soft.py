"""Read SOFT files: a series with its platforms and samples, a curated data set (GDS), or a platform."""

import re
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from speciesbridge import limits
from speciesbridge.errors import InputError, format_items
from speciesbridge.genes.identifiers import identify
from speciesbridge.hints import Hint
from speciesbridge.io.geo.metadata import Attributes, build_sample_table, get_first_value
from speciesbridge.io.geo.probes import build_probe_map, parse_platform_table
from speciesbridge.io.geo.record import Record
from speciesbridge.io.geo.scanner import Scanner, create_truncation_error
from speciesbridge.io.tables.delimited import split_rows
from speciesbridge.io.vocabulary import MISSING_NUMBERS

_LINE_PATTERN = re.compile(
    r"(?:\^(?P<entity>\w+)|![a-z]+_(?P<attribute>\w+)|#(?P<column>GSM\d+|VALUE\b))\s*=?(?P<value>.*)",
    re.IGNORECASE,
)
_MAX_BUFFERED_CHUNKS = 32  # a longer sample table is streamed
_GENBANK_PATTERN = re.compile(r"[A-Z]{1,2}_?\d{5,}(\.\d+)?")
_GDS_COLUMN_PATTERN = re.compile(r"(?:Value for GSM\d+:)?(?P<title>.*?)(?:; src: (?P<source>.*))?")


@dataclass
class Entity:
    """The attributes and table that follow one `^TYPE = name` line."""

    entity_type: str
    name: str
    attributes: Attributes = field(default_factory=dict)
    values: pd.DataFrame | None = None
    symbols: pd.Series | None = None

    def get_attribute(self, attribute: str) -> str:
        return get_first_value(self.attributes, attribute)


def read_entities(path: Path, table_types: tuple[str, ...]) -> list[Entity]:
    """Parse all entities, and the tables of those in `table_types`: platform, sample or dataset."""
    scanner = Scanner(path)
    entity = Entity("platform", "")  # an annotation file does not name its entity
    entities = {(entity.entity_type, entity.name): entity}
    sample_parser, value_count = _SampleTableParser(), 0
    for line in scanner:
        if line.startswith('"'):  # a spreadsheet quotes any line that contains a comma
            line = next(split_rows([line], "\t", path.name))[0]
        if not (match := _LINE_PATTERN.match(line)):
            continue
        value = match["value"].strip()
        if scanner.is_at_table and entity.entity_type in table_types and entity.entity_type in line.lower():
            _read_table(scanner, entity, sample_parser)
            value_count += 0 if entity.values is None else entity.values.size
            limits.check_size(value_count // len(entities), len(entities), path.name)
        elif entity_type := (match["entity"] or "").lower():
            entity_type = "platform" if entity_type == "annotation" else entity_type
            entity = entities.setdefault((entity_type, value), Entity(entity_type, value))
        elif not scanner.is_at_table:
            key = match["column"].upper() if match["column"] else match["attribute"].lower()
            entity.attributes.setdefault(key, []).append(value)
    return list(entities.values())


class _SampleTableParser:
    """An Arrow parser for well-formed sample tables, which reuses the probe index between samples."""

    def __init__(self) -> None:
        self._probes, self._index = pa.array([], pa.string()), pd.Index([], dtype=object)
        self._has_probe_names = False

    def parse_values(self, text: str, column_count: int, value_column: int) -> pd.DataFrame | None:
        """Return values by probe, or None if the table requires the general parser."""
        column_types = {"0": pa.string(), str(value_column): pa.float64()}
        read_options = csv.ReadOptions(column_names=list(map(str, range(column_count))), use_threads=False)
        convert_options = csv.ConvertOptions(
            column_types=column_types, include_columns=list(column_types), null_values=MISSING_NUMBERS
        )
        try:
            source = pa.BufferReader(text.encode())
            table = csv.read_csv(source, read_options, csv.ParseOptions(delimiter="\t"), convert_options)
        except pa.ArrowInvalid:
            return None
        if not (probes := table[0].combine_chunks()).equals(self._probes):
            self._probes = probes
            self._index = pd.Index([name.strip() for name in probes.to_pylist()], dtype=object)
            self._has_probe_names = "" not in self._index
        return pd.DataFrame({"VALUE": table[1].to_numpy()}, self._index) if self._has_probe_names else None


def _read_table(scanner: Scanner, entity: Entity, sample_parser: _SampleTableParser) -> None:
    header, body = scanner.read_table()
    if len(header) == 1 and re.search("[,;]", header[0]):
        raise InputError(
            f"In {scanner.name}, the header {header[0][:60]!r} has no tabs. A SOFT file's tables must be "
            "tab-separated, as GEO provides them."
        )
    if entity.entity_type == "platform":
        entity.symbols = parse_platform_table(header, body, scanner.name)
        return
    header = [name.upper() for name in header]
    pattern = "VALUE" if entity.entity_type == "sample" else r"GSM\d+"
    columns = [i for i, name in enumerate(header) if i and re.fullmatch(pattern, name)]
    if not columns or re.fullmatch(pattern, header[0]) or len({header[i] for i in columns}) < len(columns):
        raise InputError(
            f"In {scanner.name}, the table of {entity.name} must have a first column of probes and one "
            f"column of values for each sample, but its header is {format_items(header)}."
        )
    if entity.entity_type == "sample":
        chunks = list(islice(body, _MAX_BUFFERED_CHUNKS))
        if len(chunks) < _MAX_BUFFERED_CHUNKS:
            entity.values = sample_parser.parse_values("".join(chunks), len(header), columns[0])
            if entity.values is not None:
                return
        body = chain(chunks, body)
    grid = scanner.parse_numeric_table(header, body, columns, "\t")
    probes = pd.Index(grid.text.iloc[:, 0]).rename(None)
    entity.values = grid.values.set_axis(probes)[probes != ""]
    if entity.entity_type == "dataset" and header[1] == "IDENTIFIER":
        symbols = build_probe_map(probes.tolist(), grid.text.iloc[:, 1].tolist())
        entity.symbols = _mask_genbank_accessions(symbols)


def _mask_genbank_accessions(symbols: pd.Series) -> pd.Series:
    """Mask the GenBank accessions that a GDS lists for unknown genes, unless they are mouse symbols."""
    accessions = [name for name in symbols.dropna().unique() if _GENBANK_PATTERN.fullmatch(name)]
    statuses = identify(accessions, "mouse")["status"]
    return symbols.mask(symbols.isin(pd.Index(accessions)[(statuses != "current").to_numpy()]))


def read_soft(path: Path, *, with_values: bool = True) -> Record:
    """Read a SOFT family or a GDS file."""
    by_type: dict[str, list[Entity]] = {}
    entities = read_entities(path, ("platform", "sample", "dataset") if with_values else ())
    for entity in entities:
        by_type.setdefault(entity.entity_type, []).append(entity)
    if "dataset" in by_type:
        return _build_dataset_record(path, by_type["dataset"][0], by_type.get("subset", []), with_values)
    series = by_type.get("series", [Entity("series", "")])[0]
    samples = {sample.name: sample for sample in by_type.get("sample", [])}
    if missing := [name for name in series.attributes.get("sample_id", []) if name not in samples]:
        raise create_truncation_error(path.name, f"the samples {format_items(missing, 3)} are missing")
    if not samples:
        advice = t"If it describes a platform, give it with {Hint(probes=str(path))}."
        raise InputError(t"{path.name} contains no samples. {advice}", "probes")
    attributes = {name: sample.attributes for name, sample in samples.items()}
    metadata = build_sample_table(attributes)
    columns: dict[str, dict[str, pd.Series]] = {}
    for sample, platform in zip(samples.values(), metadata["platform"], strict=True):
        if sample.values is not None and len(sample.values):
            columns.setdefault(platform, {})[sample.name] = sample.values.iloc[:, 0]
        elif with_values and sample.values is None and sample.get_attribute("data_row_count") != "0":
            raise create_truncation_error(path.name, f"the table of {sample.name} is missing")
    values = {platform: _join_sample_columns(columns[platform], path.name) for platform in columns}
    symbols = {entity.name: entity.symbols for entity in entities if entity.symbols is not None}
    return Record(path, series.name, series.attributes, attributes, metadata, values, symbols)


def _join_sample_columns(columns: dict[str, pd.Series], file_name: str) -> pd.DataFrame:
    """Outer-join the sample tables on probe, since they may differ in order and length."""
    first_index = next(iter(columns.values())).index
    if all(column.index.equals(first_index) for column in columns.values()):
        matrix = np.array([column.to_numpy() for column in columns.values()]).T
        return pd.DataFrame(matrix, first_index, list(columns), copy=False)
    for sample, column in columns.items():
        if column.index.has_duplicates:
            duplicates = format_items(column.index[column.index.duplicated()])
            raise InputError(f"In {file_name}, {sample} repeats the probes {duplicates}.")
    probes = first_index.append([column.index for column in columns.values()]).unique()
    limits.check_size(len(probes), len(columns), file_name)
    return pd.DataFrame({sample: column.reindex(probes) for sample, column in columns.items()})


def _build_dataset_record(path: Path, dataset: Entity, subsets: list[Entity], with_values: bool) -> Record:
    """Build a GDS record, with sample attributes from the column comments and the subsets."""
    if with_values and dataset.values is None:
        raise create_truncation_error(path.name, "it ends before its table begins")
    platform = dataset.get_attribute("platform")
    sample_names = [key for key in dataset.attributes if key.startswith("GSM")]
    samples: dict[str, Attributes] = {}
    for name in sample_names if dataset.values is None else dataset.values.columns:
        comment = _GDS_COLUMN_PATTERN.fullmatch(dataset.get_attribute(name))
        assert comment is not None
        samples[name] = {
            "title": [comment["title"].strip()],
            "source_name_ch1": [comment["source"] or ""],
            "organism_ch1": [dataset.get_attribute("sample_organism")],
            "platform_id": [platform],
            "characteristics_ch1": [],
            "type": [dataset.get_attribute("sample_type")],
            "VALUE": [dataset.get_attribute("value_type")],
        }
    if not samples:
        raise InputError(f"{path.name} contains no samples.")
    for subset in subsets:
        characteristic = f"{subset.get_attribute('type')}: {subset.get_attribute('description')}"
        for name in samples.keys() & set(map(str.strip, subset.get_attribute("sample_id").split(","))):
            samples[name]["characteristics_ch1"].append(characteristic)
    values = {} if dataset.values is None else {platform: dataset.values}
    symbols = {} if dataset.symbols is None else {platform: dataset.symbols}
    return Record(
        path, dataset.name, dataset.attributes, samples, build_sample_table(samples), values, symbols
    )
