from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from speciesbridge.stats.linear import fit_moderated_t
from speciesbridge.stats.matrices import find_varying_columns

LIMMA = pd.read_csv(Path(__file__).parent / "references" / "limma.tsv", sep="\t")
VALUES = LIMMA.iloc[:, :10].to_numpy().T
GROUP = np.tile([False, True], 5)
AGE = np.array([[31, 45, 52, 38, 60, 41, 29, 55, 47, 66]]).T


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain", {}),
        ("trend", {"trend": True}),
        ("age", {"covariates": AGE}),
        ("paired", {"subjects": np.repeat(np.arange(5), 2)}),
    ],
)
def test_moderated_t_matches_limma(name, options):
    fit = fit_moderated_t(VALUES, GROUP, **options)
    for column in ("effect", "t", "p"):
        assert_allclose(getattr(fit, column), LIMMA[f"{name}_{column}"], rtol=1e-6, atol=1e-12)


def test_technical_replicates_do_not_change_p_values():
    replicated = fit_moderated_t(
        np.repeat(VALUES, 3, axis=0), np.repeat(GROUP, 3), subjects=np.repeat(np.arange(10), 3)
    )
    assert_allclose(replicated.p, LIMMA["plain_p"], rtol=1e-6)


def test_partially_paired_design_controls_type_one_error():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(14), 4)
    is_case = np.where(subjects < 5, np.arange(56) % 2 == 0, subjects % 2 == 0)
    subject_effects = rng.normal(size=(14, 8000)) * rng.uniform(0, 3, 8000)
    values = subject_effects[subjects] + rng.normal(size=(56, 8000))
    assert 0.035 < (fit_moderated_t(values, is_case, subjects=subjects).p < 0.05).mean() < 0.07
    assert (fit_moderated_t(values, is_case).p < 0.05).mean() > 0.1


@pytest.mark.parametrize(
    "options", [{"predictor": np.ones(10)}, {"predictor": GROUP, "covariates": ~GROUP[:, None]}]
)
def test_nonestimable_predictor_has_p_value_one(options):
    assert (fit_moderated_t(VALUES, **options).p == 1).all()


def test_column_varies_if_any_one_row_differs():
    values = np.column_stack([np.full(4, 0.1), np.eye(4), np.zeros(4)])
    assert find_varying_columns(values).tolist() == [1, 2, 3, 4]
    assert find_varying_columns(values[:1]).tolist() == []
