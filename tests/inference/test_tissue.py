"""The tissue check, on simulated marker levels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import speciesbridge as sb
from speciesbridge.genes.tissue_markers import LEUKOCYTE_TISSUE, load_tissue_markers
from speciesbridge.inference.tissue import check_tissue
from speciesbridge.report.check_messages.verdict import describe_check

MARKERS = load_tissue_markers("human")
SAMPLE_COUNT = 8


def get_markers(tissue):
    return MARKERS.loc[MARKERS["tissue"] == tissue, "human"].tolist()


def build_cohort(levels_by_tissue, *, seed=0, baseline=1.0, gene_count=1000):
    """Background genes have levels 2 to 12, and the markers of other tissues `baseline`. Zeros are exact."""
    rng = np.random.default_rng(seed)
    background = pd.Series(np.linspace(2, 12, gene_count)).rename(lambda index: f"GENE{index}")
    levels = pd.concat([background, pd.Series(baseline, MARKERS["human"])])
    for tissue, level in levels_by_tissue.items():
        levels[get_markers(tissue)] = level
    noise = rng.normal(0, 0.2, (SAMPLE_COUNT, len(levels))) * (levels > 0).to_numpy()
    expression = pd.DataFrame(levels.to_numpy() + noise, columns=levels.index).rename(index=str)
    samples = pd.DataFrame({"group": ["control", "case"] * (SAMPLE_COUNT // 2)}, expression.index)
    return sb.Cohort(expression, samples, species="human", name=f"cohort{seed}")


def center_genes(cohort):
    return replace(cohort, expression=cohort.expression - cohort.expression.mean())


@pytest.mark.parametrize("species", ["mouse", "rat", "pig", "dog", "macaque"])
def test_mammals_have_most_markers(species):
    assert load_tissue_markers(species)["human"].nunique() > 0.7 * len(MARKERS)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ({"kidney": 14}, {"intestine": 14}, True),
        ({"kidney": 14}, {"kidney": 13}, False),
        ({"heart": 14, "skeletal muscle": 9}, {"skeletal muscle": 14, "heart": 9}, True),
        ({"lung": 15, LEUKOCYTE_TISSUE: 13}, {LEUKOCYTE_TISSUE: 14}, True),
        ({"liver": 14}, {}, True),
        ({"liver": 14}, {"liver": 9}, False),  # a culture with reduced marker levels
        ({"skeletal muscle": 15, "synovium or cartilage": 13}, {"synovium or cartilage": 14}, False),
    ],
)
def test_markers_decide_on_a_small_platform(source, target, expected):
    source, target = build_cohort(source), build_cohort(target, seed=1)
    for first, second in ((source, target), (target, source)):
        assert check_tissue(sb.fit_signature(first), second).passed != expected
        assert check_tissue(sb.fit_signature(first), second, cross_tissue=True).passed


@pytest.mark.parametrize("tissue", ["kidney", "liver"])
def test_zero_counts_reveal_the_tissue_of_either_centered_side(tissue):
    kidney, centered = (
        build_cohort({"kidney": 14}),
        center_genes(build_cohort({tissue: 14}, seed=1, baseline=0.0)),
    )
    assert check_tissue(sb.fit_signature(kidney), centered).passed == (tissue == "kidney")
    assert check_tissue(sb.fit_signature(centered), kidney).passed == (tissue == "kidney")


@pytest.mark.parametrize("tissue", ["liver", LEUKOCYTE_TISSUE])
def test_leukocytes_in_a_centered_solid_tissue_do_not_confirm_blood(tissue):
    source = build_cohort({tissue: 14}, gene_count=2000)
    target = build_cohort({"liver": 14, LEUKOCYTE_TISSUE: 5}, seed=1, baseline=0.0, gene_count=2000)
    check = check_tissue(sb.fit_signature(source), center_genes(target))
    assert check.details["is_confirmed"] == (tissue == "liver")


def test_message_names_the_tissues_and_markers():
    check = check_tissue(sb.fit_signature(build_cohort({"kidney": 14})), build_cohort({"liver": 14}, seed=1))
    reason = describe_check(check)[0]
    assert "kidney in cohort0 and liver in the target" in reason
    assert set(check.details["source_genes"]) < set(get_markers("kidney"))
    assert ", ".join(check.details["target_genes"]) + " in the target" in reason
