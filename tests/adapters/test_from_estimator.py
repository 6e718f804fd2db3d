"""scikit-learn's softmax classifiers become tables, and the others are refused."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import softmax_geometry as sg

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning"
)
X = np.random.default_rng(0).normal(size=(30, 4))
NAMES = np.array(["cat", "dog", "eel"])
Y = NAMES[X[:, :3].argmax(axis=1)]


def mlp(sizes=(5, 3), activation="relu"):
    return MLPClassifier(sizes, activation, max_iter=3, random_state=0)


def checked(estimator, inputs):
    model = sg.from_estimator(estimator, inputs)
    np.testing.assert_allclose(
        np.exp(model.log_probs()), estimator.predict_proba(inputs), atol=1e-6
    )
    return model


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("inputs", [X, X.astype("float32"), sparse.csr_matrix(X), X.tolist()])
@pytest.mark.parametrize(
    ("estimator", "width"),
    [
        (LogisticRegression(), 5),
        (LogisticRegression(fit_intercept=False), 4),
        (mlp(()), 5),
        *((mlp(activation=name), 4) for name in ("relu", "tanh", "logistic", "identity")),
    ],
)
def test_the_tables_rebuild_the_probabilities(estimator, width, inputs, classes):
    model = checked(estimator.fit(inputs, NAMES[X[:, :classes].argmax(axis=1)]), inputs)
    assert model.labels == tuple(NAMES[:classes]) and model.embeddings.shape == (30, width)
    assert model.unembeddings[0].any() == (classes == 3)  # two classes have the logits (0, z)


def test_pipelines_searches_frames_and_texts():
    inner = make_pipeline("passthrough", LogisticRegressionCV(Cs=2, cv=2))
    nested = make_pipeline(make_pipeline(StandardScaler()), inner).fit(3 * X, Y)
    np.testing.assert_allclose(checked(nested, 3 * X).embeddings[:, :4].std(axis=0), 1)
    checked(GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2).fit(X, Y), X)
    checked(LogisticRegression().fit(X, Y).sparsify(), X)

    frame = pd.DataFrame({"size": X[:, 0], "big": X[:, 1] > 0, "kind": Y})
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    checked(make_pipeline(columns, mlp()).fit(frame, Y), frame)
    checked(LogisticRegression().fit(frame[["size", "big"]], Y), frame[["size", "big"]])

    texts = [f"the {name} sat" for name in Y]
    words = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, Y)
    assert np.array_equal(
        checked(words, texts).embeddings, sg.from_estimator(words, iter(texts)).embeddings
    )


def test_opposite_binary_classifiers_are_far_apart():
    a, b = (sg.from_estimator(LogisticRegression().fit(X, s * X[:, 0] > 0), X) for s in (1, -1))
    assert sg.kl_divergence(a, b) > 0.5


class Sigmoids(LogisticRegression):
    def predict_proba(self, X):
        return self._predict_proba_lr(X)


@pytest.mark.parametrize(
    ("estimator", "target", "message"),
    [
        (RandomForestClassifier(2), Y, "no last linear layer"),
        (OneVsRestClassifier(LogisticRegression()), Y, "against the rest"),
        (Sigmoids(), Y, "off by .* against the rest"),
        (mlp(), X[:, :2] > 0, "multilabel"),
        (mlp(), np.zeros(30), "only one class"),
        (LinearSVC(), Y, "no probabilities"),
        (LinearRegression(), X[:, 0], "a regression"),
        (make_pipeline(StandardScaler()), Y, "predicts nothing"),
        (make_pipeline(StandardScaler(), LogisticRegression()), None, "not fitted"),
    ],
)
def test_refusals(estimator, target, message):
    with pytest.raises(ValueError, match=message):
        sg.from_estimator(estimator if target is None else estimator.fit(X, target), X)


def test_each_function_points_to_the_other():
    with pytest.raises(TypeError, match="use from_estimator"):
        sg.from_module(LogisticRegression(), X)
    with pytest.raises(TypeError, match="use from_module"):
        sg.from_estimator("gpt2", X)
