import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from geo_server import DATA_SET, format_series_matrix, format_soft_family
from support import SHARED, needs_shared

from speciesbridge import limits
from speciesbridge.errors import InputError
from speciesbridge.io.geo import scanner
from speciesbridge.io.geo.files import is_geo_file, read_geo_file, read_geo_samples, read_probes, read_record

FORMATS_DIRECTORY = SHARED / "formats"
VALUES = pd.DataFrame(
    [[1.5, 2.25, 3.0], [4.0, np.nan, -6.125]], index=["10", "a_at"], columns=["GSM1", "GSM2", "GSM3"]
)
SAMPLES = pd.DataFrame({"state": ["sham", "burn", "burn"], "age": ["8", "9", "10"]}, index=VALUES.columns)
SYMBOLS = pd.Series({"10": "TP53", "A_AT": "IL6"})
MATRIX = format_series_matrix(VALUES, SAMPLES)
FAMILY = format_soft_family(VALUES, SAMPLES, SYMBOLS)


@pytest.fixture
def write_file(tmp_path):
    def write_content(content):
        path = tmp_path / "download"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


def export_as_spreadsheet(text, delimiter, quoting=csv.QUOTE_MINIMAL):
    """Emulate a spreadsheet export: quoted cells, and rows padded to equal length."""
    output = io.StringIO()
    rows = csv.reader(io.StringIO(text), delimiter="\t")
    csv.writer(output, delimiter=delimiter, quoting=quoting).writerows(
        row + [""] * (6 - len(row)) for row in rows
    )
    return output.getvalue()


def build_matrix_with_characteristics(*lines):
    cells = "".join(
        "!Sample_characteristics_ch1\t" + "\t".join(f'"{cell}"' for cell in line) + "\n" for line in lines
    )
    return format_series_matrix(VALUES).replace("!Sample_type", cells + "!Sample_type")


def assert_matches_example(raw):
    assert raw.values.index.tolist() == VALUES.index.tolist()
    np.testing.assert_array_equal(raw.values[VALUES.columns], VALUES)
    assert raw.samples[SAMPLES.columns].to_dict() == SAMPLES.to_dict()
    assert (raw.platform, raw.species) == ("GPL1", "human")


@pytest.mark.parametrize("text", [MATRIX, FAMILY], ids=["matrix", "family"])
@pytest.mark.parametrize(
    "transform",
    [
        str,
        lambda text: gzip.compress(text.encode()),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.encode("utf-16"),
        lambda text: "Downloaded on Monday\n" + text.replace("\n", "\n\n"),
        lambda text: text.rstrip(),
        lambda text: export_as_spreadsheet(text, "\t"),
        lambda text: export_as_spreadsheet(text, "\t", csv.QUOTE_ALL),
        lambda text: text.replace(".", ","),
    ],
)
def test_format_detection_ignores_encoding_and_compression(write_file, text, transform):
    path = write_file(transform(text))
    assert is_geo_file(path)
    assert_matches_example(read_geo_file(path))


@pytest.mark.parametrize(
    "text", [export_as_spreadsheet(MATRIX, ","), export_as_spreadsheet(MATRIX, ";").replace(".", ",")]
)
def test_series_matrix_exported_as_csv_is_parsed(write_file, text):
    assert_matches_example(read_geo_file(write_file(text)))


@pytest.mark.parametrize("text", [MATRIX, FAMILY], ids=["matrix", "family"])
def test_tables_may_span_chunks(write_file, monkeypatch, text):
    monkeypatch.setattr(scanner, "read_chunks", lambda _: iter(text.splitlines(keepends=True)))
    assert_matches_example(read_geo_file(write_file(text)))


@pytest.mark.parametrize("content", ["gene\ta\tb\nTP53\t1\t2\n", b"\x89HDF\0\0", ""])
def test_is_geo_file_rejects_other_formats(write_file, content):
    assert not is_geo_file(write_file(content))
    with pytest.raises(InputError):
        read_geo_file(write_file(content))


