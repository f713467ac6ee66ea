"""What a test receiver measures on a link's amplified stream."""

import dataclasses
import functools
import math

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation import streams
from keras_noma_papr.evaluation.power_spectrum import PowerSpectrum, check_room_for_aclr
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.stream import split
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.standards.emissions import (
    RIPPLE_DB,
    SHAPED_RIPPLE_DB,
    in_band_limits_db,
)
from keras_noma_papr.standards.nr import EVM_LIMITS, NRCarrier
from keras_noma_papr.standards.slot import NUM_SYMBOLS
from keras_noma_papr.waveforms import DFTSpread, PlainOFDM

# Counted in subcarriers of all symbols. The total fixes an ACLR of 45 dB within about 0.2 dB.
DEFAULT_SIZE, PIECE_SIZE = 2**18, 2**14

# A narrow allocation would need seconds to reach that size. The standard averages over 10 ms.
MAX_DEFAULT_DURATION = 0.04


class StreamMeter:
    """Holds a link's stream in pieces, to measure it at any back-off.

    Each piece loops, so one FFT of it gives its spectrum with no window and no leakage.
    """

    def __init__(
        self,
        link: Link,
        carrier: NRCarrier | None,
        duration: float | None,
        window: float | None,
        seed: int,
    ) -> None:
        self.link, self.carrier = link, (carrier := streams.carrier_of(link, carrier))
        per_second = len(carrier.prefixes) / streams.HALF_SUBFRAME
        if duration is None:
            duration = DEFAULT_SIZE / link.num_subcarriers / per_second
            duration = min(duration, MAX_DEFAULT_DURATION) if link.slot else duration
        total = streams.count_half_subframes(link, carrier, duration)
        piece = PIECE_SIZE / carrier.num_subcarriers / per_second
        each = min(total, streams.count_half_subframes(link, carrier, piece))
        self.prefixes = carrier.prefixes * each
        seconds = each * streams.HALF_SUBFRAME
        seeds = [[checks.integer("seed", seed, 0), n] for n in range(math.ceil(total / each))]
        self.pieces = [streams.stream(link, carrier, seconds, window=window, seed=s) for s in seeds]
        # An amplifier's model knows nothing beyond its own sample rate.
        self.usable_rate = min(link.amplifier.sample_rate or math.inf, carrier.sample_rate)
        check_room_for_aclr(carrier, self.usable_rate, "amplifier")

    def read(self) -> "StreamReading":
        """The stream at the link's present back-off."""
        return StreamReading(
            self, [streams.amplified(self.link, x, self.carrier) for x in self.pieces]
        )

    @property
    def is_spread(self) -> bool:
        return isinstance(self.link.waveform.undistorted(), DFTSpread)

    @property
    def evm_limit(self) -> float:
        """NaN unless an NR receiver decodes the link: CP-OFDM, or from a handset DFT-s-OFDM."""
        link = self.link
        plain = self.link.waveform.undistorted()
        # NR spreads only over sizes with the factors 2, 3 and 5.
        may_spread = self.carrier.station == "handset" and 30**12 % link.num_subcarriers == 0
        is_spread = may_spread and isinstance(plain, DFTSpread) and not plain.centred
        constellation = getattr(link.uncoded.mapper, "constellation", None)
        known = "pi/2-bpsk" if link.bits_per_symbol == 1 and is_spread else "standard"
        if constellation != known or not (
            is_spread or (plain == PlainOFDM() and link.bits_per_symbol > 1)
        ):
            return math.nan
        return EVM_LIMITS.get(link.bits_per_symbol, math.nan)

    @functools.cached_property
    def ideal(self) -> np.ndarray:
        """The data subcarriers `[symbols, N]` that a standard receiver expects."""
        transmitter = self.link.uncoded
        symbols = transmitter.map(np.concatenate([piece.bits for piece in self.pieces]))
        shaped = streams.as_numpy(transmitter.undistorted(symbols))
        return shaped.reshape(-1, shaped.shape[-1]) / transmitter.waveform.shaping(self.link.grid)


