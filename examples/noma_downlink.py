"""Trains the weighted NOMA autoencoder of Ninkovic et al., and sets exact receivers beside it."""

import argparse
import os

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import numpy as np

from keras_noma_papr import (
    BroadcastChannel,
    ExactMAP,
    NOMALink,
    SICNetDecoder,
    SuperpositionEncoder,
    UserErrorRate,
    WeightedUserLoss,
    design,
    evaluation,
    plots,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", default="runs/noma_downlink")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("-k", "--k", type=int, default=2, help="bits per user")
parser.add_argument("-n", "--n", type=int, help="real channel uses, an even number; by default k")
parser.add_argument("--weights", type=float, nargs=2, default=[0.5, 0.5], help="strong, weak")
parser.add_argument("--snr-db", type=float, nargs=2, default=[15.0, 6.0], help="strong, weak")
parser.add_argument("--epochs", type=int, default=10, help="of 300 steps each")
parser.add_argument("--quick", action="store_true", help="train and measure for a few seconds")
args = parser.parse_args()
args.n = args.k + args.k % 2 if args.n is None else args.n
if args.n < 2 or args.n % 2:
    parser.error(f"--n must be an even number of at least 2, for I and Q. Received: {args.n}")

keras.utils.set_random_seed(args.seed)
bits_per_user = (args.k, args.k)
num_symbols = args.n // 2
epochs, steps, batch_size = (3, 200, 1000) if args.quick else (args.epochs, 300, 3000)

model = keras.Sequential(
    [
        keras.Input((2,), dtype="int32"),
        encoder := SuperpositionEncoder(bits_per_user, num_symbols),
        BroadcastChannel(args.snr_db),
        SICNetDecoder(bits_per_user),
    ]
)
model.compile(
    keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.02, epochs * steps)),
    WeightedUserLoss(args.weights),
    metrics=[UserErrorRate(0), UserErrorRate(1)],
    steps_per_execution=25,
)
run = design.RunFolder(args.out, vars(args))
messages = np.random.default_rng(args.seed).integers(2**args.k, size=(steps * batch_size, 2))
run.fit("noma", model, messages, messages, batch_size=batch_size, epochs=epochs, shuffle=False)

exact = NOMALink(bits_per_user, num_symbols, None, ExactMAP(), args.snr_db, output="messages")
exact.encoder.codebook = encoder.codebook
links = {"SICNet": model, "Exact MAP": exact}
count = 50_000 if args.quick else 1_000_000
snr_db = args.snr_db[0] + np.arange(-6, 10, 3)
at_design = {
    name: run.keep(name, lambda x=link: evaluation.error_rates(x, [args.snr_db], count))
    for name, link in links.items()
}
curves = {
    name: run.keep(f"{name} curve", lambda x=link: evaluation.error_rates(x, snr_db, count // 5))
    for name, link in links.items()
}

error_rates = {name: result.user_ser[0] for name, result in at_design.items()}
codebook = keras.ops.convert_to_numpy(encoder.codebook)
run.save_results(error_rates=error_rates, at_design=at_design, curves=curves, codebook=codebook)
run.save_plot("constellation", plots.constellation(codebook))
run.save_plot("error_rates", plots.error_rates(curves, rate="ser"))
run.save_model(model)
print(f"\nMessage error rates at snr_db {tuple(args.snr_db)}:")
for name, (strong, weak) in error_rates.items():
    print(f"{name:>10}: strong {strong:.4f}, weak {weak:.4f}, mean {(strong + weak) / 2:.4f}")
print(f"Results, plots and models are in {run.path}")
