"""The study of agreement again, on a battery with one template for each topic.

This came after the study ``agreement``, whose templated battery crosses topics with frames, and
on which the middle layers agreed more than the outputs. The paper's has eight topic templates.

Fixed before the run. The paper's comparison is the lead of the outputs over the middle layers'
raw cosines, across families. It is reproduced if its 95% interval lies above 0 and reaches the
published 0.18, and partly reproduced if the interval only lies above 0. The z-scored activations
and the alignment with meaning are reported with no criterion.
"""

from ..shared.roster import FAMILY, revisions
from ..sweep import Study
from .agreement import run

_LIVE = {"roster": "live", "resamples": 200}

STUDY = Study(
    name="own-templates",
    run=run,
    settings={"battery": "own-template", "resamples": 500, "seed": 0},
    jobs=[{"roster": "all"}, _LIVE],
    live=_LIVE,
    keys=("battery", "roster", "measure", "who"),
    revisions=revisions([*FAMILY, "all-MiniLM-L6-v2"]),
)
