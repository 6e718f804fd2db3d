"""What each line of a report is called, what it means, and which claim of the book it rests on."""

from typing import NamedTuple


class Item(NamedTuple):
    """The fixed words of one line."""

    title: str
    claim: str
    meaning: str


MEASURES = {
    "top1_agreement": Item(
        "Same top prediction",
        "softmax-form",
        "The share of inputs at which both models have the same likeliest label. In a tie, the "
        "first label counts.",
    ),
    "kl": Item(
        "KL from A to B",
        "nielsen25-theorem-3-1",
        "In nats, averaged over inputs. A small value guarantees nothing about the embeddings.",
    ),
    "head_and_body": Item(
        "KL by head and body",
        "softmax-form",
        "KL from A to B, and to A with only B's head, or only B's embeddings, swapped in. The "
        "parts need not add up. It presumes shared coordinates, as after quantising or "
        "fine-tuning, and means nothing for models that were trained apart.",
    ),
    "logit_distance": Item(
        "Logit distance",
        "nielsen26-logit-distance",
        "The root mean square distance between centred logits. It sums over labels, so it grows "
        "with their number.",
    ),
    "equivalent": Item(
        "Equivalent",
        "marconato-theorem-5",
        "Whether the predictions are equal up to rounding. If so, the parts of the embeddings "
        "that they see are linear images of each other.",
    ),
    "mean_cca": Item(
        "Mean canonical correlation",
        "canonical-correlations",
        "How well linear maps align the two embeddings. The null is the mean and range for "
        "shuffled inputs. The held-out value uses maps that were fitted on other inputs, and "
        "has a null of its own.",
    ),
    "cka": Item(
        "Linear CKA",
        "picozzi-proposition-1",
        "Whether the embeddings have the same inner products. It depends on their coordinates, "
        "so it can be low for equivalent models. The debiased value is near 0 by chance.",
    ),
    "fisher_rao_agreement": Item(
        "Fisher-Rao agreement",
        "relational-agreement",
        "Whether the same pairs of inputs get near and far predictions. It needs no common "
        "labels. The interval is 95%, if the sampled inputs are independent.",
    ),
    "effective_complexity_a": Item(
        "Effective complexity of A",
        "marconato-lemma-2",
        "How many directions of A's embedding its predictions see, on these inputs.",
    ),
    "effective_complexity_b": Item(
        "Effective complexity of B",
        "marconato-lemma-2",
        "The same for B. Equivalent models have equal values.",
    ),
}

BOUNDS = {
    "kl_from_distance": Item(
        "KL, from the logit distance",
        "sharp-kl-bounds",
        "Close logits force a small KL. The baseline is the KL to the uniform law.",
    ),
    "distance_from_kl": Item(
        "Logit distance, from KL",
        "sharp-kl-bounds",
        "A small KL forces close logits only if no label is very unlikely. The baseline is the "
        "distance to the uniform law.",
    ),
    "distance_from_l1": Item(
        "Logit distance, from L1",
        "sharp-l1-bound",
        "A small L1 loss on logits forces a small logit distance. The baseline is the distance to "
        "the uniform law.",
    ),
    "cca_from_distance": Item(
        "Mean correlation, Theorem 3.4",
        "nielsen26-theorem-3-4",
        "The published guarantee for the embeddings, which is set by A's weakest direction. The "
        "baseline is for shuffled inputs.",
    ),
    "certified_share": Item(
        "Share of variance",
        "spectral-certificate",
        "How much of the variance of A's logits an affine function of B's embedding must explain. "
        "The baseline is the mean over all shuffles of the inputs.",
    ),
    "certified_weighted": Item(
        "Weighted squared correlation",
        "spectral-certificate",
        "The squared correlations of A's logits with B's embedding, with the highest weighted by "
        "the largest variance. It is not a share of variance. The baseline is for shuffled inputs.",
    ),
    "certified_mean": Item(
        "Mean correlation, certificate",
        "spectral-certificate",
        "The plain mean of the correlations of A's logits with B's embedding, from the logit "
        "distance. The baseline is for shuffled inputs.",
    ),
    "relative_mean": Item(
        "Mean correlation, relative",
        "relative-certificate",
        "The mean correlation of A's logits with B's embedding, from the error in each direction "
        "against that direction's own variance. The baseline is for shuffled inputs.",
    ),
    "alignment": Item(
        "Alignment error",
        "alignment-without-general-position",
        "What the map given by the unembeddings misses of A's embedding, along all the directions "
        "that its labels see. The baseline is the error of a constant.",
    ),
    "rep_from_distance": Item(
        "d_rep, Theorem 3.9",
        "nielsen26-theorem-3-9",
        "What the maps given by every smallest set of labels miss of A's embedding. The baseline "
        "is the error of a constant.",
    ),
    "fg_from_llv": Item(
        "d_fg, Theorem 4.7",
        "quadratic-llv-bound",
        "The dissimilarity of the two models' tables, from the variance of their log-likelihood "
        "ratios. The baseline is its largest possible value.",
    ),
    "kendall": Item(
        "Kendall's agreement, worst case",
        "picozzi-theorem-7",
        "How far the models must agree on the order of Fisher-Rao distances, given only how far "
        "apart their predictions are. Chance is 0.",
    ),
}

ITEMS = MEASURES | BOUNDS
