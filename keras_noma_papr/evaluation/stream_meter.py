"""The spectrum, ACLR and EVM of a link's amplified stream."""

import dataclasses
import math

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation import streams
from keras_noma_papr.links.link import Link
from keras_noma_papr.links.ofdm_link import OFDMLink
from keras_noma_papr.ops.stream import split
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.standards.nr import EVM_LIMITS, NRCarrier
from keras_noma_papr.waveforms.base import PlainOFDM
from keras_noma_papr.waveforms.dft_spread import DFTSpread

# Counted in subcarriers of all symbols. The total fixes an ACLR of 45 dB within about 0.2 dB.
DEFAULT_SIZE, PIECE_SIZE = 2**18, 2**14


@dataclasses.dataclass(frozen=True)
class StreamReading:
    """The amplified pieces of a stream, the power in each bin of their spectrum, and figures."""

    outputs: list[np.ndarray]
    powers: np.ndarray
    aclr_db: np.ndarray
    output_backoff_db: float


class StreamMeter:
    """Holds a link's stream in pieces, to measure it at any back-off.

    Each piece loops, so one FFT of it gives its spectrum with no window and no leakage.
    """

    def __init__(
        self,
        link: Link,
        carrier: NRCarrier,
        duration: float | None,
        window: float | None,
        seed: int,
    ) -> None:
        streams.check_link(link, carrier)
        self.link, self.carrier = link, carrier
        size = len(carrier.prefixes) * carrier.num_subcarriers
        total = math.ceil(DEFAULT_SIZE / size)
        total = total if duration is None else streams.count_half_subframes(carrier, duration)
        each = min(total, math.ceil(PIECE_SIZE / size))
        self.prefixes, seconds = carrier.prefixes * each, each * streams.HALF_SUBFRAME
        seeds = [[checks.integer("seed", seed, 0), n] for n in range(math.ceil(total / each))]
        self.pieces = [streams.stream(link, carrier, seconds, window=window, seed=s) for s in seeds]
        self.frequency = np.fft.fftfreq(len(self.pieces[0].samples), 1 / carrier.sample_rate)

        # An amplifier's model knows nothing beyond its own sample rate.
        self.offsets, half = np.array(carrier.adjacent_offsets), carrier.measurement_bandwidth / 2
        rate = link.amplifier.sample_rate or math.inf
        self.is_seen = abs(self.offsets) + half <= rate / 2
        if not self.is_seen.any():
            raise ValueError(
                f"Expected a `carrier` whose adjacent channels lie within the amplifier's sample "
                f"rate of {rate:.6g}; choose a narrower one. Received: {carrier}"
            )

    def read(self) -> StreamReading:
        """The stream at the link's present back-off."""
        outputs = [streams.amplified(self.link, piece) for piece in self.pieces]
        powers = np.mean([abs(np.fft.fft(y, norm="forward")) ** 2 for y in outputs], 0, float)
        backoff_db = float(to_db(self.link.amplifier.saturation**2 / powers.sum()))
        return StreamReading(outputs, powers, self.aclr_db(powers), backoff_db)

    def aclr_db(self, powers: np.ndarray) -> np.ndarray:
        """One figure per adjacent channel."""
        half, step = self.carrier.measurement_bandwidth / 2, self.frequency[1]
        shares = ((half - abs(self.frequency - f)) / step + 0.5 for f in (0, *self.offsets))
        own, *adjacent = (powers @ np.clip(share, 0, 1) for share in shares)
        return np.where(self.is_seen, to_db(own / np.array(adjacent)), np.nan)

    def is_standard(self) -> bool:
        """Whether an NR receiver decodes the link: CP-OFDM, or from a handset DFT-s-OFDM."""
        link, count = self.link, self.carrier.num_subcarriers
        # NR spreads only over sizes with the factors 2, 3 and 5.
        may_spread = self.carrier.station == "handset" and 30**12 % count == 0
        known = (PlainOFDM(), DFTSpread()) if may_spread else (PlainOFDM(),)
        is_qam = isinstance(link, OFDMLink) and link.bits_per_symbol in EVM_LIMITS
        return is_qam and link.waveform.undistorted() in known

    def evm(self, outputs: list[np.ndarray]) -> float:
        """The worse of the two FFT timings, after one zero-forcing gain per subcarrier."""
        if not self.is_standard():
            return math.nan
        link, carrier = self.link, self.carrier
        symbols = link.transmitter.map(np.concatenate([piece.bits for piece in self.pieces]))
        ideal = streams.as_numpy(link.transmitter.undistorted(symbols))
        sizes, errors = (carrier.num_subcarriers, carrier.fft_size, self.prefixes), []
        for side in (-1, 1):
            early = round(self.prefixes[-1] * (1 + side * carrier.evm_window) / 2)
            got = np.concatenate([split(y, *sizes, early) for y in outputs])
            gain = np.sum(got * ideal.conj(), axis=0) / np.sum(abs(ideal) ** 2, axis=0)
            errors.append(np.mean(abs(got / gain - ideal) ** 2) / np.mean(abs(ideal) ** 2))
        # Fitting the gains on these same symbols absorbs one symbol's worth of the error.
        return math.sqrt(max(errors) * len(ideal) / (len(ideal) - 1))
