"""A user's own classifier as a softmax model. Its library is imported only when one is given."""

import sys
from collections.abc import Iterable
from typing import Any

from ..core.model import SoftmaxModel


def from_module(module: Any, batches: Iterable[Any], *, head: Any = None) -> SoftmaxModel:
    """Run a PyTorch classifier, and return it as a softmax model.

    The embeddings are what the head receives, and the unembeddings are its weights, with its bias
    and any temperature or constant offset folded in (:ref:`softmax-form`). On every batch, these
    tables are checked against the module's own output, which may be logits, log-probabilities or
    probabilities, alone or in a tuple or dict.
    A head with one logit z gives two labels, with logits (0, z).

    The module runs in evaluation mode and without gradients, and is left as it was found.

    Parameters
    ----------
    module
        A ``torch.nn.Module`` that makes one prediction for each input.
    batches
        A ``DataLoader``, or any iterable of tensors, tuples or dicts. Labels among them are passed
        over, and the rest is moved to the module's device and type. Row i of the result is the
        i-th input, so a loader that shuffles or augments at random is refused. So is an item that
        may be either a label or an optional argument: use dicts with the arguments' names.
    head
        The ``torch.nn.Linear`` that gives the logits, or its name, such as ``"fc"``. By default it
        is the last one to run that explains the output. It is needed if the module returns more
        than its predictions and the head's input, unless they are named ``logits``.

    Warns
    -----
    SoftmaxGeometryWarning
        If the module returns one number with no sigmoid, which might be a regression's. If it
        rounds its output, as in half precision, enough to differ from the tables.

    Examples
    --------
    >>> import torch
    >>> layers = torch.nn.Linear(8, 4), torch.nn.ReLU(), torch.nn.Linear(4, 3)
    >>> from_module(torch.nn.Sequential(*layers), torch.ones(100, 8).split(32))
    <SoftmaxModel: 100 inputs, 3 labels, width 5>
    """
    torch = sys.modules.get("torch")  # a module can only exist if torch is already loaded
    if torch is None or not isinstance(module, torch.nn.Module):
        raise TypeError(
            f"module must be a torch.nn.Module, but is a {type(module).__name__}; for "
            "scikit-learn, use from_estimator"
        )
    from .modules import read_module

    return read_module(module, batches, head)


def from_estimator(estimator: Any, X: Any) -> SoftmaxModel:
    """A fitted scikit-learn classifier, on the inputs `X`, as a softmax model.

    The embeddings are the features of a ``LogisticRegression``, or the last hidden layer of an
    ``MLPClassifier``. Two classes get the logits (0, z). The tables are checked against
    ``predict_proba``, and what is not a softmax model is refused with the reason.

    Parameters
    ----------
    estimator
        One of those two, alone, at the end of a ``Pipeline``, or as the winner of a search such as
        ``GridSearchCV``. Its classes name the labels.
    X
        Whatever its ``predict_proba`` takes: an array, a sparse matrix, a data frame or texts.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = [[0, 1], [1, 1], [2, 0], [3, 0]]
    >>> model = from_estimator(LogisticRegression().fit(X, ["no", "no", "yes", "yes"]), X)
    >>> model, model.labels
    (<SoftmaxModel: 4 inputs, 2 labels, width 3>, ('no', 'yes'))
    """
    base = sys.modules.get("sklearn.base")
    if base is None or not isinstance(estimator, base.BaseEstimator):
        raise TypeError(
            f"estimator must be from scikit-learn, but is a {type(estimator).__name__}; for "
            "PyTorch, use from_module"
        )
    from .estimators import read_estimator

    return read_estimator(estimator, X)
