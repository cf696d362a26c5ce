import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import enet_path
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

import speciesbridge
from speciesbridge import ElasticNetSelector, InputError
from speciesbridge.methods.brubaker.elastic_net import cross_validation, screening


def simulate_cohort(sample_count, gene_count, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(sample_count) % 2.0
    modules = rng.normal(size=(sample_count, 4)) @ rng.normal(size=(4, gene_count)) * 0.5
    effects = rng.normal(size=gene_count) * (rng.random(gene_count) < 0.1)
    values = modules + np.outer(y, effects) + rng.normal(size=(sample_count, gene_count))
    return values * rng.uniform(0.2, 3, gene_count) + rng.uniform(0, 12, gene_count), y


def standardize_columns(values, reference):
    return (values - reference.mean(axis=0)) / np.where(
        np.ptp(reference, axis=0) > 0, reference.std(axis=0), np.inf
    )


def compute_reference_cv_error(values, y, splits, lambdas, l1_ratio):
    errors = []
    for train, test in splits:
        x, mean = standardize_columns(values[train], values[train]), y[train].mean()
        coefs = np.zeros((x.shape[1], len(lambdas)))
        if np.ptp(y[train]):  # with one class, some scikit-learn versions reach max_iter
            settings = {"alphas": lambdas, "l1_ratio": l1_ratio, "tol": 1e-8, "max_iter": 10**6}
            coefs = enet_path(x, y[train] - mean, **settings)[1]
        errors.append(standardize_columns(values[test], values[train]) @ coefs + (mean - y[test])[:, None])
    return np.square(np.vstack(errors)).mean(axis=0)


def compute_max_kkt_violation(selector, values, y):
    """Return the largest KKT violation over all genes, relative to the L1 penalty."""
    residual = y - values @ selector.coef_ - selector.intercept_
    coef = selector.coef_ * values.std(axis=0)
    l1 = selector.lambda_ * selector.l1_ratio
    scaled_gradient = (
        standardize_columns(values, values).T @ residual / len(y) - (selector.lambda_ - l1) * coef
    ) / l1
    assert residual.mean() == pytest.approx(0, abs=1e-9)
    return np.where(coef != 0, np.abs(scaled_gradient - np.sign(coef)), np.abs(scaled_gradient) - 1).max()


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0.1, 0.01])
@pytest.mark.parametrize("shape", [(6, 3000), (33, 5000), (150, 2500), (80, 3)])
def test_solution_satisfies_kkt_conditions(shape, l1_ratio):
    values, y = simulate_cohort(*shape)
    assert compute_max_kkt_violation(ElasticNetSelector(l1_ratio=l1_ratio).fit(values, y), values, y) < 5e-4


@pytest.mark.parametrize("seed", range(24))
def test_ill_conditioned_solution_satisfies_kkt_conditions(seed):
    rng = np.random.default_rng(seed)
    values, y = simulate_cohort(rng.integers(4, 40), rng.integers(20, 300), seed)
    values = [
        rng.poisson(0.15, values.shape).astype(float),
        values + 30 * y[:, None],
        values + 10 * rng.normal(size=(len(y), 1)),
        values * np.where(np.arange(len(y)) == 0, 100, 1)[:, None],
    ][seed % 4]
    selector = ElasticNetSelector(l1_ratio=rng.choice([1, 0.7, 0.1])).fit(values, y)
    assert compute_max_kkt_violation(selector, values, y) < 5e-3


