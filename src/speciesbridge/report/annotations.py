"""What a page's gene and pathway tables look up: gene names, set members and values by group."""

import base64
import zlib
from collections.abc import Iterable
from operator import add

import numpy as np
import pandas as pd
import pyarrow as pa

from speciesbridge.errors import InputError
from speciesbridge.genes.descriptions import describe_genes
from speciesbridge.genes.gene_sets import get_collection_files, load_gene_sets
from speciesbridge.report.data import (
    Profiles,
    ReportData,
    join_json_object,
    list_texts,
    serialize_numbers,
    to_script_json,
)
from speciesbridge.storage.record import hash_files
from speciesbridge.storage.run_directory import Record, Tables


def serialize_annotations(data: ReportData, record: Record) -> str:
    """Return JSON, deflated and in base64. `record` is not redacted, since it locates any GMT file."""
    pathways = _list_members(data.tables, record, data.list_searchable_keys("pathway"))
    members = set(" ".join(pathways.values()).split())
    symbols = sorted(members.union(data.list_searchable_keys("gene")))
    annotations = {
        "genes": _describe_genes(data.tables, symbols),
        "unmapped": _list_unmapped_genes(data.tables) if symbols else [],
        "pathways": list(pathways.items()),
        "areMembersTested": "members" in data.tables.get("pathways", ()),
    }
    profiles = join_json_object({name: _serialize_profiles(each) for name, each in data.profiles.items()})
    text = join_json_object(
        {name: to_script_json(x) for name, x in annotations.items()} | {"profiles": profiles}
    )
    return f'"{base64.b64encode(zlib.compress(text.encode(), 1)).decode()}"'


def _describe_genes(tables: Tables, symbols: list[str]) -> dict[str, list[str]]:
    """Return parallel lists. Several names of a gene are separated by spaces."""
    descriptions = describe_genes(symbols)
    aliases = map(
        add, descriptions["previous_symbols"].tolist(), descriptions["aliases"].tolist(), strict=True
    )
    gene_tables = [table for name, table in tables.items() if name != "orthologs" and "gene" in table]
    source_names = [
        (table, "gene", column) for table in gene_tables for column in ("source_gene", "source_paralogs")
    ]
    if "orthologs" in tables:
        source_names += [(tables["orthologs"], "human", column) for column in ("gene", "input_name")]
    return {
        "symbol": symbols,
        "fullName": descriptions["full_name"].tolist(),
        "aliases": [" ".join(names) for names in aliases],
        "inputNames": _collect_names([(table, "gene", "input_name") for table in gene_tables], symbols),
        "sourceNames": _collect_names(source_names, symbols),
    }


def _collect_names(columns: Iterable[tuple[pd.DataFrame, str, str]], symbols: list[str]) -> list[str]:
    """By symbol, the distinct names in `columns`, each a table, its symbol column and its name column."""
    names: dict[str, str] = {}
    for table, key, column in columns:
        if key in table and column in table:
            for symbol, text in zip(list_texts(table[key]), list_texts(table[column]), strict=True):
                if text and (known := names.setdefault(symbol, text)) != text:
                    names[symbol] = " ".join(dict.fromkeys(f"{known} {text}".split()))
    return [names.get(symbol, "") for symbol in symbols]


def _list_unmapped_genes(tables: Tables) -> list[str]:
    if "orthologs" not in tables:
        return []
    orthologs = tables["orthologs"]
    return orthologs.loc[orthologs["status"].isin(["no ortholog", "ambiguous"]), "gene"].unique().tolist()


def _list_members(tables: Tables, record: Record, ids: list[str]) -> dict[str, str]:
    """By set id, its genes: those that the run stores, or else those of the collections that it names."""
    if not ids:
        return {}
    if "members" in tables.get("pathways", ()):
        return tables["pathways"].set_index("pathway")["members"].filter(ids).to_dict()
    collections = record["parameters"].get("gene_sets")
    try:
        hashes = hash_files(get_collection_files(collections))
        if not hashes.items() <= record["parameter_sha256"].items():
            return {}
        gene_sets = load_gene_sets(collections)
    except InputError, OSError:  # the GMT file has moved since the run
        return {}
    rows = gene_sets.names.index.get_indexer(pd.Index(ids))
    members = gene_sets.members.take(rows[rows >= 0]).to_pylist()
    return dict(zip(gene_sets.names.index[rows[rows >= 0]], map(" ".join, members), strict=True))


def _serialize_profiles(profiles: Profiles) -> str:
    """Encode each row in hundredths, as differences between successive values, which deflate well."""
    hundredths = np.rint(100 * profiles.values.to_numpy(float))
    is_missing, previous = np.isnan(hundredths), np.zeros(len(hundredths))
    differences = np.empty(hundredths.shape, np.int64)
    for index in range(hundredths.shape[1]):
        current = np.where(is_missing[:, index], previous, hundredths[:, index])
        differences[:, index], previous = current - previous, current
    return join_json_object(
        {
            "subject": to_script_json(profiles.subject),
            "columns": to_script_json(profiles.columns.to_dict("records")),
            "keys": to_script_json(list_texts(profiles.values.index.to_series())),
            "differences": serialize_numbers(pa.array(differences.ravel(), mask=is_missing.ravel())),
        }
    )
