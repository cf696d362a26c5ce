import errno
import logging
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from geo_server import DATA_SET, GeoServer, format_series_matrix

from speciesbridge import load_cohort
from speciesbridge.errors import InputError
from speciesbridge.genes.tables import read_column
from speciesbridge.io.geo import download
from speciesbridge.io.geo.download import MAX_ATTEMPTS
from speciesbridge.io.geo.fetch import fetch_probes, fetch_series, is_accession

GENES = read_column("mouse_orthologs", "symbol").unique().to_pylist()[::30]
SYMBOLS = pd.Series(GENES, index=[str(number + 1) for number in range(len(GENES))])
VALUES = pd.DataFrame(
    np.random.default_rng(0).normal(8, 2, (len(GENES), 4)).round(4),
    index=SYMBOLS.index,
    columns=["GSM1", "GSM2", "GSM3", "GSM4"],
)
SAMPLES = pd.DataFrame({"state": ["sham", "sham", "burn", "burn"]}, index=VALUES.columns)
MATRIX_PATH = "series/GSE7nnn/GSE7404/matrix/GSE7404_series_matrix.txt.gz"


@pytest.fixture
def geo():
    with GeoServer() as server:
        server.add_series("GSE7404", VALUES, SAMPLES, platform="GPL1261", organism="Mus musculus")
        server.add_platform("GPL1261", SYMBOLS)
        yield server


def list_cached_files(geo):
    return {path.name for path in geo.cache.rglob("*") if path.is_file()} - {"lock", "GSE7404_files.html"}


def assert_fetch_succeeds():
    np.testing.assert_array_equal(fetch_series("GSE7404").values, VALUES)


def test_is_accession_accepts_only_series_and_datasets():
    assert all(map(is_accession, ["GSE7404", " gse14 ", "GDS507"]))
    assert not any(map(is_accession, ["GPL570", "GSE7404.tsv", "GSE", "../GSE1", None]))


def test_load_cohort_downloads_accession_once(geo):
    cohort = load_cohort("GSE7404", group="state")
    assert (cohort.species, cohort.identifiers) == ("mouse", "probe")
    assert cohort.is_case.tolist() == [False, False, True, True]
    differences = cohort.expression[GENES[5]] - cohort.expression[GENES[6]]  # unchanged by normalization
    np.testing.assert_allclose(differences, VALUES.loc["6"] - VALUES.loc["7"])
    assert geo.requests == [
        "series/GSE7nnn/GSE7404/matrix/",
        MATRIX_PATH,
        "platforms/GPL1nnn/GPL1261/annot/GPL1261.annot.gz",
    ]
    load_cohort("gse7404")
    assert len(geo.requests) == 3


def test_local_file_downloads_and_logs_only_its_platform(geo, tmp_path, caplog):
    path = tmp_path / "matrix.txt"
    path.write_text(format_series_matrix(VALUES.set_axis(GENES), platform="GPL1261", organism="Mus musculus"))
    load_cohort(path)
    assert geo.requests == []
    path.write_text(format_series_matrix(VALUES, platform="GPL1261", organism="Mus musculus"))
    with caplog.at_level(logging.INFO, "speciesbridge"):
        load_cohort(path)
    assert len(geo.requests) == 1
    assert f"Downloading {geo.url}/platforms/GPL1nnn/GPL1261" in caplog.text


@pytest.mark.parametrize(
    ("fault", "cause", "attempt_count"),
    [
        ("captcha", "captcha", 1),
        ("truncated", "truncated", MAX_ATTEMPTS),
        ("disconnect", "truncated", MAX_ATTEMPTS),
        (403, "refused access", MAX_ATTEMPTS),
        (404, "mistyped or not yet public", MAX_ATTEMPTS),
        (429, "limiting requests", MAX_ATTEMPTS),
        (503, "HTTP 503", MAX_ATTEMPTS),
        (410, "HTTP 410", 1),
    ],
)
@pytest.mark.parametrize(
    "url_path", [MATRIX_PATH, MATRIX_PATH.rpartition("/")[0] + "/"], ids=["file", "listing"]
)
def test_download_error_names_url_and_leaves_cache_clean(geo, url_path, fault, cause, attempt_count):
    geo.inject_fault(url_path, fault)
    with pytest.raises(InputError, match=cause) as error_info:
        fetch_series("GSE7404")
    assert f"{geo.url}/{url_path} in a browser" in str(error_info.value)
    assert geo.requests.count(url_path) == attempt_count
    assert list_cached_files(geo) == set()
    geo.faults.clear()
    assert_fetch_succeeds()


@pytest.mark.parametrize("fault", [403, 404, 429, "truncated", "disconnect"])
def test_transient_error_is_retried(geo, fault):
    geo.inject_fault(MATRIX_PATH, fault, count=MAX_ATTEMPTS - 1)
    assert_fetch_succeeds()


