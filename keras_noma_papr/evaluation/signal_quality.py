"""The peaks and the spectrum of a link's signal, or of a recording.

Each function takes an OFDM link. In its place, your own Keras model or function from bits to the
samples to measure also works. What the model does not show is given by name: `num_bits`, the
amplifier's `saturation`, and `oversampling`, `cyclic_prefix`, `framing` and `antenna_axes` as in
`ACPRLoss`.
"""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.power_spectrum import PowerSpectrum
from keras_noma_papr.evaluation.recording import active_powers, as_samples, is_recording, one_rate
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.signal_source import SignalSource
from keras_noma_papr.ops.fourier import centred, dft
from keras_noma_papr.ops.iq import TINY, squared_magnitude
from keras_noma_papr.ops.power import acpr_db, papr, sum_by_antenna
from keras_noma_papr.ops.units import to_db

# This many bits fix the ACPR within about 0.03 dB at -28 dB, and 0.1 dB at -45 dB.
SPECTRUM_BITS = 2**20
PAPR_STEP_DB = 0.01

# The resolution of a recording's spectrum, and the least at which an ACPR means anything.
BINS_PER_BAND, FEWEST_BINS_PER_BAND = 1024, 32

# The raw cubic metric of the reference signal, and the slope that is usual for LTE and NR.
SPEECH_CUBIC_METRIC_DB, CUBIC_METRIC_SLOPE = 1.52, 1.56

SILENCE = "Expected `link` to send a signal. Received: only zeros"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PAPRDistribution(Result):
    """`ccdf` is the share of the symbols, or of a recording's samples, above each `papr_db`."""

    papr_db: np.ndarray
    ccdf: np.ndarray
    num_examples: int
    unit: str = "symbols"

    def at(self, probability: float) -> float:
        """The PAPR in dB that this share exceeds."""
        if checks.number("probability", probability, 0, 1) * self.num_examples < 1:
            what = f"at least 1/{self.num_examples}; measure a larger `num_examples` or recording"
            raise ValueError(checks.expected("probability", what, probability))
        return float(self.papr_db[np.argmax(self.ccdf <= probability)])

    def __repr__(self) -> str:
        shares = [10.0**-k for k in range(1, int(np.log10(self.num_examples)))]
        levels = "".join(f", {self.at(share):.2f} dB at {share:.0e}" for share in shares)
        return f"{self.name or 'PAPR'}: median {self.at(0.5):.2f} dB{levels}"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Spectrum(Result):
    """The mean spectrum of single symbols or of a recording, and the figures that follow from it.

    Attributes:
        frequency: In units of the occupied band, which runs from -1/2 to 1/2.
        psd_db: Power per band, so that a flat signal of power 1 reads 0 dB in its band.
        acpr_db: The worse adjacent band over the main band, at the worst antenna. NaN below 3 times
            oversampling.
        output_backoff_db: The saturated power of the last amplifier, or 1, over the signal's power.
        bandwidth: For a recording, the unit of `frequency` in hertz.
    """

    frequency: np.ndarray
    psd_db: np.ndarray
    acpr_db: float
    output_backoff_db: float
    bandwidth: float | None = None

    def __repr__(self) -> str:
        acpr = f"ACPR {self.acpr_db:.2f} dB"
        if np.isnan(self.acpr_db):
            acpr = "no ACPR (it needs a bandwidth, and adjacent bands within the sample rate)"
        figures = f"{acpr}, output back-off {self.output_backoff_db:.2f} dB"
        if self.bandwidth is not None:
            figures += f", bandwidth {self.bandwidth / 1e6:.4g} MHz"
        return f"{self.name or 'Spectrum'}: {figures}"


def papr_ccdf(
    link: Any, num_examples: int = 50_000, *, seed: int = 0, **own_link: Any
) -> PAPRDistribution:
    """The distribution of the PAPR of single symbols, to 0.01 dB.

    On a link it is that before the amplifier, and on a model of your own that of its output.
    Silent symbols and muted antennas are left out. For a recording or an array, it is that of
    each sample's power over the mean, as an analyser shows it, with idle time left out.

    >>> round(papr_ccdf(OFDMLink(), 20_000).at(1e-2))
    10
    """
    ratios: Iterable[np.ndarray]
    if is_recording(link):
        if unknown := own_link.keys() - {"sample_rate"}:  # which does not change the PAPR
            raise TypeError(f"Expected no `{unknown.pop()}` for a recording's PAPR. Leave it out.")
        powers = active_powers(as_samples("recording", link))
        ratios = [powers / powers.mean() + TINY]
        unit = "samples"
    else:
        source = SignalSource(link, "transmitter", **own_link)
        ratios = source.measure(papr, num_examples, seed)
        unit = "symbols"
    counts = np.zeros(round(100 / PAPR_STEP_DB), "int64")
    for values in ratios:
        steps = np.ceil(to_db(np.maximum(values[values > 0], 1)) / PAPR_STEP_DB).astype(int)
        counts += np.bincount(steps, minlength=len(counts))
    if not counts.any():
        raise ValueError(SILENCE)
    counts, total = np.trim_zeros(counts, "b"), int(counts.sum())
    levels = np.round(PAPR_STEP_DB * np.arange(len(counts)), 2)
    return PAPRDistribution(levels, (total - np.cumsum(counts)) / total, total, unit)


