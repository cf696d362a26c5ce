import datetime
import gzip
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from speciesbridge import InputError, load_cohort
from speciesbridge.files import read_text
from speciesbridge.io.tables.reader import read_table


def to_tsv(frame, **options):
    return frame.to_csv(sep="\t", **options)


def add_row_numbers(frame):
    return frame.reset_index().set_axis(range(1, len(frame) + 1))


def to_feature_counts(frame):
    annotation = pd.DataFrame(
        {"Chr": "1;1", "Start": 5, "End": 900, "Strand": "+", "Length": 895}, frame.index
    )
    return '# Program:featureCounts; Command:"a" "b"\n' + to_tsv(annotation.join(frame), index_label="Geneid")


def to_gct(frame):
    body = to_tsv(frame.assign(Description="na")[["Description", *frame]], index_label="NAME")
    return f"#1.2\n{len(frame)}\t{frame.shape[1]}\n{body}"


VARIANTS = {
    "csv": lambda f: f.to_csv(),
    "gzip": lambda f: gzip.compress(to_tsv(f).encode()),
    "transposed": lambda f: f.T.to_csv(),
    "semicolons and decimal commas": lambda f: f.to_csv(sep=";", decimal=","),
    "quoted decimal commas": lambda f: f.to_csv(decimal=","),
    "byte-order mark": lambda f: f.to_csv().encode("utf-8-sig"),
    "utf-16": lambda f: to_tsv(f).encode("utf-16"),
    "crlf": lambda f: to_tsv(f, lineterminator="\r\n"),
    "cr": lambda f: to_tsv(f, lineterminator="\r"),
    "no last newline": lambda f: to_tsv(f).rstrip(),
    "title": lambda f: "Table S1, all genes\n\n" + f.to_csv(),
    "padded title": lambda f: "Table S1\t\t\t\t\t\t\n" + to_tsv(f),
    "footnote": lambda f: to_tsv(f) + "\nSource: our own work\n",
    "empty rows": lambda f: to_tsv(f).replace("\n", "\n\n\t\t\t\t\t\t\n", 7),
    "stray spaces": lambda f: f.to_csv().replace(",", " , "),
    "trailing separator": lambda f: to_tsv(f).replace("\n", "\t\n"),
    "all quoted": lambda f: f.to_csv(quoting=1),
    "repeated header": lambda f: to_tsv(f[:100]) + to_tsv(f[100:]),
    "commented header": lambda f: "#" + to_tsv(f),
    "write.table": lambda f: f.to_csv(sep=" ", index_label=False, quoting=2),
    "write.csv with row numbers": lambda f: add_row_numbers(f).to_csv(quoting=2),
    "names last": lambda f: f.assign(gene=f.index).to_csv(index=False),
    "placeholder first": lambda f: (
        f.reset_index().set_axis(["na"] * len(f)).to_csv(index_label="Description")
    ),
    "descriptions with commas": lambda f: f.assign(description='kinase, "alpha"').to_csv(),
    "total column": lambda f: to_tsv(f.assign(Total=f.sum(axis=1))),
    "total row": lambda f: to_tsv(f) + to_tsv(f.sum().to_frame("Total").T, header=False),
    "htseq counters": lambda f: to_tsv(f) + "__no_feature" + "\t9000000" * 6 + "\n",
    "featureCounts": to_feature_counts,
    "gct": to_gct,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_table_variants_give_equal_cohorts(variant, counts, logged, write_file):
    for frame in (counts, logged):
        cohort = load_cohort(write_file(VARIANTS[variant](frame)), species="mouse")
        assert_frame_equal(cohort.expression, load_cohort(frame, species="mouse").expression)


def test_values_are_exact_across_chunks_and_threads(write_file, mouse_genes, monkeypatch):
    rng = np.random.default_rng(0)
    frame = (
        pd.DataFrame(rng.integers(0, 10**6, (6000, 40)), mouse_genes[:6000]).add_prefix("s").astype(object)
    )
    frame.iloc[4000:] = rng.normal(
        0, 1e3, (2000, 40)
    )  # integers in the first chunks, floats in the later ones
    frame.iloc[5000, 3] = np.nan
    path = write_file(to_tsv(frame, na_rep="NA"))
    monkeypatch.setattr("speciesbridge.io.tables.grid._SLAB_VALUES", 100_000)
    for threads in (1, 3):
        monkeypatch.setattr("pyarrow.cpu_count", lambda threads=threads: threads)
        np.testing.assert_array_equal(read_table(path).values, frame.to_numpy(dtype=float))


@pytest.mark.parametrize("extra_row", [None, ["Note: raw counts"], ["# comment", 1], "header", []])
def test_workbook_may_mix_numbers_text_and_other_rows(extra_row, counts, tmp_path):
    header = ["gene", *counts.columns]
    rows = [list(row) for row in counts.itertuples()]
    rows[5][1:4] = [None, "NA", " 17 "]
    if extra_row is not None:
        rows.insert(200, header if extra_row == "header" else extra_row + [None] * (7 - len(extra_row)))
    pd.DataFrame(rows, columns=header).to_excel(tmp_path / "counts.xlsx", index=False)
    expected = counts.astype(float)
    expected.iloc[5, :3] = [np.nan, np.nan, 17]
    values = read_table(tmp_path / "counts.xlsx").values
    assert values.index.tolist() == counts.index.tolist()
    np.testing.assert_array_equal(values, expected)


def test_header_cell_may_span_lines(counts, write_file):
    values = read_table(write_file(counts.rename(columns={"m1": "m\n1"}).to_csv())).values
    np.testing.assert_array_equal(values, counts)


def test_transposed_offset_workbook_is_read(counts, tmp_path):
    with pd.ExcelWriter(tmp_path / "counts.xlsx") as book:
        pd.DataFrame({"Read me": ["Counts are on the next sheet"]}).to_excel(
            book, sheet_name="a", index=False
        )
        counts.T.to_excel(book, sheet_name="b", startrow=2, startcol=1)
    assert_frame_equal(load_cohort(tmp_path / "counts.xlsx").expression, load_cohort(counts).expression)


@pytest.mark.parametrize("cell", ["n.d.", "#DIV/0!", "12 or so", "1,5"])
@pytest.mark.parametrize("row", [0, 299])
def test_invalid_number_error_names_the_cell(cell, row, logged, write_file, tmp_path):
    frame = logged.astype(object)
    frame.iloc[row, 2] = cell
    frame.to_excel(tmp_path / "bad.xlsx")
    for data in (frame, write_file(to_tsv(frame)), tmp_path / "bad.xlsx"):
        with pytest.raises(InputError, match=f"'{cell}' in row '{frame.index[row]}', column 'm3'"):
            load_cohort(data)


def test_date_converted_symbols_are_repaired_or_reported(logged, tmp_path):
    book = openpyxl.Workbook()
    for row in [["gene", *logged], *logged.reset_index().to_numpy().tolist()]:
        book.active.append(row)
    book.active["A2"], book.active["A3"] = datetime.datetime(2021, 9, 7), "1-Mar"
    book.save(tmp_path / "dates.xlsx")
    cohort = load_cohort(tmp_path / "dates.xlsx", species="mouse")
    expected = load_cohort(logged, species="mouse").expression[logged.index[0]]
    np.testing.assert_allclose(cohort.expression["Septin7"], expected, atol=0.01)
    assert any("more than one gene" in note and "1-Mar" in note for note in cohort.notes)


def test_unambiguous_thousands_separators_are_parsed(counts, write_file):
    counts.iloc[0, 0] = 1_234_567
    grouped = counts.map("{:,}".format)
    for text in (
        to_tsv(grouped),
        grouped.to_csv(),
        to_tsv(grouped).replace(",", "."),
        to_tsv(grouped).replace(",", " "),
    ):
        np.testing.assert_array_equal(read_table(write_file(text)).values, counts)


@pytest.mark.parametrize("mark", ",.")
def test_ambiguous_separator_is_rejected(mark, counts, write_file):
    with pytest.raises(InputError, match="decimal mark or a thousands separator"):
        load_cohort(write_file(to_tsv(counts.map("{:,}".format)).replace(",", mark)))


def test_three_decimal_places_are_not_thousands(logged, write_file):
    frame = (logged + 1).round(3)
    text = frame.to_csv(sep=";", decimal=",", float_format="%.3f")
    np.testing.assert_array_equal(read_table(write_file(text)).values, frame)


@pytest.mark.parametrize("shift", range(3))
def test_read_text_handles_split_multibyte_characters(shift, write_file):
    text = "x" * shift + "対照対照対照対照\n" * 5000
    assert read_text(write_file(text)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_accented_names_are_decoded(encoding, counts, write_file):
    text = counts.rename(columns={"m1": "témoin µ1"}).to_csv()
    assert load_cohort(write_file(text.encode(encoding))).samples.index[0] == "témoin µ1"


def test_greek_letters_are_decoded(counts, write_file):
    assert load_cohort(write_file(counts.rename(columns={"m1": "TNFα"}).to_csv())).samples.index[0] == "TNFα"


def test_integer_sample_names_form_a_header(counts, write_file):
    cohort = load_cohort(write_file(to_tsv(counts.set_axis([11, 12, 13, 14, 15, 16], axis=1))))
    assert cohort.samples.index.tolist() == ["11", "12", "13", "14", "15", "16"]
    assert len(cohort.features) == 300


def test_orientation_is_detected_with_more_samples_than_genes(mouse_genes, write_file):
    frame = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (20, 90)), mouse_genes[:20]).add_prefix("s")
    for text in (to_tsv(frame), to_tsv(frame.T)):
        assert load_cohort(write_file(text), species="mouse").expression.shape == (90, 20)


