"""Predictions in float32, which take half the time, with an estimate of what that costs them."""

import numpy as np

from ..core.arrays import CACHED, Array, row_blocks
from ..core.model import SoftmaxModel, normalise
from ..core.rank import mean_row

ROUNDING = 2.0**-24


class RoughModel:
    """A model with no masked label, as two float32 tables whose product has little to cancel.

    Both tables are centred, and what the mean embedding gives is the last term of each logit.
    """

    def __init__(self, model: SoftmaxModel) -> None:
        f, g = model.embeddings, model.unembeddings
        mean_f, mean_g = mean_row(f), mean_row(g)
        reach = np.maximum(g.max(axis=0) - mean_g, mean_g - g.min(axis=0))
        unit = np.where(reach > 0, reach, 1)
        self._g = np.empty((len(g), g.shape[1] + 1), dtype=np.float32)
        self._f = np.ones((len(f), f.shape[1] + 1), dtype=np.float32)
        for rows in row_blocks(len(g), g.shape[1], CACHED):
            centred = g[rows] - mean_g
            self._g[rows, :-1], self._g[rows, -1] = centred / unit, centred @ mean_f
        for rows in row_blocks(len(f), f.shape[1], CACHED):
            self._f[rows, :-1] = (f[rows] - mean_f) * reach
        self._offset = float(np.abs(self._g[:, -1]).max())

    def log_probs(self, rows: slice) -> tuple[Array, Array]:
        """Some inputs' log-probabilities, and for each input the typical error of one of them.

        A sum of m terms is rounded m times, each time in proportion to the sum so far. That sum is
        about as large as the norm of the terms, or the result if they point one way.
        """
        f = self._f[rows]
        logits = f @ self._g.T
        size = np.linalg.norm(f, axis=1) + logits.max(axis=1) + self._offset
        return normalise(logits), ROUNDING * (1 + f.shape[1] ** 0.5 / 4) * size