@dataclasses.dataclass(frozen=True)
class StreamReading:
    """The figures of the amplified pieces of a stream. Each is computed when it is asked for."""

    meter: StreamMeter
    outputs: list[np.ndarray]

    @functools.cached_property
    def spectrum(self) -> PowerSpectrum:
        spectra = [abs(np.fft.fft(y, norm="forward")) ** 2 for y in self.outputs]
        powers = np.mean(spectra, axis=0, dtype=float)
        frequency = np.fft.fftfreq(len(powers), 1 / self.meter.carrier.sample_rate)
        ordered = np.fft.fftshift(frequency), np.fft.fftshift(powers)
        return PowerSpectrum(*ordered, self.meter.usable_rate / 2)

    @property
    def output_backoff_db(self) -> float:
        return float(to_db(self.meter.link.amplifier.saturation**2 / self.spectrum.powers.sum()))

    @property
    def aclr_db(self) -> np.ndarray:
        return self.spectrum.aclr_db(self.meter.carrier)

    def in_band_margin_db(self, power_dbm: float) -> float:
        """The least room in the unused resource blocks of a handset's slot; NaN without any."""
        link, carrier = self.meter.link, self.meter.carrier
        if carrier.station != "handset" or link.num_subcarriers == carrier.num_subcarriers:
            return math.nan
        powers = np.mean(abs(self._subcarriers(0)) ** 2, axis=0).reshape(-1, 12).sum(axis=1)
        evm_limit = EVM_LIMITS.get(link.bits_per_symbol, EVM_LIMITS[2])
        levels_db = to_db(powers / powers[link.slot.blocks].mean() + np.finfo(float).eps)
        return float(np.min(in_band_limits_db(link.slot, evm_limit, power_dbm) - levels_db))

    def _subcarriers(self, side: int) -> np.ndarray:
        """All of the carrier's, from FFTs at the middle or at one end of the EVM window."""
        carrier, prefixes = self.meter.carrier, self.meter.prefixes
        early = round(prefixes[-1] * (1 + side * carrier.evm_window) / 2)
        sizes = carrier.num_subcarriers, carrier.fft_size, prefixes
        return np.concatenate([split(y, *sizes, early) for y in self.outputs])

    @functools.cached_property
    def _equalised(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """At each end of the EVM window: the zero-forcing gains, and the data behind them."""
        link, ideal, ends = self.meter.link, self.meter.ideal, []
        is_data = np.concatenate([piece.is_data for piece in self.meter.pieces])
        first = 12 * link.slot.first_block if link.slot else 0
        for side in (-1, 1):
            got = self._subcarriers(side)[is_data, first : first + link.num_subcarriers]
            got = _without_drift(got, ideal, np.flatnonzero(is_data))
            gains = _gains(got, ideal)
            ends.append((gains, got / gains))
        return ends

    @property
    def evm(self) -> float:
        """The worse of the two FFT timings; NaN where no standard receiver decodes the link."""
        if math.isnan(self.meter.evm_limit):
            return math.nan
        ideal = self.meter.ideal
        error = max(np.mean(abs(data - ideal) ** 2) for _, data in self._equalised)
        # Fitting the gains on these same symbols absorbs one symbol's worth of the error.
        return math.sqrt(error / np.mean(abs(ideal) ** 2) * len(ideal) / (len(ideal) - 1))

    @property
    def flatness_margin_db(self) -> float:
        """The least room below a handset's limits on the ripple of the equaliser."""
        if math.isnan(self.meter.evm_limit) or self.meter.carrier.station != "handset":
            return math.nan
        gains_db = to_db(abs(self._equalised[0][0]) ** 2)
        quarter = len(gains_db) // 4
        limits_db = SHAPED_RIPPLE_DB if self.meter.link.bits_per_symbol == 1 else RIPPLE_DB
        return float(
            np.min(np.subtract(limits_db, [np.ptp(gains_db[quarter:-quarter]), np.ptp(gains_db)]))
        )


def _gains(got: np.ndarray, ideal: np.ndarray) -> np.ndarray:
    return np.sum(got * ideal.conj(), axis=0) / np.sum(abs(ideal) ** 2, axis=0)


def _without_drift(got: np.ndarray, ideal: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Takes out each slot's phase and frequency error, as a test receiver does."""
    slots = [np.flatnonzero(times // NUM_SYMBOLS == n) for n in np.unique(times // NUM_SYMBOLS)]
    # The first slot gives the gains, because drift can cancel them in the mean of all.
    expected = ideal * _gains(got[slots[0]], ideal[slots[0]])
    phases = np.unwrap(np.angle(np.sum(got * expected.conj(), axis=1)))
    lines = [np.polyval(np.polyfit(times[own], phases[own], 1), times[own]) for own in slots]
    return got * np.exp(-1j * np.concatenate(lines))[:, None]
