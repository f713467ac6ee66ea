from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.noma.decoder import join_users, score_users
from keras_noma_papr.layers.noma.receiver import check_output
from keras_noma_papr.layers.noma.sicnet_receiver import SICNetReceiver
from keras_noma_papr.links.noma.constellations import Constellation
from keras_noma_papr.links.noma.detectors import Detector
from keras_noma_papr.links.noma.multi_user_link import MultiUserLink, check_parts
from keras_noma_papr.links.noma.transmitter import NOMATransmitter
from keras_noma_papr.ops.messages import decided_bit_logits
from keras_noma_papr.ops.noise import complex_normal
from keras_noma_papr.ops.units import from_db

__all__ = ["NOMALink"]

CHANNEL_INPUTS = {"perfect": "channel_response", "noisy": "channel_estimate", "pilots": "pilots"}


@register
class NOMALink(MultiUserLink):
    """All users' bits `[..., sum(bits_per_user)]`, user after user, to their logits.

    With no arguments it is the (2, 2) system of Ninkovic et al., untrained.

    Args:
        bits_per_user: The bits in each user's message, best channel first; at most 16 in all.
        num_symbols: The complex symbols in a block. The paper's `n` is twice this.
        constellation: `LearnedConstellation()` by default, `PowerDomain()` or `OrthogonalAccess()`.
        detector: `SICNet()` by default, `ExactMAP()` or `HardSIC()`.
        snr_db: One SNR per user, as in `BroadcastChannel`.
        train_snr_db: As in `BroadcastChannel`.
        user_weights: Those of `WeightedUserLoss`. By default they are equal.
        output: `"bits"` gives bit logits for a channel decoder, and trains bit by bit.
            `"messages"` is the paper's system: it gives logits `[..., U, max M]`, and training and
            evaluation decide whole messages. The same weights serve both.
        fading: A `BlockFading` or a `SionnaChannel`, drawn afresh for each user and block.
        channel_knowledge: In fading, the receivers get the `"perfect"` response, a `"noisy"` one,
            or `"pilots"`: a symbol of power 1 for each gain, received with the user's own noise.
        estimation_error_db: The power of the noise on a `"noisy"` response.
        pilot_period: One block in this many is a pilot, which lowers `rate`.

    Attributes:
        encoder: The `SuperpositionEncoder`, with its `codebook`.
        transmitter: Bits to I/Q symbols of power 1. It works and exports alone, as does each
            `receiver(user)`.

    >>> link = NOMALink(constellation=PowerDomain(), detector=HardSIC(), snr_db=(40, 31))
    >>> bits = link.random_bits(8, seed=0)
    >>> float(BitErrorRate()(bits[:, :2], link.receiver(0)(link.transmitter(bits))))
    0.0
    """

    def __init__(
        self,
        bits_per_user: Sequence[int] = (2, 2),
        num_symbols: int = 1,
        constellation: Constellation | None = None,
        detector: Detector | None = None,
        snr_db: Sequence[float] = (15.0, 6.0),
        train_snr_db: tuple[float, float] | None = None,
        user_weights: Sequence[float] | None = None,
        output: str = "bits",
        fading: FadingChannel | None = None,
        channel_knowledge: str = "perfect",
        estimation_error_db: float = -20.0,
        pilot_period: int = 14,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.constellation, self.detector = check_parts(constellation, detector)
        self.output_kind = check_output(output)
        encoder = self.constellation.encoder(bits_per_user, num_symbols)
        self.add_users(encoder, snr_db, train_snr_db, user_weights)
        self.transmitter = NOMATransmitter(encoder)
        self.fading = None
        if fading is not None:
            what = "a FadingChannel, such as BlockFading()"
            self.fading = checks.instance("fading", fading, FadingChannel, what).for_link()
        known = ["perfect"] if fading is None else CHANNEL_INPUTS
        self.channel_knowledge = checks.one_of("channel_knowledge", channel_knowledge, known)
        self.estimation_error_db = checks.number(
            "estimation_error_db", estimation_error_db, -200, 30
        )
        self.pilot_period = checks.integer("pilot_period", pilot_period, 2)
        options = {"output": output, "in_fading": fading is not None}
        users = range(len(self.bits_per_user))
        self.receivers = [self.detector.receiver(encoder, user, **options) for user in users]
        told = () if fading is None else (CHANNEL_INPUTS[channel_knowledge],)
        self.layout, self.needs = self.transmitter.layout, (*self.detector.needs, *told)
        self.finish()

    @property
    def output(self) -> str:
        """The argument, in place of the read-only property that Keras has by this name."""
        return self.output_kind

    @property
    def rate(self) -> float:
        """Bits per complex symbol, for all users together, after pilots."""
        return self.num_bits / self.num_symbols * (1 - ("pilots" in self.needs) / self.pilot_period)

    def propagate(self, bits: Tensor, training: bool = False) -> dict[str, Tensor]:
        return self.broadcast(self.transmitter(bits))

    def scores(self, arrived: dict[str, Tensor], training: bool) -> list[Tensor]:
        """Adds the noise, and gives each user's message logits `[M, B]`."""
        received, noise_power = self.add_noise(arrived["symbols"], training)
        inputs = [ops.unstack(received, axis=-3), ops.unstack(noise_power, axis=-2)]
        if self.fading is not None:
            response, error = arrived["channel_response"], self._estimation_error(noise_power)
            if self.channel_knowledge != "perfect":
                gains = 1 if self.fading.max_delay == 0 else self.num_symbols
                shape = (*ops.shape(response)[:-2], gains)
                noise = complex_normal(shape, self.channel.seed_generator)
                response = response + ops.sqrt(error)[..., None] * noise
            inputs += [ops.unstack(response, axis=-3), ops.unstack(error, axis=-2)]
        users = zip(self.receivers, *inputs, strict=True)
        return score_users(self.receivers, [own.columns(*given) for own, *given in users])

    def _estimation_error(self, noise_power: Tensor) -> Tensor:
        if self.channel_knowledge == "pilots":
            return noise_power
        is_noisy = self.channel_knowledge == "noisy"
        return ops.zeros_like(noise_power) + is_noisy * from_db(self.estimation_error_db)

    def detect(self, arrived: dict[str, Tensor], training: bool = False) -> Tensor:
        scores, leading = self.scores(arrived, training), ops.shape(arrived["symbols"])[:-3]
        if self.output_kind == "bits":
            return join_users(scores, "bits", leading)
        logits = ops.concatenate([decided_bit_logits(own) for own in scores], axis=0)
        return ops.reshape(ops.transpose(logits), (*leading, self.num_bits))

    def call(self, bits: Tensor, training: bool = False) -> Tensor:
        scores = self.scores(self.propagate(bits, training), training)
        return join_users(scores, self.output_kind, ops.shape(bits)[:-1])

    def compute_output_spec(self, bits: Tensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        spec, sizes = super().compute_output_spec(bits), self.bits_per_user
        if self.output_kind == "bits":
            return spec
        return keras.KerasTensor((*spec.shape[:-1], len(sizes), 2 ** max(sizes)))

    def on_snr_change(self) -> None:
        powers = ops.unstack(self.channel.noise_power)
        for receiver, noise_power in zip(self.receivers, powers, strict=True):
            receiver.noise_power.assign(noise_power)
            receiver.estimation_error.assign(self._estimation_error(noise_power))

    def learned_parts(self) -> dict[str, list[keras.Layer]]:
        networks = [own for own in self.receivers if isinstance(own, SICNetReceiver)]
        return {"constellation": [self.encoder], "detector": networks}