def test_metadata_columns_are_not_genes(logged, write_file):
    table = logged.T.assign(group=[0, 0, 0, 1, 1, 1], site="Oslo", age=8)
    for data in (table, write_file(table.to_csv())):
        cohort = load_cohort(data, case=1, control=0)
        assert cohort.expression.columns.tolist() == logged.index.tolist()
        assert cohort.is_case.tolist() == [False] * 3 + [True] * 3
        assert cohort.samples["site"].eq("Oslo").all()


def test_text_row_below_header_is_metadata(counts, write_file):
    text = to_tsv(counts).replace("\n", "\ngroup" + "\tsham" * 3 + "\tCLP" * 3 + "\n", 1)
    assert load_cohort(write_file(text)).is_case.sum() == 3


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda f: "", "is empty"),
        (lambda f: to_tsv(f[:0]), "no rows of numbers"),
        (lambda f: to_tsv(f, header=False), "no header"),
        (lambda f: to_tsv(f, index=False), "names the rows"),
        (lambda f: to_tsv(f)[:-12], "cut off"),
        (lambda f: gzip.compress(to_tsv(f).encode())[:-50], "cut off"),
        (lambda f: to_gct(f).rsplit("\n", 3)[0], "declares 300 genes but has 298"),
        (lambda f: to_tsv(f).replace("m2", "m1"), "several samples are named 'm1'"),
        (lambda f: to_tsv(f).replace("m2", ""), "sample 2 has values but no name"),
        (lambda f: to_tsv(f.assign(m3="failed")), "column 'm3' is between numeric columns"),
        (lambda f: to_tsv(f.assign(m6="#REF!")), "'#REF!' in row"),
        (lambda f: b"\x89PNG\0\0", "Save it as CSV, TSV or xlsx"),
        (lambda f: b"\xd0\xcf\x11\xe0\0\0", "not a readable xlsx or xls"),
        (lambda f: b"PK\x03\x04 broken", "not a readable xlsx"),
        (lambda f: "Il6\nTnf\n", "not a table"),
    ],
)
def test_corrupt_table_is_rejected(corrupt, message, counts, write_file):
    with pytest.raises(InputError, match=message):
        load_cohort(write_file(corrupt(counts)))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_read_table_reads_xls(compress, write_file):
    content = (Path(__file__).parent / "counts.xls").read_bytes()
    values = read_table(write_file(compress(content))).values
    assert values.to_dict("index") == {"Il6": {"m1": 1, "2": 20}, "Tnf": {"m1": 3.5, "2": 40}}