def spectrum(
    link: Any, num_examples: int | None = None, *, seed: int = 0, **own_link: Any
) -> Spectrum:
    """The power spectral density, ACPR and output back-off behind the amplifier.

    A recording or an array takes these by name, in hertz: its `sample_rate` unless it has one, the
    `bandwidth` of its channel at DC, and the `spacing` of the adjacent channels if that is more.
    Without a bandwidth, the result has that of 99% of the power, and no ACPR.

    >>> round(spectrum(OFDMLink(input_backoff_db=3.7)).acpr_db)
    -26
    """
    if is_recording(link):
        return _spectrum_of_recording(link, **own_link)
    source = SignalSource(link, "amplifier", **own_link)
    if num_examples is None:
        num_examples = -(-SPECTRUM_BITS // source.layout.num_bits)
    totals, rows = 0.0, 0
    for values in source.measure(_bin_powers, num_examples, seed):
        framing = source.measured_framing
        rows += int(np.count_nonzero(values.any(axis=-1)))  # a muted amplifier has no back-off
        values = values.sum(axis=-2) if framing.is_stream else values
        by_antenna = sum_by_antenna(ops.convert_to_tensor(values), source.antenna_axes)
        totals = totals + ops.convert_to_numpy(by_antenna).astype(float)
    if not np.any(totals):
        raise ValueError(SILENCE)
    return _spectrum(np.asarray(totals) / rows, framing, source.saturation)


def _spectrum(energies: np.ndarray, framing: Any, saturation: float) -> Spectrum:
    """From each antenna's share `[antennas, bins]` of the mean symbol's energy."""
    size, band = framing.symbol_size, framing.band
    powers = energies.sum(axis=0) / size
    acpr = np.nan
    if size >= 3 * len(band):
        bins = (size // 2 + np.arange(band.start - len(band), band.stop + len(band))) % size
        bands = energies[:, bins].reshape(-1, 3, len(band)).sum(axis=-1)
        acpr = float(acpr_db(ops.convert_to_tensor(bands, "float32")))
    frequency = (np.array(centred(size)) - band[len(band) // 2]) / len(band)
    backoff = float(to_db(saturation**2 / powers.sum()))
    return Spectrum(frequency, to_db(powers * len(band) + 1e-30), acpr, backoff)


def _spectrum_of_recording(
    recording: Any,
    sample_rate: float | None = None,
    bandwidth: float | None = None,
    spacing: float | None = None,
    saturation: float = 1.0,
) -> Spectrum:
    x = as_samples("recording", recording)
    rate = one_rate(sample_rate, recording)
    width = rate / 4 if bandwidth is None else checks.positive("bandwidth", bandwidth)
    found = PowerSpectrum.of(x, rate, width / BINS_PER_BAND)
    acpr = np.nan
    if bandwidth is None:
        width = float(np.ptp(found.occupied_band))
    else:
        checks.number("bandwidth", bandwidth, FEWEST_BINS_PER_BAND * found.bin_width, rate)
        offset = width if spacing is None else checks.number("spacing", spacing, width)
        acpr = found.acpr_db(width, offset)
    backoff_db = to_db(checks.positive("saturation", saturation) ** 2 / active_powers(x).mean())
    psd_db = to_db(found.powers * width / found.bin_width + 1e-30)
    return Spectrum(found.frequency / width, psd_db, acpr, float(backoff_db), width)


def _bin_powers(x: Tensor) -> Tensor:
    return squared_magnitude(dft(x))


def cubic_metric(link: Any, num_examples: int = 5000, *, seed: int = 0, **own_link: Any) -> float:
    """3GPP's estimate in dB of the back-off that a signal needs, over that of W-CDMA speech.

    It is `(10 log10(mean(abs(x)**6) / mean(abs(x)**2)**3) - 1.52) / 1.56`, before the amplifier.

    >>> round(cubic_metric(OFDMLink(num_subcarriers=300), 1000), 1)  # as for Gaussian noise
    4.0
    """
    batches = SignalSource(link, "transmitter", **own_link).measure(_moments, num_examples, seed)
    moments = np.concatenate([values.reshape(-1, 2) for values in batches])
    if not moments.any():
        raise ValueError(SILENCE)
    power, cubed = moments[moments[:, 0] > 0].mean(axis=0, dtype=float)
    return float((to_db(cubed / power**3) - SPEECH_CUBIC_METRIC_DB) / CUBIC_METRIC_SLOPE)


def _moments(x: Tensor) -> Tensor:
    power = squared_magnitude(x)
    return ops.stack([ops.mean(power, axis=-1), ops.mean(power**3, axis=-1)], axis=-1)
