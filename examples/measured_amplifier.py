"""Fits an amplifier's capture, fine-tunes a preset through it, and measures on an NR carrier."""

import argparse
import functools

import keras
import numpy as np
import pandas
from scipy.signal import lfilter

from keras_noma_papr import (
    ClipAndFilter,
    DFTSpread,
    ModifiedRAPPAmplifier,
    OFDMLink,
    PredistortedAmplifier,
    Predistorter,
    captures,
    design,
    evaluation,
    plots,
    presets,
    standards,
)

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--capture", nargs=2, metavar=("INPUT", "OUTPUT"), help="else synthesised")
parser.add_argument("--sample-rate", type=float, help="in hertz, unless the files give it")
parser.add_argument("--bandwidth", type=float, default=10e6, help="of the carrier, in hertz")
parser.add_argument("--spacing", type=float, default=30e3, help="of its subcarriers, in hertz")
parser.add_argument("--predistort", action="store_true", help="for every waveform alike")
parser.add_argument("--snr-db", type=float, default=16.0, help="peak SNR at which to give the BER")
parser.add_argument("--steps", type=int, default=1000, help="of fine-tuning, for each limit")
parser.add_argument("--out", default="runs/measured_amplifier", help="folder; a run resumes")
parser.add_argument("--seed", type=int, default=0, help="of bits and noise")
parser.add_argument("--quick", action="store_true", help="45 dB only, with no tuning or training")
args = parser.parse_args()
keras.utils.set_random_seed(args.seed)


def synthesise():
    print("No --capture given, so this one is SYNTHESISED: a filter, modified Rapp, and noise.")
    carrier = standards.NRCarrier(args.bandwidth, args.spacing)
    link = OFDMLink(num_subcarriers=carrier.num_subcarriers)
    x = 0.4 * evaluation.stream(link, carrier, 0.002, seed=args.seed).samples
    device = ModifiedRAPPAmplifier(p=1.5, saturation=1, gain=1, a=0.4, b=0.8, q1=2, q2=2)
    y = keras.ops.convert_to_numpy(device(lfilter([0.15j, 1, -0.1], 1, x)))
    noise = np.random.default_rng(args.seed).normal(scale=0.001, size=(len(y), 2)) @ [1, 1j]
    return x, 30 * (np.roll(y, 17) + noise), carrier.sample_rate


# Everything is trained and tuned on the first fit. The second, of another form, only checks it.
capture = (*args.capture, args.sample_rate) if args.capture else synthesise()
fits = {
    model: captures.fit_amplifier(*capture, model) for model in ("generalized", "memory_polynomial")
}
first = fits["generalized"]
amplifiers = {model: fit.amplifier for model, fit in fits.items()}
if args.predistort:
    predistorter = Predistorter(first.amplifier)
    amplifiers = {model: PredistortedAmplifier(x, predistorter) for model, x in amplifiers.items()}
print(pandas.concat(fit.report.table() for fit in fits.values()).to_string(index=False))
# The NMSE stands for the capture's content, so that a changed file starts a new run.
run = design.RunFolder(args.out, vars(args) | {"nmse_db": round(first.report.nmse_db, 4)})
run.save_plot("fit", plots.amplifier_fit(first.report))


def measure(link, carrier, model):
    """One row of the table. Powers are relative to the first fit's saturation."""
    fit, errors = fits[model], 300 if args.quick else 2000
    sizes = {"num_subcarriers": carrier.num_subcarriers, "subcarrier_spacing": args.spacing}
    link = link.replace(amplifier=amplifiers[model], **sizes)
    duration = (1 if args.quick else 4) * 2**15 / (carrier.num_subcarriers * args.spacing)
    found = evaluation.compare_streams({"": link}, carrier, duration=duration, min_errors=errors)
    if np.isinf(backoff_db := found.input_backoff_db[0]):
        return {"outside_recording": "never meets the limit"}
    link.input_backoff_db = backoff_db
    level_db = 20 * np.log10(fit.report.output_scale / first.report.output_scale)
    rates = evaluation.error_rates(link, args.snr_db - level_db, max_examples=3 * errors)
    samples = evaluation.stream(link, carrier, duration).samples
    return {
        "output_db": level_db - found.output_backoff_db[0],
        "ber": rates.ber[0],
        "peak_snr_db": level_db + found.peak_snr_db[0],
        "outside_recording": fit.outside_recording(samples, backoff_db),
    }


def compare(station, preset):
    carrier = standards.NRCarrier(args.bandwidth, args.spacing, station)
    # Tuning, like training, runs on 72 subcarriers that span the carrier's band.
    spacing, amplifier = args.spacing * carrier.num_subcarriers / 72, amplifiers["generalized"]
    plain = OFDMLink(amplifier=amplifier, subcarrier_spacing=spacing)

    def classical():
        if args.quick:
            return plain.replace(waveform=ClipAndFilter(3, base=DFTSpread(0.3)))
        link = design.tune_classical(plain, -carrier.aclr_limit_db)
        print(f"Tuned for {carrier.aclr_limit_db} dB: {link.waveform}")
        return link

    def fine_tuned():
        link = design.fine_tune_for_carrier(
            presets.load(preset), carrier, amplifier, args.steps, run=run, name=station
        )
        link.save(run.path / f"{station}.keras")
        return link

    makers = {"Plain OFDM": lambda: plain, "Classical": classical}
    makers |= {"Preset": lambda: presets.load(preset), "Fine-tuned": fine_tuned}
    for name in ["Classical", "Preset"] if args.quick else makers:
        print(f"Measuring {name} at an ACLR of {carrier.aclr_limit_db} dB")
        for row in run.keep(f"{station} {name}", functools.partial(on_both, makers[name], carrier)):
            yield {"aclr_db": carrier.aclr_limit_db, "waveform": name, **row}


def on_both(make, carrier):
    link = make()
    return [{"fit": model, **measure(link, carrier, model)} for model in fits]


rows = list(compare("base_station", "qpsk72-acpr45"))
rows += [] if args.quick else compare("handset", "qpsk72-acpr28")
reports = {model: fit.report for model, fit in fits.items()}
run.save_results(synthesised=not args.capture, fits=reports, rows=rows)
print(f"\nOutput over saturation, BER at {args.snr_db} dB peak SNR, and peak SNR for BER 1e-3:")
print(pandas.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format))
print(f"Results, the plot of the fit and any fine-tuned links are in {run.path}")
