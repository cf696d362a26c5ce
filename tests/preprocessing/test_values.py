from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.stats import rankdata

from speciesbridge import InputError, load_cohort
from speciesbridge.preprocessing import normalization, sample_kernels
from speciesbridge.stats.matrices import compute_quantile

REFERENCES = Path(__file__).parent / "references"


def read_reference(name):
    return pd.read_csv(REFERENCES / f"{name}.tsv", sep="\t").to_numpy(dtype=float).T.copy()


@pytest.fixture(scope="module")
def proportions(mouse_genes):
    """True proportions of 3,000 genes in 8 replicate samples."""
    rng = np.random.default_rng(1)
    levels = np.exp(rng.normal(0, 2.5, (3000, 1)) + rng.normal(0, 0.2, (3000, 8)))
    return pd.DataFrame(levels / levels.sum(axis=0), mouse_genes[:3000]).add_prefix("s")


def simulate_counts(proportions, depth=1e7):
    return proportions.apply(lambda column: np.random.default_rng(0).poisson(column * depth)) * 1.0


def test_tmm_factors_and_log_cpm_match_edger():
    matrix = read_reference("counts")
    np.testing.assert_allclose(
        normalization.compute_tmm_factors(matrix), read_reference("factors")[0], rtol=1e-3
    )
    normalization.to_log_cpm(matrix)
    np.testing.assert_allclose(matrix[:, :60], read_reference("log_cpm"), atol=2e-3)


@pytest.mark.parametrize("seed", range(5))
def test_trim_mask_uses_mean_ranks_for_ties(seed):
    rng = np.random.default_rng(seed)
    for _ in range(50):
        values = np.append(rng.integers(0, 6, rng.integers(1, 30)), 3.0)
        positive = values[values > 0]
        trim_count, ranks = int(0.3 * len(positive)), rankdata(positive)
        kept = normalization._compute_trim_mask(values, len(values) - len(positive), 0.3)
        assert (
            kept[values > 0].tolist()
            == ((ranks >= trim_count + 1) & (ranks <= len(positive) - trim_count)).tolist()
        )
        assert not kept[values == 0].any()


@pytest.mark.parametrize("length", [1, 2, 7, 500])
@pytest.mark.parametrize("fraction", [0, 0.5, 0.75, 0.999, 1])
def test_quantile_matches_numpy(length, fraction):
    values = np.random.default_rng(length).normal(size=length).round(1)
    assert compute_quantile(values, fraction) == pytest.approx(np.quantile(values, fraction))


@pytest.mark.parametrize("thread_count", [1, 3])
def test_blockwise_kernels_match_numpy(thread_count, monkeypatch):
    monkeypatch.setattr("pyarrow.cpu_count", lambda: thread_count)
    monkeypatch.setattr(sample_kernels, "_BLOCK_VALUES", 100)
    rng = np.random.default_rng(0)
    matrix, columns = rng.normal(size=(50, 40)), rng.permutation(40)[:37]
    np.testing.assert_array_equal(sample_kernels.compute_extremes(matrix), [matrix.min(1), matrix.max(1)])
    np.testing.assert_allclose(sample_kernels.compute_sums(matrix), matrix.sum(axis=1))
    np.testing.assert_allclose(sample_kernels.compute_gene_sums(matrix), matrix.sum(axis=0))
    np.testing.assert_array_equal(sample_kernels.take_columns(matrix.copy(), columns), matrix[:, columns])


SCALES = {
    "counts": (simulate_counts, "counts"),
    "normalized counts": (lambda t: simulate_counts(t) * np.linspace(0.71, 1.33, 8), "counts"),
    "tpm": (lambda t: (t * 1e6).round(2), "linear"),
    "proportions": (lambda t: t, "linear"),
    "intensities": (lambda t: t * 1e7 + 30, "linear"),
    "background subtracted": (lambda t: t * 1e7 + np.random.default_rng(0).normal(0, 30, t.shape), "linear"),
    "log": (lambda t: np.log2(t * 1e6 + 1), "log2"),
    "log of proportions": (np.log2, "log2"),
    "log with a tiny pseudocount": (lambda t: np.log2(simulate_counts(t) + 1e-15), "log2"),
    "centered": (lambda t: np.log2(t).sub(np.log2(t).mean(axis=1), axis=0), "log2"),
    "z-scores": (lambda t: t.sub(t.mean(axis=1), axis=0).div(t.std(axis=1), axis=0), "zscore"),
}


@pytest.mark.parametrize("variant", SCALES)
def test_scale_is_detected(variant, proportions):
    transform, scale = SCALES[variant]
    frame = transform(proportions)
    cohort = load_cohort(frame, species="mouse")
    assert cohort.scale == scale
    assert np.isfinite(cohort.expression.to_numpy()).all()
    if scale == "zscore":
        np.testing.assert_array_equal(cohort.expression.T, frame)
    if variant in ("log", "log of proportions", "centered"):  # one offset by sample
        assert (cohort.expression.T - frame).std().max() < 1e-9
    has_depth = scale == "counts" or variant == "log with a tiny pseudocount"
    assert (cohort.library_size is not None) == has_depth


