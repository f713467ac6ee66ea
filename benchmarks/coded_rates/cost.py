"""What each waveform asks of the hardware."""

import math

import numpy as np
from keras import ops

import keras_noma_papr as knp
from benchmarks.coded_rates.studies import link_of

# A converter has enough bits when it raises the ACPR by less than this.
ACPR_RISE_DB = 0.5

# Real operations to clip one sample: its power, a root, a comparison and the scaling.
PER_CLIP = 8


def fft(size: int) -> float:
    return 5 * size * math.log2(size)


def network(layer, num_symbols: int, transforms: int) -> float:
    """Each weight is a multiplication and an addition at each symbol time."""
    weights = sum(math.prod(weight.shape) for weight in layer.trainable_weights)
    return 2 * weights * num_symbols + transforms * fft(2 * num_symbols)


def cost(preset: str, side: str) -> dict[str, float]:
    link = link_of(preset, side)
    samples = link.transmitter(link.random_bits(2000, seed=0))
    full_scale_db = 20 * math.log10(np.abs(ops.convert_to_numpy(samples)).max())

    def acpr_db(x) -> float:
        return float(knp.ACPR(oversampling=link.oversampling)(None, link.amplify(x)))

    most_db = acpr_db(samples) + ACPR_RISE_DB
    converters = (knp.DACQuantizer(bits, full_scale_db) for bits in range(4, 17))
    bits = next(own.bits for own in converters if acpr_db(own(samples)) < most_db)

    waveform, size = link.waveform, link.grid.num_samples
    count = waveform.num_symbols(link.grid)
    if side == "learned":
        sending = network(link.uncoded.encoder, count, 2 * waveform.encoder_stages)
        receiving = network(link.receivers[0].decoder, count, 2)
    else:
        receiving = fft(2 * count)
        sending = receiving + waveform.passes * (2 * fft(size) + PER_CLIP * size)
    return {
        "dac_bits": bits,
        "transmitter_kiloflop": (sending + fft(size)) / 1e3,
        "receiver_kiloflop": (receiving + fft(link.num_subcarriers)) / 1e3,
    }
