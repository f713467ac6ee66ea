"""Adds an amplifier to a coded 5G link in Sionna, and sweeps its back-off. Needs Sionna 1.2."""

import argparse
import os

import tensorflow as tf
from matplotlib import pyplot
from sionna import phy

# Without these, TensorFlow prints a dozen notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

from keras_noma_papr import (
    BackOff,
    OFDMDemodulator,
    OFDMModulator,
    RAPPAmplifier,
    design,
    evaluation,
)

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument("--out", default="runs/sionna_5g_link", help="folder for results; it resumes")
parser.add_argument("--seed", type=int, default=0, help="of bits, channels and noise")
parser.add_argument("--quick", action="store_true", help="fewer back-offs and blocks")
parser.add_argument("--bits-per-symbol", type=int, default=6, choices=(2, 4, 6, 8))
parser.add_argument("--p", type=float, default=2.0, help="the amplifier's smoothness")
parser.add_argument("--snr-db", type=float, default=22.0, help="each antenna's peak SNR")
args = parser.parse_args()

# All Sionna: a slot of six resource blocks, two streams from two antennas to four, over TDL-C.
grid = phy.ofdm.ResourceGrid(
    num_ofdm_symbols=14,
    fft_size=72,
    subcarrier_spacing=30e3,
    num_streams_per_tx=2,
    cyclic_prefix_length=6,
    pilot_pattern="kronecker",
    pilot_ofdm_symbol_indices=[2, 11],
)
length = int(grid.num_data_symbols) * args.bits_per_symbol
encoder = phy.fec.ldpc.LDPC5GEncoder(length // 2, length, args.bits_per_symbol)
decoder = phy.fec.ldpc.LDPC5GDecoder(encoder)
source = phy.mapping.BinarySource()
to_grid = phy.ofdm.ResourceGridMapper(grid)
mapper = phy.mapping.Mapper("qam", args.bits_per_symbol)
demapper = phy.mapping.Demapper("app", "qam", args.bits_per_symbol)
tdl = phy.channel.tr38901.TDL("C", 100e-9, 3.5e9, num_rx_ant=4, num_tx_ant=2)
channel = phy.channel.OFDMChannel(tdl, grid)
estimator = phy.ofdm.LSChannelEstimator(grid, interpolation_type="lin_time_avg")
equalizer = phy.ofdm.LMMSEEqualizer(grid, phy.mimo.StreamManagement([[1]], 2))

# Ours: an amplifier on each antenna. It needs oversampling, to have room to spread into.
modulator = OFDMModulator(oversampling=4)
demodulator = OFDMDemodulator(oversampling=4)
back_off = BackOff(db=0)
amplifier = RAPPAmplifier(p=args.p)


def transmit(bits):
    subcarriers = to_grid(mapper(encoder(tf.reshape(bits, (-1, 1, 2, encoder.k)))))
    return amplifier(back_off(modulator(subcarriers)))


@tf.function
def simulate(batch_size, ebno_db):
    """Sionna names the swept value `ebno_db`. Here it is the peak SNR."""
    bits = source([batch_size, 1, 2, encoder.k])
    noise_power = 10 ** (-ebno_db / 10)
    received = channel(demodulator(transmit(bits)), noise_power)
    # The pilots pass through the amplifier too, so the channel estimate includes its gain.
    response, error_power = estimator(received, noise_power)
    return bits, decoder(demapper(*equalizer(received, response, error_power, noise_power)))


def measure(input_backoff_db):
    phy.config.seed, back_off.db = args.seed, input_backoff_db
    spectrum = evaluation.spectrum(
        transmit, 100, num_bits=2 * encoder.k, oversampling=4, seed=args.seed
    )
    batches = 1 if args.quick else 4
    _, bler = phy.utils.sim_ber(simulate, [args.snr_db], 25, batches, verbose=False)
    return {
        "input_backoff_db": input_backoff_db,
        "output_backoff_db": spectrum.output_backoff_db,
        "acpr_db": spectrum.acpr_db,
        "blocks": 2 * 25 * batches,
        "bler": float(bler[0]),
    }


run = design.RunFolder(args.out, vars(args))
backoffs = range(-4, 15, 6 if args.quick else 2)
points = design.sweep(measure, design.combinations(input_backoff_db=backoffs), run)
columns = {name: [point[name] for point in points] for name in points[0]}
run.save_results(**columns)

_, (top, bottom) = pyplot.subplots(2, sharex=True, figsize=(5.2, 5), layout="constrained")
top.plot("input_backoff_db", "bler", "o-", data=columns)
top.set_yscale("log", nonpositive="mask")
top.set(ylabel="Block error rate", title=f"Peak SNR {args.snr_db:g} dB")
bottom.plot("input_backoff_db", "acpr_db", "o-", data=columns)
bottom.set(xlabel="Input back-off (dB)", ylabel="ACPR (dB)")
for ax in (top, bottom):
    ax.grid(alpha=0.3)
run.save_plot("backoff", top)

print(*(f"{name:>18}" for name in columns))
for point in points:
    print(*(f"{value:18.4g}" for value in point.values()))
print(f"Results and the plot are in {run.path}")
