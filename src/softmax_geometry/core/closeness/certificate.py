"""What the logit distance guarantees about two models' embeddings, at any widths."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg

from ..arrays import Array, as_table, column_norms
from ..cautions import TooFewSamplesWarning, UnmetHypothesis, warn
from ..identifiability.subspaces import Factored
from ..limits import require_map
from ..model import SoftmaxModel
from ..pair import ModelPair
from ..rank import mean_row, orthonormal, span


@dataclass(frozen=True)
class Certificate:
    """Lower bounds from :ref:`spectral-certificate`. A bound that says nothing is 0."""

    rank: int
    """The number of directions in which the first model's logits vary."""
    mean: float
    """A bound on the mean of that many canonical correlations."""
    weighted: float
    """A bound on the share of the logits' variance that the other embedding explains, and on the
    mean of the squared correlations, weighted by the spectrum."""
    correlations: Array = field(repr=False)
    """Shape (rank,). A bound on each of them, decreasing."""
    spectrum: Array = field(repr=False)
    """Shape (rank,). The variances of the first model's logits, decreasing."""
    distance: float
    """The logit distance, centred over inputs."""

    @staticmethod
    def from_spectrum(spectrum: Any, distance: float) -> "Certificate":
        """The bounds from the variances and the distance alone. Zero variances are left out.

        Examples
        --------
        >>> Certificate.from_spectrum([3, 1], 1.0)
        Certificate(rank=2, mean=0.5, weighted=0.75, distance=1.0)
        """
        if np.ndim(spectrum) != 1:
            raise ValueError(
                f"spectrum must be a list of variances, but has shape {np.shape(spectrum)}"
            )
        values = as_table(np.reshape(spectrum, (-1, 1)), "spectrum").values[:, 0]
        if values.min() < 0 or not values.any() or not distance >= 0:
            raise ValueError(
                "spectrum and distance must not be negative, nor the spectrum all zero"
            )
        rising = np.sort(values[values > 0])
        tails, budget = np.cumsum(rising), distance**2
        bought = np.clip((budget - np.append(0, tails[:-1])) / rising, 0, 1)
        squares = np.maximum(1 - budget / tails[::-1], 0)
        return Certificate(
            rank=len(rising),
            mean=float(1 - bought.mean()),
            weighted=float(squares[0]),
            correlations=np.sqrt(squares),
            spectrum=rising[::-1],
            distance=float(distance),
        )


def _require_one_support(pair: ModelPair) -> None:
    if not pair.same_support:
        a, b = pair.models
        raise UnmetHypothesis(
            f"only one of the models masks label {(a.support != b.support).argmax()}, so their "
            "logit distance is infinite: mask it in both"
        )


def _require_varying_logits(model: Factored) -> None:
    if not len(model.spectrum):
        raise UnmetHypothesis(
            "a's logits vary in no direction, at the precision of its tables, so nothing can "
            "correlate; if they do vary, pass float64 tables",
            rtol_advice=" or a smaller rtol",
        )


def logit_basis(model: Factored) -> Array:
    """Orthonormal columns that span a model's logits, centred over inputs and over labels."""
    _require_varying_logits(model)
    centred = model.f.values - mean_row(model.f.values)
    return orthonormal(centred @ model.centred_logits.read_f)


def certify(a: SoftmaxModel, b: SoftmaxModel, *, rtol: float | None = None) -> Certificate:
    r"""Guarantee canonical correlations from the logit distance and one spectrum.

    The correlations :math:`\kappa_i` are between `a`'s centred logits and `b`'s embeddings, and
    satisfy :math:`\sum_i \mu_i (1 - \kappa_i^2) \le d_c^2` (:ref:`spectral-certificate`). The
    guarantee is for these inputs. :func:`logit_correlations` measures what it bounds. Compare both
    with the values for shuffled inputs, which a weak certificate can fall below.

    Parameters
    ----------
    a, b
        Models of any widths, on the same inputs and labels.
    rtol
        The relative precision of `a`'s tables; see :func:`numerical_rank`.

    Examples
    --------
    >>> g = [[0, 0], [1, 0], [0, 1]]
    >>> a = SoftmaxModel([[9, 1], [9, -1], [-9, 1], [-9, -1]], g)
    >>> b = SoftmaxModel([[9], [9], [-9], [-9]], [[0], [1], [0]])
    >>> round(certify(a, b).weighted, 3)
    0.988
    """
    return certificate_of(ModelPair.of(a, b, rtol))


