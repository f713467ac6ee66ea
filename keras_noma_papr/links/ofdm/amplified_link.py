import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.framed import Framed
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.amplifiers.rapp import RAPPAmplifier
from keras_noma_papr.layers.back_off import BackOff
from keras_noma_papr.layers.signal_penalty import SignalPenalty
from keras_noma_papr.links.base import Link
from keras_noma_papr.links.ofdm.receiver import OFDMReceiver
from keras_noma_papr.links.ofdm.transmitter import OFDMTransmitter
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.ops.ofdm import remove_prefix

__all__ = ["AmplifiedLink"]

# Calibration draws this many subcarriers, which fixes power and gain within 0.01 dB. A wide link
# needs more, for the gain of each subcarrier, and sends them in pieces of this size.
CALIBRATION_SIZE, CALIBRATION_SYMBOLS = 2**17, 128


class AmplifiedLink(Link):
    """Base of the links that send OFDM symbols through an amplifier: all up to its output."""

    def __init__(
        self,
        transmitter: OFDMTransmitter,
        amplifier: Amplifier | None,
        input_backoff_db: float,
        penalties: Sequence[SignalLoss],
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.transmitter = transmitter
        self.waveform, self.grid = transmitter.waveform, transmitter.grid
        for name, size in dataclasses.asdict(self.grid).items():
            setattr(self, name, size)
        self.back_off = BackOff(checks.number("input_backoff_db", input_backoff_db, -60, 100))
        what = "an Amplifier, such as RAPPAmplifier(p=2)"
        amplifier = RAPPAmplifier() if amplifier is None else amplifier
        self.amplifier = checks.instance("amplifier", amplifier, Amplifier, what)
        self._check_sample_rate()
        checks.instance("penalties", penalties, Sequence, "a list of losses")
        self.penalty_layers = [SignalPenalty(self._own_copy(loss)) for loss in penalties]

    def _check_sample_rate(self) -> None:
        if (rate := self.amplifier.sample_rate) is None:
            return
        # The amplifier's rate must hold the band and its two neighbours.
        low, high = (rate / (n * self.num_subcarriers) for n in (checks.MAX_OVERSAMPLING, 3))
        if not low <= (self.subcarrier_spacing or 0) <= high:
            what = (
                f"from {low:.6g} to {high:.6g} Hz, for {self.num_subcarriers} subcarriers through "
                f"an amplifier whose memory holds at {rate:.6g} samples a second"
            )
            raise ValueError(checks.expected("subcarrier_spacing", what, self.subcarrier_spacing))

    def _own_copy(self, loss: SignalLoss) -> SignalLoss:
        checks.instance("penalties", loss, SignalLoss, "a list of losses such as PAPRLoss()")
        if isinstance(loss, Framed):
            return loss.copy_for(self.grid.framing)
        return loss.from_config(loss.get_config())

    @property
    def penalties(self) -> list[SignalLoss]:
        """The link's own copies of its penalties, whose weights can be set."""
        return [layer.loss for layer in self.penalty_layers]

    @property
    def input_backoff_db(self) -> float:
        """Saturating over mean input power. Setting it recalibrates, and needs no recompiling."""
        return self.back_off.db

    @input_backoff_db.setter
    def input_backoff_db(self, value: float) -> None:
        self.back_off.db = checks.number("input_backoff_db", value, -60, 100)
        self.calibrate()

    @property
    def rate(self) -> float:
        """Bits per channel use, after side information, reserved tones and the prefix."""
        bits = self.num_bits - self.waveform.side_information_bits()
        return bits / (self.num_subcarriers + self.cyclic_prefix)

    def amplify(self, samples: Tensor) -> Tensor:
        """Back-off and amplifier: from the transmitter's samples to those on the antenna."""
        if not self.amplifier.has_memory:
            return self.drive(samples)
        # Behind its prefix a symbol is periodic, so memory acts on the symbol alone.
        symbol = remove_prefix(samples, self.oversampling, self.cyclic_prefix)
        amplified = self.drive(symbol, self.grid.sample_rate)
        return ops.concatenate([amplified, amplified], -2)[..., -self.grid.num_samples :, :]

    def drive(self, x: Tensor, sample_rate: float | None = None) -> Tensor:
        """The same for any periodic signal of power 1, at any rate."""
        scaled = self.back_off(x) * self.amplifier.input_saturation
        return self.amplifier.at_rate(scaled, sample_rate)

    def penalise(self, tap: str, signal: Tensor) -> Tensor:
        for layer in self.penalty_layers:
            if layer.loss.tap == tap:
                layer(signal)
        return signal

    def transmit(self, bits: Tensor) -> dict[str, Any]:
        """Every signal from the symbols to the amplifier's output, by name."""
        symbols = self.transmitter.map(bits)
        encoded, told = self.transmitter.encode(symbols)
        sent = self.transmitter.normalization(encoded)
        samples = self.penalise("transmitter", self.transmitter.modulate(sent))
        amplified = self.penalise("amplifier", self.amplify(samples))
        return {
            "symbols": symbols,
            "told": told,
            "sent": sent,
            "transmitter": samples,
            "amplifier": amplified,
        }

    def calibrate_receivers(self, receivers: Sequence[OFDMReceiver]) -> None:
        transmitter, plain = self.transmitter, self.waveform.undistorted()
        rows = CALIBRATION_SIZE // self.num_subcarriers
        symbols = transmitter.map(self.random_bits(max(CALIBRATION_SYMBOLS, rows), seed=2**31))

        def in_pieces(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
            return ops.concatenate([function(x[n : n + rows]) for n in range(0, len(x), rows)])

        if hasattr(transmitter.encoder, "adapt"):  # it has a stored constant of its own
            transmitter.encoder.adapt(symbols[:rows])
        encoded = in_pieces(lambda x: transmitter.encode(x)[0], symbols)
        transmitter.normalization.adapt(encoded)
        sent = transmitter.normalization(encoded)
        arrived = in_pieces(
            lambda x: receivers[0].demodulate(self.amplify(transmitter.modulate(x))), sent
        )
        undistorted = encoded if plain is self.waveform else plain.encoder(self.grid)(symbols)
        for receiver in receivers:
            receiver.calibrate(sent, arrived, undistorted, self.amplifier.has_memory)
