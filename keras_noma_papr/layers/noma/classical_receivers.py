"""Receivers that know the codebook, and learn nothing."""

import math
from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.noma.joint_encoder import JointEncoder
from keras_noma_papr.layers.noma.receiver import UserReceiver
from keras_noma_papr.ops.constellations import log_likelihoods
from keras_noma_papr.ops.messages import relative_likelihoods


class CodebookReceiver(UserReceiver):
    def __init__(
        self,
        encoder: JointEncoder,
        user: int,
        output: str = "messages",
        in_fading: bool = False,
        **kwargs: Any,
    ) -> None:
        checks.instance("encoder", encoder, JointEncoder, "a SuperpositionEncoder")
        super().__init__(
            encoder.bits_per_user, encoder.num_symbols, user, output, in_fading, **kwargs
        )
        self.encoder = encoder

    def table_scores(self, levels: Tensor, samples: Tensor, noise_power: Tensor) -> Tensor:
        """The user's logits `[m, B]` in one `Table`, from its axes' samples and noise power."""
        raise NotImplementedError

    def scores(self, samples: Tensor, noise_power: Tensor) -> Tensor:
        noise_power = ops.repeat(noise_power, 2, axis=0)
        parts = []
        for levels, axes, indices in self.encoder.tables():
            if levels.shape[self.user] > 1:
                own = self.table_scores(levels, samples[axes], noise_power[axes])
                parts.append(own if indices is None else ops.take(own, indices[self.user], axis=0))
        return sum(parts[1:], parts[0])


@register
class MAPReceiver(CodebookReceiver):
    """The exact posterior of one user's message in Gaussian noise, for any codebook.

    The logit of a message is `log sum exp(-abs(y - x)**2 / no)` over its codewords `x`, up to a
    constant. No receiver makes fewer errors. It follows its encoder, and passes gradients to it.

    >>> encoder = SuperpositionEncoder((2, 2))
    >>> logits = MAPReceiver(encoder, user=1)(encoder(np.array([[0, 3]])), noise_power=0.01)
    >>> int(keras.ops.argmax(logits[0]))
    3
    """

    def table_scores(self, levels: Tensor, samples: Tensor, noise_power: Tensor) -> Tensor:
        *alphabets, width = levels.shape
        codewords = ops.reshape(ops.moveaxis(levels, self.user, len(alphabets) - 1), (-1, width))
        size = alphabets[self.user]
        shape = (math.prod(alphabets) // size, size, -1)
        joint = ops.reshape(log_likelihoods(codewords, samples, noise_power), shape)
        largest = ops.stop_gradient(ops.max(joint, axis=0))
        scores = largest + ops.log(ops.sum(relative_likelihoods(joint), axis=0))
        return scores - ops.max(largest, axis=0)


@register
class HardSICReceiver(CodebookReceiver):
    """Classical successive interference cancellation, for plain and Gray superposition.

    From the weakest user on, it decides the message whose cluster of codewords has the nearest
    centre, and keeps to that cluster. Its logits take the stronger users for Gaussian noise.

    >>> encoder = SuperpositionEncoder((2, 2))
    >>> int(keras.ops.argmax(HardSICReceiver(encoder, user=0)(encoder(np.array([[2, 3]])))[0]))
    2
    """

    def table_scores(self, levels: Tensor, samples: Tensor, noise_power: Tensor) -> Tensor:
        *alphabets, width = levels.shape
        decided = ops.zeros_like(samples[0], "int32")  # the weaker users' messages, as one number
        for user in reversed(range(self.user, len(alphabets))):
            size = alphabets[user]
            num_decided = math.prod(alphabets[user + 1 :])
            clusters = ops.reshape(levels, (-1, size, num_decided, width))
            centres = ops.mean(clusters, axis=0)
            interference = 2 * ops.mean(ops.square(clusters - centres), axis=(0, 1, 2))[:, None]
            errors = ops.take(ops.transpose(centres, (2, 0, 1)), decided, axis=2) - samples[:, None]
            precision = 1 / (noise_power + interference)
            scores = -ops.sum(ops.square(errors) * precision[:, None], axis=0)
            scores = scores - ops.max(scores, axis=0)
            best = ops.where(scores >= 0, ops.arange(size)[:, None], 0)  # LiteRT has no argmax
            decided = decided + num_decided * ops.max(best, axis=0)
        return scores
