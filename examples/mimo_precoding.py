"""Trains a precoder that knows the amplifiers, and compares it with the classical ones."""

import argparse
import os

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import pandas

import keras_noma_papr as knp
from keras_noma_papr import design, evaluation, plots

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--antennas", type=int, default=16, help="at the base station")
parser.add_argument("--users", type=int, default=4, help="with one antenna each")
parser.add_argument("--acpr-db", type=float, default=-45.0, help="the limit on the ACPR")
parser.add_argument("--evm", type=float, default=0.08, help="the limit on the users' EVM")
parser.add_argument("--steps", type=int, default=200, help="of training")
parser.add_argument("--out", default="runs/mimo_precoding", help="folder; a run resumes")
parser.add_argument("--seed", type=int, default=0, help="of bits, channels and noise")
parser.add_argument("--quick", action="store_true", help="few passes, beside zero forcing alone")
args = parser.parse_args()
keras.utils.set_random_seed(args.seed)
run = design.RunFolder(args.out, vars(args))

link = knp.MIMOLink(num_antennas=args.antennas, num_users=args.users)
limits = {"acpr_db": args.acpr_db, "evm": args.evm, "num_examples": 14 if args.quick else 56}
links = {"Zero forcing": design.tune_precoder(link, **limits)}
if not args.quick:
    for name, rival in {"Clipping": knp.NullSpaceClipping(), "FITRA": knp.FITRA()}.items():
        links[name] = design.tune_precoder(link.replace(precoder=rival), **limits)
untrained = link.replace(precoder=knp.LearnedPrecoder(passes=8 if args.quick else 64))
steps = 20 if args.quick else args.steps
links["Learned"] = design.train_precoder(untrained, steps=steps, run=run, **limits)
links["Learned"].save(run.path / "model.keras")

# The seed gives channels that neither training nor tuning has seen.
count = 4 * limits["num_examples"]
losses = {name: evaluation.power_loss(own, count, seed=1) for name, own in links.items()}
run.save_results(power_losses=losses)
if not args.quick:  # only a line of sight gives the pattern a shape
    in_sight = {
        name: design.tune_precoder(links[name].replace(fading=None), **limits)
        for name in ("Zero forcing", "Learned")
    }
    patterns = {name: evaluation.radiation_pattern(own, count) for name, own in in_sight.items()}
    run.save_plot("pattern", plots.radiation_pattern(patterns))
table = pandas.concat(own.table() for own in losses.values()).set_axis(list(losses))
print(f"\nOn fresh channels:\n{table.iloc[:, :-1].to_string(float_format='{:.3f}'.format)}")
print(f"The results and the model are in {run.path}")
