"""One way to run every kind of link at a chosen SNR."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import compile_function
from keras_noma_papr.backend.graph import find_layers
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.running import compiled, finite, layout_of
from keras_noma_papr.layers.channels.white_noise import NoiseChannel
from keras_noma_papr.layers.noma.encoder import SuperpositionEncoder
from keras_noma_papr.layers.noma.sicnet_receiver import SICNetReceiver
from keras_noma_papr.links.base import BitLayout, Link
from keras_noma_papr.links.noma.detectors import SICNet
from keras_noma_papr.ops.messages import bits_to_messages, labels

# From a layout, bits and their logits to values with the examples on the last axis. It is compiled.
Statistic = Callable[[BitLayout, Tensor, Tensor], Tensor]


class Simulator:
    """Runs a function `link(bits, snr_db)`. Subclasses run the links that hold their own SNR."""

    needs: tuple[str, ...] = ()

    def __init__(self, link: Any, layout: BitLayout) -> None:
        self.link, self.layout = link, layout

    def points(self, snr_db: Any) -> np.ndarray:
        """The SNR points, `[points]` or `[points, users]`."""
        points = np.atleast_1d(np.array(snr_db if np.isscalar(snr_db) else list(snr_db), object))
        if not points.size or points.ndim > 2:
            raise ValueError(checks.expected("snr_db", "a list of SNR points", snr_db))
        return np.vectorize(lambda value: checks.number("snr_db", value))(points)

    def send(self, bits: np.ndarray, statistic: Statistic) -> Callable[[Any], np.ndarray]:
        """Sends the bits, and returns the function from an SNR to the statistic of their logits."""
        measure = self.measurement(bits, statistic)
        return lambda snr_db: finite(measure(snr_db))

    def measurement(self, bits: np.ndarray, statistic: Statistic) -> Callable[[Any], Tensor]:
        def measure(snr_db: Any) -> Tensor:
            logits = keras.ops.convert_to_tensor(self.logits(bits, snr_db))
            if tuple(logits.shape) != bits.shape:
                raise ValueError(
                    f"Expected `link` to return one logit per bit, {bits.shape}. "
                    f"Received: {tuple(logits.shape)}"
                )
            return _of_logits(statistic, self.layout)((bits, keras.ops.cast(logits, "float32")))

        return measure

    def logits(self, bits: np.ndarray, snr_db: Any) -> Any:
        return self.link(bits.astype("float32"), snr_db)


class _ModelSimulator(Simulator):
    def __init__(self, link: keras.Model, layout: BitLayout) -> None:
        super().__init__(link, layout)
        channels = list(find_layers(link, NoiseChannel))
        if len(channels) != 1:
            raise ValueError(
                "Expected `link` to hold one AWGNChannel or BroadcastChannel, whose SNR is swept. "
                f"Otherwise pass a function `(bits, snr_db) -> logits`. Received: {len(channels)}"
            )
        self.channel = channels[0]
        self.predict: Callable[[Any], Any] | None = None
        if any(own.wiring == "as_published" for own in find_layers(link, SICNetReceiver)):
            self.needs = SICNet(wiring="as_published").needs

    def points(self, snr_db: Any) -> np.ndarray:
        points, own = super().points(snr_db), np.array(self.channel.snr_db)
        if points.ndim == 1 and own.ndim == 1:
            points = points[:, None] + (own - own[0])
        for point in points:
            self.channel.checked_snr(point.tolist())
        return points

    def _output(self, x: np.ndarray) -> np.ndarray:
        if self.predict is None:
            if not self.link.built:  # its variables must exist before it is compiled
                self.link(x)
            # Keras's `predict` would go on running the model as it was before a layer was added.
            self.predict = compiled(self.link, lambda model, x: model(x, training=False))
        return keras.ops.convert_to_numpy(self.predict(x))

    def logits(self, bits: np.ndarray, snr_db: Any) -> np.ndarray:
        self.channel.snr_db = snr_db
        return self._output(bits.astype("float32"))


class _MessageSimulator(_ModelSimulator):
    """A model from messages `[B, users]` to message logits, seen through the messages' bits."""

    def logits(self, bits: np.ndarray, snr_db: Any) -> np.ndarray:
        self.channel.snr_db, sizes = snr_db, self.layout.bits_per_user
        messages = keras.ops.convert_to_numpy(bits_to_messages(bits, sizes))
        scores = self._output(messages.astype("int32"))
        if np.shape(scores) == bits.shape:  # bit logits already
            return scores
        if np.shape(scores)[1:] != (len(sizes), 2 ** max(sizes)):
            raise ValueError(
                "Expected a model on messages to return the logits of the messages or of their "
                f"bits, as SICNetDecoder does. Received: shape={np.shape(scores)}"
            )
        decided = [labels(k)[scores[:, u, : 2**k].argmax(axis=1)] for u, k in enumerate(sizes)]
        return np.where(np.isnan(scores).any(), np.nan, np.hstack(decided) - 0.5)


class _LinkSimulator(_ModelSimulator):
    def __init__(self, link: Link, layout: BitLayout) -> None:
        Simulator.__init__(self, link, layout)
        self.channel, self.needs = link.channel, tuple(link.needs)

    def measurement(self, bits: np.ndarray, statistic: Statistic) -> Callable[[Any], Tensor]:
        sent = keras.ops.convert_to_tensor(bits)
        arrived = compiled(self.link, type(self.link).propagate)(sent)
        measure = compiled(self.link, _of_arrival(statistic, self.layout))
        return lambda snr_db: measure((sent, arrived, np.array(snr_db, "float32")))


@functools.cache
def _of_logits(statistic: Statistic, layout: BitLayout) -> Callable[[Any], Tensor]:
    return compile_function(lambda inputs: statistic(layout, *inputs))


@functools.cache
def _of_arrival(statistic: Statistic, layout: BitLayout) -> Callable[[Link, Any], Tensor]:
    def measure(link: Link, inputs: Any) -> Tensor:
        bits, arrived, snr_db = inputs
        # Setting the SNR from outside the compiled function would take as long as detecting.
        link.channel.level_db.assign(snr_db)
        link.on_snr_change()
        return statistic(layout, bits, link.detect(arrived))

    return measure


def simulator_for(link: Any, num_bits: Any, bits_per_symbol: Any) -> Simulator:
    if not isinstance(link, keras.Model):
        return Simulator(link, layout_of(link, num_bits, bits_per_symbol))
    if isinstance(link, Link):
        return _LinkSimulator(link, layout_of(link, num_bits, bits_per_symbol))
    first = next((x for x in link.layers if not isinstance(x, keras.layers.InputLayer)), None)
    if isinstance(first, SuperpositionEncoder):
        return _MessageSimulator(link, BitLayout(first.bits_per_user, first.bits_per_user))
    return _ModelSimulator(link, layout_of(link, num_bits, bits_per_symbol))
