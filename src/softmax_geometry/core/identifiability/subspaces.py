"""The part of a model that its predictions see: subspaces, effective complexity, minimal model."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ..arrays import Array
from ..cautions import UnmetHypothesis
from ..model import SoftmaxModel, tables
from ..rank import Span, gram, mean_row, orthonormal, quick_triangle, span, triangle


@dataclass(frozen=True)
class Subspaces:
    """:ref:`effective-subspaces`, each as orthonormal columns."""

    F: Array = field(repr=False)
    """The span of the embeddings."""
    G: Array = field(repr=False)
    """The span of the differences between unembeddings."""
    M: Array = field(repr=False)
    """The projection of G on F, which is the part of the embeddings that predictions see."""
    N: Array = field(repr=False)
    """The projection of F on G, which is the part of the unembeddings that does."""

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} {getattr(self, name).shape[1]}" for name in "FGMN")
        return f"<Subspaces of R^{len(self.F)} with dimensions {sizes}>"


class Factorisation:
    """The SVD of a model's centred logits, found from its two tables without forming them.

    With F the embeddings and G the centred unembeddings, the logits F Gᵀ have left singular
    vectors F @ read_f, right singular vectors G @ read_g and singular values `strengths`.
    `factors` are the triangles of F and G, and `spans` their spans, for a caller that has them.
    """

    def __init__(
        self,
        model: SoftmaxModel,
        rtol: float | None = None,
        factors: tuple[Array, Array] | None = None,
        spans: tuple[Span, Span] | None = None,
    ) -> None:
        self.f, self.g = tables(model, rtol)
        r_f, r_g = factors or (triangle(self.f.values), triangle(self.g.values, centre=True))
        self.span_f, self.span_g = spans or (span(self.f, factor=r_f), span(self.g, factor=r_g))
        # A coordinate in which f is zero, or g is constant, adds exactly nothing to the logits.
        live = (self.span_f.norms > 0) & (np.ptp(self.g.values, axis=0) > 0)
        f, g = self.span_f, self.span_g
        if not live.all():
            f = span(self.f._replace(values=self.f.values * live), factor=r_f * live)
            g = span(self.g._replace(values=self.g.values * live), factor=r_g * live)
        left, core, right = _paired_directions(f, g, live)
        u, self.strengths, vt = linalg.svd(core)
        self.read_f: Array = live[:, None] * (f.whitener @ left @ u)
        self.read_g: Array = live[:, None] * (g.whitener @ right @ vt.T)

    @cached_property
    def bases(self) -> tuple[Array, Array]:
        """Orthonormal bases of the subspaces F and G."""
        return orthonormal(self.span_f.loadings), orthonormal(self.span_g.loadings)

    def subspaces(self, rank: int | None = None) -> Subspaces:
        """The four subspaces, for the strongest `rank` directions or for all of them."""
        F, G = self.bases
        M = F @ orthonormal(F.T @ self.read_f[:, :rank])
        N = G @ orthonormal(G.T @ self.read_g[:, :rank])
        return Subspaces(F, G, M, N)


class Factored:
    """A model's two tables, and their factorisations. Each is computed once, when first needed."""

    def __init__(self, model: SoftmaxModel, rtol: float | None = None) -> None:
        self.model, self.rtol = model, rtol
        self.f, self.g = tables(model, rtol)

    @cached_property
    def centred_inputs(self) -> Array:
        """The triangle of the centred embeddings."""
        return triangle(self.f.values, centre=True)

    @cached_property
    def variation(self) -> Span:
        """The directions in which the embeddings vary."""
        return span(self.f, factor=self.centred_inputs)

    @cached_property
    def label_gram(self) -> Array:
        """The inner products of the centred columns of the unembeddings."""
        return gram(self.g.values, centre=True)

    @cached_property
    def _labels(self) -> Array:
        return quick_triangle(self.g.values, products=lambda: self.label_gram)

    @cached_property
    def label_span(self) -> Span:
        """The directions in which the unembeddings vary."""
        return span(self.g, factor=self._labels)

    @cached_property
    def logits(self) -> Factorisation:
        """The factorisation of the logits, centred over labels."""
        mean = np.sqrt(len(self.f.values)) * mean_row(self.f.values)
        inputs = triangle(np.vstack([self.centred_inputs, mean]))
        spans = span(self.f, factor=inputs), self.label_span
        return Factorisation(self.model, self.rtol, (inputs, self._labels), spans)

    @cached_property
    def centred_logits(self) -> Factorisation:
        """The factorisation of the logits, centred over inputs as well."""
        spans = self.variation, self.label_span
        return Factorisation(self.model, self.rtol, (self.centred_inputs, self._labels), spans)

    @property
    def spectrum(self) -> Array:
        """The variances of the logits, along the directions in which they vary."""
        return self.centred_logits.strengths**2 / len(self.f.values)

    @property
    def padded_spectrum(self) -> Array:
        """The same, with zeros up to the number of coordinates in which the embeddings vary."""
        varying = int(np.count_nonzero(np.ptp(self.f.values, axis=0)))
        return np.pad(self.spectrum, (0, varying - len(self.spectrum)))


def centred_factorisation(model: SoftmaxModel, rtol: float | None = None) -> Factorisation:
    """The factorisation of the logits, centred over inputs as well as over labels."""
    return Factored(model, rtol).centred_logits


