"""Two NOMA users on a learned low-PAPR waveform, through the amplifier, trained end to end.

The loss is WeightedUserLoss, PAPRLoss and ACPRLoss together, with weights that adapt.
"""

import argparse
import os

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import numpy as np

from keras_noma_papr import (
    AdaptiveUserWeights,
    ClipAndFilter,
    ExactMAP,
    LearnedWaveform,
    NOMAOFDMLink,
    PowerDomain,
    SICNet,
    design,
    evaluation,
    plots,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", default="runs/noma_ofdm")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--subcarriers", type=int, default=72)
parser.add_argument("--gap-db", type=float, default=9.0, help="between the users' SNRs")
parser.add_argument("--acpr-db", type=float, default=-45.0)
parser.add_argument("--papr-db", type=float, default=5.5, help="the limit on the mean PAPR")
parser.add_argument("--steps", type=int, default=3000)
parser.add_argument("--quick", action="store_true", help="a small link, briefly trained")
args = parser.parse_args()

keras.utils.set_random_seed(args.seed)
run = design.RunFolder(args.out, vars(args))
snr_db = np.array([0, -args.gap_db]) + 20
widths, subcarriers = ((8, 1, 8, 1), 12) if args.quick else ((32, 2, 32, 3), args.subcarriers)
steps, num_bits = (200, 100_000) if args.quick else (args.steps, 2_000_000)

link = NOMAOFDMLink(
    LearnedWaveform(*widths, taper=0.2, levels=(-0.87, -0.49, 0.49, 0.87)),
    bits_per_user=(2, 2),
    detector=SICNet(hidden_units=(24,), noise_aware=True),
    num_subcarriers=subcarriers,
    snr_db=snr_db,
)
design.pretrain_users(
    link, snr_db, steps=min(1500, 2 * steps), epochs=8, batch_size=1000, run=run, verbose=2
)
link, verdict = design.train_to_specification(
    link,
    design.Specification(args.acpr_db, args.papr_db, ber=1e-2 if args.quick else 1e-3),
    steps,
    run=run,
    check_bits=num_bits,
    callbacks=[AdaptiveUserWeights(fairness="max_min")],
)

links = {"Learned": link}
if not args.quick:
    parts = {"constellation": PowerDomain((0.1, 0.9)), "detector": ExactMAP(), "snr_db": snr_db}
    clipped = NOMAOFDMLink(ClipAndFilter(6), num_subcarriers=subcarriers, **parts)
    clipped.input_backoff_db = evaluation.backoff_for_acpr(clipped, args.acpr_db)
    links["Gray, clipped OFDM"] = clipped
points, count = link.snr_db[0] + np.arange(-6, 7, 1.5), num_bits // link.num_bits
curves = {name: evaluation.error_rates(own, points, count) for name, own in links.items()}

run.save_results(verdict=verdict, curves=curves, user_weights=link.user_weights)
run.save_plot("error_rates", plots.error_rates(curves))
run.save_plot("constellation", plots.constellation(link.encoder.codebook))
run.save_halves(link)
print(f"{verdict}, for both users\nResults, plots and models are in {run.path}")
