from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.noma.receiver import UserReceiver
from keras_noma_papr.layers.noma.sicnet_receiver import SICNetReceiver
from keras_noma_papr.links.noma.constellations import Constellation
from keras_noma_papr.links.noma.detectors import Detector
from keras_noma_papr.links.noma.multi_user_link import MultiUserLink, check_parts
from keras_noma_papr.links.noma.transmitter import NOMATransmitter
from keras_noma_papr.links.ofdm.amplified_link import AmplifiedLink
from keras_noma_papr.links.ofdm.multipath import fading_on
from keras_noma_papr.links.ofdm.receiver import OFDMReceiver
from keras_noma_papr.links.ofdm.transmitter import OFDMTransmitter
from keras_noma_papr.links.waveforms.base import Grid, PlainOFDM, Waveform, check_waveform
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.metrics.bit_error_rate import BitErrorRate

__all__ = ["NOMAOFDMLink"]


@register
class UserDemapper(Layer):
    """One user's receiver, on each block of an OFDM symbol: `[..., K * S]` to `K * k` logits."""

    def __init__(self, receiver: UserReceiver, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.receiver = receiver
        self.built = True

    def call(self, symbols: Tensor, noise_power: Tensor) -> Tensor:
        size, shape = self.receiver.num_symbols, ops.shape(symbols)[:-1]
        noise_power = ops.reshape(ops.broadcast_to(noise_power, shape), (-1, size))
        logits = self.receiver(ops.reshape(symbols, (-1, size, 2)), noise_power=noise_power)
        return ops.reshape(logits, (*shape[:-1], symbols.shape[-2] // size * logits.shape[-1]))


@register
class NOMAOFDMLink(MultiUserLink, AmplifiedLink):
    """NOMA blocks on an OFDM waveform, through the amplifier, to each user's own receiver.

    A row of bits holds all of the first user's bits in one OFDM symbol, then the second user's,
    and so on. The link trains with the bit-wise `WeightedUserLoss` and its `penalties` together.
    The arguments are those of `OFDMLink` and of `NOMALink`; in `fading`, each user has a channel
    of its own, and is given its response.

    Attributes:
        transmitter: Bits to I/Q samples of power 1. It works and exports alone, as does each
            `receiver(user)`, an `OFDMReceiver` from that user's samples to its bit logits.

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
        num_subcarriers: int = 72,
        oversampling: int = 4,
        cyclic_prefix: int = 0,
        amplifier: Amplifier | None = None,
        input_backoff_db: float = 8.0,
        snr_db: Sequence[float] = (29.0, 20.0),
        train_snr_db: tuple[float, float] | None = None,
        user_weights: Sequence[float] | None = None,
        penalties: Sequence[SignalLoss] = (),
        subcarrier_spacing: float | None = None,
        fading: FadingChannel | None = None,
        **kwargs: Any,
    ) -> None:
        waveform = check_waveform("waveform", PlainOFDM() if waveform is None else waveform)
        constellation, detector = check_parts(constellation, detector)
        if "weaker_users_samples" in detector.needs:
            what = "one that runs on a user's own samples"
            raise ValueError(checks.expected("detector", what, detector))
        encoder = constellation.encoder(bits_per_user, num_symbols)
        bits_per_symbol, odd_bits = divmod(sum(encoder.bits_per_user), num_symbols)
        framing = oversampling, cyclic_prefix, subcarrier_spacing
        grid = Grid(num_subcarriers, max(1, bits_per_symbol), *framing)
        num_blocks, odd_symbols = divmod(waveform.num_symbols(grid), num_symbols)
        if odd_bits or odd_symbols:
            what = (
                f"a divisor of the {waveform.num_symbols(grid)} data symbols and of a block's bits"
            )
            raise ValueError(checks.expected("num_symbols", what, num_symbols))
        mapper = NOMATransmitter(encoder, num_blocks)
        transmitter = OFDMTransmitter(waveform, grid, mapper)
        super().__init__(transmitter, amplifier, input_backoff_db, penalties, **kwargs)
        if any(loss.tap == "symbol_error" for loss in self.penalties):
            raise ValueError(checks.expected("penalties", "losses on the sent signal", penalties))
        self.constellation, self.detector, self.layout = constellation, detector, mapper.layout
        self.add_users(encoder, snr_db, train_snr_db, user_weights)
        self.fading = fading_on(grid, fading)
        knowledge = None if fading is None else "perfect"
        users = range(len(self.bits_per_user))
        demappers = [UserDemapper(detector.receiver(encoder, u, output="bits")) for u in users]
        self.receivers = [OFDMReceiver(waveform, grid, own, knowledge) for own in demappers]
        told = () if fading is None else ("channel_response", "noise_power")
        self.needs = tuple(sorted({*waveform.needs, *detector.needs, *told}))
        self.finish()

    def propagate(self, bits: Tensor, training: bool = False) -> dict[str, Tensor]:
        signals = self.transmit(bits)
        subcarriers = self.receivers[0].demodulate(signals["amplifier"])
        arrived = self.broadcast(subcarriers) | signals["told"]
        if training:
            gains = [
                own.compensator.current_gain(signals["sent"], subcarriers, True)
                for own in self.receivers
            ]
            arrived["gain"] = gains[0]
        return arrived

    def detect(self, arrived: dict[str, Tensor], training: bool = False) -> Tensor:
        known, logits = dict(arrived), []
        received, noise_power = self.add_noise(known.pop("symbols"), training)
        responses = known.pop("channel_response", None)
        for user, receiver in enumerate(self.receivers):
            if responses is not None:
                known["channel_response"] = responses[..., user, :, :]
            own = received[..., user, :, :], noise_power[..., user, :]
            symbols, error_power = receiver.estimate(*own, **known)
            logits.append(receiver.demapper(symbols, noise_power=error_power))
        return ops.concatenate(logits, axis=-1)

    def default_metrics(self, rate: str = "ber") -> list[keras.Metric]:
        return [BitErrorRate(), *super().default_metrics(rate)]

    def calibrate(self) -> None:
        self.calibrate_receivers(self.receivers)

    def on_snr_change(self) -> None:
        powers = ops.unstack(self.channel.noise_power)
        for receiver, noise_power in zip(self.receivers, powers, strict=True):
            receiver.constants.noise_power.assign(noise_power)

    def learned_parts(self) -> dict[str, list[keras.Layer]]:
        coders = [self.transmitter.encoder, *(own.decoder for own in self.receivers)]
        detectors = [own.demapper.receiver for own in self.receivers]
        return {
            "constellation": [self.encoder],
            "waveform": [coder for coder in coders if isinstance(coder, keras.Layer)],
            "detector": [own for own in detectors if isinstance(own, SICNetReceiver)],
        }