@pytest.mark.parametrize("disable_strong_rule", [False, True])
@pytest.mark.parametrize("l1_ratio", [1, 0.3])
def test_every_fold_and_penalty_satisfies_kkt_conditions(monkeypatch, l1_ratio, disable_strong_rule):
    """With the strong rule disabled, the safe bound and the KKT check must find every active gene."""
    values, y = simulate_cohort(90, 1500)
    enforce_kkt, screen_genes, violations = (
        cross_validation._FoldSolver.enforce_kkt,
        screening.screen_genes,
        [],
    )

    def enforce_and_record_kkt(fold, block):
        enforce_kkt(fold, block)
        genes = (fold.x.astype(float) - fold.center[:, None]) * fold.scale[:, None]
        coefs = np.zeros((len(block.l1), len(genes)))
        coefs[:, fold.genes] = fold.coefs[2:]
        gradients = ((fold.y - coefs @ genes) * fold.weights) @ genes.T
        scaled_gradients = gradients / block.l1[:, None] - block.l2_per_l1 * coefs
        violations.extend(
            np.where(coefs != 0, np.abs(scaled_gradients - np.sign(coefs)), np.abs(scaled_gradients) - 1).max(
                axis=1
            )
        )

    def screen_without_strong_rule(previous, current, step_ratio, threshold, excluded):
        return screen_genes(previous, current, step_ratio, threshold if step_ratio < 0 else 1e9, excluded)

    monkeypatch.setattr(cross_validation._FoldSolver, "enforce_kkt", enforce_and_record_kkt)
    if disable_strong_rule:
        monkeypatch.setattr(screening, "screen_genes", screen_without_strong_rule)
    cross_validation.cross_validate(values, y, list(KFold(3).split(y)), l1_ratio, tolerance=1e-4)
    assert len(violations) > 400
    assert max(violations) < 1e-3


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0.1])
@pytest.mark.parametrize("shape", [(8, 200), (32, 120), (120, 30)])
def test_cv_error_and_coefficients_match_scikit_learn(shape, l1_ratio):
    values, y = simulate_cohort(*shape, seed=1)
    splits = list(KFold(4).split(y))
    selector = ElasticNetSelector(l1_ratio=l1_ratio, cv=splits).fit(values, y)
    x = standardize_columns(values, values)
    max_lambda = np.abs(x.T @ y).max() / len(y) / l1_ratio
    assert selector.lambdas_ == pytest.approx(np.geomspace(max_lambda, max_lambda / 100, 100))
    expected = compute_reference_cv_error(values, y, splits, selector.lambdas_, l1_ratio)
    assert selector.cv_error_ == pytest.approx(expected, rel=1e-2)
    precise = cross_validation.cross_validate(values, y, splits, l1_ratio, tolerance=1e-5)
    assert precise.cv_error == pytest.approx(expected, rel=1e-3)
    assert selector.lambda_ == selector.lambdas_[max(selector.cv_error_.argmin(), 1)]
    coef = enet_path(x, y - y.mean(), alphas=[selector.lambda_], l1_ratio=l1_ratio, tol=1e-12, max_iter=10**6)
    assert selector.coef_ * values.std(axis=0) == pytest.approx(coef[1][:, 0], abs=1e-4)
    assert np.array_equal(selector.get_support(), coef[1][:, 0] != 0)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_fit_handles_duplicate_genes_constant_genes_and_single_class_folds(l1_ratio):
    values, y = simulate_cohort(24, 60)
    single_sample_gene = np.where(np.arange(24) == 5, 7.3, 0.1)
    values = np.column_stack([values, values, np.full(24, 0.1), single_sample_gene])
    cases, controls = np.flatnonzero(y == 1), np.flatnonzero(y == 0)
    splits = [*KFold(3).split(y), (cases, controls), (np.r_[cases, controls[3:]], controls[:3])]
    selector = ElasticNetSelector(l1_ratio=l1_ratio, cv=splits).fit(values, y)
    expected = compute_reference_cv_error(values, y, splits, selector.lambdas_, l1_ratio)
    assert selector.cv_error_ == pytest.approx(expected, rel=5e-3)
    assert compute_max_kkt_violation(selector, values, y) < 5e-4
    assert selector.coef_[-2] == 0
    if l1_ratio < 1:
        assert selector.coef_[:60] == pytest.approx(selector.coef_[60:120], abs=1e-4)


def test_split_may_repeat_and_omit_samples():
    values, y = simulate_cohort(30, 80)
    splits = [(np.r_[0:15, 0:6], np.arange(20, 30))]
    selector = ElasticNetSelector(cv=splits).fit(values, y)
    assert selector.cv_error_ == pytest.approx(
        compute_reference_cv_error(values, y, splits, selector.lambdas_, 1), rel=5e-3
    )


def test_default_cv_is_leave_one_out_under_ten_samples():
    values, y = simulate_cohort(7, 100)
    default, explicit = (
        ElasticNetSelector().fit(values, y),
        ElasticNetSelector(cv=LeaveOneOut()).fit(values, y),
    )
    assert default.cv_error_ == pytest.approx(explicit.cv_error_)


def test_default_cv_with_groups_matches_group_k_fold():
    values, y = simulate_cohort(8, 100)
    values, y, groups = np.tile(values, (3, 1)), np.tile(y, 3), np.tile(list("abcdefgh"), 3)
    default = ElasticNetSelector().fit(values, y, groups)
    explicit = ElasticNetSelector(cv=GroupKFold(8)).fit(values, y, groups)
    assert default.cv_error_ == pytest.approx(explicit.cv_error_)