def test_read_table_skips_hidden_sheets(counts, tmp_path):
    with pd.ExcelWriter(tmp_path / "counts.xlsx", engine="openpyxl") as writer:
        (counts + 1).to_excel(writer, sheet_name="hidden")
        counts.to_excel(writer, sheet_name="visible")
        writer.book.active = 1
        writer.book["hidden"].sheet_state = "hidden"
    np.testing.assert_array_equal(read_table(tmp_path / "counts.xlsx").values, counts)


def test_invalid_path_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"absent\.tsv does not exist"):
        load_cohort(tmp_path / "absent.tsv")
    with pytest.raises(InputError, match="has no expression table"):
        load_cohort(tmp_path)


@pytest.mark.parametrize("epoch", [datetime.datetime(1899, 12, 30), datetime.datetime(1904, 1, 1)])
def test_numbers_formatted_as_dates_are_numbers(epoch, tmp_path):
    values = [2803, 0, 1, 59, 61, 0.5, 12.25, 45000, 5_000_000]
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.append(["gene", "m1", "m2"])
    for i, value in enumerate(values):
        book.active.append([f"g{i}", value, 100 + i])
        book.active.cell(i + 2, 2).number_format = "yyyy-mm-dd"
    book.save(tmp_path / "dates.xlsx")
    assert read_table(tmp_path / "dates.xlsx").values["m1"].tolist() == values
