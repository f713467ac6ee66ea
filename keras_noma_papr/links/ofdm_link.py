from collections.abc import Sequence
from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.demapper import QAMDemapper
from keras_noma_papr.layers.impairments.base import Impairment
from keras_noma_papr.layers.mapper import QAMMapper
from keras_noma_papr.links.channel import Channel
from keras_noma_papr.links.front_end import FrontEnd
from keras_noma_papr.links.link import Link
from keras_noma_papr.links.ofdm_parts import check_knowledge, ofdm_receiver
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.receivers.cancellation import DecisionAided
from keras_noma_papr.receivers.estimators import Estimator
from keras_noma_papr.standards.slot import Slot
from keras_noma_papr.transmitters.codes import LDPC
from keras_noma_papr.transmitters.ofdm import OFDMTransmitter
from keras_noma_papr.waveforms.base import Waveform, check_waveform
from keras_noma_papr.waveforms.grid import Grid


@register
class OFDMLink(Link):
    """Bits to their logits, through a waveform, an amplifier and a channel.

    With no arguments it is plain OFDM on the link of Huleihel et al.

    Args:
        waveform: Any `Waveform`, classical or learned.
        num_subcarriers: `N`: by default 72, and at most 65,536.
        bits_per_symbol: `m`, as in `QAMMapper`.
        oversampling: Samples per subcarrier, for every part of the link.
        cyclic_prefix: In samples before oversampling, by default 0.
        amplifier: By default `RAPPAmplifier(p=2)`.
        input_backoff_db: The amplifier's saturating input power over the mean input power.
        snr_db: As in `AWGNChannel`: the peak SNR, if the amplifier saturates at 1.
        train_snr_db: As in `AWGNChannel`.
        penalties: Losses to add in training, each on the signal that it is meant for:
            `PAPRLoss` before the amplifier, and `ACPRLoss` after it.
        subcarrier_spacing: In hertz. Only parts with memory need it.
        fading: A `FadingChannel`, such as a `SionnaChannel`, drawn afresh for each example and
            equalised on each subcarrier. The cyclic prefix must cover its delays.
        channel_knowledge: In fading, `"perfect"` gives the receiver the response. With `"pilots"`
            it estimates that from a pilot symbol, sent through the same amplifier and channel.
        pilot_period: One OFDM symbol in this many is a pilot, which lowers `rate`.
        slot: A `standards.Slot`. An example is then a whole slot, with its own subcarriers,
            prefixes and pilots, from which the channel is estimated by default.
        num_receive_antennas: Their signals are combined with MMSE weights.
        estimator: `LMMSE()` by default, or `LeastSquares()`.
        impairments: Those of the transmitter, before the amplifier, such as `[DACQuantizer(8)]`.
        receive_impairments: Those between the fading and the noise.
        code: An `LDPC`. The link's bits are then information bits.
        constellation: `"standard"` or `"pi/2-bpsk"`, as in `QAMMapper`.
        canceller: `DecisionAided()` gives a classical waveform a receiver that cancels distortion.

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
        num_subcarriers: int | None = None,
        bits_per_symbol: int = 2,
        oversampling: int = 4,
        cyclic_prefix: int | None = None,
        amplifier: Amplifier | None = None,
        input_backoff_db: float = 3.7,
        snr_db: float = 16.0,
        train_snr_db: tuple[float, float] | None = None,
        penalties: Sequence[SignalLoss] = (),
        subcarrier_spacing: float | None = None,
        fading: FadingChannel | None = None,
        channel_knowledge: str | None = None,
        pilot_period: int = 14,
        *,
        slot: Slot | None = None,
        num_receive_antennas: int = 1,
        estimator: Estimator | None = None,
        impairments: Sequence[Impairment] = (),
        receive_impairments: Sequence[Impairment] = (),
        code: LDPC | None = None,
        constellation: str = "standard",
        canceller: DecisionAided | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        waveform = check_waveform(waveform)
        grid = Grid.from_arguments(
            slot,
            num_subcarriers=num_subcarriers,
            bits_per_symbol=bits_per_symbol,
            oversampling=oversampling,
            cyclic_prefix=cyclic_prefix,
            subcarrier_spacing=subcarrier_spacing,
            num_receive_antennas=num_receive_antennas,
        )
        self.estimator, self.canceller = estimator, canceller
        self.constellation = checks.one_of(
            "constellation", constellation, ("standard", "pi/2-bpsk")
        )
        if constellation == "pi/2-bpsk" and bits_per_symbol != 1:
            what = 'given as 1 with `constellation="pi/2-bpsk"`'
            raise ValueError(checks.expected("bits_per_symbol", what, bits_per_symbol))
        mapper = QAMMapper(bits_per_symbol, constellation=constellation)
        knowledge = check_knowledge(channel_knowledge, grid)
        channel = Channel(
            grid, None, snr_db, train_snr_db, fading, knowledge, impairments=receive_impairments
        )
        front_end = FrontEnd(grid, amplifier, input_backoff_db, impairments)
        demapper = QAMDemapper(mapper=mapper)
        self.assemble(
            OFDMTransmitter(waveform, grid, mapper),
            front_end,
            channel,
            [ofdm_receiver(waveform, front_end, channel, demapper, estimator, canceller)],
            needs=(*waveform.needs, *(canceller.needs if canceller else ())),
            penalties=penalties,
            code=code,
            pilot_period=pilot_period,
        )