def test_empty_optimal_model_forces_largest_nonempty_penalty():
    y = np.array([0, 1] * 4)
    values = (y * np.repeat([1.0, -0.5], 4))[:, None]  # the effect has opposite signs in the two folds
    selector = ElasticNetSelector(cv=KFold(2)).fit(values, y)
    assert selector.forced_
    assert selector.lambda_ == selector.lambdas_[1]
    assert selector.get_support().all()
    assert not ElasticNetSelector().fit(*simulate_cohort(60, 200)).forced_


def test_fit_is_independent_of_thread_count():
    values, y = simulate_cohort(110, 10_000)
    fits = []
    for thread_count in (1, 3):
        with threadpool_limits(thread_count):
            fits.append(ElasticNetSelector(l1_ratio=0.5).fit(values, y))
    assert np.array_equal(fits[0].cv_error_, fits[1].cv_error_)
    assert np.array_equal(fits[0].coef_, fits[1].coef_)


def test_fit_accepts_data_frame_and_string_labels():
    values, y = simulate_cohort(30, 50)
    table = pd.DataFrame(values).add_prefix("G")
    named = ElasticNetSelector().fit(table, np.where(y == 1, "sick", "healthy"))
    assert np.array_equal(named.coef_, ElasticNetSelector().fit(values, y).coef_)
    assert list(named.get_feature_names_out()) == list(table.columns[named.coef_ != 0])


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"l1_ratio": 0}, [0, 1] * 3, "l1_ratio .* must be above 0"),
        ({"l1_ratio": "1"}, [0, 1] * 3, "l1_ratio .* must be above 0"),
        ({"cv": 1}, [0, 1] * 3, "at least 2"),
        ({"cv": [([0, 9], [1])]}, [0, 1] * 3, "does not fit the 6 samples"),
        ({"cv": []}, [0, 1] * 3, "at least one split"),
        ({}, [1] * 6, "one class only"),
        ({}, list("abcabc"), "two classes or numbers"),
    ],
)
def test_invalid_input_raises_input_error(options, y, message):
    with pytest.raises(InputError, match=message):
        ElasticNetSelector(**options).fit(simulate_cohort(6, 5)[0], y)


def test_constant_matrix_raises_input_error():
    with pytest.raises(InputError, match="No gene varies"):
        ElasticNetSelector().fit(np.full((6, 4), 0.1), [0, 1] * 3)


def test_selector_passes_scikit_learn_estimator_checks():
    check_estimator(ElasticNetSelector(), on_skip=None)


def run_in_new_process(statement, environment):
    """Return the number of numba cache misses of the solver's kernels, and their distinct cache paths."""
    script = (
        "import numpy\n"
        "from speciesbridge.methods.brubaker.elastic_net import cross_validation, descent, screening\n"
        "from speciesbridge.methods.brubaker.elastic_net.standardization import standardize_folds\n"
        f"{statement}\n"
        "kernels = descent.solve_path, screening.screen_genes, screening.compute_covariances\n"
        "kernels += (standardize_folds,)\n"
        "print(sum(len(k.stats.cache_misses) for k in kernels), *{k.stats.cache_path for k in kernels})"
    )
    command = [sys.executable, "-W", "error", "-c", script]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout.split()


def test_new_process_reuses_numba_cache():
    ElasticNetSelector().fit(*simulate_cohort(6, 50))
    statement = (
        "y = numpy.array([0.0, 1, 0, 1]); splits = [(numpy.arange(2), numpy.arange(2, 4))]\n"
        "assert cross_validation.cross_validate(y[:, None], y, splits, 1.0).coef[0] > 0"
    )
    assert run_in_new_process(statement, os.environ)[0] == "0"


def test_kernels_compile_without_writable_cache_directory(tmp_path):
    package_directory = tmp_path / "speciesbridge"
    shutil.copytree(
        Path(speciesbridge.__file__).parent, package_directory, ignore=shutil.ignore_patterns("__pycache__")
    )
    cache_path = package_directory / "methods" / "brubaker" / "elastic_net" / "__pycache__"
    cache_path.touch()  # a file at the directory path blocks writes even for root
    cache_variables = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(cache_path))
    # Every kernel has the same decorator, so the one that is quickest to compile is called.
    statement = (
        "gradients = numpy.array([0, 2], 'f4')\n"
        "assert screening.screen_genes(gradients, gradients, 0.0, 1.0, numpy.arange(0)).tolist() == [1]"
    )
    environment = {**os.environ, **cache_variables, "PYTHONPATH": str(tmp_path)}
    assert run_in_new_process(statement, environment) == ["1", "None"]
