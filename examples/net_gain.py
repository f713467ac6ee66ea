"""3GPP's net gain of a learned uplink waveform and of its best classical rival. It needs Sionna."""

import argparse
import os

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras_noma_papr as knp
from keras_noma_papr import design, evaluation, plots, presets, standards

# For each limit, what `design.tune_classical` finds on the outer allocation.
RIVALS = {
    30: knp.ClipAndFilter(1, 16, knp.ExtendedSpread(extension=0.08, taper=0.15)),
    45: knp.ClipAndFilter(-20, 16, knp.OffsetSpread(extension=0.26, taper=1.2)),
}

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--aclr-db", type=int, choices=RIVALS, default=30, help="the leakage limit")
parser.add_argument("--allocation", choices=["outer", "inner"], default="outer", help="on 20 MHz")
parser.add_argument("--out", default="runs/net_gain", help="folder for the table and the plot")
parser.add_argument("--seed", type=int, default=0, help="of bits, channels and noise")
parser.add_argument("--quick", action="store_true", help="the preset alone, on a 5 MHz carrier")
args = parser.parse_args()
run = design.RunFolder(args.out, vars(args))

waveforms = {"Learned": presets.load(f"slot-rate1-aclr{args.aclr_db}")}
if args.quick:
    slot = standards.Slot(standards.NRCarrier(5e6, 30e3, "handset"), num_blocks=10)
    reference = evaluation.release_15_link(slot=slot)
    effort = {"num_slots": 60}
else:
    reference = evaluation.release_15_link(args.allocation)
    effort = {}
    aided = knp.OFDMLink(RIVALS[args.aclr_db], canceller=knp.DecisionAided())
    waveforms |= {"Classical": RIVALS[args.aclr_db], "Decision-aided": aided}

table = evaluation.net_gain(waveforms, reference, aclr_db=args.aclr_db, seed=args.seed, **effort)
run.save_results(net_gain=table)
run.save_plot("net_gain", plots.net_gain(table))
print(table)
print(f"The reference is Release 15 DFT-s-OFDM. The table and the plot are in {run.path}")