@pytest.mark.parametrize(
    "text",
    [
        DATA_SET.replace("!subset_sample_id = GSM2", '"!subset_sample_id = GSM2,GSM9"\t\t'),
        DATA_SET.replace("IDENTIFIER\tGSM1\tGSM2", "identifier\tgsm1\tgsm2"),
    ],
    ids=["quoted line", "lowercase header"],
)
def test_edited_dataset_keeps_its_subsets(write_file, text):
    assert read_geo_file(write_file(text)).samples["state"].to_dict() == {"GSM1": "", "GSM2": "RCC"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATA_SET.replace("\t", ","), "must be tab-separated"),
        (DATA_SET.replace("ID_REF\tIDENTIFIER\tGSM1", "GSM1\tID_REF\tIDENTIFIER"), "first column of probes"),
    ],
)
def test_rearranged_dataset_table_is_rejected(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_geo_file(write_file(text))


def test_platform_probes_may_follow_their_symbols(write_file):
    text = "^PLATFORM = GPL1\n!platform_table_begin\nGene symbol\tID\nTP53\t1_at\n!platform_table_end\n"
    assert read_probes(write_file(text)).to_dict() == {"1_at": "TP53"}


def test_family_maps_probes_case_insensitively(write_file):
    assert read_geo_file(write_file(FAMILY)).symbols.to_dict() == {"10": "TP53", "a_at": "IL6"}


def test_family_joins_samples_by_probe(write_file):
    shuffled = FAMILY.replace("10\t3.000000\na_at\t-6.125000\n", "a_at\t-6.125000\n10\t3.000000\n")
    assert shuffled != FAMILY
    assert_matches_example(read_geo_file(write_file(shuffled.replace("a_at\t\n", ""))))


def test_missing_characteristic_does_not_shift_columns(write_file):
    text = build_matrix_with_characteristics(["sex: F", "age: 9", "Sex: M"], ["age: 8", "", "age: 10"])
    samples = read_geo_samples(write_file(text))
    assert samples[["sex", "age"]].to_numpy().tolist() == [["F", "8"], ["", "9"], ["M", "10"]]


def test_duplicate_keys_and_keyless_cells_are_preserved(write_file):
    lines = (["drug: a", "Sepsis", "title: Dr; time: 2:30"], ["drug: b", "Gram-Negative", ""])
    samples = read_geo_samples(write_file(build_matrix_with_characteristics(*lines)))
    assert samples.loc["GSM1", ["drug", "drug:2"]].tolist() == ["a", "b"]
    assert samples.loc["GSM2", ["characteristics", "characteristics:2"]].tolist() == [
        "Sepsis",
        "Gram-Negative",
    ]
    assert samples.loc["GSM3", ["title", "title:2", "time"]].tolist() == ["GSM3", "Dr", "2:30"]


def test_cells_may_contain_carriage_returns_and_quotes(write_file):
    text = build_matrix_with_characteristics(["note: two\rlines", 'note: 5" tall', "note: end\r"])
    assert read_geo_samples(write_file(text))["note"].tolist() == ["two lines", '5" tall', "end"]


def test_invalid_utf8_bytes_are_tolerated(write_file):
    latin1_line = b"!Platform_description = " + b"x" * 70_000 + b" 5 \xb5g\n!platform_table_begin"
    assert_matches_example(
        read_geo_file(write_file(FAMILY.encode().replace(b"!platform_table_begin", latin1_line)))
    )


@pytest.mark.parametrize("text", [MATRIX, FAMILY], ids=["matrix", "family"])
def test_file_truncated_at_any_line_is_rejected(write_file, text):
    lines = text.splitlines(keepends=True)
    for line_count in range(1, len(lines)):
        with pytest.raises(InputError):
            read_geo_file(write_file("".join(lines[:line_count])))
    for content in (text[:-30], gzip.compress(text.encode())[:-20]):
        with pytest.raises(InputError, match=r"download is (truncated|cut off)"):
            read_geo_file(write_file(content))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATRIX.replace("2.250000", "high"), "'high' in row '10', column 'GSM2'"),
        (MATRIX.replace('\t"age: 9"', ""), "characteristics_ch1 .* one cell for each of its 3 samples"),
        (MATRIX.replace('"ID_REF"\t"GSM1"', '"ID_REF"\t"GSM9"'), "lacks the samples 'GSM9'"),
        (MATRIX.replace("GSM2", "GSM1"), "repeats the samples 'GSM1'"),
        (MATRIX.replace("Homo sapiens", "Bos taurus"), "cow, Bos taurus, which is not a supported species"),
        (FAMILY.replace("\tVALUE", "\tSIGNAL"), "GSM1 must have .* one column of values"),
    ],
)
def test_malformed_file_error_names_cause(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_geo_file(write_file(text))


@pytest.mark.parametrize("text", [MATRIX, FAMILY], ids=["matrix", "family"])
def test_table_above_size_limit_is_rejected(write_file, monkeypatch, text):
    monkeypatch.setattr(limits, "MAX_VALUES", 4)
    with pytest.raises(InputError, match="too large"):
        read_geo_file(write_file(text))


def test_metadata_above_size_limit_is_rejected(write_file):
    text = "".join(f"^SAMPLE = GSM{i}\n!Sample_characteristics_ch1 = key{i}: a\n" for i in range(2500))
    with pytest.raises(InputError, match="metadata is too large"):
        read_geo_samples(write_file(text))


def test_quoted_tab_does_not_split_cell(write_file):
    text = build_matrix_with_characteristics(["note: a\tb", "note: c", "note: d"])
    assert read_geo_samples(write_file(text))["note"].tolist() == ["a\tb", "c", "d"]


def test_empty_table_error_lists_supplements_and_metadata_is_readable(write_file):
    path = write_file(format_series_matrix(VALUES[:0], SAMPLES))
    with pytest.raises(InputError, match=r"is empty.*NCBI's counts.*https://.*GSE1_counts\.txt\.gz"):
        read_geo_file(path)
    assert read_geo_samples(path)["state"].to_dict() == SAMPLES["state"].to_dict()


def test_mixed_species_require_species_option(write_file):
    path = write_file(
        format_series_matrix(VALUES, SAMPLES.assign(organism=["Sus scrofa", "Homo sapiens", "Sus scrofa"]))
    )
    with pytest.raises(InputError, match=r"mixes species.*2 samples of Sus scrofa"):
        read_geo_file(path)
    with pytest.raises(InputError, match=r"given as mouse.*swapped"):
        read_geo_file(path, species="mouse")
    assert read_geo_file(path, species="pig").values.loc["10"].to_dict() == {"GSM1": 1.5, "GSM3": 3.0}


def test_multiple_platforms_require_platform_option(write_file):
    path = write_file(format_soft_family(VALUES, SAMPLES.assign(platform=["GPL1", "GPL2", "GPL2"]), SYMBOLS))
    with pytest.raises(InputError, match=r"GPL1 \(1 samples.*GPL2 \(2 samples"):
        read_geo_file(path)
    with pytest.raises(InputError, match="no samples on platform GPL3"):
        read_geo_file(path, platform="GPL3")
    assert read_geo_file(path, platform="gpl2").values.columns.tolist() == ["GSM2", "GSM3"]


def list_reference_files():
    if not SHARED.is_dir():
        return []
    index = pd.read_csv(FORMATS_DIRECTORY / "index.tsv", sep="\t")
    geo = index[index["file"].str.contains(r"series_matrix|\.soft|\.annot")]
    return geo[["file", "features", "samples"]].to_numpy().tolist()


@needs_shared
@pytest.mark.parametrize(("name", "feature_count", "sample_count"), list_reference_files())
def test_reference_files_have_expected_shape(name, feature_count, sample_count):
    path = FORMATS_DIRECTORY / name
    assert is_geo_file(path)
    if sample_count:
        record = read_record(path)
        tables = record.values.values()
        assert {len(table) for table in tables} - {0} == {feature_count} - {0}
        assert sum(table.shape[1] for table in tables if len(table)) == (feature_count and sample_count)
        assert len(read_geo_samples(path)) == sample_count
    else:
        assert len(read_probes(path)) == feature_count


@needs_shared
def test_series_matrix_equals_soft_family():
    matrix = read_geo_file(FORMATS_DIRECTORY / "GSE51280_series_matrix.txt.gz")
    family = read_geo_file(FORMATS_DIRECTORY / "GSE51280_family.soft.gz")
    pd.testing.assert_frame_equal(matrix.values, family.values.loc[matrix.values.index])
    pd.testing.assert_frame_equal(matrix.samples, family.samples)
    assert matrix.values.loc["20", "GSM1241792"] == -4.000480326


@needs_shared
def test_dataset_has_subset_columns_and_masks_genbank_accessions():
    raw = read_geo_file(FORMATS_DIRECTORY / "GDS507.soft.gz")
    assert raw.samples["disease state"].value_counts().to_dict() == {"RCC": 9, "normal": 8}
    assert raw.samples.loc["GSM11810", "title"] == "N035 Normal Human Kidney U133B"
    assert raw.values.loc["200000_s_at", "GSM11832"] == 5298.2
    assert raw.symbols["200000_s_at"] == "PRPF8"
    assert raw.symbols.dropna().str.fullmatch(r"A[A-Z]\d{6}").sum() == 0


@pytest.mark.parametrize(
    ("types", "attributes", "assay"),
    [
        (["Methylation profiling by array"], {}, "Methylation profiling by array"),
        (["Expression profiling by array", "SNP genotyping by SNP array"], {"!type": "genomic"}, "SNP"),
        ([], {"!molecule_ch1": "genomic DNA"}, "an array of DNA"),
        ([], {"!type": "protein"}, "an array of protein"),
        ([], {"!library_strategy": "ChIP-Seq"}, "ChIP-Seq"),
        ([], {"!library_strategy": "OTHER", "!library_source": "genomic"}, "genomic sequencing"),
    ],
)
def test_other_assays_are_refused(write_file, types, attributes, assay):
    with pytest.raises(InputError, match=f"do not measure gene expression: GPL1 .*, {assay}"):
        read_geo_file(write_file(format_series_matrix(VALUES, SAMPLES.assign(**attributes), types=types)))


@pytest.mark.parametrize(
    ("types", "attributes"),
    [
        (["Non-coding RNA profiling by array"], {}),
        ([], {"!type": "mixed", "!molecule_ch1": "genomic DNA", "!molecule_ch2": "total RNA"}),
        ([], {"!library_strategy": "OTHER", "!library_source": "transcriptomic"}),
    ],
)
def test_rna_assays_are_read(write_file, types, attributes):
    raw = read_geo_file(write_file(format_series_matrix(VALUES, SAMPLES.assign(**attributes), types=types)))
    np.testing.assert_array_equal(raw.values, VALUES)


def test_other_assay_on_same_platform_is_left_out(write_file):
    samples = SAMPLES.assign(**{"!library_strategy": ["RNA-Seq", "ATAC-seq", "RNA-Seq"]})
    raw = read_geo_file(write_file(format_series_matrix(VALUES, samples)))
    assert raw.values.columns.tolist() == ["GSM1", "GSM3"]
    assert "ATAC-seq" in raw.notes[0]


def test_value_description_joins_distinct_statements(write_file):
    samples = SAMPLES.assign(**{"!data_processing": ["RMA.", "RMA.", "MAS5."]})
    raw = read_geo_file(write_file(format_soft_family(VALUES, samples, SYMBOLS)))
    assert raw.value_description == "signal\nRMA. MAS5."
    assert raw.notes == ('GEO\'s description of the values: "signal"', 'GEO\'s data processing: "RMA. MAS5."')


def test_dog_is_supported(write_file):
    assert (
        read_geo_file(write_file(MATRIX.replace("Homo sapiens", "Canis lupus familiaris"))).species == "dog"
    )


@needs_shared
def test_real_series_has_assay_by_sample():
    counts = read_record(FORMATS_DIRECTORY / "GSE235534_family.soft.gz").summary["assay"].value_counts()
    assert counts[["ATAC-seq", "single-cell RNA-Seq", "RNA-Seq"]].tolist() == [18, 12, 6]
