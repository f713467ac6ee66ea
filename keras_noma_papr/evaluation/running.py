"""Running a link many times: compiled, in batches of one size, repeatably, leaving no trace."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import compile_function
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.model import Model
from keras_noma_papr.links.link import Link
from keras_noma_papr.transmitters.ofdm import OFDMTransmitter
from keras_noma_papr.transmitters.records import BitLayout

# Large enough to hide the cost of a call, and small enough to stay in the processor's cache.
BITS_PER_BATCH = 2**17

# This binds only for a few resource blocks far from the centre of a wide carrier.
SAMPLES_PER_BATCH = 2**22
MAX_BITS_PER_EXAMPLE = 2**24


def compiled(link: keras.Model, function: Callable[..., Any]) -> Callable[[Any], Any]:
    """`function(link, inputs)`, traced once for the life of one of our links or halves.

    A model of the user's own is traced anew, since it may have been changed in any way.
    """
    if isinstance(link, Model):
        return link.compiled_function(function)
    return compile_function(functools.partial(function, link), link)


def finite(values: Tensor) -> np.ndarray:
    """What a compiled function measured, in NumPy. NaN stands for an error that it cannot raise."""
    if not np.isfinite(values := keras.ops.convert_to_numpy(values)).all():
        raise ValueError(
            "`link` returned NaN. Call it directly on some bits to see the cause. If that works, "
            "its signal has a cyclic prefix: give `cyclic_prefix`."
        )
    return values


@contextlib.contextmanager
def borrowed(link: Any, seed: int) -> Iterator[None]:
    """Seeds the link's noise, and afterwards restores its SNR, back-off and all other state."""
    checks.integer("seed", seed, 0)
    state = link.non_trainable_variables if isinstance(link, keras.Layer) else []
    before = [variable.numpy().copy() for variable in state]
    generator = np.random.default_rng([seed, 1])
    try:
        for variable in state:
            if variable.name == "seed_generator_state":
                variable.assign(np.array([generator.integers(2**30), 0], variable.dtype))
        yield
    finally:
        for variable, value in zip(state, before, strict=True):
            variable.assign(value)


def rows_per_batch(layout: BitLayout, num_samples: int = 0) -> int:
    """The default batch size, for examples of so many time samples."""
    return max(1, min(BITS_PER_BATCH // layout.num_bits, SAMPLES_PER_BATCH // max(1, num_samples)))


def batches(
    layout: BitLayout, num_examples: int, seed: int, size: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Batches of random bits, each with the number of its rows that count.

    The last batch is as large as the others, because a new size would be compiled anew.
    """
    generator = np.random.default_rng([seed, 0])
    for start in range(0, num_examples, checks.integer("batch_size", size)):
        yield layout.random_bits(size, generator), min(size, num_examples - start)


def check_ofdm_link(link: Any) -> Link:
    what = "an OFDM link. Your own waveform or amplifier goes in one as a Waveform or an Amplifier"
    if not isinstance(link, Link) or link.front_end is None:
        raise TypeError(checks.expected("link", what, link))
    return link


def layout_of(link: Any, num_bits: Any = None, bits_per_symbol: Any = None) -> BitLayout:
    """The layout of a link's bits, from the link itself or from what the caller says of it."""
    if isinstance(link, Link | OFDMTransmitter):
        num_bits = link.layout.bits_per_user if num_bits is None else num_bits
        bits_per_symbol = bits_per_symbol or link.layout.bits_per_symbol
    checks.instance("link", link, Callable, "a link, a Keras model or a function")
    if num_bits is None and (shape := getattr(link, "input_shape", None)) and len(shape) == 2:
        num_bits = shape[-1]
    if num_bits is None:
        raise ValueError(
            "Expected `num_bits`, the number of bits in one example, for a link that does not "
            "start with `keras.Input((num_bits,))`."
        )
    users = [checks.integer("num_bits", n, 1, MAX_BITS_PER_EXAMPLE) for n in np.ravel(num_bits)]
    sizes = [checks.integer("bits_per_symbol", m) for m in np.ravel(bits_per_symbol or 1)]
    sizes = sizes * len(users) if len(sizes) == 1 else sizes
    if len(sizes) != len(users) or np.any(np.mod(users, sizes)):
        what = f"a divisor of each user's number of bits, {users}"
        raise ValueError(checks.expected("bits_per_symbol", what, bits_per_symbol))
    return BitLayout(tuple(users), tuple(sizes))
