import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from speciesbridge.stats.gene_subset import GeneSubset


def test_products_match_those_of_a_copy():
    rng = np.random.default_rng(0)
    first, second = (GeneSubset(rng.normal(size=(3000, n)), rng.permutation(3000)[:2500]) for n in (4, 7))
    values, weights = first.matrix[first.rows], rng.normal(size=(3, 2500))
    members = sparse.csr_array(rng.random((5, 2500)) < 0.1)
    assert_allclose(first.gram, values.T @ values)
    assert_allclose(first.combine_samples(weights[0, :4]), values @ weights[0, :4])
    assert_allclose(first.combine_genes(weights), weights @ values)
    assert_allclose(first.combine_genes(weights[0]), weights[0] @ values)
    assert_allclose(first.sum_sets(members, weights[0]).T, members.toarray() * weights[0] @ values)
    assert_allclose(first.multiply(second), values.T @ second.matrix[second.rows])
    assert_allclose(second.multiply(first), first.multiply(second).T)
