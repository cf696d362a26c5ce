import numpy as np
import pandas as pd
import pytest
from geo_server import format_platform_annotation, format_platform_record
from support import SHARED, needs_shared, read_names

from speciesbridge.errors import InputError
from speciesbridge.io.geo.files import read_probes

SYMBOLS = pd.Series({"1": "TP53", "2": "IL6", "3": "TNF"})
ENTREZ = pd.Series({"1": "7157", "2": "3569", "3": "1956"})


def read_probe_text(tmp_path, text):
    (tmp_path / "probes").write_text(text)
    return read_probes(tmp_path / "probes").dropna().to_dict()


@pytest.mark.parametrize(
    "text",
    [
        format_platform_annotation(SYMBOLS),
        format_platform_record(SYMBOLS, column="GENE_SYMBOL"),
        format_platform_record(SYMBOLS, column="ORF"),
        format_platform_record(
            "NM_1 // " + SYMBOLS + " // a, b // 1p /// NM_2 // " + SYMBOLS, column="gene_assignment"
        ),
        "#ID = probe\nID\tTitle\tGene Symbol\n1\tp53\tTP53\n2\t\tIL6\n3\t\tTNF\n4\t\t---\n",
        "1\tTP53\n2\tIL6\n3\tTNF\n",
        "TP53,1\nIL6,2\nTNF,3\n",
        "My probes\n\nSymbol;Probe ID\nTP53;1\nIL6 ; 2\nTNF;3\nTNF;3\n",
        '"","probe_id","symbol"\n"7","1","TP53"\n"8","2","IL6"\n"9","3","TNF"\n"10","4",NA\n',
        '"PROBEID" "SYMBOL"\n"7" "1" "TP53"\n"8" "2" "IL6"\n"9" "3" "TNF"\n',
    ],
)
def test_read_probes_supports_each_layout(tmp_path, text):
    assert read_probe_text(tmp_path, text) == SYMBOLS.to_dict()


def test_read_probes_falls_back_to_entrez_ids(tmp_path):
    assert read_probe_text(tmp_path, format_platform_record(ENTREZ, column="ORF")) == ENTREZ.to_dict()


@pytest.mark.parametrize(
    ("cell", "symbol"),
    [
        ("DDR1 /// MIR4640", "DDR1"),
        ("LOC101930489///CYTOR", "CYTOR"),
        ("Gm12345 /// Rpl3 /// Rpl3", "Rpl3"),
        ("NME1 /// NME1-NME2", "NME1"),
        ("MIR155 /// MIR155HG", "MIR155HG"),
        ("MIR21", "MIR21"),
        ("HBA2///HBA1", "HBA1 /// HBA2"),
        ("HBA2\n1\tHBA1", "HBA1 /// HBA2"),
    ],
)
def test_read_probes_resolves_multi_gene_probes(tmp_path, cell, symbol):
    assert read_probe_text(tmp_path, f"probe\tsymbol\n1\t{cell}\n") == {"1": symbol}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("^PLATFORM = GPL17021\n!Platform_data_row_count = 0\n", "maps no probes to genes"),
        (format_platform_record(pd.Series({"1": "NM_000546"}), column="GB_ACC"), "maps no probes to genes"),
        ("probe\n1\n2\n", "maps no probes to genes"),
        (format_platform_annotation(SYMBOLS)[:-25], "truncated"),
        (
            format_platform_record(SYMBOLS) + format_platform_record(SYMBOLS, platform="GPL2"),
            "several platforms",
        ),
    ],
)
def test_read_probes_rejects_invalid_file(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_probe_text(tmp_path, text)


@needs_shared
@pytest.mark.parametrize(
    ("name", "probe_count", "probe", "symbol"),
    [("GPL570", 54_675, "1294_at", "UBA7"), ("GPL6244", 33_297, "7985767", "AEN")],
)
def test_read_probes_parses_real_two_column_tables(name, probe_count, probe, symbol):
    symbols = read_probes(SHARED / "formats" / f"{name}.probes.tsv.gz")
    assert (len(symbols), symbols[probe]) == (probe_count, symbol)


def read_platform_columns(tmp_path, **columns):
    table = pd.DataFrame(columns).to_csv(sep="\t", index_label="ID")
    return read_probe_text(tmp_path, f"^PLATFORM = GPL1\n!platform_table_begin\n{table}!platform_table_end\n")


def test_gene_column_has_most_distinct_recognized_genes(tmp_path):
    ids, symbols = (names.to_pylist()[::150] for names in read_names("human", "entrez"))
    flags = np.resize(["FALSE", "FALSE", "pos", "neg"], len(ids))
    row_numbers = np.arange(len(ids)) + 1
    sparse_symbols = [symbol if index % 3 == 0 else "" for index, symbol in enumerate(symbols)]
    distractors = {"COL": row_numbers, "CONTROL_TYPE": flags}
    for columns, expected in [
        ({"LOCUSLINK_ID": ids}, ids),
        ({"GENE_SYMBOL": sparse_symbols, "GENE": ids}, ids),
        ({"GENE": ids, "GENE_SYMBOL": symbols}, symbols),
    ]:
        assert list(read_platform_columns(tmp_path, **distractors, **columns).values()) == expected
    with pytest.raises(InputError, match="maps no probes to genes"):
        read_platform_columns(tmp_path, **distractors)


def test_clariom_annotation_gives_refseq_symbols(tmp_path):
    ensembl = "ENSMUST00000000001 // ENSEMBL // a kinase (putative), 1 [gene_biotype:protein_coding] // chr1"
    cells = [
        "NM_1 // RefSeq // Mus musculus interleukin 6 (Il6), mRNA",
        f"NM_2 // RefSeq // Mus musculus carrier (glucose), member 1 (Slc2a1), mRNA. // chr4 /// {ensembl}",
        f"{ensembl} /// NR_3 // RefSeq // Mus musculus gene trap (Gt(ROSA)26Sor), transcript variant 1, RNA.",
        "NM_4 // RefSeq // Mus musculus a (Hba-a1), mRNA /// NM_5 // RefSeq // Mus musculus b (Hba-a2), mRNA",
        ensembl,
    ]
    symbols = read_platform_columns(tmp_path, SPOT_ID=["Coding"] * 5, **{"SPOT_ID.1": cells})
    assert list(symbols.values()) == ["Il6", "Slc2a1", "Gt(ROSA)26Sor", "Hba-a1 /// Hba-a2"]
