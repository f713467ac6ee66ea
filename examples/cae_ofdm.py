"""Trains the convolutional autoencoder of Huleihel et al., and compares it at equal ACPR."""

import argparse
import os

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras

import keras_noma_papr as knp
from keras_noma_papr import design, evaluation, plots, presets

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--out", default="runs/cae_ofdm", help="folder for results; a run resumes")
parser.add_argument("--seed", type=int, default=0, help="of weights, bits and noise")
parser.add_argument("--quick", action="store_true", help="a short run that still learns")
parser.add_argument("--subcarriers", type=int, default=72, help="at most 512")
parser.add_argument("--bits-per-symbol", type=int, default=2, help="2 for QPSK, 4 for 16-QAM")
parser.add_argument("--oversampling", type=int, default=4, help="3 or more")
parser.add_argument("--p", type=float, default=2.0, help="the amplifier's smoothness")
parser.add_argument("--backoff-db", type=float, default=2.5, help="input back-off")
parser.add_argument("--snr-db", type=float, default=15.5, help="peak SNR in training")
parser.add_argument("--acpr-db", type=float, default=-28.3, help="the ACPR to train for")
parser.add_argument("--epochs", type=int, default=20, help="of 700 steps each")
args = parser.parse_args()
keras.utils.set_random_seed(args.seed)

# The paper's Fig. 3: QAM, IFFT, encoder, power normalisation, filter, back-off, amplifier, noise,
# FFT, Bussgang compensation, decoder. The link joins these, and applies each loss in its place.
settings = {
    "num_subcarriers": args.subcarriers,
    "bits_per_symbol": args.bits_per_symbol,
    "oversampling": args.oversampling,
    "amplifier": knp.RAPPAmplifier(p=args.p),
    "input_backoff_db": args.backoff_db,
    "snr_db": args.snr_db,
}
losses = [
    knp.SymbolMSELoss(),
    knp.PAPRLoss(weight=0.002),
    knp.ACPRLoss(target_db=args.acpr_db, weight=0.005),
]
cae = knp.OFDMLink(knp.ConvolutionalAutoencoder(), penalties=losses, **settings)

# Gradual loss learning: reconstruction alone at first, and then PAPR and ACPR as well.
steps = 50 if args.quick else 700
rate = keras.optimizers.schedules.CosineDecay(
    0.0, steps * args.epochs, alpha=0.01, warmup_target=0.01, warmup_steps=steps
)
cae.compile(keras.optimizers.AdamW(rate), loss=None)
run = design.RunFolder(args.out, vars(args))
print(f"Training the convolutional autoencoder (CAE) for {args.epochs} epochs.")
schedule = knp.GradualLossScheduler(start_epoch=min(1, args.epochs - 1))
run.fit(
    "cae", cae, knp.RandomBits(cae, 32, steps), epochs=args.epochs, callbacks=[schedule], verbose=2
)
run.save_model(cae)

print("Measuring it beside the paper's baselines.")
plain = knp.OFDMLink(**settings)
links = {
    "OFDM": plain,
    "Clip and filter": plain.replace(waveform=knp.ClipAndFilter()),
    "SLM": plain.replace(waveform=knp.SelectedMapping(128)),
    "CAE": cae,
}
preset = presets.closest(design.Specification(args.acpr_db), args.bits_per_symbol)
if args.quick:
    links = {name: links[name] for name in ("OFDM", "CAE")}
elif preset:
    links[preset] = presets.load(preset).replace(**settings | {"input_backoff_db": 0})
symbols = 5000 if args.quick else 20_000
table = evaluation.compare(links, args.acpr_db, papr_examples=symbols)
for name, link in links.items():
    link.input_backoff_db = min(table[name]["input_backoff_db"], 40)
snr_db = [args.snr_db + offset for offset in range(-7, 5)]
ber = {name: evaluation.error_rates(x, snr_db, max_examples=symbols) for name, x in links.items()}
papr = {name: evaluation.papr_ccdf(link, symbols) for name, link in links.items()}
spectra = {name: evaluation.spectrum(link) for name, link in links.items()}

run.save_results(comparison=table, error_rates=ber, papr=papr, spectra=spectra)
condition = f"at an ACPR of {args.acpr_db:g} dB"
run.save_plot("ber", plots.error_rates(ber), f"Uncoded BER {condition}")
run.save_plot("papr", plots.papr_ccdf(papr), "PAPR before the amplifier")
run.save_plot("spectrum", plots.spectrum(spectra), f"Amplified spectrum {condition}")
headings = {
    "waveform": "Waveform",
    "papr_db": "PAPR at 1e-3",
    "input_backoff_db": "Input back-off",
    "output_backoff_db": "Output back-off",
    "peak_snr_db": "Peak SNR for BER 1e-3",
}
summary = table.table()[list(headings)].rename(columns=headings)
print(f"\nEach waveform {condition}, in dB. Lower is better in every column.")
print(summary.to_string(index=False, float_format="{:.2f}".format))
print("The CAE lowers the PAPR and the back-off, and pays for that in SNR.")
print(f"Results, plots and models are in {run.path}")
