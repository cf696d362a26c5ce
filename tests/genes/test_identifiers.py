import zlib

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speciesbridge.errors import InputError
from speciesbridge.genes.identifiers import identify, normalize_case
from speciesbridge.genes.tables import DATA_DIRECTORY, read_column, read_reference_versions
from speciesbridge.model.choices import SPECIES


def identify_as_tuples(ids, species="human"):
    table = identify(ids, species)
    return [(None if pd.isna(symbol) else symbol, status) for symbol, status in table.to_numpy()]


@pytest.mark.parametrize(
    ("species", "symbol", "ids"),
    [
        ("human", "TP53", ["tp53", " Tp53 ", "ENSG00000141510.17", "7157", "7157.0", "TP53|7157"]),
        ("human", "C9orf72", ["C9ORF72", "c9orf72"]),
        ("human", "CD99", ["ENSG00000002586.20_PAR_Y", "ENSG00000002586|CD99"]),
        ("mouse", "Trp53", ["TRP53", "ENSMUSG00000059552.13", "22059"]),
        ("rat", "Il6", ["IL6", "ENSRNOG00000010278", "24498"]),
        ("pig", "SLA-DRA", ["sla-dra", "ENSSSCG00000001453", "100135040", "LOC100135040"]),
        ("macaque", "A1BG", ["a1bg", "ENSMMUG00000012459", "712737"]),
        ("zebrafish", "tp53", ["TP53", "ENSDARG00000035559", "30590"]),
    ],
)
def test_each_identifier_type_resolves_to_current_symbol(species, symbol, ids):
    assert identify_as_tuples([symbol, *ids], species) == [(symbol, "current")] * (1 + len(ids))


@pytest.mark.parametrize(
    ("species", "old", "new"),
    [
        ("human", "IL8", "CXCL8"),
        ("human", "p53", "TP53"),
        ("human", "HLA.DRA", "HLA-DRA"),
        ("mouse", "Ctgf", "Ccn2"),
        ("mouse", "X0610005C13Rik", "0610005C13Rik"),
        ("pig", "CTGF", "CCN2"),
    ],
)
def test_former_names_are_renamed(species, old, new):
    assert identify_as_tuples([old], species) == [(new, "renamed")]


def test_former_name_of_present_gene_is_ambiguous():
    assert identify_as_tuples(["p53", "tp53", "IL8", "CXCL8"]) == [
        (None, "ambiguous"),
        ("TP53", "current"),
        (None, "ambiguous"),
        ("CXCL8", "current"),
    ]


def test_previous_symbol_takes_precedence_over_alias():
    assert identify_as_tuples(["MDNCF"]) == [("CXCL8", "renamed")]
    assert identify_as_tuples(["MDNCF", "IL8", "IL8"]) == [(None, "ambiguous"), *[("CXCL8", "renamed")] * 2]


def test_current_symbol_takes_precedence_over_alias():
    assert identify_as_tuples(["HTT", "MET"]) == [
        ("HTT", "current"),
        ("MET", "current"),
    ]  # also of SLC6A4 and RNMT


def test_alias_of_several_genes_is_ambiguous():
    assert identify_as_tuples(["p40", "no such gene", ""]) == [
        (None, "ambiguous"),
        (None, "unknown"),
        (None, "unknown"),
    ]


@pytest.mark.parametrize(
    "date",
    [
        "2-Sep",
        "02-Sep",
        "Sep-02",
        "2-Sep-24",
        "02. Sep",
        "X2.Sep",
        "2024-09-02",
        "2024-09-02 00:00:00",
        "45537",
    ],
)
def test_dates_are_repaired_in_each_format(date):
    assert identify_as_tuples([date]) == [("SEPTIN2", "repaired date")]
    assert identify_as_tuples([date], "mouse") == [("Septin2", "repaired date")]


def test_dates_are_repaired_for_each_gene_family():
    symbols = [symbol for symbol, _ in identify_as_tuples(["3-Mar", "15-Sep", "4-Oct", "9/11/2021"])]
    assert symbols == ["MARCHF3", "SELENOF", "POU5F1", "SEPTIN11"]


@pytest.mark.parametrize("date", ["1-Mar", "2-Mar", "2006-09-01", "3/9/2024"])
def test_date_matching_two_genes_is_ambiguous(date):
    assert identify_as_tuples([date]) == [(None, "ambiguous")]


def test_empty_input_returns_empty_table():
    assert identify([], "human").shape == (0, 2)


def test_unsupported_species_is_rejected():
    with pytest.raises(InputError, match="zebrafish, not 'cow'"):
        identify(["TP53"], "cow")


@pytest.mark.parametrize("species", SPECIES)
def test_current_symbols_are_unchanged(species):
    symbols = read_column(f"{species}_genes", "symbol").to_pylist()
    assert len(symbols) > 17_000
    assert identify(symbols, species)["symbol"].tolist() == symbols


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.permutations(["IL8", "MDNCF", "p53", "TP53", "2-Sep", "SEPT2", "7157", "1-Mar", "x"]))
def test_identify_is_order_invariant(ids):
    assert dict(zip(ids, identify_as_tuples(ids), strict=True)) == dict(
        zip(sorted(ids), identify_as_tuples(sorted(ids)), strict=True)
    )


def test_manifest_describes_every_table():
    versions = read_reference_versions()
    assert set(versions["rows"]) == {path.stem for path in DATA_DIRECTORY.glob("*.arrow")}
    assert versions["rows"]["human_genes"] == len(read_column("human_genes", "symbol"))
    assert all(source["version"] and source["data_licence"] for source in versions["sources"].values())
    deflated_size = sum(len(zlib.compress(path.read_bytes(), 1)) for path in DATA_DIRECTORY.iterdir())
    assert deflated_size < 9e6  # keeps the wheel under 10 MB


@pytest.mark.parametrize("species", SPECIES)
def test_symbols_are_unique_ignoring_case(species):
    symbols = read_column(f"{species}_genes", "symbol").to_pylist()
    assert len({symbol.upper() for symbol in symbols}) == len(symbols)


@pytest.mark.parametrize(
    ("name", "species"),
    [
        ("QARS", "human"),
        ("C1orf999", "human"),
        ("Qars", "mouse"),
        ("1-Mar", "mouse"),
        ("Gm99999", "mouse"),
        ("9999999Z99Rik", "mouse"),
        ("AC012345.1", "mouse"),
        ("si:ch999-1a1.1", "zebrafish"),
    ],
)
def test_normalize_case_follows_nomenclature(name, species):
    assert {normalize_case(variant, species) for variant in (name, name.lower(), name.upper())} == {name}
