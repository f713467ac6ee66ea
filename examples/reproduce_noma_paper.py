"""Figs. 2 to 5 of Ninkovic et al., with classical baselines beside them.

SNRs here are `snr_db`. We read the paper's as Eb/N0, which is 3.01 dB less.
"""

import argparse
import functools
import os

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import numpy as np
from matplotlib import pyplot

from keras_noma_papr import (
    ExactMAP,
    HardSIC,
    LearnedConstellation,
    NOMALink,
    OrthogonalAccess,
    PowerDomain,
    SICNet,
    design,
    evaluation,
    plots,
)
from keras_noma_papr.ops import ebno_to_snr_db

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", default="runs/noma_paper")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=2000, help="of training, for each design")
parser.add_argument("--learning-rate", type=float, default=0.02, help="the paper's is 0.0009")
parser.add_argument(
    "--random-start", action="store_true", help="use the paper's encoder, with its hidden layer"
)
parser.add_argument("--quick", action="store_true", help="a few designs, briefly trained")
args = parser.parse_args()
run = design.RunFolder(args.out, vars(args))

OFFSET = float(ebno_to_snr_db(0, bits_per_symbol=2))
KNOWN_GAP, EQUAL, FIG_3 = np.array([[15, 6], [6, 6], [12, 3]]) + OFFSET
POINTS = np.arange(6, 22, 3) + OFFSET
steps, count = (200, 20_000) if args.quick else (args.steps, 300_000)


def measure(link):
    curve = evaluation.error_rates(link, np.stack([POINTS, POINTS - 9], 1), count, progress=False)
    return {"curve": curve, "codebook": keras.ops.convert_to_numpy(link.encoder.codebook)}


@functools.cache
def trainer(k, wiring, snr_db):
    keras.utils.set_random_seed(args.seed)
    encoder = LearnedConstellation(hidden_units=4**k if args.random_start else None)
    link = NOMALink((k, k), k // 2, encoder, SICNet([4**k], wiring), snr_db, output="messages")
    return design.retrainer(link, steps, 1, learning_rate=args.learning_rate, verbose=0)


def learned(k, weight=None, wiring="own_samples"):
    """The paper's Eq. 7 at the known SNRs, or with a weight its Eq. 8 at equal SNRs."""

    def train():
        print(f"Training ({k}, {k}) with weight {weight} and wiring {wiring}", flush=True)
        if weight is None:
            return measure(trainer(k, wiring, tuple(KNOWN_GAP))())
        return measure(trainer(k, wiring, tuple(EQUAL))((weight, 1 - weight)))

    return run.keep(f"{k} {weight} {wiring}", train)


def classical(k, constellation, detector):
    link = functools.partial(NOMALink, (k, k), k // 2, constellation, detector, output="messages")
    return run.keep(f"{k} {constellation} {detector}", lambda: measure(link()))


def panels(count, width):
    return pyplot.subplots(1, count, figsize=(width, 4), layout="constrained", sharey=True)[1]


results = {}
for figure, k in [("fig2", 2)] if args.quick else [("fig2", 2), ("fig5", 4)]:
    groups = [{"SICNet": learned(k)}, {"Weight 0.6": learned(k, 0.6)}]
    groups.append({"Gray, 86%, MAP": classical(k, PowerDomain((0.138, 0.862)), ExactMAP())})
    if not args.quick:
        groups[0] = {"No SICNet": learned(k, wiring="none"), **groups[0]}
        groups[0]["SICNet, as published"] = learned(k, wiring="as_published")
        groups[1] = {f"Weight {weight}": learned(k, weight) for weight in (0.5, 0.55, 0.6)}
        groups[2]["Plain, 80%, hard SIC"] = classical(k, PowerDomain(gray=False), HardSIC())
        groups[2]["Orthogonal"] = classical(k, OrthogonalAccess(), ExactMAP())
    results[figure] = {name: x["curve"] for group in groups for name, x in group.items()}
    titles = "Trained at the known SNRs", "Trained at equal SNRs", "Classical"
    for ax, group, title in zip(panels(3, 12), groups, titles, strict=True):
        plots.error_rates({name: x["curve"] for name, x in group.items()}, ax, "ser")
        ax.set(title=title, ylim=(1e-5, 1), ylabel="Message error rate")
    run.save_plot(figure, ax)

weights = [0.3, 0.6] if args.quick else [step / 10 for step in range(11)]
row = int(np.argmin(np.abs(POINTS - FIG_3[0])))
rates = np.array([learned(2, weight)["curve"].user_ser[row] for weight in weights])
results["fig3"] = {"weights": weights, "error_rates": rates}
ax = plots.base.axes(None, "Loss weight of user 0", "Message error rate")
ax.semilogy(weights, np.where(rates > 0, rates, np.nan), "o-", label=["User 0", "User 1"])
ax.legend()
run.save_plot("fig3", ax)

shown = weights if args.quick else [0.3, 0.5, 0.55, 0.6]
results["fig4"] = {weight: learned(2, weight)["codebook"] for weight in shown}
for ax, (weight, codebook) in zip(panels(len(shown), 13), results["fig4"].items(), strict=True):
    plots.constellation(codebook, ax).set(title=f"Weight {weight}", xlim=(-2, 2), ylim=(-2, 2))
run.save_plot("fig4", ax)

run.save_results(**results)
print(f"Message error rates of users 0 and 1 at snr_db {FIG_3.round(2)}")
for figure in [name for name in ("fig2", "fig5") if name in results]:
    for name, curve in results[figure].items():
        print(f"{figure}  {name:22}{curve.user_ser[row, 0]:.2e}  {curve.user_ser[row, 1]:.2e}")
print(f"Results and figures are in {run.path}")