@pytest.mark.parametrize("variant", ["counts", "normalized counts", "tpm", "intensities"])
def test_normalization_removes_depth_and_composition_bias(variant, proportions):
    skewed = proportions.copy()
    skewed.iloc[:30, 4:] += 0.03  # a few genes take half of the library
    frame = SCALES[variant][0](
        skewed / skewed.sum() if variant != "intensities" else proportions
    ) * np.repeat([1, 4], 4)
    expression = load_cohort(frame, species="mouse").expression
    assert abs((expression[4:].mean() - expression[:4].mean()).median()) < 0.05


@pytest.mark.parametrize("scale", ["counts", "linear"])
def test_fold_changes_are_preserved_as_counts_or_linear(scale, proportions):
    expression = load_cohort(simulate_counts(proportions), species="mouse", scale=scale).expression
    abundant = proportions.index[proportions.min(axis=1) > 1e-4]
    error = expression[abundant].diff() - np.log2(proportions.T[abundant]).diff()
    assert np.median(error[1:].sub(error[1:].median(axis=1), axis=0).abs()) < 0.05


def test_expression_filter_keeps_group_specific_genes(proportions):
    frame = simulate_counts(proportions)
    frame.iloc[0], frame.iloc[1] = [0, 1, 0, 2, 0, 1, 1, 0], [0, 0, 0, 0, 0, 300, 400, 500]
    status = load_cohort(frame, species="mouse").features["status"]
    assert status.iloc[:2].tolist() == ["too weakly expressed", "kept"]


@pytest.mark.parametrize("shift", [-20, 5, 100, 1000])
def test_log_input_is_shift_equivariant(shift, logged):
    assert_frame_equal(load_cohort(logged + shift).expression - shift, load_cohort(logged).expression)


@pytest.mark.parametrize(
    "variant", ["counts", "normalized counts", "tpm", "background subtracted", "z-scores"]
)
@pytest.mark.parametrize("samples", [2, 8])
def test_result_is_invariant_to_sample_and_gene_order(variant, samples, proportions):
    frame = SCALES[variant][0](proportions).iloc[:, :samples]
    frame = frame.set_axis([*frame.index[:-50], *frame.index[:50]])  # duplicate genes
    expected = load_cohort(frame, species="mouse").expression
    shuffled = frame.sample(frac=1, random_state=samples).iloc[:, ::-1]
    assert_frame_equal(load_cohort(shuffled, species="mouse").expression[::-1], expected, rtol=1e-9)


def test_missing_values_are_imputed_or_filtered(logged):
    logged.iloc[0, 0] = logged.iloc[1, :2] = np.nan
    cohort = load_cohort(logged)
    first_gene = cohort.expression.iloc[:, 0]
    assert first_gene.iloc[0] == pytest.approx(first_gene.iloc[1:].median(), abs=0.1)
    assert cohort.features["status"].iloc[1] == "too many missing values"
    assert any("1 other gaps" in note for note in cohort.notes)


def test_imputed_count_is_scaled_by_depth(counts):
    frame, gene = counts * 1.0, counts.sum(axis=1).sort_values().index[250]
    frame.loc[gene, "m5"] = np.nan
    imputed = load_cohort(frame).expression[gene]
    assert imputed["m5"] == pytest.approx(imputed.drop("m5").median(), abs=0.2)


def set_cell(frame, value):
    frame = frame * 1.0
    frame.iloc[0, 1] = value
    return frame


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda c, v: c.assign(m2=0), "every value of 'm2' is zero"),
        (lambda c, v: set_cell(c.assign(m2=0), 1), "library of 'm2' is empty"),
        (lambda c, v: c.assign(m5=c["m2"]), "'m2' and 'm5' have identical values"),
        (lambda c, v: v.assign(m2=np.nan), "most values of 'm2' are missing"),
        (lambda c, v: set_cell(v, np.inf), "inf for gene .* in sample 'm2'"),
        (lambda c, v: set_cell(v, -np.inf), "log of zero"),
        (lambda c, v: set_cell(v, -999.5), "not on one scale.*'m2' range from -999"),
        (lambda c, v: v.assign(m2=c["m2"]), "not on one scale.*'m2'"),
        (lambda c, v: c.assign(m2=v["m2"]), "not on one scale.*'m2'"),
    ],
)
def test_invalid_sample_error_names_the_sample(corrupt, message, counts, logged):
    with pytest.raises(InputError, match=message):
        load_cohort(corrupt(counts, logged))


def test_samples_in_two_units_are_rejected(counts):
    with pytest.raises(InputError, match="listed twice"):
        load_cohort(counts.join((counts / 7.123).add_suffix("_fpkm")), columns="*")


def test_where_excludes_invalid_sample(counts):
    cohort = load_cohort(counts.assign(m2=0), where={"sample": "!m2"})
    assert_frame_equal(cohort.expression, load_cohort(counts.drop(columns="m2")).expression)


def test_explicit_scale_overrides_detection_and_is_validated(counts, logged):
    assert load_cohort(counts, scale="Linear").scale == "linear"
    with pytest.raises(InputError, match="cannot be a count"):
        load_cohort(logged - 5, scale="counts")
    with pytest.raises(InputError, match="must be one of 'counts'"):
        load_cohort(counts, scale="fpkm")
