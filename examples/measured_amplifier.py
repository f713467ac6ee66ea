"""Fits an amplifier's capture, and compares waveforms on it, with and without predistortion."""

import argparse
import functools
import os

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import numpy as np
import pandas
from scipy.signal import lfilter, resample

import keras_noma_papr as knp
from keras_noma_papr import captures, design, evaluation, plots, presets, standards

PREDISTORTERS = ["none", "table", "generalized"]
PRESETS = {"base_station": "qpsk72-acpr45", "handset": "qpsk72-acpr28"}

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--capture", nargs=2, metavar=("INPUT", "OUTPUT"), help="else synthesised")
parser.add_argument("--sample-rate", type=float, help="in hertz, unless the files give it")
parser.add_argument("--bandwidth", type=float, default=10e6, help="of the carrier, in hertz")
parser.add_argument("--spacing", type=float, default=30e3, help="of its subcarriers, in hertz")
parser.add_argument("--station", choices=PRESETS, default="base_station", help="sets the ACLR")
parser.add_argument("--predistorters", nargs="+", choices=PREDISTORTERS, default=PREDISTORTERS)
parser.add_argument("--steps", type=int, default=1000, help="of each fine-tuning")
parser.add_argument("--out", default="runs/measured_amplifier", help="folder; a run resumes")
parser.add_argument("--seed", type=int, default=0, help="of bits and noise")
parser.add_argument("--quick", action="store_true", help="the classical waveform alone, untuned")
args = parser.parse_args()
keras.utils.set_random_seed(args.seed)
carrier = standards.NRCarrier(args.bandwidth, args.spacing, args.station)
full_size = {"num_subcarriers": carrier.num_subcarriers, "subcarrier_spacing": args.spacing}
duration = (1 if args.quick else 4) * 2**15 / (carrier.num_subcarriers * args.spacing)


def synthesise():
    print("No --capture given, so this one is SYNTHESISED: a filter, modified Rapp, and noise.")
    x = 0.4 * evaluation.stream(knp.OFDMLink(**full_size), carrier, 0.002, seed=args.seed).samples
    device = knp.ModifiedRAPPAmplifier(p=1.5, saturation=1, gain=1, a=0.4, b=0.8, q1=2, q2=2)
    y = captures.apply(device, lfilter([0.15j, 1, -0.1], 1, x)).samples
    noise = np.random.default_rng(args.seed).normal(scale=0.001, size=(len(y), 2)) @ [1, 1j]
    return x, 30 * (np.roll(y, 17) + noise), carrier.sample_rate


# Everything is trained and tuned on the first fit. The second, of another form, only checks it.
capture = (*args.capture, args.sample_rate) if args.capture else synthesise()
models = ["generalized"] if args.quick else ["generalized", "memory_polynomial"]
fits = {model: captures.fit_amplifier(*capture, model) for model in models}
first = fits["generalized"]
print(*(f"{model}: NMSE {fit.report.nmse_db:.1f} dB" for model, fit in fits.items()), sep="\n")
# The NMSE stands for the capture's content, so that a changed file starts a new run.
run = design.RunFolder(args.out, vars(args) | {"nmse_db": round(first.report.nmse_db, 4)})
run.save_plot("fit", plots.amplifier_fit(first.report))

# Tuning and training run on 72 subcarriers that span the carrier's band.
scale_model = {"subcarrier_spacing": args.spacing * carrier.num_subcarriers / 72}


def behind(model, link):
    """The amplifier behind a predistorter that is fitted for this link's own signal."""
    if model == "none":
        return first.amplifier
    sent = evaluation.stream(link.replace(amplifier=None, **full_size), carrier, 0.0005).samples
    x = resample(sent, round(len(sent) * first.amplifier.sample_rate / carrier.sample_rate))
    x *= first.amplifier.input_saturation / abs(x).max()
    fit = captures.fit_predistorter(first, x, model=model)
    return knp.PredistortedAmplifier(first.amplifier, fit.predistorter)


def plain(model):
    return knp.OFDMLink(amplifier=behind(model, knp.OFDMLink()), **scale_model)


def classical(model):
    link = knp.OFDMLink(knp.ClipAndFilter(3, 4, knp.DFTSpread(0.15)), **scale_model)
    link = link.replace(amplifier=behind(model, link))
    if args.quick:
        return link
    link = design.tune_classical(link, -carrier.aclr_limit_db, families=[knp.DFTSpread])
    print(f"Tuned: {link.waveform}")
    return link.replace(amplifier=behind(model, link))


def learned(model):
    """The predistorter's coefficients train together with the waveform."""
    preset = presets.load(PRESETS[args.station])
    amplifier = behind(model, knp.OFDMLink(knp.ClipAndFilter(3, 4, knp.DFTSpread(0.15))))
    link = design.fine_tune_for_carrier(
        preset, carrier, amplifier, args.steps, run=run, name=model, verbose=0
    )
    link.save(run.path / f"learned_{model}.keras")
    return link


def measure(link, fit):
    """One row of the table. Powers are relative to the first fit's saturation."""
    amplifier = fit.amplifier
    predistorter = getattr(link.amplifier, "predistorter", None)
    if predistorter is not None:
        amplifier = knp.PredistortedAmplifier(amplifier, predistorter)
    link = link.replace(amplifier=amplifier, **full_size)
    effort = {"duration": duration, "min_errors": 300 if args.quick else 2000}
    found = evaluation.compare_streams({"link": link}, carrier, progress=False, **effort)["link"]
    level_db = 20 * np.log10(fit.report.output_scale / first.report.output_scale)
    return {
        "output_db": level_db - found["output_backoff_db"],
        "peak_snr_db": level_db + found["peak_snr_db"],
        "drive_db": fit.report.input_backoff_db - found["input_backoff_db"],
    }


def on_each_fit(make, model):
    link = make(model)
    return [{"fit": name, **measure(link, fit)} for name, fit in fits.items()]


rows = []
makers = [classical] if args.quick else [plain, classical, learned]
for model in args.predistorters:
    for make in makers:
        print(f"Waveform: {make.__name__}; predistorter: {model}")
        found = run.keep(f"{make.__name__} {model}", functools.partial(on_each_fit, make, model))
        rows += [{"predistorter": model, "waveform": make.__name__, **row} for row in found]
reports = {model: fit.report for model, fit in fits.items()}
run.save_results(synthesised=not args.capture, fits=reports, rows=rows)
print(f"\nAt an ACLR of {carrier.aclr_limit_db:g} dB: the output over saturation, the peak SNR for")
print("BER 1e-3, and the mean drive over the recording's. Far from 0, the fit extrapolates.")
print(pandas.DataFrame(rows).to_string(index=False, float_format="{:.1f}".format))
print(f"Results, the plot of the fit and any fine-tuned links are in {run.path}")
