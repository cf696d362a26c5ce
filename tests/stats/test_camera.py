from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from speciesbridge.stats.camera import estimate_inter_gene_correlation, run_camera_test

REFERENCES = Path(__file__).parent / "references"
GENES = pd.read_csv(REFERENCES / "camera_input.tsv", sep="\t")
EXPECTED = pd.read_csv(REFERENCES / "camera.tsv", sep="\t")
NUMBERS = np.arange(1, len(GENES) + 1)
MEMBERS = sparse.csr_array(
    np.array(
        [np.isin(NUMBERS, range(row.first, row.last + 1)) for row in EXPECTED.itertuples()], dtype=np.int32
    )
)


def get_signed_p(result):
    return np.sign(result.statistic) * result.p


def compute_residuals():
    values = GENES.filter(like="X").T
    return (values - values.groupby(np.repeat([0, 1], 4)).transform("mean")).to_numpy(copy=True)


@pytest.mark.parametrize("test", ["t", "ranks"])
def test_fixed_correlation_matches_camera_pr(test):
    result = run_camera_test(GENES["tied"].to_numpy(), MEMBERS, use_ranks=test == "ranks")
    np.testing.assert_allclose(get_signed_p(result), EXPECTED[f"{test}_fixed"], rtol=1e-8)
    np.testing.assert_array_equal(result.size, EXPECTED["last"] - EXPECTED["first"] + 1)


@pytest.mark.parametrize("test", ["t", "ranks"])
def test_correlation_by_set_matches_camera_pr(test):
    correlation = EXPECTED["correlation"].to_numpy()
    result = run_camera_test(GENES["tied"].to_numpy(), MEMBERS, correlation, use_ranks=test == "ranks")
    np.testing.assert_allclose(get_signed_p(result), EXPECTED[f"{test}_by_set"], rtol=1e-8)


def test_estimated_correlation_matches_camera():
    correlation = estimate_inter_gene_correlation(compute_residuals(), MEMBERS)
    np.testing.assert_allclose(correlation, EXPECTED["correlation"], atol=1e-6)
    result = run_camera_test(GENES["z"].to_numpy(), MEMBERS, correlation, df=6)
    np.testing.assert_allclose(get_signed_p(result), EXPECTED["camera"], rtol=1e-5)


def test_correlation_ignores_constant_genes():
    residuals = compute_residuals()
    residuals[:, [0, 99]] = 0
    correlation = estimate_inter_gene_correlation(residuals.astype(np.float32), MEMBERS)
    expected = np.corrcoef(residuals[:, 1:15].T)[np.triu_indices(14, 1)].mean()
    assert correlation[0] == pytest.approx(expected, rel=1e-4)
    assert correlation[-1] == 0


@pytest.mark.parametrize("use_ranks", [False, True])
def test_untestable_sets_have_p_of_one(use_ranks):
    members = sparse.csr_array(np.array([[0] * 6, [1] * 6, [1, 1, 1, 0, 0, 0]]))
    assert list(run_camera_test(np.arange(6), members, use_ranks=use_ranks).p == 1) == [True, True, False]
    assert (run_camera_test(np.full(6, 0.1), members, use_ranks=use_ranks).p == 1).all()
