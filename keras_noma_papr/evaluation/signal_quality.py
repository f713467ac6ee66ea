"""The peaks and the spectrum of a link's signal.

Each function takes an OFDM link. In its place, your own Keras model or function from bits to the
samples to measure also works. What the model does not show is given by name: `num_bits`, the
amplifier's `saturation`, and `oversampling`, `cyclic_prefix`, `framing` and `antenna_axes` as in
`ACPRLoss`.
"""

import dataclasses
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.signal_source import SignalSource
from keras_noma_papr.ops.fourier import centred, dft
from keras_noma_papr.ops.iq import squared_magnitude
from keras_noma_papr.ops.power import acpr_db, papr, sum_by_antenna
from keras_noma_papr.ops.units import to_db

# This many bits fix the ACPR within about 0.03 dB at -28 dB, and 0.1 dB at -45 dB.
SPECTRUM_BITS = 2**20
PAPR_STEP_DB = 0.01

# The raw cubic metric of the reference signal, and the slope that is usual for LTE and NR.
SPEECH_CUBIC_METRIC_DB, CUBIC_METRIC_SLOPE = 1.52, 1.56

SILENCE = "Expected `link` to send a signal. Received: only zeros"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PAPRDistribution(Result):
    """`ccdf` is the share of symbols whose PAPR exceeds each level of `papr_db`."""

    papr_db: np.ndarray
    ccdf: np.ndarray
    num_examples: int

    def at(self, probability: float) -> float:
        """The PAPR in dB that this share of the symbols exceeds."""
        if checks.number("probability", probability, 0, 1) * self.num_examples < 1:
            what = f"at least 1/{self.num_examples}; measure with a larger `num_examples`"
            raise ValueError(checks.expected("probability", what, probability))
        return float(self.papr_db[np.argmax(self.ccdf <= probability)])

    def __repr__(self) -> str:
        shares = [10.0**-k for k in range(1, int(np.log10(self.num_examples)))]
        levels = "".join(f", {self.at(share):.2f} dB at {share:.0e}" for share in shares)
        return f"{self.name or 'PAPR'}: median {self.at(0.5):.2f} dB{levels}"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Spectrum(Result):
    """The mean spectrum of single symbols, and the figures that follow from it.

    Attributes:
        frequency: In units of the occupied band, which runs from -1/2 to 1/2.
        psd_db: Power per band, so that a flat signal of power 1 reads 0 dB in its band.
        acpr_db: The worse adjacent band over the main band, at the worst antenna. NaN below 3 times
            oversampling.
        output_backoff_db: The saturated power of the last amplifier, or 1, over the signal's power.
    """

    frequency: np.ndarray
    psd_db: np.ndarray
    acpr_db: float
    output_backoff_db: float

    def __repr__(self) -> str:
        figures = f"ACPR {self.acpr_db:.2f} dB, output back-off {self.output_backoff_db:.2f} dB"
        return f"{self.name or 'Spectrum'}: {figures}"


def papr_ccdf(
    link: Any, num_examples: int = 50_000, *, seed: int = 0, **own_link: Any
) -> PAPRDistribution:
    """The distribution of the PAPR of single symbols, to 0.01 dB.

    On a link it is that before the amplifier, and on a model of your own that of its output.
    Silent symbols and muted antennas are left out.

    >>> round(papr_ccdf(OFDMLink(), 20_000).at(1e-2))
    10
    """
    source = SignalSource(link, "transmitter", **own_link)
    counts = np.zeros(round(100 / PAPR_STEP_DB), "int64")
    for values in source.measure(papr, num_examples, seed):
        steps = np.ceil(to_db(np.maximum(values[values > 0], 1)) / PAPR_STEP_DB).astype(int)
        counts += np.bincount(steps, minlength=len(counts))
    if not counts.any():
        raise ValueError(SILENCE)
    counts, total = np.trim_zeros(counts, "b"), int(counts.sum())
    levels = np.round(PAPR_STEP_DB * np.arange(len(counts)), 2)
    return PAPRDistribution(levels, (total - np.cumsum(counts)) / total, total)


def spectrum(
    link: Any, num_examples: int | None = None, *, seed: int = 0, **own_link: Any
) -> Spectrum:
    """The power spectral density, ACPR and output back-off behind the amplifier.

    >>> round(spectrum(OFDMLink(input_backoff_db=3.7)).acpr_db)
    -26
    """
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
    powers, acpr = energies.sum(axis=0) / size, np.nan
    if size >= 3 * len(band):
        bins = (size // 2 + np.arange(band.start - len(band), band.stop + len(band))) % size
        bands = energies[:, bins].reshape(-1, 3, len(band)).sum(axis=-1)
        acpr = float(acpr_db(ops.convert_to_tensor(bands, "float32")))
    frequency = (np.array(centred(size)) - band[len(band) // 2]) / len(band)
    backoff = float(to_db(saturation**2 / powers.sum()))
    return Spectrum(frequency, to_db(powers * len(band) + 1e-30), acpr, backoff)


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
