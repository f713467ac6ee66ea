"""The parts that the two OFDM links choose alike."""

from typing import Any

import keras

from keras_noma_papr import checks
from keras_noma_papr.links.channel import Channel
from keras_noma_papr.links.front_end import FrontEnd
from keras_noma_papr.receivers.cancellation import DecisionAided
from keras_noma_papr.receivers.estimators import LMMSE, Estimator
from keras_noma_papr.receivers.ofdm import OFDMReceiver
from keras_noma_papr.waveforms.base import Waveform
from keras_noma_papr.waveforms.grid import Grid


def check_knowledge(value: Any, grid: Grid) -> str:
    default = "pilots" if grid.slot else "perfect"
    return checks.one_of("channel_knowledge", value or default, ("perfect", "pilots"))


def ofdm_receiver(
    waveform: Waveform,
    front_end: FrontEnd,
    channel: Channel,
    demapper: keras.Layer | None,
    estimator: Any,
    canceller: DecisionAided | None = None,
) -> OFDMReceiver:
    checks.instance("estimator", estimator, Estimator | None, "LMMSE() or LeastSquares()")
    shift = sum(own.max_shift for own in (*front_end.impairments, *channel.impairments))
    max_doppler = getattr(channel.fading, "max_doppler", 0.0)
    max_doppler += shift * (channel.grid.subcarrier_spacing or 0)
    recipe = (estimator or LMMSE()).for_channel(max_doppler)
    knowledge = channel.knowledge if channel.needs else None
    checks.instance("canceller", canceller, DecisionAided | None, "a DecisionAided")
    model = None if canceller is None else front_end.amplifier
    return OFDMReceiver(waveform, channel.grid, demapper, knowledge, recipe, canceller, model)
