"""One way to run every kind of link at a chosen SNR."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.running import compiled, layout_of
from keras_noma_papr.layers.base import find_layers
from keras_noma_papr.layers.channels.white_noise import NoiseChannel
from keras_noma_papr.links.base import BitLayout, Link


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

    def send(self, bits: np.ndarray) -> Callable[[Any], Any]:
        """Sends the bits, and returns the function from an SNR to their logits."""
        return lambda snr_db: self.link(bits.astype("float32"), snr_db)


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

    def points(self, snr_db: Any) -> np.ndarray:
        points, own = super().points(snr_db), np.array(self.channel.snr_db)
        if points.ndim == 1 and own.ndim == 1:
            return points[:, None] + (own - own[0])
        return points

    def send(self, bits: np.ndarray) -> Callable[[Any], Any]:
        def receive(snr_db: Any) -> Any:
            self.channel.snr_db = snr_db
            return self.logits(bits)

        return receive

    def logits(self, bits: np.ndarray) -> np.ndarray:
        return self.link.predict_on_batch(bits.astype("float32"))


class _MessageSimulator(_ModelSimulator):
    """A model from messages `[B, users]` to message logits, seen through the messages' bits."""

    def logits(self, bits: np.ndarray) -> np.ndarray:
        sizes = self.layout.bits_per_user
        places = [np.arange(size)[::-1] for size in sizes]
        parts = np.split(bits, np.cumsum(sizes)[:-1], axis=1)
        messages = np.stack([b @ (1 << p) for b, p in zip(parts, places, strict=True)], axis=1)
        scores = self.link.predict_on_batch(messages.astype("int32"))
        if np.shape(scores)[1:] != (len(sizes), 2 ** max(sizes)):
            raise ValueError(
                'Expected a model on messages to return message logits (`output="messages"`). '
                f"Received: shape={np.shape(scores)}"
            )
        decided = scores.argmax(axis=-1)
        signs = np.hstack([(decided[:, [u]] >> p) & 1 for u, p in enumerate(places)]) - 0.5
        return np.where(np.isnan(scores).any(), np.nan, signs)


class _LinkSimulator(_ModelSimulator):
    def __init__(self, link: Link, layout: BitLayout) -> None:
        Simulator.__init__(self, link, layout)
        self.channel, self.needs = link.channel, tuple(link.needs)

    def send(self, bits: np.ndarray) -> Callable[[Any], Any]:
        arrived = compiled(self.link, type(self.link).propagate)(bits)

        def receive(snr_db: Any) -> Any:
            self.link.snr_db = snr_db
            return compiled(self.link, type(self.link).detect)(arrived)

        return receive


def simulator_for(link: Any, num_bits: Any, bits_per_symbol: Any) -> Simulator:
    if not isinstance(link, keras.Model):
        return Simulator(link, layout_of(link, num_bits, bits_per_symbol))
    if isinstance(link, Link):
        return _LinkSimulator(link, layout_of(link, num_bits, bits_per_symbol))
    first = next((x for x in link.layers if not isinstance(x, keras.layers.InputLayer)), None)
    if hasattr(first, "codebook"):  # an encoder of messages
        sizes = tuple(first.bits_per_user)  # type: ignore[union-attr]
        return _MessageSimulator(link, BitLayout(sizes, sizes))
    return _ModelSimulator(link, layout_of(link, num_bits, bits_per_symbol))
