"""One way to run every kind of link at a chosen SNR."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.running import compiled, layout_of
from keras_noma_papr.layers.base import find_layers
from keras_noma_papr.layers.channels.white_noise import NoiseChannel
from keras_noma_papr.layers.noma.encoder import SuperpositionEncoder
from keras_noma_papr.layers.noma.sicnet_receiver import SICNetReceiver
from keras_noma_papr.links.base import BitLayout, Link
from keras_noma_papr.links.noma.detectors import SICNet
from keras_noma_papr.ops.messages import bits_to_messages, labels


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
        if any(own.wiring == "as_published" for own in find_layers(link, SICNetReceiver)):
            self.needs = SICNet(wiring="as_published").needs

    def points(self, snr_db: Any) -> np.ndarray:
        points, own = super().points(snr_db), np.array(self.channel.snr_db)
        if points.ndim == 1 and own.ndim == 1:
            points = points[:, None] + (own - own[0])
        for point in points:
            self.channel.checked_snr(point.tolist())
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
        messages = keras.ops.convert_to_numpy(bits_to_messages(bits, sizes))
        scores = self.link.predict_on_batch(messages.astype("int32"))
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

    def send(self, bits: np.ndarray) -> Callable[[Any], Any]:
        arrived = compiled(self.link, type(self.link).propagate)(bits)

        detect = compiled(self.link, _detect_at)
        return lambda snr_db: detect((arrived, np.array(snr_db, "float32")))


def _detect_at(link: Link, inputs: tuple[Any, Any]) -> Any:
    # Setting the SNR from outside the compiled function would take as long as detecting.
    arrived, snr_db = inputs
    link.channel.level_db.assign(snr_db)
    link.on_snr_change()
    return link.detect(arrived)


def simulator_for(link: Any, num_bits: Any, bits_per_symbol: Any) -> Simulator:
    if not isinstance(link, keras.Model):
        return Simulator(link, layout_of(link, num_bits, bits_per_symbol))
    if isinstance(link, Link):
        return _LinkSimulator(link, layout_of(link, num_bits, bits_per_symbol))
    first = next((x for x in link.layers if not isinstance(x, keras.layers.InputLayer)), None)
    if isinstance(first, SuperpositionEncoder):
        return _MessageSimulator(link, BitLayout(first.bits_per_user, first.bits_per_user))
    return _ModelSimulator(link, layout_of(link, num_bits, bits_per_symbol))
