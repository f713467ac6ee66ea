"""Designs a waveform to an ACPR limit, and compares it with tuned classical waveforms."""

import argparse
import os

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras

from keras_noma_papr import (
    DFTSpread,
    LearnedWaveform,
    OFDMLink,
    RAPPAmplifier,
    design,
    evaluation,
    plots,
)

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--out", default="runs/design_waveform", help="folder; a run resumes")
parser.add_argument("--seed", type=int, default=0, help="of weights, bits and noise")
parser.add_argument("--quick", action="store_true", help="small networks, an untuned baseline")
parser.add_argument("--acpr-db", type=float, default=-45.0, help="the limit on the ACPR")
parser.add_argument("--papr-db", type=float, help="a limit on the mean PAPR")
parser.add_argument("--output-backoff-db", type=float, help="a limit on the output back-off")
parser.add_argument("--subcarriers", type=int, default=72, help="12 or more")
parser.add_argument("--bits-per-symbol", type=int, default=2, help="2 for QPSK, 4 for 16-QAM")
parser.add_argument("--p", type=float, default=2.0, help="the amplifier's smoothness")
parser.add_argument("--steps", type=int, default=10_000, help="of 32 OFDM symbols each")
args = parser.parse_args()
keras.utils.set_random_seed(args.seed)
run = design.RunFolder(args.out, vars(args))

# State the link and its limits. Training finds the waveform, the back-off and the loss weights.
settings = {
    "num_subcarriers": args.subcarriers,
    "bits_per_symbol": args.bits_per_symbol,
    "amplifier": RAPPAmplifier(p=args.p),
}
specification = design.Specification(args.acpr_db, args.papr_db, args.output_backoff_db)
waveform = LearnedWaveform(16, 1, 16, 1) if args.quick else LearnedWaveform()
effort = {"steps": 1000, "check_bits": 2**19} if args.quick else {"steps": args.steps}
learned, verdict = design.train_to_specification(
    OFDMLink(waveform, **settings), specification, run=run, **effort
)
learned.save(run.path / "model.keras")

search = {"tapers": [0.3], "clipping_ratios_db": [2], "passes": [4]} if args.quick else {}
classical = design.tune_classical(OFDMLink(**settings), args.acpr_db, **search)
links = {"Learned": learned, "Classical": classical}
if not args.quick:
    links |= {"DFT-spread": OFDMLink(DFTSpread(), **settings), "Plain OFDM": OFDMLink(**settings)}
table = evaluation.compare(links, args.acpr_db, papr_examples=5000 if args.quick else 50_000)
spectra = {name: evaluation.spectrum(links[name]) for name in ("Learned", "Classical")}

run.save_results(verdict=verdict, comparison=table, spectra=spectra)
run.save_plot("spectrum", plots.spectrum(spectra))
print(f"\nEach at the back-off that just meets the ACPR:\n{table}")
print(f"Classical is {classical.waveform}")
print(f"On fresh data. {verdict}")
print(f"Results, the plot and the model are in {run.path}")
raise SystemExit(0 if verdict.is_met else 1)
