from collections.abc import Sequence
from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.links.channel import Channel
from keras_noma_papr.links.front_end import FrontEnd
from keras_noma_papr.links.link import Link
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.receivers.ofdm import CHANNEL_INPUTS, OFDMReceiver
from keras_noma_papr.transmitters.ofdm import OFDMTransmitter
from keras_noma_papr.waveforms.base import Grid, Waveform, check_waveform


@register
class OFDMLink(Link):
    """Bits `[B, K * m]` to their logits, through a waveform, an amplifier and a channel.

    With no arguments it is plain OFDM on the link of Huleihel et al.

    Args:
        waveform: Any `Waveform`, classical or learned.
        num_subcarriers: `N`, at most 65,536.
        bits_per_symbol: `m`, as in `QAMMapper`.
        oversampling: Samples per subcarrier, for every part of the link.
        cyclic_prefix: In samples before oversampling, for every part of the link.
        amplifier: By default `RAPPAmplifier(p=2)`.
        input_backoff_db: The amplifier's saturating input power over the mean input power.
        snr_db: As in `AWGNChannel`: the peak SNR, if the amplifier saturates at 1.
        train_snr_db: As in `AWGNChannel`.
        penalties: Losses to add in training, each on the signal that it is meant for:
            `PAPRLoss` before the amplifier, and `ACPRLoss` after it.
        subcarrier_spacing: In hertz. Only parts with memory need it.
        fading: A `FadingChannel`, such as a `SionnaChannel`, drawn afresh for each example and
            equalised on each subcarrier. The cyclic prefix must cover its echoes.
        channel_knowledge: In fading, `"perfect"` gives the receiver the response. With `"pilots"`
            it estimates that from a pilot symbol, sent through the same amplifier and channel.
        pilot_period: One OFDM symbol in this many is a pilot, which lowers `rate`.

    >>> link = OFDMLink(ClipAndFilter(), input_backoff_db=3.34, snr_db=30)
    >>> bits = link.random_bits(8, seed=0)
    >>> tuple(link.transmitter(bits).shape)
    (8, 288, 2)
    >>> float(BitErrorRate()(bits, link(bits)))
    0.0
    """

    def __init__(
        self,
        waveform: Waveform | None = None,
        num_subcarriers: int = 72,
        bits_per_symbol: int = 2,
        oversampling: int = 4,
        cyclic_prefix: int = 0,
        amplifier: Amplifier | None = None,
        input_backoff_db: float = 3.7,
        snr_db: float = 16.0,
        train_snr_db: tuple[float, float] | None = None,
        penalties: Sequence[SignalLoss] = (),
        subcarrier_spacing: float | None = None,
        fading: FadingChannel | None = None,
        channel_knowledge: str = "perfect",
        pilot_period: int = 14,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        waveform = check_waveform(waveform)
        grid = Grid(
            num_subcarriers, bits_per_symbol, oversampling, cyclic_prefix, subcarrier_spacing
        )
        checks.one_of("channel_knowledge", channel_knowledge, CHANNEL_INPUTS)
        self.assemble(
            OFDMTransmitter(waveform, grid),
            FrontEnd(grid, amplifier, input_backoff_db),
            Channel(grid, None, snr_db, train_snr_db, fading, channel_knowledge),
            [OFDMReceiver(waveform, grid, None, None if fading is None else channel_knowledge)],
            needs=waveform.needs,
            penalties=penalties,
            pilot_period=pilot_period,
        )
