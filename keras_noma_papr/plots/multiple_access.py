"""The curves of NOMA papers. Each takes one result, a list, or a dict from labels to them."""

from keras_noma_papr import checks
from keras_noma_papr.evaluation.outage import FadingRates
from keras_noma_papr.evaluation.rate_regions import RateRegion
from keras_noma_papr.plots.base import Axes, Results, axes, curves, user_style, with_legend

UNIT = "(bits per channel use)"
LABELS = {
    "outage": "Outage probability",
    "ergodic_rate": f"Ergodic rate {UNIT}",
    "throughput": f"Throughput {UNIT}",
}


def fading_rates(
    results: Results[FadingRates], ax: Axes = None, y: str = "outage", total: bool = False
) -> Axes:
    """Each user's `"outage"`, `"ergodic_rate"` or `"throughput"`, or the `total` of a rate."""
    checks.one_of("y", y, list(LABELS)[total:])
    ax = axes(ax, "Mean SNR of user 0 (dB)", f"Sum {LABELS[y].lower()}" if total else LABELS[y])
    for result, label, style in curves(results, FadingRates, ax):
        values = getattr(result, y)
        columns = values.sum(axis=1, keepdims=True) if total else values
        for user, column in enumerate(columns.T):
            line = user_style(label, user, columns.shape[1])
            ax.plot(result.snr_db[:, 0], column, **line, **style)
    ax.set_yscale("log" if y == "outage" else "linear")
    return with_legend(ax)


def rate_region(
    results: Results[RateRegion], ax: Axes = None, users: tuple[int, int] = (0, -1)
) -> Axes:
    """The edge of each region for two users, by default the strongest and the weakest."""
    ax = axes(ax, "", "")
    for result, label, style in curves(results, RateRegion, ax):
        edge = result.boundary(users)
        is_smooth = len(edge) > 12  # a marker for each point would hide the line
        ax.plot(*edge.T, label=label, **style | ({"marker": None} if is_smooth else {}))
        first, second = (range(len(result.snr_db))[user] for user in users)
        ax.set(xlabel=f"Rate of user {first} {UNIT}", ylabel=f"Rate of user {second} {UNIT}")
    ax.set(xlim=(0, None), ylim=(0, None))
    return with_legend(ax)
