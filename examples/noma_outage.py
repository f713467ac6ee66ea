"""Outage, ergodic rate, throughput and the rate region of NOMA, beside orthogonal access."""

import argparse
import os

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import numpy as np

import keras_noma_papr as knp
from keras_noma_papr import evaluation, plots

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--out", default="runs/noma_outage", help="folder for results")
parser.add_argument("--seed", type=int, default=0, help="of the QPSK link's bits and noise")
parser.add_argument("--quick", action="store_true", help="leave the QPSK link out")
parser.add_argument("--shares", type=float, nargs="+", default=[0.2, 0.8], help="of the power")
parser.add_argument("--gap-db", type=float, default=9.0, help="from each user to the next")
parser.add_argument("--rate", type=float, default=1.0, help="each user's target")
parser.add_argument("--k-factor", type=float, default=0.0, help="0 for Rayleigh fading")
args = parser.parse_args()
run = knp.design.RunFolder(args.out, vars(args))
count = len(args.shares)

channel = {"gaps_db": args.gap_db * np.arange(count), "fading": knp.BlockFading(args.k_factor)}
snr_db = 25 - channel["gaps_db"]
schemes = {
    "NOMA": evaluation.GaussianNOMA(args.shares),
    "OMA": evaluation.GaussianOMA([1 / count] * count),
}
if not args.quick:
    parts = knp.PowerDomain(args.shares), knp.ExactMAP()
    schemes["NOMA with QPSK"] = knp.NOMALink([2] * count, 1, *parts, snr_db)
curves = {
    name: evaluation.fading_rates(scheme, range(0, 41, 4), args.rate, seed=args.seed, **channel)
    for name, scheme in schemes.items()
}
regions = {
    name: evaluation.rate_region(type(schemes[name]).sweep(count), snr_db, channel["fading"])
    for name in ("NOMA", "OMA")
}

run.save_results(curves=curves, regions=regions)
target = f"at a target of {args.rate:g} bits for each user"
run.save_plot("outage", plots.fading_rates(curves), f"Outage {target}")
run.save_plot("ergodic", plots.fading_rates(curves, y="ergodic_rate"), "Ergodic rates")
throughput = plots.fading_rates(curves, y="throughput", total=True)
run.save_plot("throughput", throughput, f"Throughput {target}")
run.save_plot("region", plots.rate_region(regions), f"Ergodic region at {snr_db.tolist()} dB")
print(*(curve.named(name) for name, curve in curves.items()), sep="\n\n")
print(f"Results and plots are in {run.path}")
