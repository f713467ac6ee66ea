"""Each layer that Sionna also has, on Sionna's complex tensors, under `tf.function` and XLA."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf
from sionna.phy import channel, mapping, ofdm

from benchmarks.speed.stock import MODES, power
from benchmarks.speed.timing import Race, check_agreement
from keras_noma_papr import AWGNChannel, OFDMDemodulator, OFDMModulator, QAMDemapper, QAMMapper

NOISE_POWER = 0.1


def with_gradient(layer: Callable) -> Callable:
    def both_ways(x: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(x)
            energy = power(layer(x))
        return tape.gradient(energy, x)

    return both_ways


def pairs(batch: int, count: int) -> Iterator[tuple[str, Callable, Callable, tf.Tensor, float]]:
    """Name, ours, Sionna's, the input and the target."""
    prefix = count // 12
    x, samples = (tf.complex(*tf.random.normal((2, batch, n))) for n in (count, count + prefix))
    modulator, demodulator = ofdm.OFDMModulator(prefix), ofdm.OFDMDemodulator(count, 0, prefix)
    yield "Modulator", OFDMModulator(1, prefix), lambda x: modulator(x[:, None]), x, 1
    yield "Demodulator", OFDMDemodulator(1, prefix), lambda x: demodulator(x)[:, 0], samples, 1
    bits = tf.round(tf.random.uniform((batch, 4 * count)))
    yield "Mapper, 16-QAM", QAMMapper(4, as_complex=True), mapping.Mapper("qam", 4), bits, 2
    demapper = functools.partial(mapping.Demapper("app", "qam", 4), no=NOISE_POWER)
    yield "Demapper, 16-QAM", QAMDemapper(4, NOISE_POWER), demapper, x, 2
    awgn = functools.partial(channel.AWGN(), no=NOISE_POWER)
    yield "Noise", AWGNChannel(10, oversampling=1), awgn, x, 2


def races() -> Iterator[Race]:
    for batch, count in ((4096, 72), (64, 3276)):
        for name, ours, sionnas, x, target in pairs(batch, count):
            if name == "Noise":
                check_agreement(np.var(ours(x) - x), np.var(sionnas(x) - x), tolerance=0.01)
            else:
                check_agreement(ours(x), sionnas(x))
            directions = {"forward": lambda layer: layer}
            if x.dtype.is_complex:  # bits have no gradient
                directions["and backward"] = with_gradient
            for direction, wrap in directions.items():
                mine, theirs = (
                    {
                        mode: functools.partial(tf.function(wrap(layer), jit_compile=xla), x)
                        for mode, xla in MODES.items()
                    }
                    for layer in (ours, sionnas)
                )
                label = f"{name} {direction}, {batch} x {count}"
                yield Race(label, mine["XLA"], theirs, target)
                yield Race(
                    f"{label}; both as graphs", mine["graph"], {"graph": theirs["graph"]}, None
                )
