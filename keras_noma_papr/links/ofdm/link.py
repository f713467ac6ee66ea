from collections.abc import Sequence
from typing import Any

import keras

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.channels.white_noise import AWGNChannel
from keras_noma_papr.links.ofdm.amplified_link import AmplifiedLink
from keras_noma_papr.links.ofdm.multipath import fading_on
from keras_noma_papr.links.ofdm.pilots import pilot_subcarriers
from keras_noma_papr.links.ofdm.receiver import CHANNEL_INPUTS, OFDMReceiver
from keras_noma_papr.links.ofdm.transmitter import OFDMTransmitter
from keras_noma_papr.links.waveforms.base import Grid, PlainOFDM, Waveform, check_waveform
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.ops.iq import multiply, to_iq

__all__ = ["OFDMLink"]


@register
class OFDMLink(AmplifiedLink):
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

    Attributes:
        transmitter: Bits to I/Q samples of power 1. It works and exports alone.
        receiver: The amplifier's output plus noise to bit logits, likewise.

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
        waveform = check_waveform("waveform", PlainOFDM() if waveform is None else waveform)
        grid = Grid(
            num_subcarriers, bits_per_symbol, oversampling, cyclic_prefix, subcarrier_spacing
        )
        transmitter = OFDMTransmitter(waveform, grid)
        super().__init__(transmitter, amplifier, input_backoff_db, penalties, **kwargs)
        self.layout, self.needs = transmitter.layout, waveform.needs
        # The receiver reads only the subcarriers, so only they need noise.
        self.channel = AWGNChannel(snr_db, oversampling=1, train_snr_db=train_snr_db)
        self.pilot_period = checks.integer("pilot_period", pilot_period, 2)
        self.channel_knowledge = checks.one_of(
            "channel_knowledge", channel_knowledge, CHANNEL_INPUTS
        )
        self.fading = fading_on(grid, fading, channel_knowledge)
        knowledge = None if fading is None else channel_knowledge
        self.receiver = OFDMReceiver(waveform, grid, channel_knowledge=knowledge)
        if knowledge:
            self.needs = tuple(sorted({*self.needs, CHANNEL_INPUTS[knowledge], "noise_power"}))
        self.finish()

    @property
    def rate(self) -> float:
        """Bits per channel use, after side information, reserved tones, prefix and pilots."""
        return super().rate * (1 - ("pilots" in self.needs) / self.pilot_period)

    def pilot(self) -> Tensor:
        """The pilot symbol `[1, samples, 2]`, to send like the transmitter's output."""
        return self.transmitter.modulate(to_iq(pilot_subcarriers(self.num_subcarriers)))

    def propagate(self, bits: Tensor, training: bool = False) -> dict[str, Tensor]:
        signals = self.transmit(bits)
        subcarriers = self.receiver.demodulate(signals["amplifier"])
        arrived = {"subcarriers": subcarriers, **signals["told"]}
        if training:
            arrived["gain"] = self.receiver.compensator.current_gain(
                signals["sent"], subcarriers, True
            )
        if any(loss.tap == "symbol_error" for loss in self.penalties):
            arrived["symbols"] = signals["symbols"]
        if self.fading is not None:
            arrived["subcarriers"], response = self.fading.fade(subcarriers)
            if "pilots" in self.needs:
                arrived["pilots"] = multiply(response, self._amplified_pilot())
            else:
                arrived["channel_response"] = response
        return arrived

    def detect(self, arrived: dict[str, Tensor], training: bool = False) -> Tensor:
        known = dict(arrived)
        received, sent = known.pop("subcarriers"), known.pop("symbols", None)
        if "pilots" in known:  # in one call, so that both get the same SNR from `train_snr_db`
            both = self.channel(keras.ops.concatenate([received, known["pilots"]], axis=-2))
            received, known["pilots"] = keras.ops.split(both, 2, axis=-2)
        else:
            received = self.channel(received)
        symbols, error_power = self.receiver.estimate(received, self.channel.noise_power, **known)
        if sent is not None:
            self.penalise("symbol_error", symbols - sent)
        return self.receiver.demapper(symbols, noise_power=error_power)

    def calibrate(self) -> None:
        self.calibrate_receivers([self.receiver])
        if "pilots" in self.needs:
            self.receiver.estimator.pilot.assign(self._amplified_pilot()[0])

    def _amplified_pilot(self) -> Tensor:
        return self.receiver.demodulate(self.amplify(self.pilot()))

    def on_snr_change(self) -> None:
        self.receiver.constants.noise_power.assign(self.channel.noise_power)

    def learned_layers(self) -> list[keras.Layer]:
        coders = self.transmitter.encoder, self.receiver.decoder
        return [coder for coder in coders if isinstance(coder, keras.Layer)]
