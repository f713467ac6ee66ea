import itertools
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.noma.receiver import UserReceiver
from keras_noma_papr.ops.messages import relative_likelihoods

WIRINGS = ("own_samples", "as_published", "none")
MAX_HIDDEN_UNITS = 4096


def check_hidden_units(value: Any, bits_per_user: Sequence[int] = ()) -> tuple[int, ...]:
    if value is None:
        return (min(max(2 ** sum(bits_per_user), 32), 256),)
    widths = checks.sequence("hidden_units", value, "one width per hidden layer, such as (64, 64)")
    return tuple(checks.integer("hidden_units", width, 1, MAX_HIDDEN_UNITS) for width in widths)


@register
class SICNetReceiver(UserReceiver):
    """One user's chain of SICNet stages, as `SICNetDecoder.receiver(user)` returns it.

    A stage is a ReLU network from the samples and the earlier stages' soft decisions to one
    user's logits. The arguments are those of `SICNetDecoder` and `UserReceiver`.

    >>> tuple(SICNetReceiver((2, 3), num_symbols=1, user=1)(np.ones((5, 1), "complex64")).shape)
    (5, 8)
    """

    def __init__(
        self,
        bits_per_user: Sequence[int],
        num_symbols: int,
        user: int,
        output: str = "messages",
        hidden_units: Sequence[int] | None = None,
        wiring: str = "own_samples",
        noise_aware: bool = False,
        in_fading: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(bits_per_user, num_symbols, user, output, in_fading, **kwargs)
        self.hidden_units = check_hidden_units(hidden_units, self.bits_per_user)
        self.wiring = checks.one_of("wiring", wiring, WIRINGS)
        self.noise_aware = checks.instance("noise_aware", noise_aware, bool, "True or False")
        alphabets = [2**size for size in self.bits_per_user]
        last = len(alphabets) - 1 if wiring == "own_samples" else user
        self.kernels = []
        for stage in range(last, user - 1, -1):
            num_soft = 0 if wiring == "none" else sum(alphabets[stage + 1 :])
            num_inputs = self.num_symbols * (3 if noise_aware else 2) + num_soft
            widths = (num_inputs, *self.hidden_units, alphabets[stage])
            for depth, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
                # The last column is the bias: half the variables, and half the optimiser's work.
                name = f"stage_{stage}_layer_{depth}"
                self.kernels.append(self.add_weight((outputs, inputs + 1), _start, name=name))

    def scores(
        self, samples: Tensor, noise_power: Tensor, earlier: Sequence[Tensor] = ()
    ) -> Tensor:
        """`earlier` holds the weaker users' own logits, weakest first, in the published wiring."""
        is_short = len(earlier) < len(self.bits_per_user) - 1 - self.user
        if self.wiring == "as_published" and is_short:
            raise ValueError(
                f'With wiring="as_published", user {self.user} needs the weaker users\' samples, '
                'so its receiver cannot run alone. Use wiring="own_samples".'
            )
        features = [samples]
        if self.noise_aware:
            # Wiener scaling bounds the samples in a deep fade, and the root keeps low noise apart.
            reliability = 1 / (1 + noise_power)
            features = [samples * ops.repeat(reliability, 2, axis=0)]
            features.append(4 * ops.sqrt(noise_power * reliability) - 1)
        features += [_soft_decision(logits) for logits in earlier]
        depth = len(self.hidden_units) + 1
        ones = ops.ones_like(samples[:1])
        for first in range(0, len(self.kernels), depth):
            # A row of ones brings the first bias along, at no cost beside the wide hidden layer.
            logits = ops.matmul(self.kernels[first], ops.concatenate([*features, ones], axis=0))
            for kernel in self.kernels[first + 1 : first + depth]:
                logits = _affine(kernel, ops.relu(logits))
            features.append(_soft_decision(logits))
        return logits


def _start(shape: tuple[int, int], dtype: str) -> Tensor:
    # Biases start at random too, so that the units' kinks spread over the constellation.
    return keras.initializers.VarianceScaling(mode="fan_out", distribution="uniform")(shape, dtype)


def _affine(kernel: Tensor, x: Tensor) -> Tensor:
    weights, bias = ops.split(kernel, [kernel.shape[1] - 1], axis=1)
    return ops.matmul(weights, x) + bias


def _soft_decision(logits: Tensor) -> Tensor:
    likelihoods = relative_likelihoods(logits)
    return likelihoods / ops.sum(likelihoods, axis=0)
