from unittest.mock import patch

import numpy as np
import pytest

import speciesbridge as sb
from speciesbridge.signatures.fitting import fit_default_contrast
from speciesbridge.signatures.mapping import map_signature
from speciesbridge.workflows.alignment import align_to_target
from speciesbridge.workflows.comparison.options import CompareOptions

EFFECT = np.random.default_rng(1).normal(size=300)


def compute_pilot_curves(source, target, labeling_draw_count=1, **options):
    with patch("speciesbridge.workflows.comparison.pilot._LABELING_DRAW_COUNT", labeling_draw_count):
        pilot = sb.compare(source, target, pilot=True, permutations=20, resamples=0, **options).pilot
    assert (pilot.isna().any(axis=1) == (pilot["reason"] != "")).all()
    return pilot.set_index(["measure", "per_group"])


def test_refit_on_all_rows_of_a_counts_source_reproduces_the_point_estimate(mice, humans):
    signature = map_signature(fit_default_contrast(mice))
    assert signature.samples.trend
    (source,) = align_to_target([signature], humans, CompareOptions()).problem.sources
    refit = source.refit_samples(np.arange(len(mice.expression)))
    np.testing.assert_array_equal(refit.t, source.t)
    np.testing.assert_array_equal(refit.effect, source.effect)


def test_agreement_increases_with_group_size_as_spearman_brown_predicts(simulate_cohort):
    rng = np.random.default_rng(0)
    pilot = compute_pilot_curves(
        simulate_cohort(rng, 8, 8, EFFECT), simulate_cohort(rng, 12, 12, 2 * EFFECT), labeling_draw_count=4
    )["value"]
    assert pilot["signature_agreement"].is_monotonic_increasing
    assert pilot["balanced_accuracy", 8] > 0.9 and pilot["label_agreement", 4] > 0.9
    larger = compute_pilot_curves(
        simulate_cohort(rng, 32, 32, EFFECT), simulate_cohort(rng, 6, 6, EFFECT), unlabelled=True
    )["value"]
    assert pilot["signature_projected", 16] == pytest.approx(larger["signature_agreement", 16], abs=0.04)
    assert "balanced_accuracy" not in larger


@pytest.mark.parametrize("subject", [None, "animal"])
def test_null_effect_has_no_agreement_between_subsamples(simulate_cohort, subject):
    rng = np.random.default_rng(0)
    animal = np.arange(32) // 2 if subject else np.arange(32)
    source = simulate_cohort(rng, 16, 16, 0 * EFFECT, shift=rng.normal(size=(32, 300))[animal], animal=animal)
    pilot = compute_pilot_curves(source, simulate_cohort(rng, 6, 6, EFFECT), subject=subject)
    # A subsample's cosine with the full sample would be 0.7.
    assert pilot.loc["signature_agreement", "value"].abs().max() < 0.25


def test_unbalanced_source_reports_reasons_and_actual_group_sizes(simulate_cohort):
    rng = np.random.default_rng(0)
    pilot = compute_pilot_curves(simulate_cohort(rng, 6, 3, EFFECT), simulate_cohort(rng, 8, 8, EFFECT))
    assert pilot.loc[("label_agreement", 2), "reason"].endswith("need 4 animals in each group.")
    assert pilot.loc[("strength", 6), ["cases", "controls"]].tolist() == [6, 3]


def test_missing_pilot_table_error_names_the_option(comparison):
    with pytest.raises(sb.InputError, match="pilot=True"):
        _ = comparison.pilot