def certificate_of(pair: ModelPair) -> Certificate:
    """:func:`certify`, from a pair's shared factorisations."""
    _require_one_support(pair)
    _require_varying_logits(pair.a)
    spectrum = pair.a.spectrum
    if not 0 < spectrum.max() < np.inf:
        raise UnmetHypothesis("the variance of a's logits is outside the range of float64")
    return Certificate.from_spectrum(spectrum, pair.centred_distance)


def logit_correlations(a: SoftmaxModel, embeddings: Any, *, rtol: float | None = None) -> Array:
    """The canonical correlations between a model's centred logits and some embeddings.

    They are what :func:`certify` bounds. There is one for each direction in which the logits
    vary, decreasing, with zeros if the embeddings have a lower rank. A direction of the
    embeddings that is below their precision is left out. If their model reads such a direction,
    the result can fall below the certificate: pass a smaller `rtol`.

    Parameters
    ----------
    a
        The model.
    embeddings
        Shape (n, any width): another model's, on the same inputs. Shuffle the rows for chance.
    rtol
        The relative precision of all the tables; see :func:`numerical_rank`.

    Warns
    -----
    TooFewSamplesWarning
        If the two ranks add to more than n − 1, which forces some correlations to 1.
    """
    first = logit_basis(Factored(a, rtol))
    other = as_table(embeddings, "embeddings").with_precision(rtol)
    if len(other.values) != (n := len(a.embeddings)):
        raise ValueError(f"a has {n} inputs, but embeddings has shape {other.values.shape}")
    second = orthonormal(
        (other.values - mean_row(other.values)) @ span(other, centre=True).whitener
    )
    if (forced := first.shape[1] + second.shape[1] - n + 1) > 0:
        warn(
            f"on only {n} inputs, at least {forced} correlations are forced to 1; use many more",
            TooFewSamplesWarning,
        )
    found = np.minimum(linalg.svdvals(first.T @ second), 1)
    return np.pad(found, (0, first.shape[1] - len(found)))


@dataclass(frozen=True)
class RelativeCertificate:
    """Lower bounds from :ref:`relative-certificate`. A bound that says nothing is 0."""

    rank: int
    """The number of directions in which the first model's logits vary."""
    mean: float
    """A bound on the mean of that many canonical correlations."""
    correlations: Array = field(repr=False)
    """Shape (rank,). A bound on each of them, decreasing."""
    errors: Array = field(repr=False)
    """Shape (rank,). The eigenvalues of Θ, increasing."""
    component_errors: Array = field(repr=False)
    """Shape (rank,). The diagonal of Θ. For each principal component of the logits, strongest
    first, the variance of the second model's error divided by the component's own."""


def certify_relative(
    a: SoftmaxModel, b: SoftmaxModel, *, rtol: float | None = None
) -> RelativeCertificate:
    r"""Guarantee canonical correlations from the error in each direction of the logits.

    The matrix :math:`\Theta` is the covariance of the difference of the logits, in coordinates
    that give `a`'s logits unit covariance. Its eigenvalues give :math:`\kappa_j^2 \ge 1 - \theta_j`
    (:ref:`relative-certificate`), for the correlations that :func:`logit_correlations` measures.
    These bounds are never below those of :func:`certify`, whose arguments these are. The
    guarantee is for these inputs, and no table of logits is formed.

    Examples
    --------
    The error in a strong direction hides from :func:`certify` that a weak one is kept:

    >>> f = np.array([[9, 1], [9, -1], [-9, 1], [-9, -1]])
    >>> g = [[1, 0], [-1, 0], [0, 1], [0, -1]]
    >>> a, b = SoftmaxModel(f, g), SoftmaxModel(f * [0.8, 0.9], g)
    >>> certify(a, b).correlations.round(3), certify_relative(a, b).correlations.round(3)
    (array([0.98, 0.  ]), array([0.995, 0.98 ]))
    """
    return relative_certificate_of(ModelPair.of(a, b, rtol))