def _paired_directions(f: Span, g: Span, live: NDArray[np.bool_]) -> tuple[Array, Array, Array]:
    """Drop the directions of F that are orthogonal to G within rounding, and the reverse.

    Returns (left, core, right) with orthonormal left and right, such that the product of the
    two loadings, f.loadings.T @ g.loadings, is left @ core @ right.T. Small singular values of
    that product are not evidence of rank: a weak embedding direction times a weak unembedding
    direction can be tiny and still certain. So the test is on the angles between F and G.
    """
    # Rescaling a coordinate of f and undoing it in g changes nothing. Make their sizes equal.
    size = (np.sqrt(f.norms[live]) * np.sqrt(g.norms[live]))[:, None]
    basis_f, tri_f = np.linalg.qr(f.loadings[live] / f.norms[live, None] * size)
    basis_g, tri_g = np.linalg.qr(g.loadings[live] / g.norms[live, None] * size)
    if not (np.diag(tri_f).all() and np.diag(tri_g).all()):
        raise UnmetHypothesis(
            "the coordinates' shares of the logits differ by more than float64 can hold: "
            "drop the coordinates whose share is negligible"
        )
    a, cosines, bt = linalg.svd(basis_f.T @ basis_g, full_matrices=False)
    b = bt.T
    # To first order, errors in a table tilt its principal vector by (threshold ÷ strength of
    # that vector), and only the tilt towards the other subspace's vector changes the cosine.
    u, v = basis_f @ a, basis_g @ b
    noise = np.full(len(cosines), len(size) * np.finfo(float).eps)
    for side, tri, own, towards in ((f, tri_f, a, v - u * cosines), (g, tri_g, b, u - v * cosines)):
        weakness = np.linalg.norm(linalg.solve_triangular(tri, own), axis=0)
        noise += side.rank.threshold * weakness * np.linalg.norm(size * towards, axis=0)
    keep = cosines > noise
    left, core_f = np.linalg.qr(tri_f.T @ a[:, keep])
    right, core_g = np.linalg.qr(tri_g.T @ b[:, keep])
    return left, core_f * cosines[keep] @ core_g.T, right


def effective_complexity(model: SoftmaxModel, *, rtol: float | None = None) -> int:
    r"""The dimension :math:`r = \dim\mathcal M`, which is also the rank of the log-odds.

    It depends on the predictions alone (:ref:`marconato-lemma-2`). Measured on a sample of
    inputs, it is a lower bound for its value on all inputs. Masked labels are left out.

    Parameters
    ----------
    model
        Any model.
    rtol
        The relative precision of the two tables; see :func:`numerical_rank`.

    Examples
    --------
    Two labels have one log-odds, however wide the model is:

    >>> rng = np.random.default_rng(0)
    >>> effective_complexity(SoftmaxModel(rng.normal(size=(50, 8)), rng.normal(size=(2, 8))))
    1
    """
    return len(Factorisation(model, rtol).strengths)


def subspaces(model: SoftmaxModel, *, rtol: float | None = None) -> Subspaces:
    r"""Bases of :math:`\mathcal F, \mathcal G, \mathcal M = P_{\mathcal F}\mathcal G` and
    :math:`\mathcal N = P_{\mathcal G}\mathcal F`.

    See :ref:`effective-subspaces`. The arguments are those of :func:`effective_complexity`.

    Examples
    --------
    >>> found = subspaces(SoftmaxModel([[1, 0], [2, 0]], [[0, 0], [1, 1]]))
    >>> found.N @ found.N.T
    array([[0.5, 0.5],
           [0.5, 0.5]])
    """
    return Factorisation(model, rtol).subspaces()


def minimal_model(model: SoftmaxModel, *, rtol: float | None = None) -> SoftmaxModel:
    r"""The narrowest model with the same predictions (:ref:`minimal-model`).

    If the logits, centred over labels, have the SVD :math:`U S V^\top`, the result has
    embeddings :math:`U S^{1/2}` and unembeddings :math:`V S^{1/2}`, strongest direction first.
    Its width is the effective complexity, plus one for the bias if a label is masked. The
    arguments are those of :func:`effective_complexity`.

    Examples
    --------
    >>> minimal_model(SoftmaxModel([[1, 5], [2, -3]], [[0, 7], [1, 7]]))
    <SoftmaxModel: 2 inputs, 2 labels, width 1>
    """
    parts = Factorisation(model, rtol)
    root = np.sqrt(parts.strengths)
    unembeddings = np.zeros((len(model.support), len(root)))
    unembeddings[model.support] = (parts.g.values - mean_row(parts.g.values)) @ parts.read_g * root
    mask = None if model.support.all() else np.where(model.support, 0.0, -np.inf)
    result = SoftmaxModel(
        parts.f.values @ parts.read_f * root, unembeddings, mask, labels=model.labels
    )
    # The logits keep the errors that they had, although the terms that sum to them are smaller.
    if len(root):
        terms = parts.span_f.norms * parts.span_g.norms * (np.ptp(parts.g.values, axis=0) > 0)
        growth = float(linalg.norm(terms) / linalg.norm(parts.strengths))
        f, g = (min(table.precision * max(growth, 1), 1e-2) for table in (parts.f, parts.g))
        result._precisions = f, g
    return result
