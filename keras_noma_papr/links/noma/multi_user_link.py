from collections.abc import Sequence
from typing import Any, Self

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.channels.white_noise import BroadcastChannel
from keras_noma_papr.layers.noma.encoder import SuperpositionEncoder
from keras_noma_papr.links.base import Link, copy_weights
from keras_noma_papr.links.noma.constellations import Constellation, LearnedConstellation
from keras_noma_papr.links.noma.detectors import Detector, SICNet
from keras_noma_papr.losses.weighted_user import UserWeights, WeightedUserLoss
from keras_noma_papr.metrics.user_error_rate import UserErrorRate
from keras_noma_papr.ops.messages import check_shares
from keras_noma_papr.ops.units import from_db

__all__ = ["MultiUserLink"]


def check_parts(constellation: Any, detector: Any) -> tuple[Constellation, Detector]:
    constellation = LearnedConstellation() if constellation is None else constellation
    detector = SICNet() if detector is None else detector
    what = "a Constellation, such as LearnedConstellation() or PowerDomain()"
    checks.instance("constellation", constellation, Constellation, what)
    checks.instance("detector", detector, Detector, "a Detector, such as SICNet() or ExactMAP()")
    return constellation, detector


class MultiUserLink(Link):
    """Base of the NOMA links, which come compiled with `WeightedUserLoss` and `UserErrorRate`."""

    receivers: list[Any]
    fading: FadingChannel | None

    def add_users(
        self, encoder: SuperpositionEncoder, snr_db: Any, train_snr_db: Any, user_weights: Any
    ) -> None:
        self.encoder = encoder
        self.bits_per_user, self.num_symbols = encoder.bits_per_user, encoder.num_symbols
        count = len(self.bits_per_user)
        self.channel = BroadcastChannel(snr_db, 1, train_snr_db)
        if len(self.snr_db) != count:
            raise ValueError(
                checks.expected("snr_db", f"one SNR for each of {count} users", snr_db)
            )
        weights = [1 / count] * count if user_weights is None else user_weights
        self.weight_store = UserWeights(check_shares("user_weights", weights, count))

    @property
    def user_weights(self) -> tuple[float, ...]:
        """The weights of the link's `WeightedUserLoss`. Setting them needs no recompiling."""
        return self.weight_store.values

    @user_weights.setter
    def user_weights(self, value: Sequence[float]) -> None:
        self.weight_store.set("user_weights", value)

    def receiver(self, user: int) -> keras.Model:
        """This user's receiver, which works and exports alone."""
        return self.receivers[checks.integer("user", user, 0, len(self.receivers) - 1)]

    def broadcast(self, symbols: Tensor) -> dict[str, Tensor]:
        """The `symbols` `[..., U, S]` that reach each user before the noise, and their channel."""
        symbols = ops.stack([symbols] * len(self.bits_per_user), axis=-3)
        if self.fading is None:
            return {"symbols": symbols}
        return dict(zip(("symbols", "channel_response"), self.fading.fade(symbols), strict=True))

    def add_noise(self, symbols: Tensor, training: bool) -> tuple[Tensor, Tensor]:
        """Each user's noisy symbols `[..., U, S]`, and the noise power `[..., U, 1]`."""
        noise = self.channel(ops.zeros_like(symbols[..., 0, :, :]), training=False)
        noise_power = self.channel.noise_power[:, None]
        if not (training and self.train_snr_db):
            return symbols + noise, noise_power
        # Drawn here and not by the channel, because the receivers are to be told of it.
        shape, seed = (*ops.shape(symbols)[:-3], 1, 1), self.channel.seed_generator
        snr_db = keras.random.uniform(shape, *self.train_snr_db, "float32", seed)
        ratio = from_db(self.channel.level_db[0] - snr_db)
        return symbols + noise * ops.sqrt(ratio)[..., None], noise_power * ratio

    def default_loss(self) -> keras.losses.Loss:
        return WeightedUserLoss(self.user_weights)

    def compile(self, optimizer: Any = "adam", loss: Any = "auto", **options: Any) -> None:
        """As in `Link`. A `WeightedUserLoss` sets and then shares the `user_weights`."""
        loss = self.default_loss() if loss == "auto" else loss
        if isinstance(loss, WeightedUserLoss):
            self.weight_store.set("weights", loss.weights)
            loss.store, loss.bits_per_user = self.weight_store, self.bits_per_user
        super().compile(optimizer, loss, **{"metrics": self.default_metrics(), **options})

    def default_metrics(self, rate: str = "ser") -> list[keras.Metric]:
        return [UserErrorRate(u, self.bits_per_user, rate) for u in range(len(self.bits_per_user))]

    def learned_layers(self) -> list[keras.Layer]:
        return [layer for layers in self.learned_parts().values() for layer in layers]

    def learned_parts(self) -> dict[str, list[keras.Layer]]:
        """The layers that `replace` carries over, by the argument that makes them."""
        raise NotImplementedError

    def replace(self, **changes: Any) -> Self:
        """A new link with some arguments changed, and the learned weights of the other parts.

        So `link.replace(detector=ExactMAP())` puts exact receivers behind a learned codebook.
        """
        link = type(self)(**{**self.arguments(), "name": self.name, **changes})
        parts = link.learned_parts()
        for name, layers in self.learned_parts().items():
            if getattr(link, name) != getattr(self, name):
                continue
            if link.bits_per_user != self.bits_per_user or not copy_weights(layers, parts[name]):
                raise ValueError(
                    f"Expected changes that the weights of `{name}` still fit; build a new "
                    f"{type(self).__name__} and train it instead. Received: {changes}"
                )
        link.on_snr_change()
        link.calibrate()
        return link
