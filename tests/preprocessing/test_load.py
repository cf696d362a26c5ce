import hashlib
import json
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from speciesbridge import Cohort, InputError, load_cohort
from speciesbridge.hints import format_flags, format_message


@pytest.mark.parametrize("recase", [str, str.lower, str.upper])
def test_letter_case_does_not_change_ambiguous_name(counts, recase):
    genes = ["Qars", "Qars1", *counts.index[2:]]
    cohort = load_cohort(counts.set_axis(list(map(recase, genes))), species="mouse")
    assert cohort.features["symbol"].tolist() == genes


def test_duplicate_gene_keeps_highest_mean_row(logged):
    gene = logged.index[0]
    extra = pd.DataFrame(
        [logged.iloc[0] + 1, logged.iloc[1], logged.iloc[2]], [gene.upper(), "MyTransgene", ""]
    )
    cohort = load_cohort(pd.concat([logged, extra]))
    np.testing.assert_allclose(cohort.expression[gene], load_cohort(logged).expression[gene] + 1, atol=0.05)
    assert "MyTransgene" in cohort.expression
    status = cohort.features["status"]
    assert status.iloc[[0, -3, -2, -1]].tolist() == [
        "duplicate of a row with a higher mean",
        "kept",
        "kept",
        "no gene symbol",
    ]
    assert (status == "kept").sum() == cohort.expression.shape[1] == 301


def test_ensembl_ids_map_to_symbols(logged):
    ids = ["ENSMUSG00000025746.11", "ENSMUSG00000024401", "ENSMUSG99999999999"]
    cohort = load_cohort(logged[:3].set_axis(ids))
    assert (cohort.species, cohort.identifiers) == ("mouse", "ensembl")
    assert cohort.expression.columns.tolist() == ["Il6", "Tnf"]


def test_numeric_probes_require_probe_table(logged, write_file):
    table = pd.Series(logged.index, range(10_338_001, 10_338_301), name="symbol").rename_axis("probe_id")
    table.iloc[0], table.iloc[1] = "Il6 /// Tnf", None
    frame = logged.set_axis(table.index)
    with pytest.raises(InputError, match="give the platform table"):
        load_cohort(frame, species="mouse")
    for probes in (table, table.reset_index(), table.to_dict(), write_file(table.to_csv())):
        cohort = load_cohort(frame, probes=probes)
        assert cohort.expression.columns.tolist() == logged.index[2:].tolist()
        assert cohort.features["status"].iloc[:2].tolist() == ["stands for several genes", "no gene symbol"]
    with pytest.raises(InputError, match="does not fit"):
        load_cohort(frame, probes={"1007_s_at": "DDR1"})


def test_species_mismatch_is_rejected(logged):
    ids = [f"ENSMUSG{i:011}" for i in range(300)]
    with pytest.raises(InputError, match="those of mouse"):
        load_cohort(logged.set_axis(ids), species="human")


INVALID_ARGUMENTS = {
    "unlogged": (lambda x, s: {"expression": 2**x}, "not on a log2 scale"),
    "NaN": (lambda x, s: {"expression": x.mask(np.eye(*x.shape, dtype=bool))}, "must be finite"),
    "infinite": (lambda x, s: {"expression": x.mask(np.eye(*x.shape, dtype=bool), np.inf)}, "must be finite"),
    "transposed": (lambda x, s: {"expression": x.T}, "samples in rows"),
    "misaligned samples": (lambda x, s: {"samples": s.rename(index={"m2": "x"})}, "no row for 'm2'"),
    "duplicate sample": (lambda x, s: {"expression": x.rename(index={"m2": "m1"})}, "'m1' repeats"),
    "duplicate gene": (lambda x, s: {"expression": x.iloc[:, [0, 0, 1]]}, "repeats"),
    "unknown species": (lambda x, s: {"species": "yeast"}, "not 'yeast'"),
}


