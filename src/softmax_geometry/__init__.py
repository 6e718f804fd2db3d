"""What a softmax model's predictions fix about its representations.

Rows are samples, logs are natural, and arrays may be NumPy arrays, torch tensors or nested
lists. Importing this package loads NumPy and SciPy only.
"""

from importlib.metadata import version
from typing import TYPE_CHECKING

from . import _moved, bounds
from ._support.texts import read_texts
from .adapters import from_estimator, from_module
from .comparison import Comparison, compare
from .core.cautions import (
    PrecisionWarning,
    RankWarning,
    RevisionWarning,
    SoftmaxGeometryWarning,
    TooFewSamplesWarning,
    TruncationWarning,
    UnmetHypothesis,
)
from .core.closeness.certificate import (
    Alignment,
    Certificate,
    RelativeCertificate,
    align,
    certify,
    certify_relative,
    logit_correlations,
)
from .core.closeness.distances import kl_divergence, logit_distance
from .core.closeness.llv import LLVTerms, fg_dissimilarity, llv_distance, llv_sets, llv_terms
from .core.closeness.rep import RepDissimilarity, rep_dissimilarity
from .core.closeness.similarity import (
    canonical_correlations,
    linear_cka,
    mean_cca,
    svd_dissimilarity,
)
from .core.geometry.agreement import (
    Agreement,
    agreement_test,
    consensus,
    relational_agreement,
    resampled_agreements,
)
from .core.geometry.fisher_rao import anchor_features, fisher_rao_distances
from .core.geometry.laws import coarse_grain, first_byte_log_probs
from .core.geometry.output_fisher import output_fisher, output_fisher_product
from .core.geometry.rank_stability import RankCertificate, rank_certificate
from .core.identifiability.equivalence import Equivalence, find_equivalence
from .core.identifiability.linearity import (
    Parallelism,
    RelationalLinearity,
    parallelism,
    relational_linearity,
)
from .core.identifiability.recovery import from_log_probs
from .core.identifiability.subspaces import (
    Subspaces,
    effective_complexity,
    minimal_model,
    subspaces,
)
from .core.model import SoftmaxModel
from .core.rank import Rank, numerical_rank
from .released import ReleasedModel, load_model

__version__ = version("softmax-geometry")

__all__ = [
    "Agreement",
    "Alignment",
    "Certificate",
    "Comparison",
    "Equivalence",
    "LLVTerms",
    "Parallelism",
    "PrecisionWarning",
    "Rank",
    "RankCertificate",
    "RankWarning",
    "RelationalLinearity",
    "RelativeCertificate",
    "ReleasedModel",
    "RepDissimilarity",
    "RevisionWarning",
    "SoftmaxGeometryWarning",
    "SoftmaxModel",
    "Subspaces",
    "TooFewSamplesWarning",
    "TruncationWarning",
    "UnmetHypothesis",
    "agreement_test",
    "align",
    "anchor_features",
    "bounds",
    "canonical_correlations",
    "certify",
    "certify_relative",
    "coarse_grain",
    "compare",
    "consensus",
    "effective_complexity",
    "fg_dissimilarity",
    "find_equivalence",
    "first_byte_log_probs",
    "fisher_rao_distances",
    "from_estimator",
    "from_log_probs",
    "from_module",
    "kl_divergence",
    "linear_cka",
    "llv_distance",
    "llv_sets",
    "llv_terms",
    "load_model",
    "logit_correlations",
    "logit_distance",
    "mean_cca",
    "minimal_model",
    "numerical_rank",
    "output_fisher",
    "output_fisher_product",
    "parallelism",
    "rank_certificate",
    "read_texts",
    "relational_agreement",
    "relational_linearity",
    "rep_dissimilarity",
    "resampled_agreements",
    "subspaces",
    "svd_dissimilarity",
]

_moved.install()

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        return _moved.attribute(__name__, name)
