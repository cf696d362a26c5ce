"""The elastic net as a scikit-learn feature selector."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from speciesbridge.errors import InputError, format_items
from speciesbridge.methods.brubaker.elastic_net.cross_validation import (
    FOLD_COUNT,
    Split,
    assign_subject_folds,
    cross_validate,
)


def _encode_response(y: np.ndarray) -> np.ndarray:
    labels, codes = np.unique(y, return_inverse=True)
    if len(labels) == 1:
        raise InputError(f"y contains one class only, {format_items(labels)}, so no gene can be selected.")
    if len(labels) == 2:
        return codes.astype(float)
    if isinstance(labels[0], str):
        raise InputError(f"y must contain two classes or numbers, but contains {format_items(labels)}.")
    return y.astype(float)


class ElasticNetSelector(SelectorMixin, BaseEstimator):
    """Select the genes of the elastic net with the minimum cross-validated error.

    The model is least squares, `RSS / 2n + lambda (l1_ratio |b| + (1 - l1_ratio) b² / 2)`, on genes that are
    standardized within each fold. The thread count follows BLAS's limit and does not affect the result.

    Parameters
    ----------
    l1_ratio : float
        The paper's α, above 0 and at most 1 (the lasso).
    cv : int, list or splitter
        A number of shuffled folds (leave-one-out if there are fewer samples), a list of (train, test) splits,
        or a scikit-learn splitter.
    random_state : int
        Seeds the folds when `cv` is a number.

    Attributes
    ----------
    lambdas_ : ndarray
        glmnet's grid: 100 penalties, from the smallest that selects no gene down to 0.01 of it.
    cv_error_ : ndarray
        By penalty, the mean squared error of all held-out samples.
    lambda_ : float
        The minimum-error penalty or, if that selects no gene, the largest that selects one.
    forced_ : bool
        Whether the minimum-error penalty selected no gene, which indicates that the genes do not predict `y`.
    coef_, intercept_ : ndarray, float
        The model at `lambda_`, fitted to all samples, in the units of `X`.

    Examples
    --------
    >>> import numpy as np
    >>> import speciesbridge as sb
    >>> X = np.random.default_rng(0).normal(size=(40, 50))
    >>> y = np.repeat([0, 1], 20)
    >>> X[:, 7] += 5 * y
    >>> selector = sb.ElasticNetSelector(l1_ratio=0.5).fit(X, y)
    >>> int(selector.coef_.argmax()), bool(selector.get_support()[7])
    (7, True)
    """

    def __init__(self, *, l1_ratio: float = 1.0, cv: Any = FOLD_COUNT, random_state: Any = 0) -> None:
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select among the columns of `X`.

        Parameters
        ----------
        X : array-like
            Samples by genes.
        y : array-like
            The response. Two classes become 0 and 1, in sorted order.
        groups : array-like
            By sample. Samples of one group share a fold.

        Returns
        -------
        ElasticNetSelector
            This selector, fitted.
        """
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        selection = cross_validate(X, _encode_response(y), self._build_splits(X, y, groups), self.l1_ratio)
        self.lambdas_, self.cv_error_ = selection.lambdas, selection.cv_error
        self.lambda_, self.forced_ = float(selection.lambdas[selection.lambda_index]), selection.is_forced
        self.coef_, self.intercept_ = selection.coef, selection.intercept
        return self

    def _build_splits(self, X: np.ndarray, y: np.ndarray, groups: Any) -> list[Split]:
        rows = np.arange(len(y))
        if groups is not None and np.shape(groups) != rows.shape:
            raise InputError(f"groups must contain one value for each of the {len(y)} samples.")
        if isinstance(self.cv, Integral):
            if int(self.cv) < 2:
                raise InputError(f"cv must be at least 2, not {self.cv}.")
            return assign_subject_folds(rows if groups is None else groups, self.random_state, int(self.cv))
        try:
            splits = [(rows[train], rows[test]) for train, test in check_cv(self.cv).split(X, y, groups)]
        except IndexError as error:
            raise InputError(f"A split in cv does not fit the {len(y)} samples: {error}.") from error
        if not splits or not all(len(train) and len(test) for train, test in splits):
            raise InputError("cv must give at least one split, each with training and test samples.")
        return splits

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.coef_ != 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
