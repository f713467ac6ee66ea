"""Checks that a fading channel fits an OFDM link."""

import math
from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.links.waveforms.base import Grid


def fading_on(grid: Grid, fading: Any, channel_knowledge: str = "perfect") -> FadingChannel | None:
    """The link's own copy of `fading`.

    A link multiplies each subcarrier by a gain. That is exactly what echoes do if they end within
    the cyclic prefix, so a shorter prefix is refused.
    """
    if fading is None:
        if channel_knowledge != "perfect":
            what = '"perfect" on a link without `fading`'
            raise ValueError(checks.expected("channel_knowledge", what, channel_knowledge))
        return None
    what = 'a FadingChannel, such as SionnaChannel("TDL-A", delay_spread=100e-9)'
    fading = checks.instance("fading", fading, FadingChannel, what)
    fading = fading.for_link(grid.subcarrier_spacing)
    if fading.max_delay is None and channel_knowledge == "pilots":
        what = '"perfect" for a channel whose subcarriers fade independently'
        raise ValueError(checks.expected("channel_knowledge", what, channel_knowledge))
    if fading.max_delay:
        spacing = grid.subcarrier_spacing or getattr(fading, "subcarrier_spacing", None)
        if spacing is None:
            what = "in hertz, such as 30e3, for a link over multipath"
            raise ValueError(checks.expected("subcarrier_spacing", what, spacing))
        needed = math.ceil(fading.max_delay * spacing * grid.num_subcarriers - 1e-6)
        if grid.cyclic_prefix < needed:
            what = f"at least {needed}, to cover the last echo at {fading.max_delay:.3g} s"
            raise ValueError(checks.expected("cyclic_prefix", what, grid.cyclic_prefix))
    return fading