def relative_certificate_of(pair: ModelPair) -> RelativeCertificate:
    """:func:`certify_relative`, from a pair's shared factorisations."""
    _require_one_support(pair)
    _require_varying_logits(pair.a)
    logits, width = pair.a.centred_logits, pair.a.f.values.shape[1]
    own, other = (side.f.values - mean_row(side.f.values) for side in (pair.a, pair.b))
    # The triangle of the unembeddings has their inner products, so it stands in for them.
    directions = pair.labels[:, :width] @ logits.read_g
    with np.errstate(over="ignore", invalid="ignore"):
        other_head = pair.labels[:, width:].T @ directions
        missed = own @ logits.read_f - other @ other_head / logits.strengths
        component_errors = np.square(missed).sum(axis=0)
    if not np.isfinite(component_errors.sum()):
        raise UnmetHypothesis(
            "the error of b's logits, relative to a's, is outside the range of float64"
        )
    errors = linalg.svdvals(missed)[::-1] ** 2
    correlations = np.sqrt(np.maximum(1 - errors, 0))
    return RelativeCertificate(
        rank=len(errors),
        mean=float(correlations.mean()),
        correlations=correlations,
        errors=errors,
        component_errors=component_errors,
    )


def whitening_of(model: Factored) -> Array:
    """Shape (labels, rank). The principal directions of the logits, each over its spread."""
    _require_varying_logits(model)
    directions = (model.g.values - mean_row(model.g.values)) @ model.centred_logits.read_g
    return directions / np.sqrt(model.spectrum)


@dataclass(frozen=True)
class Alignment:
    """What :func:`align` returns. Entry j of each list is for the first j + 1 `directions`."""

    map: Array = field(repr=False)
    """Shape (m_a, m_b). It carries `b`'s embeddings to `a`'s."""
    directions: Array = field(repr=False)
    """Shape (m_a, rank). The right singular vectors of `a`'s centred unembeddings."""
    errors: Array = field(repr=False)
    """The root mean square of what the map misses, along those directions."""
    bounds: Array = field(repr=False)
    """The logit distance over the last one's singular value. Only rounding can exceed it."""


def align(a: SoftmaxModel, b: SoftmaxModel, *, rtol: float | None = None) -> Alignment:
    r"""The map :math:`L = \bar G^+ \tilde{\bar G}` between embeddings, from unembeddings alone.

    No input is used to fit it. See :ref:`alignment-without-general-position`.

    Parameters
    ----------
    a, b
        Models of any widths, on the same inputs and labels.
    rtol
        The relative precision of `a`'s unembeddings; see :func:`numerical_rank`.

    Examples
    --------
    >>> align(SoftmaxModel([[2]], [[0], [1]]), SoftmaxModel([[1]], [[5], [7]])).map.round(9)
    array([[2.]])
    """
    return alignment_of(ModelPair.of(a, b, rtol))


def alignment_of(pair: ModelPair) -> Alignment:
    """:func:`align`, from a pair's shared factorisations."""
    require_map(*(model.embeddings.shape[1] for model in pair.models))
    directions, carry, errors, bounds = alignment_errors(pair)
    return Alignment(directions @ carry, directions, errors, bounds)


def alignment_errors(pair: ModelPair) -> tuple[Array, Array, Array, Array]:
    """The directions, the map in their coordinates, the errors and the bounds of :func:`align`."""
    _require_one_support(pair)
    a, b = pair.models
    joint = pair.labels
    width = a.embeddings.shape[1]
    rank = span(pair.a.g, factor=joint[:, :width]).rank.value
    left, values, right = linalg.svd(joint[:, :width], full_matrices=False)
    directions, values = right[:rank].T, values[:rank]
    carry = (left[:, :rank] / values).T @ joint[:, width:]
    missed = a.embeddings @ directions - b.embeddings @ carry.T
    errors = np.hypot.accumulate(column_norms(missed)) / np.sqrt(len(missed))
    return directions, carry, errors, pair.distance / values
