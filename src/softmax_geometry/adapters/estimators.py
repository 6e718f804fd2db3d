"""Read f and g off a scikit-learn classifier."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..core.limits import require_memory
from ..core.model import SoftmaxModel

_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "identity": lambda z: z,
    "logistic": special.expit,
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
}
_ONE_VS_REST = "it fits each class against the rest, and normalised sigmoids are not a softmax"


def read_estimator(estimator: Any, X: Any) -> SoftmaxModel:
    """The work of `from_estimator`."""
    *transformers, classifier = _steps(estimator)
    _require_softmax(classifier)
    features = X = list(X) if isinstance(X, Iterator) else X
    own = estimator.predict_proba(X)  # first, as scikit-learn says best what is wrong with X
    for transformer in transformers:
        features = transformer.transform(features)

    embeddings, weight, bias = _tables(classifier, features)
    if len(weight) == 1:
        weight = np.concatenate([np.zeros_like(weight), weight])
        bias = None if bias is None else np.concatenate([np.zeros_like(bias), bias])
    labels = [str(label) for label in classifier.classes_]
    model = SoftmaxModel(embeddings, weight, bias, labels=labels)

    largest_term = np.abs(model.embeddings).max(axis=0) @ np.abs(model.unembeddings).max(axis=0)
    error = np.abs(np.exp(model.log_probs()) - own).max()
    if not error <= 16 * np.finfo(own.dtype).eps * (1 + largest_term):
        raise ValueError(
            f"this {type(classifier).__name__} is not a softmax model of its last layer: the "
            f"rebuilt probabilities are off by {error:.2g}. Perhaps {_ONE_VS_REST}"
        )
    return model


def _steps(estimator: Any) -> list[Any]:
    """What an input passes through, in order, however pipelines and searches are nested."""
    if isinstance(estimator, Pipeline):
        *before, last = (step for _, step in estimator.steps)
        return [step for step in before if hasattr(step, "transform")] + _steps(last)
    if hasattr(estimator, "best_estimator_"):
        return _steps(estimator.best_estimator_)
    return [estimator]


def _require_softmax(classifier: Any) -> None:
    name = type(classifier).__name__
    if not hasattr(classifier, "predict"):
        raise ValueError(f"a {name} predicts nothing: give a classifier")
    try:
        check_is_fitted(classifier)
    except NotFittedError as error:
        raise ValueError(f"this {name} is not fitted: call its fit first") from error
    if reason := _why_not_softmax(classifier):
        raise ValueError(
            f"this {name} is not a softmax model that can be read: {reason}. from_estimator takes "
            "a LogisticRegression or an MLPClassifier, with one label for each input"
        )


def _why_not_softmax(classifier: Any) -> str | None:
    if isinstance(classifier, LogisticRegression):
        return None
    if isinstance(classifier, MLPClassifier):
        if classifier.out_activation_ == "logistic" and classifier.n_outputs_ > 1:
            return "it is multilabel, with a sigmoid of its own for each label"
        return "it has seen only one class" if len(classifier.classes_) < 2 else None
    if isinstance(classifier, OneVsRestClassifier):
        return _ONE_VS_REST
    if is_regressor(classifier):
        return "it is a regression, which predicts no probabilities"
    if not hasattr(classifier, "predict_proba"):
        return "it predicts no probabilities"
    return "it has no last linear layer that is known to give its logits"


def _tables(classifier: Any, features: Any) -> tuple[Any, Any, Any]:
    """The embeddings, and the weight and bias of the last layer."""
    if not sparse.issparse(features):
        features = np.asarray(features)
    if features.dtype == object:  # from a data frame whose columns differ in type
        features = features.astype(np.float64)
    if isinstance(classifier, LogisticRegression):
        bias = classifier.intercept_ if classifier.fit_intercept else None
        return _dense(features), _dense(classifier.coef_), bias
    *hidden, (weight, bias) = zip(classifier.coefs_, classifier.intercepts_, strict=True)
    for matrix, offset in hidden:
        features = _ACTIVATIONS[classifier.activation](features @ matrix + offset)
    return _dense(features), weight.T, bias


def _dense(table: Any) -> Any:
    if not sparse.issparse(table):
        return table
    rows, columns = table.shape
    what = f"a sparse table of {rows:,} rows and {columns:,} features, written out in full,"
    require_memory(3 * rows * columns, what, "use fewer inputs or features")
    return table.toarray()
