import gzip
import io
import tracemalloc
import zipfile

import h5py
import numpy as np
import openpyxl
import pytest

from speciesbridge import InputError, limits, load_cohort


def assert_rejected(message, data, **options):
    """Assert that loading raises `message` with a peak allocation below 300 MB."""
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            load_cohort(data, **options)
        assert tracemalloc.get_traced_memory()[1] < 300 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("filler", [b"Il6" + b"\t0" * 500 + b"\n", b"\n", b"7"])
def test_gzip_bomb_is_rejected(filler, write_file):
    header = b"gene" + b"".join(b"\ts%d" % i for i in range(500)) + b"\nTnf" + b"\t1" * 500 + b"\n"
    gigabytes = gzip.compress(filler * (2**22 // len(filler))) * 1000
    assert_rejected("limit", write_file(gzip.compress(header) + gigabytes))


def test_estimated_size_rejects_oversized_table(write_file):
    header = "gene" + "".join(f"\ts{i}" for i in range(5000)) + "\n"
    rows = np.random.default_rng(0).poisson(0.05, (100, 5000)).astype(str)
    body = "".join("Il6\t" + "\t".join(row) + "\n" for row in rows)
    assert_rejected(
        "too large", write_file(gzip.compress(header.encode()) + gzip.compress(body.encode(), 6) * 1500)
    )


def test_sample_sheet_bomb_is_rejected(counts, write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 100_000)
    rows = gzip.compress((b"m1" + b"\ta" * 100 + b"\n") * 10_000) * 1000
    assert_rejected("limit", counts, samples=write_file(rows))


def test_workbook_bomb_is_rejected(write_file):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", bytes(2**25))
    assert_rejected("decompresses to more than", write_file(file.getvalue()))


def test_oversized_workbook_range_is_rejected(counts, tmp_path):
    book = openpyxl.Workbook()
    for row in [["gene", *counts], *counts.reset_index().to_numpy().tolist()]:
        book.active.append(row)
    book.active["XFD20000"] = 1
    book.save(tmp_path / "far.xlsx")
    assert_rejected("too large", tmp_path / "far.xlsx")


def test_declared_shape_is_checked_before_reading(write_file, tmp_path):
    with h5py.File(tmp_path / "huge.h5ad", "w") as file:
        file.create_dataset("X", (100_000, 100_000), "f4", chunks=(100, 100))
    assert_rejected("100,000 rows by 100,000 columns", tmp_path / "huge.h5ad")
    assert_rejected("too large", write_file("#1.2\n100000\t100000\nNAME\tDescription\ta\n"))


def test_max_values_applies_to_files_and_frames(counts, write_file, monkeypatch):
    for max_values in (1000, 1799):  # by projection, and by count
        monkeypatch.setattr(limits, "MAX_VALUES", max_values)
        assert_rejected("too large", write_file(counts.to_csv()))
        assert_rejected("too large", counts)
