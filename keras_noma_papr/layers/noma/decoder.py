from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.layers.noma.receiver import UserReceiver, check_output
from keras_noma_papr.layers.noma.sicnet_receiver import WIRINGS, SICNetReceiver, check_hidden_units
from keras_noma_papr.ops.iq import Shape, signal_length, signal_shape, to_iq
from keras_noma_papr.ops.messages import (
    IMPOSSIBLE_LOGIT,
    bit_logits,
    check_bits_per_user,
    check_num_symbols,
)


def score_users(
    receivers: Sequence[UserReceiver], columns: Sequence[tuple[Tensor, Tensor]]
) -> list[Tensor]:
    """Each user's message logits `[M, B]`, from what `UserReceiver.columns` gave for it."""
    scores: list[Tensor] = []
    for receiver, own in zip(receivers[::-1], columns[::-1], strict=True):
        is_told = getattr(receiver, "wiring", None) == "as_published"
        scores.append(receiver.scores(*own, *([tuple(scores)] if is_told else [])))
    return scores[::-1]


def join_users(scores: Sequence[Tensor], output: str, leading: tuple[Tensor, ...]) -> Tensor:
    """The users' scores as bit logits `[*leading, bits]` or message logits `[*leading, U, M]`."""
    if output == "bits":
        logits = ops.concatenate([bit_logits(own) for own in scores], axis=0)
        return ops.reshape(ops.transpose(logits), (*leading, logits.shape[0]))
    size = max(own.shape[0] for own in scores)
    padded = [
        ops.pad(own, [(0, size - own.shape[0]), (0, 0)], constant_values=IMPOSSIBLE_LOGIT)
        if own.shape[0] < size
        else own
        for own in scores
    ]
    logits = ops.transpose(ops.stack(padded, axis=1), (2, 1, 0))  # the loss undoes this, for free
    return ops.reshape(logits, (*leading, len(scores), size))


@register
class SICNetDecoder(Layer):
    """Each user's received symbols `[..., U, S]` to the logits of its own message.

    SICNet is successive interference cancellation with a small network for each stage (Ninkovic
    et al., section II-C). Each user runs its own chain on its own samples, weakest user first, and
    each stage also reads the soft decisions of those before it.

    Args:
        bits_per_user: As in `SuperpositionEncoder`.
        output: `"messages"` gives logits `[..., U, max M]`, very negative past a user's alphabet.
            `"bits"` gives `log p(1)/p(0)` as `[..., sum(bits_per_user)]`, user after user.
        hidden_units: The widths of a stage's hidden layers. By default one layer as wide as the
            codebook is long, as in the paper, but from 32 to 256.
        wiring: `"as_published"` gives each user one stage, which reads the soft decisions that
            the weaker users made from *their* samples: no separate receivers can do that. `"none"`
            gives each user one stage and no soft decisions: the autoencoder without SICNet.
        noise_aware: The stages also read the noise power, to serve a range of SNRs or fading.
            Calls then take `noise_power`, which broadcasts against `[..., U, S]`.
        num_symbols: `S`. By default it is read from the first input.

    >>> tuple(SICNetDecoder(bits_per_user=(2, 3))(np.ones((5, 2, 1), "complex64")).shape)
    (5, 2, 8)
    """

    def __init__(
        self,
        bits_per_user: Sequence[int],
        output: str = "messages",
        hidden_units: Sequence[int] | None = None,
        wiring: str = "own_samples",
        noise_aware: bool = False,
        num_symbols: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.bits_per_user = check_bits_per_user(bits_per_user)
        self.output_kind = check_output(output)
        self.hidden_units = check_hidden_units(hidden_units, self.bits_per_user)
        self.wiring = checks.one_of("wiring", wiring, WIRINGS)
        self.noise_aware = noise_aware
        self.num_symbols = num_symbols if num_symbols is None else check_num_symbols(num_symbols)
        if num_symbols is not None:
            self.build(None)

    def arguments(self) -> dict[str, Any]:
        # Keras keeps the attribute `output` for the layer's symbolic output.
        names = "bits_per_user", "hidden_units", "wiring", "noise_aware", "num_symbols"
        return {name: getattr(self, name) for name in names} | {"output": self.output_kind}

    def __call__(self, signal: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        # `build` is told no dtype, so it cannot tell two complex symbols from one I/Q pair.
        if self.num_symbols is None:
            self.__dict__["num_symbols"] = signal_length(signal_shape(signal))
        return super().__call__(signal, *args, **kwargs)

    def build(self, input_shape: Shape | None) -> None:
        if self.num_symbols is None:
            self.__dict__["num_symbols"] = signal_length(
                signal_shape(keras.KerasTensor(input_shape))
            )
        self.receivers = [
            SICNetReceiver(user=user, name=f"receiver_{user}", **self.arguments())
            for user in range(len(self.bits_per_user))
        ]

    def receiver(self, user: int) -> SICNetReceiver:
        """This user's part, with the same weights, as a model from its symbols `[..., S]`."""
        if not self.built:
            raise ValueError("Expected a built decoder. Call it once, or give `num_symbols`.")
        return self.receivers[checks.integer("user", user, 0, len(self.receivers) - 1)]

    def call(self, signal: Tensor, noise_power: Tensor = None) -> Tensor:
        x = to_iq(signal)
        self.compute_output_spec(x)
        if noise_power is None and self.noise_aware:
            raise ValueError("Expected `noise_power` in the call, since noise_aware=True.")
        noise_power = ops.convert_to_tensor(1.0 if noise_power is None else noise_power, "float32")
        noise = ops.unstack(ops.broadcast_to(noise_power, ops.shape(x)[:-1]), x.shape[-3], axis=-2)
        inputs = zip(self.receivers, ops.unstack(x, axis=-3), noise, strict=True)
        scores = score_users(self.receivers, [own.columns(y, no) for own, y, no in inputs])
        return join_users(scores, self.output_kind, ops.shape(x)[:-3])

    def compute_output_spec(self, signal: Tensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        shape = signal_shape(signal)
        sizes = self.bits_per_user
        if shape[-2:] != (len(sizes), self.num_symbols):
            raise ValueError(
                f"Expected `signal` to have shape [..., {len(sizes)}, {self.num_symbols}]: each "
                f"user's symbols, as from BroadcastChannel. Received: shape={shape}"
            )
        last = (sum(sizes),) if self.output_kind == "bits" else (len(sizes), 2 ** max(sizes))
        return keras.KerasTensor((*shape[:-2], *last))
