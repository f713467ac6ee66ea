"""Runs a layer with a short memory on a signal of any length, by overlap-save."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.iq import pairs

SAMPLES_PER_CALL = 2**15

# The memory, in samples to either side, of a layer that does not state its `reach`.
DEFAULT_REACH = 64

Function = Callable[[Tensor], Tensor]


def reach_of(layer: Function) -> int:
    return getattr(layer, "reach", DEFAULT_REACH)


def run_on_stream(layer: Function, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The output for complex blocks that follow each other, with silence before and after.

    A block's last samples come with the next one, once their future is known.
    """
    reach = reach_of(layer)
    held = np.zeros(reach, complex)
    for block in blocks:
        held = np.concatenate([held, block])
        ready = _inner(layer, held, reach)
        held = held[len(ready) :]
        yield ready
    yield _inner(layer, np.pad(held, (0, reach)), reach)


def run_periodic(layer: Function, x: np.ndarray) -> np.ndarray:
    """The output for one period of a complex signal that loops."""
    reach = reach_of(layer)
    return _inner(layer, np.pad(x, reach, "wrap"), reach)


def _inner(layer: Function, x: np.ndarray, reach: int) -> np.ndarray:
    """The output at all but the first and the last `reach` samples."""
    from scipy.fft import next_fast_len

    pieces = [np.zeros(0, complex)]
    step = SAMPLES_PER_CALL - 2 * reach
    for start in range(0, len(x) - 2 * reach, step):
        piece = x[start : start + SAMPLES_PER_CALL]
        row = np.pad(piece, (0, next_fast_len(len(piece)) - len(piece)))
        output = ops.convert_to_numpy(layer(pairs(row)[None]))[0]
        pieces.append(output[reach : len(piece) - reach] @ [1, 1j])
    return np.concatenate(pieces)
