import numpy as np

from keras_noma_papr.evaluation.precoding import RadiationPattern
from keras_noma_papr.plots.base import Axes, Results, axes, curves, with_legend

LOWEST_DB = -70


def radiation_pattern(results: Results[RadiationPattern], ax: Axes = None) -> Axes:
    """The signal, and dashed its leakage, with a mark at the worst direction and at each user."""
    ax = axes(ax, "Angle (degrees)", "Power over the unbeamed signal (dB)")
    for result, label, style in curves(results, RadiationPattern, ax):
        degrees = np.degrees(result.angle)
        line = style | {"marker": None}
        ax.plot(degrees, result.signal_db, label=label, **line)
        ax.plot(degrees, result.leakage_db, linestyle="--", **line)
        ax.plot(np.degrees(result.worst_angle), result.leakage_db.max(), **style | {"ms": 7})
        ax.vlines(np.degrees(result.user_angles), LOWEST_DB, LOWEST_DB + 5, "black")
    ax.set(xlim=(-90, 90), ylim=(LOWEST_DB, None))
    return with_legend(ax, loc="center")
