"""Are a model's log-odds after a query affine in its log-odds before it, for unseen subjects?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold

from ...core.arrays import Array
from ...core.rank import triangle
from ...released.hub import Network, load_network
from ...released.layers import states
from ...released.tokens import token_bytes
from ..shared.roster import revisions, unembeddings
from ..summary import over_clusters
from ..sweep import Row, Study
from .subjects import FRAMES, Relation, relation, whole_words

LEADING = 50


def _embeddings(network: Network, found: Relation) -> tuple[Array, Array]:
    """The embeddings at the end of each context, and at the end of its query."""
    heads = network.tokenizer(found.contexts)["input_ids"]
    query = network.tokenizer(found.query)["input_ids"]
    rows = states(network.module, [head + query for head in heads], 0)[1]
    before, after = ([row[end].numpy() for row in rows] for end in (-1 - len(query), -1))
    return np.array(before, dtype=float), np.array(after, dtype=float)


def ridge(x: Array, y: Array) -> Any:
    """A ridge regression whose penalty is chosen by leaving out one training subject at a time."""
    return RidgeCV(np.geomspace(1e-5, 1e3, 17) * x.var(axis=0).sum()).fit(x, y)


def _r2(missed: Array, y: Array) -> Row:
    squares = np.column_stack([np.square(table).sum(axis=1) for table in (missed, y - y.mean(0))])
    found = over_clusters(squares, None, lambda s: 1 - s[:, 0].sum() / s[:, 1].sum())
    return {"r2": found.value, "low": found.low, "high": found.high}


def _folds(n: int) -> Any:
    return KFold(5, shuffle=True, random_state=0).split(np.arange(n))


def score(x: Array, y: Array, truth: Any) -> tuple[Row, list[Any]]:
    """Five-fold scores of y from x, from shuffled x and from its leading part, and the fits."""
    guess, shuffled, leading, fits, shares = *np.zeros((3, *y.shape)), [], []
    mixed = np.random.default_rng(0).permutation(x)
    for train, test in _folds(len(x)):
        fits.append(fit := ridge(x[train], y[train]))
        top = np.linalg.svd(x[train] - x[train].mean(0), False).Vh[:LEADING].T
        guess[test], shuffled[test] = (
            fit.predict(x[test]),
            ridge(mixed[train], y[train]).predict(mixed[test]),
        )
        leading[test] = ridge(x[train] @ top, y[train]).predict(x[test] @ top)
        shares.append(np.square(fit.coef_ @ top).sum() / np.square(fit.coef_).sum())
    reply = y.argmax(axis=1)
    return _r2(guess - y, y) | {
        "shuffled_r2": _r2(shuffled - y, y)["r2"],
        "leading_r2": _r2(leading - y, y)["r2"],
        "leading_share": np.mean(shares),
        "same_reply": np.mean(guess.argmax(axis=1) == reply),
        "shuffled_same_reply": np.mean(shuffled.argmax(axis=1) == reply),
        "right_reply": np.mean(reply == truth),
    }, fits


def _rms(table: Array) -> float:
    return float(np.sqrt(np.square(table).sum(axis=1).mean()))


def carry(fits: list[Any], x: Array, y: Array, other_x: Array, other_y: Array) -> Row:
    """Use one model's fits on another's held-out subjects, and take the terms of the bound."""
    own, carried = np.zeros((2, *y.shape))
    for fit, (_, test) in zip(fits, _folds(len(x)), strict=True):
        own[test], carried[test] = fit.predict(x[test]), fit.predict(other_x[test])
    missed = carried - other_y
    return {f"carried_{name}": value for name, value in _r2(missed, other_y).items()} | {
        "recentred_r2": _r2(missed - missed.mean(axis=0), other_y)["r2"],
        "residual": _rms(own - y),
        "carried_residual": _rms(missed),
        "spread": _rms(other_y - other_y.mean(axis=0)),
        "reply_gap": _rms(y - other_y),
        "read_gap": _rms(own - carried),
        "weight_norm": max(np.linalg.norm(fit.coef_, 2) for fit in fits),
    }


def own_relations(
    network: Network, names: Sequence[str], subjects: int
) -> dict[str, tuple[Relation, list[int]]]:
    """Some of the book's seven relations, each with the token of every right reply."""
    words = whole_words(token_bytes(network.tokenizer, len(network.labels)))
    found = {name: relation(name, list(words), subjects) for name in names}
    return {name: (each, [words[word] for word in each.answers]) for name, each in found.items()}


def fit_and_carry(
    networks: Mapping[str, Network], relations: Mapping[str, tuple[Relation, list[int]]]
) -> list[Row]:
    """Each model's own fits, and the first model's carried to each. They share a tokenizer."""
    heads, rows = [unembeddings(network).double().numpy() for network in networks.values()], []
    # One orthonormal basis for all the centred logits, in which a penalty ignores every gauge.
    factors = np.split(
        triangle(*heads, centre=True), np.cumsum([g.shape[1] for g in heads])[:-1], 1
    )
    width = heads[0].shape[1]  # the first model's logits lie in the first coordinates
    for name, (found, tokens) in relations.items():
        replies, truth = np.unique(tokens, return_inverse=True)
        seen: list[Any] = []
        for (model, network), g, factor in zip(networks.items(), heads, factors, strict=True):
            before, after = _embeddings(network, found)
            y = after @ (g[replies] - g[replies].mean(axis=0)).T
            row, fits = score(
                before @ triangle(factor).T if seen else before @ factor[:width].T,
                y,
                truth,
            )
            seen.append((fits, before @ factor.T, after @ factor.T, y))
            (fits, x0, q0, y0), (_, x, q, _) = seen[0], seen[-1]
            row |= carry(fits, x0[:, :width], y0, x[:, :width], y)
            row |= {"distance_before": _rms(x - x0), "distance_after": _rms(q - q0)}
            rows.append(
                {"model": model, "relation": name, "n": len(y), "replies": len(replies), **row}
            )
    return rows


def run(
    *, models: Sequence[str], relations: Sequence[str], subjects: int, device: str
) -> list[Row]:
    """Fit the book's own relations in some models that share a tokenizer."""
    networks = {name: load_network(name, device=device) for name in models}
    return fit_and_carry(networks, own_relations(networks[models[0]], relations, subjects))


_LIVE = {"models": ["distilgpt2"], "relations": ["country"], "subjects": 300}
_MODELS = (["gpt2", "distilgpt2"], ["SmolLM2-135M"])

STUDY = Study(
    name="relations",
    run=run,
    settings={"relations": list(FRAMES), "subjects": 1000},
    jobs=[*({"models": models} for models in _MODELS), _LIVE],
    live=_LIVE,
    keys=("subjects", "model", "relation"),
    revisions=revisions(name for models in _MODELS for name in models),
)