@pytest.mark.parametrize(
    ("retry_after", "expected"),
    [("", [0.5, 1.5, 4]), ("2", [2] * 3), ("3600", [30] * 3), ("-1", [0.5, 1.5, 4])],
)
def test_retry_delay_uses_retry_after_or_backoff(geo, monkeypatch, retry_after, expected):
    delays = []
    monkeypatch.setattr(time, "sleep", delays.append)
    geo.retry_after = retry_after
    geo.inject_fault(MATRIX_PATH, 503, count=3)
    assert_fetch_succeeds()
    assert delays == expected


def test_download_uses_proxy_from_environment(geo):
    with GeoServer() as closed_server:
        pass
    # Restored when `geo` closes.
    os.environ.update(
        SPECIESBRIDGE_GEO_URL=closed_server.url, http_proxy=geo.url.removesuffix("/geo"), no_proxy=""
    )
    assert_fetch_succeeds()
    assert MATRIX_PATH in geo.requests


def test_stalled_download_times_out(geo, monkeypatch):
    monkeypatch.setattr(download, "MAX_ATTEMPTS", 1)
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", (5, 0.5))
    geo.inject_fault(MATRIX_PATH, "stall")
    with pytest.raises(InputError, match="in a browser"):
        fetch_series("GSE7404")
    assert list_cached_files(geo) == set()


def test_connection_error_names_url(geo, monkeypatch):
    with GeoServer() as closed_server:
        pass
    monkeypatch.setattr(download, "MAX_ATTEMPTS", 1)
    os.environ["SPECIESBRIDGE_GEO_URL"] = closed_server.url  # restored when `geo` closes
    with pytest.raises(
        InputError, match=rf"check the network.*{closed_server.url}/series/GSEnnn/GSE14/matrix/"
    ):
        fetch_series("GSE14")


@pytest.mark.parametrize("name", ["GSE7404_series_matrix.txt.gz", "GSE7404_files.html"])
def test_corrupt_cached_file_is_downloaded_again(geo, name):
    assert_fetch_succeeds()
    path = next(geo.cache.rglob(name))
    path.write_bytes(path.read_bytes()[:-40])
    assert_fetch_succeeds()
    assert len(geo.requests) == 3


def test_complete_unparsable_file_is_not_downloaded_again(geo):
    geo.add_matrix("GSE1", format_series_matrix(VALUES.astype(str).replace(str(VALUES.iloc[0, 0]), "high")))
    for _ in range(2):
        with pytest.raises(InputError, match="'high'"):
            fetch_series("GSE1")
    assert len(geo.requests) == 2


