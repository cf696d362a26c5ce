import pytest
from support import SHARED, needs_shared

from speciesbridge.errors import InputError
from speciesbridge.genes.homology_report import read_homology_report
from speciesbridge.genes.orthologs import map_to_human
from speciesbridge.genes.tables import read_column

ROWS = [
    "1\t10090\tTrp53",
    "1\t9606\tTP53",
    "2\t10090\tNewgene\n2\t9606\tIL8",
    "3\t10090\tIl6",
    "3\t9606\tTNF",
]


def write_report(tmp_path, rows, class_column="DB Class Key"):
    path = tmp_path / "HOM.rpt"
    path.write_text("\n".join([f"{class_column}\tNCBI Taxon ID\tSymbol", *rows]) + "\n")
    return path


@pytest.mark.parametrize(
    ("species", "pairs"),
    [
        ("mouse", {"Trp53": "TP53", "Ccl2": "CCL2", "Lcn2": "LCN2", "Lgals7": "LGALS7", "Prg4": "PRG4"}),
        ("mouse", {"Hba-a1": "HBA1", "Scd1": "SCD", "Scd2": "SCD", "ENSMUSG00000059552": "TP53"}),
        ("rat", {"Tp53": "TP53", "RT1-Da": "HLA-DRA"}),
        ("pig", {"SLA-DRA": "HLA-DRA", "LOC100525938": "OR52D1", "IL8": "CXCL8", "MALAT1": "MALAT1"}),
        ("macaque", {"MAMU-DPA": "HLA-DPA1", "C1H1orf87": "C1orf87", "CD22": "CD22"}),
        ("zebrafish", {"tp53": "TP53", "sox9a": "SOX9", "sox9b": "SOX9"}),
    ],
)
def test_map_to_human_returns_known_orthologs(species, pairs):
    assert map_to_human(list(pairs), species)["human"].to_dict() == pairs


def test_every_gene_has_a_status():
    mapping = map_to_human(["Gpr89", "1-Mar", "Ly6c2", "Nonsense"], "mouse")
    assert mapping["status"].tolist() == ["mapped", "ambiguous", "no ortholog", "unknown"]
    assert mapping["human"].notna().tolist() == [True, False, False, False]


def test_human_genes_map_to_themselves():
    assert map_to_human(["TP53", "RP11-1.1"], "human")["human"].tolist() == ["TP53", "RP11-1.1"]


@pytest.mark.parametrize("species", ["mouse", "rat", "pig", "macaque", "zebrafish"])
def test_orthologs_cover_most_human_coding_genes(species):
    symbols, is_coding = (read_column("human_genes", name) for name in ("symbol", "protein_coding"))
    mapped = map_to_human(read_column(f"{species}_genes", "symbol").to_pylist(), species)["human"].dropna()
    orthologs, coding = set(mapped.tolist()), set(symbols.filter(is_coding).to_pylist())
    assert orthologs <= set(symbols.to_pylist())
    assert len(coding & orthologs) / len(coding) > (0.65 if species == "zebrafish" else 0.85)


@pytest.mark.parametrize("class_column", ["DB Class Key", "HomoloGene ID"])
def test_homology_report_replaces_bundled_pairs(tmp_path, class_column):
    mapping = map_to_human(
        ["Trp53", "Newgene", "Il6", "Lcn2"], "mouse", table=write_report(tmp_path, ROWS, class_column)
    )
    assert mapping["human"].dropna().to_dict() == {"Trp53": "TP53", "Newgene": "CXCL8", "Il6": "TNF"}
    assert mapping.loc["Lcn2", "status"] == "no ortholog"


def test_homology_report_accepts_decimal_taxon_ids(tmp_path):
    path = write_report(tmp_path, ["1.0\t10090.0\tTrp53", "1.0\t9606.0\tTP53"])
    assert map_to_human(["Trp53"], "mouse", table=path)["human"].tolist() == ["TP53"]


@pytest.mark.parametrize(
    ("gene", "candidates", "expected"),
    [
        ("Ccl2", ["CCL13", "CCL2"], "CCL2"),
        ("Hba-a1", ["HBA2", "HBA1"], "HBA1"),
        ("Zzq1", ["ZZQ1B", "ZZQ1A", "AAQ1"], "ZZQ1A"),
        ("Zzq1", ["AAQ1", "AAQ2"], None),
    ],
)
def test_ortholog_rule_selects_among_candidates(tmp_path, gene, candidates, expected):
    rows = [*ROWS, f"9\t10090\t{gene}", *(f"9\t9606\t{human}" for human in candidates)]
    mapping = map_to_human([gene, "Trp53"], "mouse", table=write_report(tmp_path, rows))
    assert mapping["human"].dropna().get(gene) == expected
    assert mapping.loc[gene, "status"] == ("mapped" if expected else "ambiguous")


@pytest.mark.parametrize(
    ("rows", "class_column", "species", "message"),
    [
        (ROWS, "Key", "mouse", "not an MGI homology report"),
        ([], "DB Class Key", "mouse", "pairs no mouse gene"),
        (ROWS, "DB Class Key", "rat", "pairs no rat gene"),
        (ROWS[2:], "DB Class Key", "mouse", "for none of the mouse genes"),
        (["1\t10090\tA", "1\t9606\tB"] * 3000, "DB Class Key", "mouse", "over 5 million pairs"),
    ],
)
def test_invalid_homology_report_is_rejected(tmp_path, rows, class_column, species, message):
    with pytest.raises(InputError, match=message):
        map_to_human(["Trp53"], species, table=write_report(tmp_path, rows, class_column))


@needs_shared
def test_bundled_pairs_agree_with_independent_mgi_report():
    pairs = read_homology_report(SHARED / "formats" / "HOM_MouseHumanSequence.rpt.gz", "mouse")
    one_to_one = pairs[~pairs["symbol"].duplicated(keep=False) & ~pairs["human"].duplicated(keep=False)]
    assert len(one_to_one) == pytest.approx(16_983, abs=20)
    bundled = map_to_human(one_to_one["symbol"].tolist(), "mouse")["human"]
    assert (bundled.to_numpy() == one_to_one["human"].to_numpy()).mean() > 0.99


def test_dog_genes_map_from_symbols_entrez_ids_and_both_assemblies():
    genes = ["IL6", "403836", "ENSCAFG00000001713", "ENSCAFG00845029339", "DLA-DRA"]
    assert map_to_human(genes, "dog")["human"].tolist() == ["IL6", "AGTR1", "TEK", "ARHGEF6", "HLA-DRA"]
