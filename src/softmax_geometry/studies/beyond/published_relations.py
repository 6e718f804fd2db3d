"""Are Hernandez et al.'s published relations affine in the logits, as the book's own seven are?

The test is that of the relations study, with at most 300 subjects for theirs and ours alike. A
context ends with its subject, the rest of the template is the query, and a reply is the first token
of an object. Their own method maps hidden states of larger models, so no figure of theirs compares,
and the verdict is "measured". Fixed before the run: every relation outside `bias` is reported, and
one beats its control if the lower limit of its held-out R² is above the shuffled R².
"""

from collections.abc import Sequence
from pathlib import Path

from ...released.hub import Network, load_network
from ..shared.roster import revisions
from ..sweep import Row, Study
from .hernandez import KINDS, Published, read_kind
from .relations import fit_and_carry, own_relations
from .subjects import FRAMES, Relation


def as_relation(published: Published, network: Network) -> tuple[Relation, list[int]]:
    """Cut the template after its subject, and find the first token of each object."""
    opening, _, query = published.template.partition("{}")
    contexts = [opening + subject for subject in published.subjects]
    spaced = [f" {answer}" for answer in published.objects]
    tokens = network.tokenizer(spaced, add_special_tokens=False)["input_ids"]
    return Relation(contexts, query, published.objects), [ids[0] for ids in tokens]


def run(
    *,
    data: str,
    models: Sequence[str],
    subjects: int,
    seed: int,
    device: str,
    folder: Path | None = None,
) -> list[Row]:
    """Fit and carry one kind of published relation, or the book's own, or one of those by name."""
    if data not in (*KINDS, "own", *FRAMES):
        raise ValueError(f"data is {data!r}; choose from {', '.join([*KINDS, 'own', *FRAMES])}")
    published = read_kind(data, folder, subjects, seed) if data in KINDS else {}
    networks = {name: load_network(name, device=device) for name in models}
    first = networks[models[0]]
    if published:
        relations = {name: as_relation(each, first) for name, each in published.items()}
    else:
        relations = own_relations(first, list(FRAMES) if data == "own" else [data], subjects)
    return fit_and_carry(networks, relations)


_MODELS = ["gpt2", "distilgpt2"]
_LIVE = {"data": "capital", "models": ["distilgpt2"]}

STUDY = Study(
    name="published-relations",
    run=run,
    settings={"data": "factual", "models": _MODELS, "subjects": 300, "seed": 0},
    jobs=[_LIVE, *({"data": data} for data in (*KINDS, "own"))],
    live=_LIVE,
    keys=("data", "model", "relation"),
    revisions=revisions(_MODELS),
)
