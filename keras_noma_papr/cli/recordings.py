"""The commands on recorded signals."""

import functools
from collections.abc import Sequence
from pathlib import Path

from keras_noma_papr import captures, checks, evaluation, plots
from keras_noma_papr.captures.files import WITH_RATE, WITHOUT_RATE
from keras_noma_papr.cli.amplifiers import named_amplifier
from keras_noma_papr.cli.output import Results
from keras_noma_papr.evaluation.recording import Recording, one_rate
from keras_noma_papr.evaluation.results import write_json
from keras_noma_papr.files import save_figure
from keras_noma_papr.standards import NRCarrier


def measure(
    file: str,
    select: Sequence[str],
    sample_rate: float | None,
    dtype: str | None,
    bandwidth: float | None,
    spacing: float | None,
    carrier: tuple[float, float] | None,
    handset: bool,
    power_dbm: float | None,
    reference: str | None,
    bits_per_symbol: int,
    out: str | None,
) -> Results:
    if carrier is None and (handset or power_dbm is not None):
        raise ValueError(checks.expected("carrier", "given, to apply its limits", None))
    names = [int(name) if name.isdigit() else name for name in select]
    recording = captures.read(file, names or None, dtype=dtype)
    recording = Recording(recording.samples, one_rate(sample_rate, recording))
    played = None if reference is None else captures.read(reference, dtype=dtype)
    results: Results = {
        "papr": evaluation.papr_ccdf(recording),
        "spectrum": evaluation.spectrum(recording, bandwidth=bandwidth, spacing=spacing),
    }
    if played is not None:
        results["evm"] = evaluation.evm(recording, reference=played, bandwidth=bandwidth)
    if carrier is not None:
        limits = NRCarrier(*carrier, "handset" if handset else "base_station")
        results["conformance"] = evaluation.conformance(
            recording,
            limits,
            power_dbm=power_dbm,
            reference=played,
            bits_per_symbol=bits_per_symbol,
        )
    if out is None:
        return results
    save_figure(Path(out, "papr.png"), plots.papr_ccdf(results["papr"]), "Power over the mean")
    save_figure(Path(out, "spectrum.png"), plots.spectrum(results["spectrum"]), "Spectrum")
    return _written(out, results)


def fit(
    inputs: str, outputs: str, sample_rate: float | None, dtype: str | None, model: str, out: str
) -> Results:
    recordings = [captures.read(path, dtype=dtype) for path in (inputs, outputs)]
    fitted = captures.fit_amplifier(recordings[0], recordings[1], sample_rate, model)
    fitted.save(path := Path(out, "amplifier.json"))
    save_figure(Path(out, "fit.png"), plots.amplifier_fit(fitted.report))
    return _written(out, {"report": fitted.report, "amplifier": str(path)})


def predistort(
    amplifier: str,
    signal: str,
    sample_rate: float | None,
    dtype: str | None,
    model: str,
    num_coefficients: int,
    bits: int,
    papr_db: float | None,
    bandwidth: float | None,
    spacing: float | None,
    ending: str,
    out: str,
) -> Results:
    checks.one_of("ending", ending, [own[1:] for own in WITH_RATE + WITHOUT_RATE])
    device = named_amplifier(amplifier)
    given = captures.read(signal, dtype=dtype)
    given = wanted = Recording(given.samples, one_rate(sample_rate, given, device))
    if papr_db is not None:
        wanted = captures.cancel_peaks(given, papr_db, checks.positive("bandwidth", bandwidth))
    fitted = captures.fit_predistorter(device, wanted, None, model, num_coefficients, bits=bits)
    sent = captures.apply(fitted.predistorter, wanted)
    captures.write(path := Path(out, f"predistorted.{ending}"), sent)
    fitted.coefficients(bits).save(Path(out, "coefficients.csv"))
    measured = functools.partial(evaluation.spectrum, bandwidth=bandwidth, spacing=spacing)
    spectra = {
        name: measured(captures.apply(device, own)).named(name)
        for name, own in {"without": given, "predistorted": sent}.items()
    }
    save_figure(Path(out, "spectrum.png"), plots.spectrum(spectra), "Behind the amplifier's model")
    return _written(out, {"report": fitted.report, **spectra, "signal": str(path)})


def _written(out: str, results: Results) -> Results:
    write_json(Path(out, "results.json"), results)
    return results | {"folder": out}
