"""One way to run every kind of link at a chosen SNR."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import compile_function
from keras_noma_papr.backend.graph import find_layers
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.running import compiled, finite, layout_of, rows_per_batch
from keras_noma_papr.layers.channels.white_noise import NoiseChannel
from keras_noma_papr.layers.mapper import QAMMapper
from keras_noma_papr.layers.noma.encoder import SuperpositionEncoder
from keras_noma_papr.layers.noma.sicnet_receiver import SICNetReceiver
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.messages import bits_to_messages, decided_bit_logits
from keras_noma_papr.ops.qam import centred_on_zero
from keras_noma_papr.receivers.detectors import SICNet
from keras_noma_papr.transmitters.records import BitLayout

# From a layout, bits and their logits to values with the examples on the last axis. It is compiled.
Statistic = Callable[[BitLayout, Tensor, Tensor], Tensor]


class Simulator:
    """Runs a link, a Keras model with one channel, or a function `link(bits, snr_db)`."""

    def __init__(self, link: Any, num_bits: Any = None, bits_per_symbol: Any = None) -> None:
        self.link = link
        self.needs = tuple(getattr(link, "needs", ()))
        self.takes_messages = False
        self.channel: Any = link.channel if isinstance(link, Link) else None
        if isinstance(link, keras.Model) and not isinstance(link, Link):
            self.channel = _only_channel(link)
            first = next(x for x in link.layers if not isinstance(x, keras.layers.InputLayer))
            if isinstance(first, SuperpositionEncoder):
                self.takes_messages, num_bits = True, first.bits_per_user
                bits_per_symbol = first.bits_per_user
            elif (
                bits_per_symbol is None and len(mappers := list(find_layers(link, QAMMapper))) == 1
            ):
                bits_per_symbol = mappers[0].bits_per_symbol
            if any(own.wiring == "as_published" for own in find_layers(link, SICNetReceiver)):
                self.needs = SICNet(wiring="as_published").needs
        self.layout = layout_of(link, num_bits, bits_per_symbol)
        self.batch_size = rows_per_batch(self.layout, getattr(link, "num_simulated_samples", 0))

    def points(self, snr_db: Any) -> np.ndarray:
        """The SNR points, `[points]` or `[points, users]`."""
        given = np.atleast_1d(np.array(snr_db if np.isscalar(snr_db) else list(snr_db), object))
        if not given.size or given.ndim > 2:
            raise ValueError(checks.expected("snr_db", "a list of SNR points", snr_db))
        points = np.vectorize(lambda value: checks.number("snr_db", value))(given)
        if self.channel is not None:
            points = self.channel.at_first_users(points) if points.ndim == 1 else points
            for point in points:
                self.channel.checked_snr(point.tolist())
        return points

    def send(self, bits: np.ndarray, statistic: Statistic) -> Callable[[Any], np.ndarray]:
        """Sends the bits, and returns the function from an SNR to the statistic of their logits."""
        if isinstance(self.link, Link):
            sent = ops.convert_to_tensor(bits)
            arrival = compiled(self.link, Link.propagate)(sent)
            measure = compiled(self.link, _of_arrival(statistic, self.layout))
            return lambda snr_db: finite(measure((sent, arrival, np.array(snr_db, "float32"))))
        measure = _of_logits(statistic, self.layout)
        return lambda snr_db: finite(measure((bits, self._logits(bits.astype("float32"), snr_db))))

    def _logits(self, bits: np.ndarray, snr_db: Any) -> Tensor:
        if self.channel is None:
            logits = ops.convert_to_tensor(self.link(bits, snr_db))
        else:
            self.channel.snr_db = snr_db
            logits = self._compiled_model(bits)
            if self.channel.was_overridden:
                raise ValueError(
                    "Expected a model whose channel uses its own `snr_db`, which is swept. For one "
                    "that is given `no` or `snr_db` in its call, pass a function `(bits, snr_db)`."
                )
        if tuple(logits.shape) != bits.shape:
            raise ValueError(
                f"Expected `link` to return one logit per bit, {bits.shape}, or on messages their "
                f"logits, as SICNetDecoder does. Received: {tuple(logits.shape)}"
            )
        return centred_on_zero(ops.cast(logits, "float32"))

    @functools.cached_property
    def _compiled_model(self) -> Callable[[np.ndarray], Tensor]:
        if not self.link.built:  # its variables must exist before it is compiled
            self._run_model(self.link, self.layout.random_bits(2, seed=0).astype("float32"))
        # Keras's `predict` would go on running the model as it was before a layer was added.
        return compiled(self.link, self._run_model)

    def _run_model(self, model: keras.Model, bits: Tensor) -> Tensor:
        sizes = self.layout.bits_per_user
        x = ops.cast(bits_to_messages(bits, sizes), "int32") if self.takes_messages else bits
        y = model(x, training=False)
        if not self.takes_messages or tuple(y.shape[1:]) != (len(sizes), 2 ** max(sizes)):
            return y
        users = [decided_bit_logits(ops.transpose(y[:, u, : 2**k])) for u, k in enumerate(sizes)]
        return ops.transpose(ops.concatenate(users, axis=0))


def _only_channel(model: keras.Model) -> NoiseChannel:
    if len(channels := list(find_layers(model, NoiseChannel))) != 1:
        raise ValueError(
            "Expected `link` to hold one AWGNChannel or BroadcastChannel, whose SNR is swept. "
            f"Otherwise pass a function `(bits, snr_db) -> logits`. Received: {len(channels)}"
        )
    return channels[0]


@functools.cache
def _of_logits(statistic: Statistic, layout: BitLayout) -> Callable[[Any], Tensor]:
    return compile_function(lambda inputs: statistic(layout, *inputs))


@functools.cache
def _of_arrival(statistic: Statistic, layout: BitLayout) -> Callable[[Link, Any], Tensor]:
    def measure(link: Link, inputs: Any) -> Tensor:
        bits, arrival, snr_db = inputs
        return statistic(layout, bits, link.detect(arrival, snr_db))

    return measure
