"""The commands that compare and design waveforms."""

import dataclasses
import math
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks, evaluation, plots, presets
from keras_noma_papr.cli.amplifiers import named_amplifier
from keras_noma_papr.cli.output import Results
from keras_noma_papr.design import Specification, classical_rivals, train_to_specification
from keras_noma_papr.layers import PredistortedAmplifier
from keras_noma_papr.links import OFDMLink
from keras_noma_papr.runs import RunFolder
from keras_noma_papr.waveforms import LearnedWaveform

QUICK_STEPS, QUICK_BITS, QUICK_SYMBOLS = 1000, 2**19, 2000


@dataclasses.dataclass(frozen=True)
class Job:
    """The options that the two commands share."""

    amplifier: str
    predistort: bool
    acpr_db: float
    rate: float | None
    ber: float
    bits_per_symbol: int
    subcarriers: int
    bandwidth: float | None
    seed: int
    quick: bool

    @property
    def goal(self) -> Specification:
        return Specification(self.acpr_db, ber=self.ber, rate=self.rate)

    def start(self, out: str, **settings: Any) -> tuple[OFDMLink, RunFolder]:
        """The link with plain OFDM, and the folder, which knows an amplifier by its content."""
        keras.utils.set_random_seed(self.seed)
        count = checks.integer("subcarriers", self.subcarriers, 12)
        device = named_amplifier(self.amplifier)
        if device.has_memory:
            checks.positive("bandwidth", self.bandwidth or 0)
        link = OFDMLink(
            num_subcarriers=count,
            bits_per_symbol=self.bits_per_symbol,
            amplifier=PredistortedAmplifier(device) if self.predistort else device,
            subcarrier_spacing=self.bandwidth and self.bandwidth / count,
        )
        levels = [self.goal.acpr_db, device.saturation, device.input_saturation]
        return link, RunFolder(out, vars(self) | settings | {"levels": levels})


def compare(out: str, **options: Any) -> Results:
    job = Job(**options)
    link, run = job.start(out)
    learned = {}
    if name := presets.closest(job.goal, job.bits_per_symbol):
        shared = ("num_subcarriers", "subcarrier_spacing", "amplifier")
        learned[name] = presets.load(name).replace(**{key: getattr(link, key) for key in shared})
    return _beside_rivals(learned, link, job, run)


def design(out: str, steps: int, **options: Any) -> Results:
    job = Job(**options)
    link, run = job.start(out, steps=steps)
    waveform = LearnedWaveform(16, 1, 16, 1) if job.quick else LearnedWaveform()
    effort: dict[str, Any] = {"steps": steps}
    if job.quick:
        effort = {"steps": min(steps, QUICK_STEPS), "check_bits": QUICK_BITS}
    learned, verdict = train_to_specification(
        link.replace(waveform=waveform), job.goal, run=run, **effort
    )
    results = _beside_rivals({"Learned": learned}, link, job, run, "Learned", verdict=verdict)
    if not verdict.is_met:
        raise ValueError(f"{verdict}. Raise `steps`, or loosen the limit. The files are in {out}.")
    return results


def _beside_rivals(
    learned: dict[str, Any],
    link: OFDMLink,
    job: Job,
    run: RunFolder,
    exported: str = "",
    **more: Any,
) -> Results:
    """Compares at equal ACPR, plots, and exports the named link, or else the best."""
    links = classical_rivals(link, job.goal, not job.quick, run) | learned
    effort: dict[str, Any] = {"papr_examples": QUICK_SYMBOLS} if job.quick else {}
    table = evaluation.compare(links, job.acpr_db, job.ber, rate=job.rate, seed=job.seed, **effort)
    reached = {
        name: own for name, own in links.items() if math.isfinite(table[name]["peak_snr_db"])
    }
    if not reached:
        raise ValueError("No waveform meets `acpr_db` and reaches the goal on this amplifier.")
    for name, snr_db in zip(links, table.snr_db, strict=True):
        if name in reached:
            links[name].input_backoff_db = table[name]["input_backoff_db"]
            links[name].snr_db = snr_db
    title = f"Behind the amplifier, at an ACPR of {job.acpr_db:g} dB"
    spectra = {name: evaluation.spectrum(own, QUICK_SYMBOLS) for name, own in reached.items()}
    run.save_plot("spectrum", plots.spectrum(spectra), title)
    peaks = {name: evaluation.papr_ccdf(own, 5 * QUICK_SYMBOLS) for name, own in reached.items()}
    run.save_plot("papr", plots.papr_ccdf(peaks), "Before the amplifier")
    exported = exported or list(links)[np.argmin(table.peak_snr_db)]
    run.save_halves(links[exported])
    results = {"comparison": table, "classical": str(links["Classical"].waveform), **more}
    run.save_results(**results, exported=exported)
    return results | {"exported": exported, "folder": str(run.path)}
