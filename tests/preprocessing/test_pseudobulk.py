import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse
from support import SHARED, needs_shared

from speciesbridge import InputError, load_cohort
from speciesbridge.io import stored_matrix
from speciesbridge.model.load_options import LoadOptions
from speciesbridge.preprocessing.reading import read_input
from speciesbridge.preprocessing.single_cells import are_single_cells


@pytest.fixture(scope="module")
def cell_counts(mouse_genes):
    rng = np.random.default_rng(0)
    means = np.exp(rng.normal(-1.5, 1.5, 600)) * rng.uniform(0.5, 2, (240, 1))
    return pd.DataFrame(rng.poisson(means), [f"c{i}" for i in range(240)], mouse_genes[::20][:600])


@pytest.fixture
def obs(cell_counts):
    rng = np.random.default_rng(1)
    donors = rng.permutation(np.repeat(["d1", "d2", "d3", "d4"], 60))
    columns = {
        "donor_id": donors,
        "cell_type": rng.choice(["B", "T"], 240),
        "disease": np.where(donors < "d3", "normal", "colitis"),
        "percent_mito": rng.random(240),
    }
    return pd.DataFrame(columns, cell_counts.index)


@pytest.fixture
def cells(cell_counts, obs):
    var = pd.DataFrame(index=cell_counts.columns)
    return anndata.AnnData(sparse.csr_matrix(cell_counts.to_numpy(np.float32)), obs, var)


def normalize_cells(counts):
    return np.log1p(counts.div(counts.sum(axis=1), axis=0) * 1e4)


def assert_sums(data, expected, **options):
    values = read_input(data, LoadOptions(**options)).values.T
    assert values.index.tolist() == expected.index.tolist()
    np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("access", ["memory", "file", "backed"])
def test_cells_are_summed_by_donor(storage, access, cells, cell_counts, obs, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_matrix, "BLOCK_VALUES", 500)
    cells.X = storage(cell_counts.to_numpy(np.uint8 if access == "file" else np.float32))
    path = tmp_path / "cells.h5ad"
    cells.write_h5ad(path)
    data = anndata.read_h5ad(path, backed="r") if access == "backed" else path if access == "file" else cells
    assert_sums(data, cell_counts.groupby(obs["donor_id"]).sum())
    is_b_cell = obs["cell_type"] == "B"
    assert_sums(data, cell_counts[is_b_cell].groupby(obs["donor_id"]).sum(), where={"Cell_Type": "b"})


def test_constant_columns_become_metadata(cells, cell_counts, obs, tmp_path):
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    cohort = load_cohort(path, where={"cell_type": "!B", "sample": "!d1"})
    assert list(cohort.samples) == ["donor_id", "cell_type", "disease", "group"]
    assert cohort.is_case.to_dict() == {"d2": False, "d3": True, "d4": True}
    assert "summed by 'donor_id' into 4 samples" in cohort.notes[0]


def test_recorded_hash_is_that_of_the_sums(cells, tmp_path):
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    from_file, from_memory, subset = (
        load_cohort(data, where=where).origin["sha256"]["<summed counts>"]
        for data, where in ((path, None), (cells, None), (path, {"cell_type": "!B"}))
    )
    assert from_file == from_memory != subset


def test_several_columns_and_min_cells(cells, cell_counts, obs):
    grouped = cell_counts.groupby(obs["donor_id"] + "_" + obs["cell_type"])
    expected = grouped.sum()[grouped.size() >= 30]
    assert 0 < len(expected) < 8
    assert_sums(cells, expected, pseudobulk_by=("donor_id", "cell_type"), min_cells=30)
    samples = load_cohort(cells, pseudobulk_by=["donor_id", "cell_type"]).samples
    assert samples.loc["d3_T", ["donor_id", "cell_type", "group"]].tolist() == ["d3", "T", "case"]


def test_cells_without_a_donor_are_left_out(cells, cell_counts, obs):
    cells.obs["donor_id"] = donors = obs["donor_id"].where(np.arange(240) >= 20)
    assert_sums(cells, cell_counts.groupby(donors).sum())


@pytest.mark.parametrize("location", ["counts", "raw"])
def test_raw_counts_are_found_beside_normalized_values(location, cells, cell_counts, obs, tmp_path):
    if location == "raw":
        cells.raw = cells.copy()
        cells = cells[:, :300].copy()
    else:
        cells.layers.update(spliced=cells.X.sign(), counts=cells.X.copy())
    cells.X = np.random.default_rng(0).normal(size=cells.shape)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    for data in (cells, tmp_path / "cells.h5ad"):
        assert_sums(data, cell_counts.groupby(obs["donor_id"]).sum())
        with pytest.raises(InputError, match=f"X does not hold raw counts.*layer='{location}'"):
            load_cohort(data, layer="X")


