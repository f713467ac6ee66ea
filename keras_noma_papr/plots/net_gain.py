import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.net_gains import NetGains
from keras_noma_papr.plots.base import COLOURS, Axes, axes

BAR_HEIGHT = 0.27


def net_gain(result: NetGains, ax: Axes = None) -> Axes:
    """Each waveform's gain in power and in SNR over the reference, and their sum."""
    checks.instance("result", result, NetGains, "the result of `evaluation.net_gain`")
    ax = axes(ax, "Gain over the reference (dB)", "")
    rows = np.arange(len(result.waveform) - 1)
    bars = {"Power": result.power_gain_db, "SNR": -result.snr_loss_db, "Net": result.net_gain_db}
    for place, (label, gains) in enumerate(bars.items()):
        shown = np.where(np.isfinite(gains[1:]), gains[1:], np.nan)
        middles = rows + BAR_HEIGHT * (place - 1)
        drawn = ax.barh(middles, shown, BAR_HEIGHT, label=label, color=COLOURS[place])
    ax.bar_label(drawn, fmt="%.1f", padding=2, fontsize="small")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(rows, result.waveform[1:], parse_math=False)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.margins(x=0.12)
    ax.set_title(result.conditions.replace(" dB, ", " dB\n"), fontsize="medium")
    ax.legend(fontsize="small", ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.15))
    return ax
