"""Turn a model's leading subspace of logits towards another's, and refit everything else."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from ... import batteries
from ...core.arrays import Array
from ...released.hub import load_network
from ..shared.frames import Frame, fit_frame
from ..shared.roster import read, revisions, unembeddings
from ..summary import over_seeds
from ..sweep import Row, Study

PAIRS = {"gpt2": "distilgpt2", "pythia-160m": "pythia-70m", "SmolLM2-360M": "SmolLM2-135M"}


def profile(
    frame: Frame, basis: Array, z: Array, intercept: Array | None = None
) -> tuple[Array, Array, float]:
    """Fit the laws with coordinates `z` by laws in the span of `basis`, plus an intercept.

    The intercept is fitted too, unless it is given. Returns it, each context's KL, and the
    largest entry of the final gradient of their sum.
    """
    log_target = special.log_softmax((frame.centre + z @ frame.modes.T) / frame.roots, axis=1)
    target, scaled, n = np.exp(log_target), basis / frame.roots[:, None], len(z)
    size = n * basis.shape[1]
    free, base = intercept is None, frame.centre if intercept is None else intercept

    def unpack(x: Array) -> tuple[Array, Array]:
        shift = base + x[size:] / n**0.5 if free else base  # scaled so both parts curve alike
        logits = shift / frame.roots + x[:size].reshape(n, -1) @ scaled.T
        return shift, special.log_softmax(logits, axis=1)

    def loss(x: Array) -> tuple[float, Array]:
        fitted = unpack(x)[1]
        error = np.exp(fitted) - target
        shared = error.sum(axis=0) / frame.roots / n**0.5 if free else []
        return np.vdot(target, log_target - fitted), np.append(error @ scaled, shared)

    start = np.append(z @ frame.modes.T @ basis, np.zeros(len(base) * free))
    options = {"gtol": 1e-4, "ftol": 0, "maxiter": 2000}
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    shift, fitted = unpack(found.x)
    return shift, (target * (log_target - fitted)).sum(axis=1), float(np.abs(found.jac).max())


def _student_span(frame: Frame, name: str, cut: str, texts: list[str], device: str) -> Array:
    """The smaller model's whole weighted read-out, or its own leading modes."""
    network = load_network(name, device=device)
    if cut == "nearest":
        rows = unembeddings(network).double().numpy()[frame.tokens]
        return np.linalg.qr(frame.weighted(rows.T).T).Q
    if cut == "leading":
        return frame.modes_of(read(network, texts).log_probs)
    raise ValueError(f"cut is {cut!r}; choose nearest or leading")


@dataclass(frozen=True)
class Turn:
    """A teacher's leading subspace, the way from it to a student's, and contexts to test on."""

    frame: Frame
    start: Array
    """The principal vectors in the teacher's subspace."""
    angles: Array
    real: Array
    """The unit normals along which those vectors reach the student's span."""
    folds: list[Array]
    """Two folds of coordinates, each of which gives an intercept."""
    fresh: Array
    """The fold that gives the loss."""

    def normals(self, directions: Array) -> Array:
        """Orthonormal columns from some directions, orthogonal to the subspace and to a shift."""
        known = np.column_stack([self.frame.roots, self.start])
        return np.linalg.qr(np.column_stack([known, directions])).Q[:, known.shape[1] :]

    def row(self, normals: Array, fraction: float) -> Row:
        """The held-out loss, once every vector has turned by a fraction of its angle."""
        turned = fraction * self.angles
        basis = self.start * np.cos(turned) + normals * np.sin(turned)
        fits = [profile(self.frame, basis, z) for z in self.folds]
        tests = [profile(self.frame, basis, self.fresh, intercept) for intercept, _, _ in fits]
        losses = np.mean([each for _, each, _ in tests], axis=0)
        loss, margin = over_seeds(losses)
        return {
            "fraction": fraction,
            "squared_distance": np.square(np.sin(turned)).sum(),
            "loss": loss,
            "loss_margin": margin,
            "losses": losses,
            "gradient": max(size for _, _, size in fits + tests),
            "log_floor": _log_floor(self.frame, self.fresh),
        }


def prepare(teacher: str, cut: str, tokens: int, rank: int, fold: int, device: str) -> Turn:
    """Five folds of contexts give the frame, two give the intercept, and one gives the loss."""
    if teacher not in PAIRS:
        raise ValueError(f"teacher is {teacher!r}; choose from {', '.join(PAIRS)}")
    texts = batteries.natural(8 * fold)
    laws = read(load_network(teacher, device=device), texts).log_probs
    frame = fit_frame(laws[: 5 * fold], tokens, rank)
    *folds, fresh = np.split(frame.coordinates(laws[5 * fold :]), 3)
    span = _student_span(frame, PAIRS[teacher], cut, texts[: 5 * fold], device)
    left, cosines, right = np.linalg.svd(frame.modes.T @ span, False)
    start, angles = frame.modes @ left, np.arccos(np.minimum(cosines, 1))
    real = (span @ right.T - start * cosines) / np.sin(angles)
    return Turn(frame, start, angles, real, folds, fresh)


def run(
    *,
    teacher: str,
    cut: str,
    tokens: int,
    rank: int,
    fold: int,
    fractions: Sequence[float],
    seed: int,
    device: str,
) -> list[Row]:
    """The real path, and a control whose directions are Gaussian in the weighted coordinates."""
    turn = prepare(teacher, cut, tokens, rank, fold, device)
    noise = np.random.default_rng(seed).normal(size=turn.start.shape)
    return [
        {"path": path} | turn.row(normals, fraction)
        for path, normals in {"real": turn.real, "random": turn.normals(noise)}.items()
        for fraction in fractions
    ]


def _log_floor(frame: Frame, z: Array) -> float:
    return special.log_softmax((frame.centre + z @ frame.modes.T) / frame.roots, axis=1).min()


_LIVE = {"teacher": "gpt2", "cut": "leading", "tokens": 1000, "rank": 8, "fold": 12}

STUDY = Study(
    name="profiled-loss",
    run=run,
    settings={
        "tokens": 5000,
        "rank": 32,
        "fold": 100,
        "fractions": [0, 0.125, 0.25, 0.5, 1],
        "seed": 0,
    },
    jobs=[*({"teacher": t, "cut": cut} for cut in ("leading", "nearest") for t in PAIRS), _LIVE],
    live=_LIVE,
    keys=("teacher", "cut", "tokens", "path", "fraction"),
    revisions=revisions([*PAIRS, *PAIRS.values()]),
)
