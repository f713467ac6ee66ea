"""Each backend's complex FFT, in a form that cannot deadlock under TensorFlow's XLA.

On a CPU, XLA in TensorFlow 2.22 shares a large FFT among its worker threads and waits for them.
Once every worker is itself waiting inside an FFT, none is left to do the work. Its FFT library,
DUCC, stays on the calling thread for a small batch or a single row, so that is all it is given.
"""

import operator
import sys

import keras

from keras_noma_papr.backend.compilation import is_under_xla
from keras_noma_papr.backend.tensors import Tensor, has_accelerator

MAX_SAMPLES_ON_ONE_THREAD = 2**15 - 1

# Separate pieces run side by side, but each adds to the compile time. More than this take a loop.
MAX_SEPARATE_PIECES = 48


def fft(z: Tensor, is_inverse: bool) -> Tensor:
    """Along the last axis of a complex tensor. `ops.fft` would split it and join it again."""
    if is_under_xla() and not has_accelerator():
        return _in_pieces(z, is_inverse)
    return _native(z, is_inverse)


def _native(z: Tensor, is_inverse: bool) -> Tensor:
    backend = keras.backend.backend()
    path = {"tensorflow": "signal", "jax": "numpy.fft", "torch": "fft"}[backend]
    return operator.attrgetter(f"{path}.{'ifft' if is_inverse else 'fft'}")(sys.modules[backend])(z)


def _in_pieces(z: Tensor, is_inverse: bool) -> Tensor:
    tf, size = sys.modules["tensorflow"], z.shape[-1]
    most_rows = max(1, MAX_SAMPLES_ON_ONE_THREAD // size)
    count = z.shape[:-1].num_elements()
    if count is None or count > most_rows * MAX_SEPARATE_PIECES:
        return _in_loop(z, is_inverse, most_rows)
    if count <= most_rows:
        return _native(z, is_inverse)
    sizes = [min(most_rows, count - start) for start in range(0, count, most_rows)]
    pieces = tf.split(tf.reshape(z, (count, size)), sizes)
    return tf.reshape(tf.concat([_native(piece, is_inverse) for piece in pieces], 0), z.shape)


def _in_loop(z: Tensor, is_inverse: bool, most_rows: int) -> Tensor:
    tf, size = sys.modules["tensorflow"], z.shape[-1]

    def gradient(upstream: Tensor) -> Tensor:
        return _in_loop(upstream, not is_inverse, most_rows) * (1 / size if is_inverse else size)

    @tf.custom_gradient  # the loop's own gradient would not compile inside another loop
    def transform(z: Tensor) -> Tensor:
        count = tf.size(z) // size
        num_pieces = (count + most_rows - 1) // most_rows
        num_rows = (count + num_pieces - 1) // num_pieces
        padded = tf.pad(tf.reshape(z, (-1, size)), [(0, num_pieces * num_rows - count), (0, 0)])
        pieces = tf.reshape(padded, (num_pieces, num_rows, size))
        rows = tf.reshape(tf.map_fn(lambda piece: _native(piece, is_inverse), pieces), (-1, size))
        return tf.ensure_shape(tf.reshape(rows[:count], tf.shape(z)), z.shape), gradient

    return transform(z)
