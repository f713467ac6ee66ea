from collections.abc import Sequence
from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.impairments.base import Impairment
from keras_noma_papr.links.channel import Channel
from keras_noma_papr.links.front_end import FrontEnd
from keras_noma_papr.links.link import Link
from keras_noma_papr.links.noma_link import check_parts, weight_store
from keras_noma_papr.links.ofdm_parts import check_knowledge, ofdm_receiver
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.receivers.detectors import Detector, UserDemapper
from keras_noma_papr.receivers.estimators import Estimator
from keras_noma_papr.standards.slot import Slot
from keras_noma_papr.transmitters.codes import LDPC
from keras_noma_papr.transmitters.constellations import Constellation
from keras_noma_papr.transmitters.ofdm import OFDMTransmitter
from keras_noma_papr.transmitters.superposition import NOMATransmitter
from keras_noma_papr.waveforms.base import Waveform, check_waveform
from keras_noma_papr.waveforms.grid import Grid


@register
class NOMAOFDMLink(Link):
    """NOMA blocks on an OFDM waveform, through the amplifier, to each user's own receiver.

    A row holds all of the first user's bits in one OFDM symbol or slot, then the second user's, and
    so on. The link trains with the bit-wise `WeightedUserLoss` and its `penalties` together. The
    arguments are those of `OFDMLink` and of `NOMALink`; in `fading`, each user has its own channel.

    >>> link = NOMAOFDMLink(DFTSpread(), constellation=PowerDomain(), detector=HardSIC())
    >>> samples = link.amplify(link.transmitter(link.random_bits(8, seed=0)))
    >>> tuple(samples.shape), tuple(link.receiver(1)(samples).shape)
    ((8, 288, 2), (8, 144))
    """

    def __init__(
        self,
        waveform: Waveform | None = None,
        bits_per_user: Sequence[int] = (2, 2),
        num_symbols: int = 1,
        constellation: Constellation | None = None,
        detector: Detector | None = None,
        num_subcarriers: int | None = None,
        oversampling: int = 4,
        cyclic_prefix: int | None = None,
        amplifier: Amplifier | None = None,
        input_backoff_db: float = 8.0,
        snr_db: Sequence[float] = (29.0, 20.0),
        train_snr_db: tuple[float, float] | None = None,
        user_weights: Sequence[float] | None = None,
        penalties: Sequence[SignalLoss] = (),
        subcarrier_spacing: float | None = None,
        fading: FadingChannel | None = None,
        *,
        channel_knowledge: str | None = None,
        pilot_period: int = 14,
        slot: Slot | None = None,
        num_receive_antennas: int = 1,
        estimator: Estimator | None = None,
        impairments: Sequence[Impairment] = (),
        receive_impairments: Sequence[Impairment] = (),
        code: LDPC | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        waveform = check_waveform(waveform)
        self.constellation, self.detector = constellation, detector = check_parts(
            constellation, detector
        )
        if "weaker_users_samples" in detector.needs:
            what = "one that runs on a user's own samples"
            raise ValueError(checks.expected("detector", what, detector))
        encoder = constellation.encoder(bits_per_user, num_symbols)
        bits_per_symbol, odd_bits = divmod(sum(encoder.bits_per_user), num_symbols)
        grid = Grid.from_arguments(
            slot,
            num_subcarriers=num_subcarriers,
            bits_per_symbol=max(1, bits_per_symbol),
            oversampling=oversampling,
            cyclic_prefix=cyclic_prefix,
            subcarrier_spacing=subcarrier_spacing,
            num_receive_antennas=num_receive_antennas,
        )
        num_blocks, odd_symbols = divmod(waveform.num_symbols(grid), num_symbols)
        if odd_bits or odd_symbols:
            what = (
                f"a divisor of the {waveform.num_symbols(grid)} data symbols and of a block's bits"
            )
            raise ValueError(checks.expected("num_symbols", what, num_symbols))
        if any(getattr(loss, "tap", None) == "symbol_error" for loss in penalties):
            raise ValueError(checks.expected("penalties", "losses on the sent signal", penalties))
        users = range(len(encoder.bits_per_user))
        knowledge = check_knowledge(channel_knowledge, grid)
        self.estimator = estimator
        channel = Channel(
            grid,
            len(users),
            snr_db,
            train_snr_db,
            fading,
            knowledge,
            impairments=receive_impairments,
        )
        demappers = [UserDemapper(detector.receiver(encoder, u, output="bits")) for u in users]
        front_end = FrontEnd(grid, amplifier, input_backoff_db, impairments)
        self.assemble(
            OFDMTransmitter(
                waveform, grid, NOMATransmitter(encoder, num_blocks * grid.num_data_symbols)
            ),
            front_end,
            channel,
            [
                ofdm_receiver(waveform, front_end, channel, demapper, estimator)
                for demapper in demappers
            ],
            needs=(*waveform.needs, *detector.needs),
            penalties=penalties,
            code=code,
            pilot_period=pilot_period,
            weight_store=weight_store(user_weights, len(users)),
        )