def test_sheet_may_describe_cells_or_donors(cells, cell_counts, obs, tmp_path):
    expected = load_cohort(cells)
    cell_counts.T.to_csv(tmp_path / "cells.tsv", sep="\t")
    by_donor = {"d1": "control", "d2": "control", "d3": "case", "d4": "case"}
    for cohort in (
        load_cohort(tmp_path / "cells.tsv", samples=obs[::-1]),
        load_cohort(cell_counts, samples=obs),
        load_cohort(cells, samples=by_donor),
    ):
        assert_frame_equal(cohort.expression, expected.expression)
        assert cohort.is_case.tolist() == expected.is_case.tolist()


@pytest.mark.parametrize(
    "transform", [np.positive, normalize_cells, lambda c: ((c - c.mean()) / c.std()).dropna(axis=1)]
)
def test_cells_without_donors_are_rejected(transform, cell_counts):
    with pytest.raises(InputError, match=r"single cells.*No column groups the cells"):
        load_cohort(transform(cell_counts).T)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"donor_id": "d1"}, {}, r"No column clearly names the donor.*'cell_type' \(2\)"),
        ({"stim": ["yes", "no"] * 120}, {}, r"'stim' varies within.*pseudobulk_by=\['donor_id', 'stim'\]"),
        ({}, {"pseudobulk_by": "donor"}, "no column 'donor'"),
        ({}, {"pseudobulk_by": "donor_id", "min_cells": 61}, "has 61 cells"),
        ({}, {"group": "cell_type", "case": "T"}, "differs between the cells of one sample"),
        ({}, {"layer": "umi"}, "no layer 'umi'"),
    ],
)
def test_unclear_requests_are_rejected(columns, options, message, cells):
    cells.obs = cells.obs.assign(**columns)
    with pytest.raises(InputError, match=message):
        load_cohort(cells, **options)


def test_normalized_cells_are_never_summed(cells, cell_counts):
    cells.X = normalize_cells(cell_counts).to_numpy()
    with pytest.raises(InputError, match="not whole counts"):
        load_cohort(cells)


def test_layer_of_bulk_data_is_read(counts, logged):
    data = anndata.AnnData(logged.T, layers={"counts": counts.T.to_numpy()})
    assert_frame_equal(load_cohort(data, layer="counts").expression, load_cohort(counts).expression)
    with pytest.raises(InputError, match="Only an AnnData"):
        load_cohort(counts, layer="counts")


@pytest.mark.parametrize(("base", "scale"), [(None, "ln"), (2, "log2"), (10, "log10")])
def test_log1p_base_is_read_from_uns(base, scale, logged, tmp_path):
    data = anndata.AnnData(logged.T / np.log2(base or np.e), uns={"log1p": {"base": base}})
    data.write_h5ad(tmp_path / "bulk.h5ad")
    for cohort in (load_cohort(data), load_cohort(tmp_path / "bulk.h5ad")):
        assert cohort.scale == scale
        assert_frame_equal(cohort.expression, load_cohort(logged).expression)


def test_corrupt_indices_and_lack_of_memory_have_their_own_messages(cells, tmp_path, monkeypatch):
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    with monkeypatch.context() as patch:
        patch.setattr(stored_matrix.SparseMatrix, "sum_rows", lambda *_: np.zeros(2**58))
        with pytest.raises(InputError, match="not enough memory"):
            load_cohort(path)
    with h5py.File(path, "r+") as file:
        file["X/indices"][5] = 600
    with pytest.raises(InputError, match=r"not a readable h5ad.*indices exceed"):
        load_cohort(path)


@needs_shared
@pytest.mark.parametrize(
    ("molecule_count", "amplification", "expected"),
    [(3000, 1, True), (3000, 300, True), (200_000, 1, False), (5_000_000, 1, False)],
)
def test_cells_are_told_from_shallow_bulk_samples(molecule_count, amplification, expected):
    path = SHARED / "cohorts" / "human_tb_hiv_GSE107104" / "expression.tsv.gz"
    profiles = np.tile(pd.read_csv(path, sep="\t", index_col=0).to_numpy().T, (2, 1))
    rng = np.random.default_rng(0)
    counts = rng.poisson(profiles / profiles.sum(axis=1, keepdims=True) * molecule_count)
    counts = counts if amplification == 1 else rng.gamma(counts, amplification).round()
    for values in (counts, np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e4)):
        assert are_single_cells(values, pd.RangeIndex(5000)) == expected


def test_shallow_bulk_samples_load_with_the_proposed_options(cell_counts):
    with pytest.raises(InputError, match=r"bulk.*pseudobulk_by='sample', min_cells=1"):
        load_cohort(cell_counts.T)
    assert_sums(cell_counts.T, cell_counts.sort_index(), pseudobulk_by="sample", min_cells=1)
