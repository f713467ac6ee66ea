from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.ops.iq import to_iq
from keras_noma_papr.plots.base import COLOURS, MARKERS, Axes, axes


def constellation(codebook: Any, ax: Axes = None, symbol: int = 0) -> Axes:
    """One symbol of a NOMA `codebook`, complex or I/Q, as `encoder.codebook` gives it.

    The colour shows the last user's message, and the marker the first user's.
    """
    from matplotlib import colormaps

    points = keras.ops.convert_to_numpy(to_iq(codebook, "codebook"))
    if points.ndim < 3:
        what = "shaped [M0, M1, ..., S]"
        raise ValueError(checks.expected("codebook", what, points.shape))
    points = points[..., checks.integer("symbol", symbol, 0, points.shape[-2] - 1), :]
    count = points.shape[-2]
    colours = COLOURS if count <= len(COLOURS) else colormaps["turbo"](np.linspace(0, 1, count))
    colour_index = np.broadcast_to(np.arange(count), points.shape[:-1])
    ax = axes(ax, "In phase", "Quadrature")
    for first, marker in enumerate(MARKERS[: len(points)]):
        own = slice(first, None, len(MARKERS))
        shades = [colours[index] for index in colour_index[own].ravel()]
        size = 40 if points.size <= 128 else 12
        ax.scatter(*points[own].reshape(-1, 2).T, c=shades, marker=marker, s=size, linewidths=0)
    limit = 1.15 * np.abs(points).max()
    ax.set(aspect="equal", xlim=(-limit, limit), ylim=(-limit, limit))
    return ax
