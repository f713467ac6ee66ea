import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.design.noma_trade_off import LEARNED, TradeOff
from keras_noma_papr.plots.base import COLOURS, Axes, axes, with_legend


def trade_off(result: TradeOff, ax: Axes = None) -> Axes:
    """The last user's error rate against the first user's. Lower left is better.

    A classical scheme is drawn through those of its settings that no other setting beats.
    """
    checks.instance("result", result, TradeOff, "what `design.noma_trade_off` returns")
    ax = axes(ax, "Message error rate, strong user", "Message error rate, weak user")
    for scheme, colour in zip(dict.fromkeys(result.scheme), COLOURS, strict=False):
        rows = (result.scheme == scheme) & (result.strong_ser > 0)
        rates = np.stack([result.strong_ser[rows], result.weak_ser[rows]], axis=1)
        if scheme == LEARNED:
            ax.loglog(*rates.T, "o", color=colour, label=scheme, ms=5, zorder=3)
        else:
            best = rates[~np.any(np.all(rates[:, None] > rates, axis=2), axis=1)]
            ax.loglog(*best[np.argsort(best[:, 0])].T, color=colour, label=scheme, lw=1.4)
    return with_legend(ax)
