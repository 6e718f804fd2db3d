"""The study of probes again, on three sets of topics that are harder to tell apart.

This came after the study ``probes``, whose task was much easier than the paper's, and where a
residual held the topic nearly as well as the whole geometry did.

Fixed before the run. The verdict uses the one set whose accuracy within a model is nearest the
published 0.724, and nothing else enters that choice. There, the transfer is reproduced if a probe
keeps 85% of its accuracy in another model (published: 91%), and if the consensus does too (97%).
The residual's weakness is reproduced if it keeps at most two thirds in its own model (56%). Its
failure to carry is reproduced if it scores at most 0.175 in another model, where chance is 0.125.
"""

import numpy as np

from ... import batteries
from ...core.geometry.fisher_rao import fisher_rao_distances
from ...released.hub import load_network
from ..shared.roster import FAMILY, ROSTERS, read, revisions
from ..sweep import Row, Study
from .probes import of_outputs, one_draw


def run(*, topics: str, roster: str, anchors: int, seeds: int, device: str) -> list[Row]:
    """A row for each seed, which draws the anchors and the folds."""
    (texts, groups), models = batteries.templated(topics), ROSTERS[roster]
    laws = (read(load_network(name, device=device), texts).log_probs for name in models)
    kinds = of_outputs([fisher_rao_distances(law) for law in laws])
    return [one_draw(kinds, models, np.array(groups), anchors, seed) for seed in range(seeds)]


_LIVE = {"topics": "nature", "roster": "live", "seeds": 2}

STUDY = Study(
    name="close-topics",
    run=run,
    settings={"anchors": 40, "seeds": 10},
    jobs=[*({"topics": t, "roster": "all"} for t in ("nature", "sciences", "objects")), _LIVE],
    live=_LIVE,
    keys=("topics", "roster", "seed"),
    revisions=revisions(FAMILY),
)
