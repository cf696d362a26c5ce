"""Agreement of two effect vectors: cosine and sign agreement (Pounds 2011), Seok 2013 and Takao 2015."""

from typing import NamedTuple

import numpy as np

from speciesbridge.parallel import list_blocks
from speciesbridge.stats.gene_subset import GeneSubset
from speciesbridge.stats.ranksum import RankSum

_BLOCK_GENE_COUNT, _BLOCK_CONTRAST_COUNT = 1024, 256  # the effects of a block stay in cache
_WORD_BIT_COUNT = 64
_EPSILON = 1e-30


class PackedSigns(NamedTuple):
    """Bit masks in 64-bit words, with the genes along the last axis. An effect of 0 is in neither."""

    positive: np.ndarray
    negative: np.ndarray


def compute_cosine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine similarity along the last axis; 0 where either vector is 0."""
    squares = np.vecdot(first, first) * np.vecdot(second, second)
    return np.vecdot(first, second) / np.sqrt(squares + _EPSILON)


def compute_sign_agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The fraction of genes with equal signs minus the fraction with opposite signs."""
    return float(np.mean(np.sign(first) * np.sign(second)))


def compute_pearson(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's correlation coefficient of two vectors."""
    return float(compute_cosine(first - first.mean(), second - second.mean()))


def compute_spearman(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's rank correlation coefficient of two vectors."""
    # `RankSum` resolves values relative to the largest, so a monotone transform bounds that.
    ranks = RankSum(np.arcsinh(np.column_stack([first, second]))).ranks
    return compute_pearson(*ranks.T.astype(np.float64))


def select_seok_genes(target_effect: np.ndarray, target_q: np.ndarray) -> np.ndarray:
    """Seok's filter, on the target only: q < 0.001 and at least twofold."""
    return (target_q < 0.001) & (np.abs(target_effect) >= 1)


def select_takao_genes(
    source_effect: np.ndarray, source_p: np.ndarray, target_effect: np.ndarray, target_p: np.ndarray
) -> np.ndarray:
    """Takao's filter, on both cohorts: p < 0.05, fold change > 1.2 in the source and > 2 in the target."""
    passes_source = (source_p < 0.05) & (np.abs(source_effect) > np.log2(1.2))
    return passes_source & (target_p < 0.05) & (np.abs(target_effect) > 1)


def compute_permuted_signs(contrasts: np.ndarray, values: np.ndarray) -> PackedSigns:
    """Return the signs of `contrasts @ values`, which take 1/16 of the memory of that product."""
    half, is_odd = divmod(len(contrasts), 2)
    if not is_odd and np.allclose(contrasts[:half], -contrasts[: half - 1 : -1], rtol=0, atol=1e-7):
        # An exact test of pairs or of equal groups has each contrast's negative, in reverse order.
        positive, negative = _pack_signs(contrasts[:half], values)
        return PackedSigns(np.vstack([positive, negative[::-1]]), np.vstack([negative, positive[::-1]]))
    return _pack_signs(contrasts, values)


def _pack_signs(contrasts: np.ndarray, values: np.ndarray) -> PackedSigns:
    word_count = -(-values.shape[1] // _WORD_BIT_COUNT)
    masks = np.zeros((2, len(contrasts), 8 * word_count), np.uint8)
    for first_gene in range(0, values.shape[1], _BLOCK_GENE_COUNT):
        block = values[:, first_gene : first_gene + _BLOCK_GENE_COUNT]
        columns = np.s_[first_gene // 8 : (first_gene + block.shape[1] + 7) // 8]
        for rows in list_blocks(len(contrasts), _BLOCK_CONTRAST_COUNT):
            effects = contrasts[rows] @ block
            masks[0, rows, columns] = np.packbits(effects > 0, axis=1, bitorder="little")
            masks[1, rows, columns] = np.packbits(effects < 0, axis=1, bitorder="little")
    return PackedSigns(*masks.view(np.uint64))


def compute_permuted_sign_agreement(
    permuted: PackedSigns, columns: np.ndarray, fixed_effect: np.ndarray
) -> np.ndarray:
    """For each row of `permuted`, the sign agreement of the genes at `columns` with `fixed_effect`."""
    padded = np.zeros(_WORD_BIT_COUNT * permuted.positive.shape[1])
    padded[columns] = fixed_effect
    up, down = (np.packbits(mask, bitorder="little").view(np.uint64) for mask in (padded > 0, padded < 0))
    equal_count, opposite_count = (
        np.bitwise_count(permuted.positive & first | permuted.negative & second).sum(axis=1, dtype=np.int32)
        for first, second in ((up, down), (down, up))
    )
    return (equal_count - opposite_count) / len(columns)


def compute_contrast_cosines(
    first_contrasts: np.ndarray, second_contrasts: np.ndarray, first: GeneSubset, second: GeneSubset
) -> np.ndarray:
    """The cosine of two cohorts' effects for each pair of contrasts (rows), from their samples' products."""
    products = np.vecdot(first_contrasts.astype(float) @ first.multiply(second), second_contrasts)
    squares = first.compute_squared_norms(first_contrasts) * second.compute_squared_norms(second_contrasts)
    return products / np.sqrt(np.abs(squares) + _EPSILON)


def compute_permuted_cosines(
    contrasts: np.ndarray, permuted: GeneSubset, fixed_effect: np.ndarray
) -> np.ndarray:
    """The cosine of each contrast's effects with `fixed_effect`."""
    products = contrasts.astype(float) @ permuted.combine_genes(fixed_effect)
    squares = permuted.compute_squared_norms(contrasts) * (fixed_effect @ fixed_effect)
    return products / np.sqrt(np.abs(squares) + _EPSILON)