def test_full_disk_leaves_no_partial_file(geo, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        with pytest.raises(InputError, match=r"No space left.*SPECIESBRIDGE_CACHE"):
            fetch_probes("GPL1261")
    assert list_cached_files(geo) == set()
    assert len(fetch_probes("GPL1261")) == len(SYMBOLS)


def test_unwritable_cache_error_names_environment_variable(geo):
    (geo.cache / "geo").touch()
    with pytest.raises(InputError, match="SPECIESBRIDGE_CACHE"):
        fetch_series("GSE7404")


def test_blocked_download_proceeds_after_lock_holder_is_killed(geo):
    geo.inject_fault(MATRIX_PATH, "stall", count=1)
    code = "from speciesbridge.io.geo.fetch import fetch_series; fetch_series('GSE7404')"
    with subprocess.Popen([sys.executable, "-c", code]) as child, ThreadPoolExecutor() as pool:
        try:
            assert geo.stalled.wait(120)
            blocked_fetch = pool.submit(assert_fetch_succeeds)
            assert "GSE7404_series_matrix.txt.gz" not in list_cached_files(geo)
        finally:
            child.kill()
        blocked_fetch.result()
    assert list_cached_files(geo) == {"GSE7404_series_matrix.txt.gz"}


def test_concurrent_fetches_download_once(geo):
    with ThreadPoolExecutor() as pool:
        for future in [pool.submit(assert_fetch_succeeds) for _ in range(4)]:
            future.result()
    assert len(geo.requests) == 2


def test_fetch_probes_falls_back_to_gzip_encoded_platform_record(geo):
    geo.add_platform("GPL81", SYMBOLS, annotated=False)
    geo.inject_fault("acc.cgi", "encoded")
    for _ in range(2):
        assert fetch_probes("GPL81").to_dict() == SYMBOLS.to_dict()
    assert len(geo.requests) == MAX_ATTEMPTS + 1


def test_fetch_probes_rejects_invalid_accession_before_request(geo):
    with pytest.raises(InputError, match="not the accession of a GEO platform"):
        fetch_probes("../GPL1")
    assert geo.requests == []


def test_fetch_series_selects_by_platform_or_species(geo):
    geo.add_series("GSE7404", (VALUES + 1).add_suffix("0"), platform="GPL96")
    geo.add_series("GSE7404", (VALUES + 2).add_suffix("1"), platform="GPL97")
    with pytest.raises(InputError, match=r"GPL1261 .*GPL96 .*GPL97 .*platform='GPL_ID'") as error_info:
        fetch_series("GSE7404")
    assert error_info.value.parameter == "platform"
    with pytest.raises(InputError, match="no samples on platform GPL1,"):
        fetch_series("GSE7404", platform="GPL1")
    assert len(geo.requests) == 4
    assert all(name.endswith(".header") for name in list_cached_files(geo))
    np.testing.assert_allclose(fetch_series("GSE7404", platform="GPL97").values, VALUES + 2)
    assert fetch_series("GSE7404", species="mouse").platform == "GPL1261"
    with pytest.raises(InputError, match=r"GPL96 \(4 samples of Homo sapiens, gene expression\), GPL97"):
        fetch_series("GSE7404", species="human")


def test_human_rna_seq_uses_ncbi_counts(geo):
    counts = pd.DataFrame({"GSM3": [5, 6, 7], "GSM9": [0, 0, 1], "GSM1": [1, 2, 3]}, index=[7157, 3569, 1956])
    geo.add_series("GSE2", VALUES[:0], SAMPLES)
    geo.add_counts("GSE2", counts)
    raw = fetch_series("GSE2")
    assert raw.values.loc["3569"].to_dict() == {"GSM1": 2, "GSM3": 6}
    assert raw.samples["state"].tolist() == ["sham", "burn"]
    assert raw.platform is None
    assert "'GSM2', 'GSM4'" in raw.notes[-1]


@pytest.mark.parametrize("organism", ["Homo sapiens", "Mus musculus"])
def test_missing_counts_error_lists_supplementary_files(geo, organism):
    geo.add_series("GSE2", VALUES[:0], SAMPLES, organism=organism, supplements=["coverage.bw"])
    with pytest.raises(InputError, match=r"is empty.*neither NCBI's counts.*sample sheet.*GSE2_coverage\.bw"):
        fetch_series("GSE2")


@pytest.mark.parametrize(("fault", "cause"), [("captcha", "captcha"), ("truncated", "truncated")])
def test_invalid_matrix_header_is_not_cached(geo, fault, cause):
    geo.add_series("GSE2", VALUES[:0], platform="GPL96")
    geo.add_series("GSE2", VALUES[:0], platform="GPL97")
    geo.inject_fault("GPL96", fault)
    with pytest.raises(InputError, match=cause):
        fetch_series("GSE2")
    assert list_cached_files(geo) == {"GSE2_files.html"}


def test_platform_question_names_assays_and_methylation_is_refused(geo):
    types = ["Expression profiling by array", "Methylation profiling by genome tiling array"]
    geo.add_series("GSE2", VALUES, platform="GPL570", types=types)
    dna_samples = SAMPLES.assign(**{"!type": "genomic"}).add_suffix("0", axis="index")
    geo.add_series("GSE2", VALUES.add_suffix("0"), dna_samples, platform="GPL13534", types=types)
    with pytest.raises(InputError, match=rf"GPL13534 \(.*{types[1]}\), GPL570 \(.*{types[0]}\)"):
        fetch_series("GSE2")
    with pytest.raises(InputError, match=r"do not measure gene expression: GPL13534 .*Methylation"):
        fetch_series("GSE2", platform="GPL13534")
    assert fetch_series("GSE2", platform="GPL570").values.shape == VALUES.shape


def test_unsupported_species_is_named_before_a_platform_is_requested(geo):
    geo.add_series("GSE2", VALUES, platform="GPL96", organism="Gallus gallus")
    geo.add_series("GSE2", VALUES[:0].add_suffix("0"), platform="GPL97", organism="Gallus gallus")
    with pytest.raises(InputError, match="chicken, Gallus gallus, which is not a supported species"):
        fetch_series("GSE2")


@pytest.mark.parametrize("is_published", [True, False])
def test_value_description_is_fetched_once_from_first_sample(geo, is_published):
    samples = SAMPLES.assign(**{"!data_row_count": len(VALUES), "!data_processing": "Lowess"})
    geo.add_series("GSE2", VALUES, samples)
    if is_published:
        geo.add_value_description("GSM1", "log10 ratio (Cy5/Cy3)")
    first = fetch_series("GSE2")
    assert first.value_description == "Lowess" + is_published * "\nlog10 ratio (Cy5/Cy3)"
    assert ("log10 ratio" if is_published else "could not be downloaded") in first.notes[-1]
    geo.requests.clear()
    assert (fetch_series("GSE2").notes, geo.requests) == (first.notes, [])


def test_fetch_series_reads_dataset(geo):
    geo.add_file("datasets/GDSnnn/GDS507/soft/GDS507.soft.gz", DATA_SET)
    raw = fetch_series("GDS507")
    np.testing.assert_array_equal(raw.values, [[1.5, np.nan]])
    assert (raw.symbols.tolist(), raw.samples["state"].tolist()) == (["TP53"], ["", "RCC"])