@pytest.mark.parametrize("variant", INVALID_ARGUMENTS)
def test_cohort_rejects_invalid_arguments(variant, logged, sheet):
    build_overrides, message = INVALID_ARGUMENTS[variant]
    arguments = {"expression": logged.T, "samples": sheet, "species": "mouse"}
    with pytest.raises(InputError, match=message):
        Cohort(**arguments | build_overrides(logged.T, sheet))


def test_cohort_aligns_metadata_by_sample_name(logged, sheet):
    cohort = Cohort(logged.T, sheet[::-1], species="mouse")
    assert cohort.is_case.tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize(
    ("build_arguments", "parameter", "keywords", "flags"),
    [
        (lambda c, s: (c, s[1:]), "samples", "where={'sample': '!NAME'}", "--where 'sample=!NAME'"),
        (lambda c, s: (c.assign(m2=np.log2(c["m2"] + 1.5)), s), "scale", "scale=", "--scale"),
        (lambda c, s: (c.set_axis([f"{i}_at" for i in range(300)]), s), "probes", "probes=", "--probes"),
    ],
)
def test_errors_propose_options_per_interface(build_arguments, parameter, keywords, flags, counts, sheet):
    data, samples = build_arguments(counts, sheet)
    with pytest.raises(InputError) as caught:
        load_cohort(data, samples=samples)
    assert caught.value.parameter == parameter
    assert keywords in str(caught.value)
    assert flags in format_message(caught.value.message, format_flags)


def test_origin_reproduces_the_load(counts, sheet, write_file):
    data, samples = write_file(counts.to_csv(), "counts.csv"), write_file(sheet.to_csv(), "sheet.csv")
    cohort = load_cohort(data, samples=samples, case="case", where={"tissue": "blood"})
    origin = json.loads(json.dumps(cohort.origin))
    assert origin["sha256"] == {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in (data, samples)}
    assert load_cohort(origin["data"], **origin["options"]).expression.equals(cohort.expression)
    assert cohort.name == data.parent.name


def test_in_memory_data_is_hashed_by_value(counts):
    first, again, other = (load_cohort(frame).origin for frame in (counts, counts.copy(), counts + 1))
    assert first == again != other
    assert first["data"] is None
    assert load_cohort(counts).name == "mouse cohort"


def test_load_summary_is_logged(counts, caplog, capsys, monkeypatch):
    monkeypatch.setattr(logging.getLogger("speciesbridge"), "handlers", [])
    with caplog.at_level(logging.INFO, "speciesbridge"):
        load_cohort(counts, name="mice")
    assert "mice: 6 mouse samples" in caplog.text and "read as counts" in caplog.text
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_input_frame_is_not_modified(dtype, counts):
    for frame in (counts.astype(dtype), counts.T.astype(dtype).copy()):
        expected = frame.copy()
        load_cohort(frame)
        pd.testing.assert_frame_equal(frame, expected)


def test_concurrent_loads_match_a_serial_load(counts, write_file, monkeypatch):
    path = write_file(counts.to_csv())
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 1)
    expected = load_cohort(path)
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 3)
    with ThreadPoolExecutor(3) as executor:
        for cohort in executor.map(load_cohort, [path] * 3):
            pd.testing.assert_frame_equal(cohort.expression, expected.expression, check_exact=True)
            assert (cohort.notes, cohort.origin) == (expected.notes, expected.origin)
    with pytest.raises(InputError, match="given as human"):  # before the error in the values
        load_cohort(counts.assign(m1=0), species="human")


def test_text_table_load_avoids_heavy_imports(counts, write_file):
    code = "import sys, speciesbridge; speciesbridge.load_cohort(sys.argv[1]); print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", code, write_file(counts.to_csv())], capture_output=True, check=True
    )
    modules = "anndata openpyxl h5py tenacity requests scipy python_calamine pyarrow.parquet pyarrow.csv"
    assert not set(modules.encode().split()) & set(process.stdout.split())
