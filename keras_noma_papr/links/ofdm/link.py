from collections.abc import Sequence
from typing import Any

import keras

from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.channels.white_noise import AWGNChannel
from keras_noma_papr.links.ofdm.amplified_link import AmplifiedLink
from keras_noma_papr.links.ofdm.receiver import OFDMReceiver
from keras_noma_papr.links.ofdm.transmitter import OFDMTransmitter
from keras_noma_papr.links.waveforms.base import Grid, PlainOFDM, Waveform, check_waveform
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.ops.backend import Tensor

__all__ = ["OFDMLink"]


@register
class OFDMLink(AmplifiedLink):
    """Bits `[B, K * m]` to their logits, through a waveform, an amplifier and a channel.

    With no arguments it is plain OFDM on the link of Huleihel et al.

    Args:
        waveform: Any `Waveform`, classical or learned.
        num_subcarriers: `N`, at most 65,536.
        bits_per_symbol: `m`: 2 for QPSK, up to 8 for 256-QAM.
        oversampling: Samples per subcarrier, for every part of the link.
        cyclic_prefix: In samples before oversampling, for every part of the link.
        amplifier: By default `RAPPAmplifier(p=2)`.
        input_backoff_db: The amplifier's saturating input power over the mean input power.
        snr_db: As in `AWGNChannel`: the peak SNR, if the amplifier saturates at 1.
        train_snr_db: As in `AWGNChannel`.
        penalties: Losses to add in training, each on the signal that it is meant for:
            `PAPRLoss` before the amplifier, and `ACPRLoss` after it.
        subcarrier_spacing: In hertz. Only parts with memory need it.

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
        self.receiver = OFDMReceiver(waveform, grid)
        self.finish()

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
        return arrived

    def detect(self, arrived: dict[str, Tensor], training: bool = False) -> Tensor:
        known = dict(arrived)
        received, sent = self.channel(known.pop("subcarriers")), known.pop("symbols", None)
        symbols, error_power = self.receiver.estimate(received, self.channel.noise_power, **known)
        if sent is not None:
            self.penalise("symbol_error", symbols - sent)
        return self.receiver.demapper(symbols, noise_power=error_power)

    def calibrate(self) -> None:
        self.calibrate_receivers([self.receiver])

    def on_snr_change(self) -> None:
        self.receiver.constants.noise_power.assign(self.channel.noise_power)

    def learned_layers(self) -> list[keras.Layer]:
        coders = self.transmitter.encoder, self.receiver.decoder
        return [coder for coder in coders if isinstance(coder, keras.Layer)]
