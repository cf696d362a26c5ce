import numpy as np
import pytest

from speciesbridge.stats.matrices import compute_row_medians


@pytest.mark.parametrize("width", [1, 2, 7, 50, 1001, 1002])
def test_compute_row_medians_matches_numpy(width):
    values = np.random.default_rng(width).normal(size=(width, 9)).T
    np.testing.assert_allclose(compute_row_medians(values), np.median(values, axis=1), rtol=1e-12)
