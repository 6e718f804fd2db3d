"""Does a model's fit to people's answers predict how well its geometry matches theirs?

After Picozzi 2026, Supplementary Note 19.2, on other prompts of Peelle et al. A row is one model
on one fold. The paper fits a line from risk to alignment in each fold, on six Pythia sizes and five
checkpoints, and carries it to other families. We have three sizes, and five other models.

Fixed before the run, each of these counts as reproduced if it holds, with the paper's end token:

- The slope. Its mean over folds has a 95% interval that is below zero and meets the published
  one, -0.203 to -0.126. The sign alone is partly reproduced.
- The prediction. On the other five models the correlation is at least 0.65 (published: 0.758) and
  the RMSE at most 0.04 (0.0295). It must also beat the RMSE of the fold's mean Pythia alignment,
  which uses no risk. One of those two conditions alone is partly reproduced.

Two variants are reported whatever they show, and decide nothing: the line through all eight
models, and a full stop in place of the end token.
"""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.special import softmax

from ...core.arrays import Array
from ...core.closeness.similarity import linear_cka
from ..shared.roster import ROSTERS
from ..sweep import Row, Study
from . import completions
from .norms import features, half_means, read_folds


def compare_laws(
    laws: Sequence[Array], answers: Sequence[Sequence[str]], feature: dict[str, Array]
) -> Row:
    """Risk and alignment, for a model's laws on each prompt's distinct answers, in sorted order."""
    chords, means = [], []
    for law, some in zip(laws, answers, strict=True):
        distinct, counts = np.unique(some, return_counts=True)
        chords.append(np.square(np.sqrt(law) - np.sqrt(counts / len(some))).sum())
        means.append(law @ np.array([feature[text] for text in distinct]))
    people = half_means(answers, feature)
    cka = np.mean([linear_cka(np.array(means), half) for half in people])
    return {"risk": np.mean(chords), "alignment": cka / np.sqrt(linear_cka(*people))}


def run(
    *,
    data: str,
    model: str,
    folds: int,
    size: int,
    skip: int,
    seed: int,
    device: str,
    folder: Path | None = None,
) -> list[Row]:
    """Score every answer that a person gave, and renormalise the model's law over those."""
    chosen = read_folds(data, folder, range(folds), size, seed, skip)
    network, rows = completions.load(model, device), []
    feature = features(chain(*(norm.answers for norm in chain(*chosen))), seed, device)
    tokenizer = network.tokenizer
    endings = {"end token": tokenizer.eos_token_id, "full stop": tokenizer.get_vocab()["."]}
    for fold, norms in enumerate(chosen):
        prompts, answers = zip(*norms, strict=True)
        distinct = [sorted(set(some)) for some in answers]
        scores = completions.score(network, prompts, distinct, list(endings.values()))
        for column, ending in enumerate(endings):
            laws = [softmax(table[:, column]) for table in scores]
            rows.append({"fold": fold, "ending": ending} | compare_laws(laws, answers, feature))
    return rows


_MODELS = ("pythia-410m", *ROSTERS["all"])
_LIVE = {"data": "speeches", "model": "distilgpt2", "folds": 1, "size": 6, "skip": 0}

STUDY = Study(
    name="human-risk",
    run=run,
    # The first 512 prompts are those of the human-samples study.
    settings={"data": "peelle", "folds": 16, "size": 24, "skip": 512, "seed": 0},
    jobs=[_LIVE, *({"model": model} for model in _MODELS)],
    live=_LIVE,
    keys=("data", "model", "fold", "ending"),
    revisions=completions.revisions([*_MODELS, "all-MiniLM-L6-v2"]),
)
