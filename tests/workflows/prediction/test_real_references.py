"""Trauma in mice against trauma in people, with the controls of other studies as the reference."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared

import speciesbridge as sb

pytestmark = needs_shared


@cache
def load_shared(name, group=None):
    directory, where = SHARED / "cohorts" / name, group and {"group": group}
    return sb.load_cohort(directory / "expression.tsv.gz", samples=directory / "samples.tsv", where=where)


def load_frame(values):
    return sb.load_cohort(values.T, species="human")


@pytest.fixture(scope="module")
def mice():
    return load_shared("mouse_trauma_GSE7404")


@pytest.fixture(scope="module")
def blood():
    return load_shared("human_sepsis_GSE13904", "control").expression


@pytest.fixture(scope="module")
def compute_gain(mice):
    effects = sb.translate(load_shared("human_trauma_GSE36809")).genes["log2_fold_change"]
    signs = np.sign(effects) * (effects.abs() >= effects.abs().quantile(0.9))

    def compute_hit_rate(scores):
        top = scores.reindex(signs.index).abs().nlargest(200).index
        return (np.sign(scores[top]) == signs[top]).mean()

    genes = sb.translate(mice).genes
    baseline = compute_hit_rate(genes["log2_fold_change"] * np.sqrt(-np.log(genes["p_value"])))

    def compute_reference_gain(reference, expected_tissue=None, **options):
        result = sb.translate(mice, reference=reference, gene_sets="hallmark", **options)
        assert expected_tissue in (None, result.references["tissue"].item())
        return compute_hit_rate(result.genes["score"]) / baseline

    return compute_reference_gain


def test_same_tissue_raises_hit_rate(compute_gain, blood):
    assert compute_gain(load_frame(blood)) > 2


def test_wrong_tissue_is_refused_or_harmless(compute_gain):
    heart = load_shared("human_heart_dcm_GSE1145", "control")
    with pytest.raises(sb.InputError, match="different tissues"):
        compute_gain(heart)
    assert compute_gain(heart, cross_tissue=True) > 0.95
    assert compute_gain(load_frame(heart.expression - heart.expression.mean())) > 0.95


def test_centered_solid_tissues_are_unconfirmed_and_cost_under_five_percent_on_average(compute_gain):
    groups = {
        "human_t2d_GSE19420": "control",
        "human_rcc_GSE781": "control",
        "human_nafld_GSE135251": "case",
    }
    matrices = [load_shared(name, group).expression for name, group in groups.items()]
    references = [load_frame(values - values.mean()) for values in matrices]
    assert np.mean([compute_gain(reference, "unknown") for reference in references]) > 0.95


def test_source_without_levels_confirms_only_its_own_tissue(blood):
    source = load_shared("mouse_tb_GSE137092")
    solid_tissues = [load_shared(name, "control") for name in ("human_rcc_GSE781", "human_t2d_GSE19420")]
    result = sb.translate(source, reference=[load_frame(blood), *solid_tissues])
    assert result.references["tissue"].tolist() == ["same", "unknown", "unknown"]


def test_noise_is_harmless(compute_gain, blood):
    noise = np.random.default_rng(0).normal(blood.mean(), blood.std(), blood.shape)
    assert compute_gain(load_frame(pd.DataFrame(noise, blood.index, blood.columns))) > 0.95


def test_shuffled_gene_names_are_harmless(compute_gain, blood):
    shuffled = blood.set_axis(np.random.default_rng(0).permutation(blood.columns), axis=1)
    assert compute_gain(load_frame(shuffled), cross_tissue=True) > 0.95


def test_merged_studies_are_harmless(compute_gain, blood):
    other = load_shared("human_influenza_GSE30550", "control").expression
    assert compute_gain(load_frame(pd.concat([blood, other], join="inner"))) > 0.95
