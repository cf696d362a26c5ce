"""Mapping of matrix rows to gene symbols, with one row per gene."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from speciesbridge.errors import InputError, format_items
from speciesbridge.genes.detection import GeneKeys, check_species, detect_identifier_type, infer_species
from speciesbridge.genes.identifiers import Matches, match_identifiers, normalize_case
from speciesbridge.hints import Hint
from speciesbridge.io.compound_ids import extract_symbols
from speciesbridge.io.frames import to_strings
from speciesbridge.io.geo.files import read_probes
from speciesbridge.io.raw import RawData
from speciesbridge.io.tables.transcripts import are_transcripts
from speciesbridge.io.vocabulary import CONTROL_ROW, MISSING_NAMES

_NOTED_UNMAPPED_SHARE, _MAX_UNMAPPED_SHARE = 0.1, 0.5


def find_gene_names(
    raw: RawData, probes: Any, platform: str | None, name: str, keys: GeneKeys | None = None
) -> tuple[str, pd.Series | None]:
    """Return the identifier type, and each row's gene name from the file or a platform table.

    `keys` are those of the rows' identifiers, if the caller has them.
    """
    ids = raw.values.index
    if probes is not None:
        return "probe", _map_probe_ids(ids, _load_probe_map(probes), name)
    id_type = detect_identifier_type(keys or ids)
    if raw.symbols is not None:
        names = pd.Series(to_strings(raw.symbols), ids, dtype=object)
        return "probe" if id_type is None or (id_type == "entrez" and raw.platform) else id_type, names
    # Integer probe ids resemble Entrez ids, so the platform table takes precedence.
    platform = raw.platform or (platform if id_type is None else None)
    if platform and id_type in (None, "entrez"):
        from speciesbridge.io.geo.fetch import fetch_probes

        return "probe", _map_probe_ids(ids, fetch_probes(platform), name)
    if (names := extract_symbols(ids, is_recognized=id_type is not None)) is not None:
        return id_type or "symbol", names
    if id_type is None and are_transcripts(ids):
        raise InputError(
            t"The rows of {name} are transcripts, not genes: {format_items(ids, 3)}. To sum them, give a "
            t"table of transcripts and their genes with {Hint(tx2gene=...)}.",
            "tx2gene",
        )
    if id_type is None:
        raise InputError(
            t"The rows of {name} are not gene symbols, Ensembl genes or Entrez ids of a supported species: "
            t"{format_items(ids, 3)}. For array probes, give the platform table with {Hint(probes=...)}.",
            "probes",
        )
    return id_type, None


def _load_probe_map(probes: Any) -> pd.Series:
    from speciesbridge.io.geo.probes import build_probe_map

    if isinstance(probes, Path):
        return read_probes(probes)
    if isinstance(probes, pd.DataFrame) and probes.shape[1] in (1, 2):
        probes = probes.iloc[:, 0] if probes.shape[1] == 1 else probes.set_index(probes.columns[0]).iloc[:, 0]
    if isinstance(probes, Mapping):
        probes = pd.Series(probes)
    if not isinstance(probes, pd.Series):
        raise InputError("probes must be a file, a Series or dict by probe, or a two-column table.", "probes")
    return build_probe_map(to_strings(probes.index), to_strings(probes))


def _map_probe_ids(ids: pd.Index, probe_map: pd.Series, name: str) -> pd.Series:
    from speciesbridge.io.geo.probes import map_probes

    names = map_probes(ids, probe_map)
    if names.notna().mean() < 0.05:
        raise InputError(
            f"The platform table does not fit {name}: the data has {format_items(ids, 3)} and the table has "
            f"{format_items(probe_map.index, 3)}.",
            "probes",
        )
    return names.where(names.notna(), "")


def find_species(
    ids: pd.Index,
    id_type: str,
    names: pd.Series | None,
    species: str | None,
    name: str,
    keys: GeneKeys | None = None,
) -> str:
    """Return `species`, checked against the genes, or else infer it. `keys` are those of `ids`."""
    genes = ids.tolist()
    if id_type in ("probe", "symbol") and names is not None:
        genes, keys = [gene for gene in names.tolist() if gene.lower() not in MISSING_NAMES], None
    if species:
        try:
            check_species(keys or genes, species)
        except InputError as error:
            raise error.with_context(name) from None
        return species
    if inferred := infer_species(keys or genes):
        return inferred
    message = t"The genes of {name} ({format_items(genes, 3)}) do not identify its species."
    raise InputError(t"{message} Give {Hint(species=...)}.", "species")


def assign_symbols(
    ids: pd.Index, id_type: str, names: pd.Series | None, species: str
) -> tuple[Matches, list[str]]:
    """Return the symbol and status of each row, and notes on the updated and ambiguous names."""
    inputs = _blank_missing_names(names if id_type in ("probe", "symbol") and names is not None else ids)
    symbols, outcome = match_identifiers(inputs.tolist(), species)
    if names is not None and id_type != "probe" and (is_unmatched := pd.isna(symbols)).any():
        # Fall back on the file's symbols for identifiers that the bundled table lacks, and the reverse.
        if id_type == "symbol":
            is_current = match_identifiers(ids.tolist(), species).statuses == "current"
            inputs = np.where(is_unmatched & is_current, ids.to_numpy(dtype=object), inputs)
        else:
            inputs = np.where(is_unmatched, _blank_missing_names(names), inputs)
        symbols, outcome = match_identifiers(inputs.tolist(), species)
    status = np.array(["kept"], dtype=object).repeat(len(ids))
    has_symbols = id_type == "symbol" or (
        names is not None and detect_identifier_type(names.tolist()) == "symbol"
    )
    unmatched = np.flatnonzero(pd.isna(symbols))
    for i, text, row_id in zip(unmatched.tolist(), inputs[unmatched], ids[unmatched].tolist(), strict=True):
        if "///" in text:
            status[i] = "stands for several genes"
        elif not text or not has_symbols or (id_type != "symbol" and text == row_id):
            status[i] = "no gene symbol"
        else:
            symbols[i] = normalize_case(text, species) if outcome[i] == "ambiguous" else text
    is_control = CONTROL_ROW.match_names(ids.tolist())
    if names is not None:
        is_control |= CONTROL_ROW.match_names(names.fillna("").tolist())
    is_control[is_control] = (outcome[is_control] != "current") | (id_type == "probe")
    symbols[is_control], status[is_control], outcome[is_control] = None, "control probe", "current"
    is_changed = outcome != "current"
    inputs, outcome = inputs[is_changed], outcome[is_changed]
    notes = [f"Control probes were dropped: {format_items(ids[is_control], 4)}."] if is_control.any() else []
    for match_status, note in [
        ("renamed", "Former symbols and aliases were updated"),
        ("repaired date", "Symbols that a spreadsheet had turned into dates were repaired"),
        ("ambiguous", "Names that fit more than one gene were left as they are"),
    ]:
        if len(changed := sorted(set(inputs[outcome == match_status]))):
            dates_first = sorted(changed, key=lambda text: not text[:1].isdigit() or text.endswith("Rik"))
            notes.append(f"{note}: {format_items(dates_first, 4)}.")
    return Matches(symbols, status), notes


def build_feature_table(ids: pd.Index, symbols: np.ndarray, status: np.ndarray) -> pd.DataFrame:
    """Build `Cohort.features`. Arrow converts strings faster than pandas does."""
    symbol_array, status_array = (pd.array(pa.array(x, pa.large_string()), "str") for x in (symbols, status))
    return pd.DataFrame({"symbol": symbol_array, "status": status_array}, ids)


def _blank_missing_names(names: pd.Index | pd.Series) -> np.ndarray:
    """Replace missing-value markers by empty strings, since NA is also the alias of a gene."""
    texts = names.to_numpy(dtype=object, copy=True)
    lowercase = pc.ascii_lower(pa.array(texts, pa.string(), from_pandas=True).fill_null(""))
    pattern = "|".join([*map(re.escape, MISSING_NAMES), r"na[._]+\d*"])  # the last is from R's make.unique
    texts[np.asarray(pc.match_substring_regex(lowercase, f"^(?:{pattern})$"))] = ""
    return texts


def check_unmapped_share(rows: pd.DataFrame, totals: np.ndarray, name: str) -> list[str]:
    """Raise an InputError if the rows without a gene hold most of the reads. Return a note if they hold many.

    `rows` is `Cohort.features`, and `totals` has each row's sum over the samples.
    """
    is_feature = ~rows["status"].isin(["summary row", "control probe"]).to_numpy()
    totals = np.where(is_feature & np.isfinite(totals), totals, 0).clip(0)
    unmapped = np.flatnonzero(rows["symbol"].isna().to_numpy() & is_feature)
    share = totals[unmapped].sum() / (totals.sum() or 1)
    if share <= _NOTED_UNMAPPED_SHARE:
        return []
    largest = format_items(rows.index[unmapped[np.argsort(-totals[unmapped], kind="stable")]], 3)
    if share > _MAX_UNMAPPED_SHARE:
        raise InputError(
            f"In {name}, {share:.1%} of the reads are in rows that match no gene: {largest}. "
            "Add a column of gene symbols, or remove those rows if they are not genes."
        )
    return [f"Rows that match no gene hold {share:.0%} of the reads and were dropped: {largest}."]
