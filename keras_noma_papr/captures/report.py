import dataclasses
from typing import Any

import numpy as np

from keras_noma_papr.evaluation.power_spectrum import cross_spectrum
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.ops.units import to_db

# Peaks are rare and matter most, so the highest are plotted too.
PLOTTED_SAMPLES, PLOTTED_PEAKS = 2000, 100
SPECTRUM_BINS = 256


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FitReport(Result):
    """How a fitted amplifier relates to its recording, and how well it predicts held-out samples.

    Attributes:
        nmse_db: The power of the prediction's error over that of the recorded output.
        delay: The samples by which the recorded output lags the input.
        output_scale: The recorded amplitude that the model's output of 1 stands for.
        phase: The recorded output's mean phase, which the model leaves out.
        input_backoff_db: That of the recording. The model is surest near it.
        input_amplitude: Some held-out samples, over the largest that was fitted.
        output_amplitude, phase_shift: At those samples, as rows for the recording and the model.
        psd_db: At each `frequency` in hertz, as rows for the recording, the model and the error.
        carrier_offset, clock_error_ppm, dc_db, image_db: The faults that were removed from the
            output, in hertz and relative to its power. One that was not found is 0, or `-inf` dB.
        idle_share: That of the input, which was left out.
    """

    model: str
    nmse_db: float
    delay: float
    output_scale: float
    phase: float
    input_backoff_db: float
    input_amplitude: np.ndarray
    output_amplitude: np.ndarray
    phase_shift: np.ndarray
    frequency: np.ndarray
    psd_db: np.ndarray
    carrier_offset: float | None = None
    clock_error_ppm: float | None = None
    dc_db: float | None = None
    image_db: float | None = None
    idle_share: float | None = None

    def columns(self) -> dict[str, Any]:
        return {key: value for key, value in super().columns().items() if not np.ndim(value)}


def curves(rate: float, x: np.ndarray, recorded: np.ndarray, modelled: np.ndarray) -> list[Any]:
    """The arrays of a report, in its order."""
    signals = recorded, modelled, modelled - recorded
    spectra = [cross_spectrum(own, own, SPECTRUM_BINS, rate) for own in signals]
    psd = np.array([density.real for _, density in spectra])
    evenly = np.arange(0, len(x), max(1, len(x) // PLOTTED_SAMPLES))
    shown = np.r_[evenly, np.argsort(abs(x))[-PLOTTED_PEAKS:]]
    x = x[shown]
    outputs = np.stack([recorded[shown], modelled[shown]])
    phases = np.angle(outputs * x.conj())
    return [abs(x), abs(outputs), phases, spectra[0][0], to_db(psd / psd[0].max())]
