"""What a design for an information rate adds: the choice of its sizes, and calibrated logits."""

import dataclasses
import math
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor, read
from keras_noma_papr.evaluation.running import batches, borrowed
from keras_noma_papr.evaluation.simulator import Simulator
from keras_noma_papr.evaluation.snr_search import user_rates
from keras_noma_papr.links.link import Link
from keras_noma_papr.links.ofdm_link import OFDMLink
from keras_noma_papr.ops.iq import squared_magnitude
from keras_noma_papr.ops.units import from_db, to_db
from keras_noma_papr.transmitters.records import BitLayout
from keras_noma_papr.waveforms import LearnedWaveform, PlainOFDM

# Above these code rates the next constellation does better, and below them the one before.
LOWEST_CODE_RATE, HIGHEST_CODE_RATE = 0.35, 0.85
MOST_BITS = 10

# From trials on the paper's link: the best extension for QPSK at -45 dB, and how it changes.
EXTENSION, REFERENCE_ACPR_DB = 0.31, -45.0
EXTENSION_PER_BIT, EXTENSION_PER_DB = -0.04, -0.011
LEAST_EXTENSION, MOST_EXTENSION = 0.08, 0.4

# The logarithms of the factors on the error power that a calibration tries, and the bits for it.
LOG_SCALES = np.linspace(-3, 7.5, 71)
CALIBRATION_BITS = 2**19


def code_rate_for(link: Link, rate: Any) -> float:
    """The highest code rate that any user needs for its information rate."""
    return float(np.max(user_rates(link, rate) / link.user_rates))


def shannon_snr_db(link: Link, rate: Any) -> float:
    """The least `snr_db` of the first user at which superposition coding carries these rates."""
    snr_db, power = np.ravel(link.snr_db), 0.0
    for own, noise in zip(user_rates(link, rate), from_db(snr_db[0] - snr_db), strict=True):
        power += (2**own - 1) * (power + noise)  # the stronger users' signals count as noise
    return float(to_db(power / link.amplifier.saturation**2))


def orders_for(link: Any, rate: float) -> dict[int, float]:
    """The bits per QAM symbol that are worth trying for `rate`, each with its code rate."""
    checks.instance("link", link, OFDMLink, "an OFDMLink, to choose a constellation for a `rate`")
    needed = code_rate_for(link, rate) * link.bits_per_symbol
    orders = {bits: needed / bits for bits in range(2, MOST_BITS + 1, 2) if bits > needed}
    if not orders:
        raise ValueError(checks.expected("rate", f"below {MOST_BITS * rate / needed:.3g}", rate))
    fewest = min(orders)
    return {n: own for n, own in orders.items() if n == fewest or own >= LOWEST_CODE_RATE}


def sized_for(link: Any, rate: Any, acpr_db: float) -> Any:
    """An untrained link like this one, with the constellation and the extension for `rate`.

    A link with several users, or whose waveform already has an extension, is returned as it is.
    """
    waveform = checks.instance("link.waveform", link.waveform, LearnedWaveform, "a LearnedWaveform")
    if isinstance(link, OFDMLink) and not waveform.extension:
        bare = link.replace(waveform=PlainOFDM())
        shares = {bits: own / HIGHEST_CODE_RATE for bits, own in orders_for(bare, rate).items()}
        bits = min((n for n in shares if shares[n] <= 1 - LEAST_EXTENSION), default=max(shares))
        best = EXTENSION + EXTENSION_PER_BIT * (bits - 2)
        best += EXTENSION_PER_DB * (acpr_db - REFERENCE_ACPR_DB)
        extension = max(LEAST_EXTENSION, min(best, MOST_EXTENSION, 1 - shares[bits]))
        waveform = dataclasses.replace(waveform, extension=round(extension, 3))
        link = bare.replace(waveform=waveform, bits_per_symbol=bits)
    if code_rate_for(link, rate) > 1:
        what = f"below the link's {link.user_rates.round(3).tolist()} bits per channel use"
        raise ValueError(checks.expected("rate", what, rate))
    return link


def calibrate_logits(link: Link) -> None:
    """Stores the factor on the error power with the least cross-entropy at each noise level."""
    receiver = link.receivers[0]
    decoder = receiver.decoder
    simulator = Simulator(link)
    gain_db = to_db(read(squared_magnitude(receiver.compensator.current_gain())))
    gain_db += to_db(link.num_receive_antennas)
    points = [-gain_db - level_db for level_db in decoder.NOISE_LEVELS_DB]
    count = math.ceil(CALIBRATION_BITS / link.num_bits)
    losses = 0.0
    with borrowed(link, 0):
        for bits, _ in batches(link.layout, count, 0, simulator.batch_size):
            receive = simulator.send(bits, _scaled_cross_entropies)
            losses += np.array([receive(point) for point in points])
    best = np.argmin(losses, axis=1)
    levels = np.array(decoder.NOISE_LEVELS_DB)
    has_errors = best > 0  # without any, the most confident logits win, and the level says nothing
    found = np.interp(levels, levels[has_errors], LOG_SCALES[best[has_errors]])
    decoder.log_scales.assign(decoder.log_scales.numpy() + found)


def _scaled_cross_entropies(layout: BitLayout, bits: Tensor, logits: Tensor) -> Tensor:
    wrong = ops.reshape(logits * (1 - 2 * ops.cast(bits, "float32")), (1, -1))
    factors = np.exp(-LOG_SCALES)[:, None].astype("float32")
    return ops.mean(ops.softplus(ops.multiply(wrong, factors)), axis=1)
