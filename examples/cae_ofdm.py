"""Trains the low-PAPR convolutional autoencoder of Huleihel et al., and compares it with OFDM."""

import argparse

import keras

from keras_noma_papr import (
    ACPRLoss,
    ConvolutionalAutoencoder,
    GradualLossScheduler,
    OFDMLink,
    PAPRLoss,
    RandomBits,
    RAPPAmplifier,
    SymbolMSELoss,
    design,
    evaluation,
    plots,
)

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
    "amplifier": RAPPAmplifier(p=args.p),
    "input_backoff_db": args.backoff_db,
    "snr_db": args.snr_db,
}
losses = [SymbolMSELoss(), PAPRLoss(weight=0.002), ACPRLoss(target_db=args.acpr_db, weight=0.005)]
cae = OFDMLink(ConvolutionalAutoencoder(), penalties=losses, **settings)

# Gradual loss learning: reconstruction alone at first, and then PAPR and ACPR as well.
steps = 50 if args.quick else 700
rate = keras.optimizers.schedules.CosineDecay(
    0.0, steps * args.epochs, alpha=0.01, warmup_target=0.01, warmup_steps=steps
)
cae.compile(keras.optimizers.AdamW(rate), loss=None)
run = design.RunFolder(args.out, vars(args))
schedule = GradualLossScheduler(start_epoch=min(1, args.epochs - 1))
run.fit("cae", cae, RandomBits(cae, 32, steps), epochs=args.epochs, callbacks=[schedule], verbose=2)
run.save_model(cae)

links = {"CAE": cae, "Plain OFDM": OFDMLink(**settings)}
symbols = 10_000 if args.quick else 50_000
snr_db = [args.snr_db + offset for offset in range(-7, 7)]
table = evaluation.compare(links, papr_examples=symbols)
ber = {name: evaluation.error_rates(x, snr_db, max_examples=symbols) for name, x in links.items()}
papr = {name: evaluation.papr_ccdf(link, symbols) for name, link in links.items()}
spectra = {name: evaluation.spectrum(link) for name, link in links.items()}

run.save_results(comparison=table, error_rates=ber, papr=papr, spectra=spectra)
run.save_plot("ber", plots.error_rates(ber))
run.save_plot("papr", plots.papr_ccdf(papr))
run.save_plot("spectrum", plots.spectrum(spectra))
print(f"\nPAPR at CCDF 1e-3, and peak SNR for BER 1e-3:\n{table}")
print("The paper's CAE, with the default arguments: ACPR -28.24 dB at 2.5 dB of input back-off.")
print(f"Results, plots and models are in {run.path}")
