"""Regenerates Figs. 2 and 4 to 9 and Table II of Huleihel et al. It resumes if interrupted."""

import argparse
import os
from functools import partial

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import numpy as np
from matplotlib import pyplot

import keras_noma_papr as knp
from keras_noma_papr import evaluation, plots
from keras_noma_papr.presets.recipes.cae_paper import train_autoencoder

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--out", default="runs/low_papr_paper", help="folder for results")
parser.add_argument("--seed", type=int, default=0, help="of weights, bits and noise")
parser.add_argument("--quick", action="store_true", help="a check that it runs, on a small scale")
parser.add_argument("--as-published", action="store_true", help="Table I's layers and loss weights")
parser.add_argument("--epochs", type=int, default=20, help="the paper has 160")
parser.add_argument("--steps-per-epoch", type=int, default=700, help="the paper has 4375")
parser.add_argument(
    "--dense-epochs", type=int, default=5, help="the FC-AE's steps cost 20 times more"
)
args = parser.parse_args()
run = knp.design.RunFolder(args.out, vars(args))
steps, symbols = (3, 1000) if args.quick else (args.steps_per_epoch, 50_000)


def trained(
    name: str, waveform: knp.Waveform, epochs: int = args.epochs, **options: object
) -> knp.OFDMLink:
    keras.utils.set_random_seed(args.seed)
    epochs = 2 if args.quick else epochs
    return train_autoencoder(run, name, waveform, epochs, steps, **options)


def measure(name: str, function: object, links: dict[str, knp.OFDMLink]) -> dict[str, object]:
    return {key: run.keep(f"{name}, {key}", partial(function, link)) for key, link in links.items()}


cae = partial(knp.ConvolutionalAutoencoder, as_published=args.as_published)
dense = knp.DenseAutoencoder(
    (25, 35) if args.quick else (2500, 3500), as_published=args.as_published
)
table_2 = {  # each at the back-off that the paper gives it
    "CAE": trained("cae", cae()),
    "FC-AE": trained("dense", dense, args.dense_epochs).replace(input_backoff_db=1.58),
    "Clip and filter": knp.OFDMLink(knp.ClipAndFilter(1.58), input_backoff_db=3.34),
    "SLM": knp.OFDMLink(knp.SelectedMapping(4 if args.quick else 128), input_backoff_db=3.5),
    "No reduction": knp.OFDMLink(input_backoff_db=3.7),
}
fixed = {"CAE, fixed loss": trained("fixed", cae(), is_gradual=False)}
beyond = {}
if not args.quick:
    beyond = {
        "CAE from DFT spreading": trained("spread", cae(base=knp.DFTSpread()), snr_db=13.0),
        "DFT-spread": knp.DFTSpread(),
        "DFT-spread, taper 0.2": knp.DFTSpread(0.2),
        "Clip and filter, 4 dB, 4 passes": knp.ClipAndFilter(4, 4),
        "PTS": knp.PartialTransmitSequences(),
        "Tone reservation": knp.ToneReservation(),
    }

compare = partial(evaluation.compare, papr_examples=symbols)
own_backoff = run.keep(
    "table 2", partial(compare, table_2 | fixed, ber=0.02 if args.quick else 1e-3)
)
plain = {"No reduction": table_2["No reduction"]}  # a quick run searches back-offs for this alone
searched = plain if args.quick else table_2 | fixed | beyond
equal_acpr = run.keep("equal acpr", partial(compare, searched, -28.24))
error_rates = partial(evaluation.error_rates, snr_db=range(6, 23), max_examples=symbols)
ber = measure("ber", error_rates, table_2 | fixed)
classical = {key: link for key, link in table_2.items() if key != "FC-AE"}
papr = measure("papr", partial(evaluation.papr_ccdf, num_examples=2 * symbols), classical)
spectra = measure("spectrum", evaluation.spectrum, classical)
backoffs, swept = ([2, 4], plain) if args.quick else (range(9), classical)
sweeps = measure("sweep", partial(evaluation.backoff_sweep, input_backoff_db=backoffs), swept)
run.save_results(
    table_2=own_backoff, equal_acpr=equal_acpr, ber=ber, papr=papr, spectra=spectra, sweeps=sweeps
)

ax = pyplot.subplots(figsize=(5.2, 3.8), layout="constrained")[1]
amplitude = np.linspace(0, 2.5)
for p in (1, 2, 3, 10):
    output = keras.ops.convert_to_numpy(knp.RAPPAmplifier(p)(amplitude.astype("complex64")))
    ax.plot(amplitude, abs(output), label=f"p = {p}")
ax.set(xlabel="Input amplitude", ylabel="Output amplitude")
ax.legend()
run.save_plot("fig2_rapp", ax)
for figure, keys in {
    "fig4_ber": classical,
    "fig8_dense": ["CAE", "FC-AE"],
    "fig9_gradual": ["CAE", *fixed],
}.items():
    ax = plots.error_rates({key: ber[key] for key in keys})
    ax.set_xlabel("Peak SNR (dB)")
    run.save_plot(figure, ax)
run.save_plot("fig5_papr", plots.papr_ccdf(papr))
run.save_plot("fig6_spectrum", plots.spectrum(spectra))
run.save_plot("fig7_backoff", plots.backoff_sweep(sweeps, x="acpr_db", y="input_backoff_db"))
print(own_backoff.named("Table II"), equal_acpr.named("At equal ACPR"), sep="\n\n")
