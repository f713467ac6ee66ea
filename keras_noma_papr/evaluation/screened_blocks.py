"""Block error rates in fading, at a fraction of the cost of decoding every block."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.backend.compilation import compile_function
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.running import batches, borrowed, finite
from keras_noma_papr.evaluation.simulator import Simulator
from keras_noma_papr.links.link import Link
from keras_noma_papr.transmitters.codes import Codec
from keras_noma_papr.transmitters.records import BitLayout

# One size for every link, so that the same seed gives all of them the same channels.
BATCH_SIZE = 20

# After so many blocks in a row have decoded, those with better logits are taken to decode too.
ENOUGH_SUCCESSES = 25


def screened_bler(uncoded: Link, codec: Codec, snr_db: float, count: int, seed: int) -> float:
    """Decodes the blocks in the order of their mutual information, worst first, while some fail.

    A decoder's success follows that information closely, and in fading few blocks lie near the
    edge. `uncoded` is a link of one user, and a codeword fills one of its examples.
    """
    simulator = Simulator(uncoded)
    encode, fails = _compiled(codec)
    bits, logits, losses = [], [], []
    with borrowed(uncoded, seed):
        for own, _ in batches(codec.layout, count, seed, BATCH_SIZE):
            coded = finite(encode(own)).astype("uint8")
            bits.append(own)
            logits.append(simulator.send(coded, _logits)(snr_db))
            losses.append(np.logaddexp(0, np.where(coded, -logits[-1], logits[-1])).sum(axis=1))
    order = np.argsort(-np.concatenate(losses)[:count])
    all_bits = np.concatenate(bits)
    all_logits = np.concatenate(logits)
    failed = []
    for start in range(0, count, BATCH_SIZE):
        rows = np.resize(order[start:], BATCH_SIZE)
        failed += finite(fails((all_bits[rows], all_logits[rows]))).tolist()[: count - start]
        if len(failed) >= ENOUGH_SUCCESSES and not any(failed[-ENOUGH_SUCCESSES:]):
            break
    return sum(failed) / count


def _logits(layout: BitLayout, bits: Tensor, logits: Tensor) -> Tensor:
    return logits


@functools.lru_cache(maxsize=4)
def _compiled(codec: Codec) -> tuple[Callable[[Any], Tensor], Callable[[Any], Tensor]]:
    def fails(inputs: tuple[Tensor, Tensor]) -> Tensor:
        bits, logits = inputs
        return ops.any(ops.not_equal(codec.decode(0, logits) > 0, bits > 0), axis=-1)

    return compile_function(codec.encode), compile_function(fails)
