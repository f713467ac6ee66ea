"""Each preset's gain on an NR carrier, and the comparison with predistortion.

python -m benchmarks.nr_streams presets predistortion
"""

import argparse
from typing import Any

import keras_noma_papr as knp
from benchmarks.learned_waveforms import studies
from keras_noma_papr import design, evaluation, plots, presets, standards

BASE_STATION = standards.NRCarrier(20e6, 30e3)
HANDSET = standards.NRCarrier(20e6, 30e3, "handset")


def on_carrier(links: dict[str, knp.OFDMLink], carrier: standards.NRCarrier, **options: Any) -> Any:
    sized = {name: x.replace(num_subcarriers=carrier.num_subcarriers) for name, x in links.items()}
    return evaluation.compare_streams(sized, carrier, progress=False, **options)


def survival(preset: str, classical: studies.Classical, classical_snr_db: float) -> dict[str, Any]:
    links = {"Classical": studies.link_of(preset, classical), "Preset": presets.load(preset)}
    single = studies.at_limit(links["Preset"], studies.acpr_of(preset))
    table = on_carrier(links, BASE_STATION if studies.acpr_of(preset) < -40 else HANDSET)
    return {
        "single_symbol_gain_db": classical_snr_db - single["peak_snr_db"],
        "stream_gain_db": table.peak_snr_db[0] - table.peak_snr_db[1],
        "stream": table,
    }


def with_predistortion(waveform: str) -> Any:
    preset = presets.load("qpsk72-acpr45")
    amplifier = knp.PredistortedAmplifier(preset.amplifier)
    link = (
        preset.replace(amplifier=amplifier)
        if waveform == "Preset"
        else knp.OFDMLink(amplifier=amplifier)
    )
    if waveform == "Classical":
        link = design.tune_classical(link, -45, progress=False)
    if waveform == "Fine-tuned":  # the preset has learned to undo the very curve that is now gone
        link = design.fine_tune_for_carrier(preset, BASE_STATION, amplifier)
    return on_carrier({waveform: link}, BASE_STATION, min_errors=1000).named(str(link.waveform))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=["presets", "predistortion", "spectrum"])
    parser.add_argument("--out", default="runs/nr_streams", help="a run resumes")
    args = parser.parse_args()
    run, results = design.RunFolder(args.out, {}), {}
    for name in studies.PRESETS if "presets" in args.parts else ():
        (tuned,) = design.sweep(studies.tuned, [{"preset": name}], run)
        point = {"classical": tuned["settings"], "classical_snr_db": tuned["peak_snr_db"]}
        (results[name],) = design.sweep(survival, [{"preset": name, **point}], run)
        print(name, results[name], flush=True)
    if "predistortion" in args.parts:
        for name in ("Classical", "Preset", "Plain OFDM", "Fine-tuned"):
            (results[name],) = design.sweep(with_predistortion, [{"waveform": name}], run)
            print(results[name], flush=True)
    if "spectrum" in args.parts:
        link = knp.OFDMLink(num_subcarriers=612, input_backoff_db=9)
        linear = link.replace(amplifier=knp.PredistortedAmplifier(link.amplifier))
        spectra = {
            "No window": evaluation.conformance(link, BASE_STATION, window=0),
            "Window": evaluation.conformance(link, BASE_STATION),
            "Window, predistorted": evaluation.conformance(linear, BASE_STATION),
        }
        labelled = {f"{name}: ACLR {x.worst_aclr_db:.1f} dB": x for name, x in spectra.items()}
        run.save_plot("nr-stream", plots.stream_spectrum(labelled))
    run.save_results(**results)


if __name__ == "__main__":
    main()
