import numpy as np
import pytest
from scipy import special, stats

from speciesbridge.stats.hypergeometric import compute_overlap_p


@pytest.mark.parametrize("call_count", [0, 1, 40, 290, 300])
def test_overlap_p_matches_scipy_over_the_whole_support(call_count):
    sizes = np.array([5, 5, 40, 120, 299, 300])
    hits = np.linspace(np.maximum(sizes + call_count - 300, 0), np.minimum(sizes, call_count), 9).astype(int)
    for rows in (hits, hits[3]):
        p = compute_overlap_p(rows, sizes, call_count, special.gammaln(np.arange(1, 302)))
        np.testing.assert_allclose(p, stats.hypergeom.sf(rows - 1, 300, sizes, call_count), rtol=1e-9)
