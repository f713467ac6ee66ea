"""Trains a learned waveform over a 3GPP TDL channel, with plain `fit`. Needs Sionna 1.2."""

import argparse
import os

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras

from keras_noma_papr import (
    ACPRLoss,
    DFTSpread,
    LearnedWaveform,
    OFDMLink,
    PlainOFDM,
    RandomBits,
    SionnaChannel,
    design,
    evaluation,
    plots,
)

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument(
    "--out", default="runs/waveform_over_tdl", help="folder for results; it resumes"
)
parser.add_argument("--seed", type=int, default=0, help="of weights, bits, channels and noise")
parser.add_argument("--quick", action="store_true", help="a short run that still learns")
parser.add_argument("--profile", default="A", choices="ABCDE", help="the TDL profile")
parser.add_argument("--delay-spread", type=float, default=200e-9, help="in seconds")
parser.add_argument("--cyclic-prefix", type=int, default=6, help="it must cover the echoes")
parser.add_argument("--knowledge", default="pilots", choices=("perfect", "pilots"))
parser.add_argument("--backoff-db", type=float, default=4.0, help="input back-off in training")
parser.add_argument("--snr-db", type=float, default=22.0, help="peak SNR in training")
parser.add_argument("--acpr-db", type=float, default=-40.0, help="the ACPR that all must meet")
parser.add_argument("--epochs", type=int, default=5, help="of 400 steps each")
args = parser.parse_args()
keras.utils.set_random_seed(args.seed)

settings = {
    "fading": SionnaChannel(f"TDL-{args.profile}", args.delay_spread),
    "subcarrier_spacing": 30e3,
    "cyclic_prefix": args.cyclic_prefix,
    "channel_knowledge": args.knowledge,
    "input_backoff_db": args.backoff_db,
    "snr_db": args.snr_db,
}
waveform = LearnedWaveform(encoder_width=16, decoder_width=16, decoder_stages=2, taper=0.2)
link = OFDMLink(waveform, penalties=[ACPRLoss(target_db=args.acpr_db, weight=0.005)], **settings)

steps = 60 if args.quick else 400
link.compile(
    keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, steps * args.epochs))
)
run = design.RunFolder(args.out, vars(args))
run.fit("learned", link, RandomBits(link, 32, steps), epochs=args.epochs, verbose=2)

# A fair comparison: the same channel and knowledge, each at the back-off that just meets the ACPR.
classical = {"Plain OFDM": PlainOFDM(), "DFT-spread": DFTSpread()}
if not args.quick:
    classical["DFT-spread, tapered"] = DFTSpread(taper=0.4)
links = {"Learned": link} | {name: OFDMLink(x, **settings) for name, x in classical.items()}
symbols = 2_000 if args.quick else 50_000
spectra = {}
ber = {}
for name, each in links.items():
    each.input_backoff_db = evaluation.backoff_for_acpr(
        each, args.acpr_db, num_examples=symbols // 5
    )
    spectra[name] = evaluation.spectrum(each)
    ber[name] = evaluation.error_rates(each, range(14, 36, 4), symbols)
    print(f"\n{spectra[name].named(name)}\n{ber[name]}")

run.save_model(link)
run.save_results(error_rates=ber, spectra=spectra, rate=link.rate)
ax = plots.error_rates(ber)
ax.set(xlabel="Peak SNR (dB)", title=f"TDL-{args.profile}, ACPR {args.acpr_db:g} dB")
run.save_plot("ber", ax)
print(f"Results, the plot and the model are in {run.path}")
