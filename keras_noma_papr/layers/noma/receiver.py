"""What every receiver of one NOMA user shares."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.layers.model import Model
from keras_noma_papr.ops.iq import TINY, Shape, divide, signal_shape, squared_magnitude, to_iq
from keras_noma_papr.ops.messages import bit_logits, check_bits_per_user, check_num_symbols
from keras_noma_papr.ops.qam import MIN_NOISE_POWER, checked_noise_power


def check_output(value: Any) -> str:
    return checks.one_of("output", value, ("messages", "bits"))


class UserReceiver(Layer, Model):
    """One user's symbols `[..., S]` to the logits of its messages `[..., M]` or bits `[..., k]`.

    It is a model, which runs, saves and exports alone. A call takes more by name: the
    `channel_response` of each symbol, and a `noise_power` in place of the stored one. Both
    broadcast against `[..., S]`. A subclass writes `scores`.

    Args:
        output: `"messages"` or `"bits"`.
        in_fading: Makes `channel_response` a required input, in calls and in the export.

    Attributes:
        estimation_error: The stored power of the noise on the `channel_response` that it is given,
            such as a received pilot. It shrinks that to the MMSE estimate.
    """

    def __init__(
        self,
        bits_per_user: Sequence[int],
        num_symbols: int,
        user: int,
        output: str,
        in_fading: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.bits_per_user = check_bits_per_user(bits_per_user)
        self.num_symbols = check_num_symbols(num_symbols)
        self.user = checks.integer("user", user, 0, len(self.bits_per_user) - 1)
        self.output_kind = check_output(output)
        self.noise_power = self.add_state("noise_power", 0.1)
        self.in_fading = in_fading
        self.estimation_error = self.add_state("estimation_error", 0.0)

    @property
    def output(self) -> str:
        """The argument, in place of the read-only property that Keras has by this name."""
        return self.output_kind

    def store_noise_power(self, noise_power: Tensor, response_error: Tensor) -> None:
        self.noise_power.assign(noise_power)
        self.estimation_error.assign(response_error)

    def scores(self, samples: Tensor, noise_power: Tensor) -> Tensor:
        """Message logits `[M, B]`, from equalised samples `[2 * S, B]` and their noise `[S, B]`.

        The batch comes last, because the other axes are too short to compute along quickly.
        """
        raise NotImplementedError

    def columns(
        self,
        signal: Tensor,
        noise_power: Tensor = None,
        channel_response: Tensor = None,
        estimation_error: Tensor = None,
    ) -> tuple[Tensor, Tensor]:
        """Equalises a signal, and gives the arguments of `scores`."""
        x = to_iq(signal)
        self._logit_shape(x.shape[:-1])
        if noise_power is None:
            noise_power = self.noise_power
        noise_power = checked_noise_power(noise_power)
        if channel_response is not None:
            spread = self.estimation_error if estimation_error is None else estimation_error
            trust = 1 / (1 + ops.convert_to_tensor(spread, "float32"))
            response = to_iq(channel_response, "channel_response") * trust[..., None]
            noise_power = noise_power + trust * spread
            x = divide(x, response)
            noise_power = noise_power / (squared_magnitude(response) + TINY)
        elif self.in_fading:
            raise ValueError("Expected `channel_response`, for a receiver in fading.")
        noise_power = ops.broadcast_to(noise_power + MIN_NOISE_POWER, ops.shape(x)[:-1])
        return (
            ops.transpose(ops.reshape(x, (-1, 2 * self.num_symbols))),
            # Stacked, because LiteRT's converter turns `1 / transpose(x)` into `transpose(x) / 1`.
            ops.stack(ops.unstack(ops.reshape(noise_power, (-1, self.num_symbols)), axis=1)),
        )

    def call(
        self, signal: Tensor, noise_power: Tensor = None, channel_response: Tensor = None
    ) -> Tensor:
        x = to_iq(signal)
        scores = self.scores(*self.columns(x, noise_power, channel_response))
        logits = bit_logits(scores) if self.output_kind == "bits" else scores
        return ops.reshape(ops.transpose(logits), (*ops.shape(x)[:-2], logits.shape[0]))

    def _logit_shape(self, shape: Shape) -> Shape:
        if shape[-1] != self.num_symbols:
            raise ValueError(
                f"Expected `signal` to hold blocks of num_symbols={self.num_symbols} symbols. "
                f"Received: shape={tuple(shape)}, without the I/Q axis"
            )
        size = self.bits_per_user[self.user]
        return (*shape[:-1], size if self.output_kind == "bits" else 2**size)

    def compute_output_spec(self, signal: Tensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor(self._logit_shape(signal_shape(signal)))

    def input_specs(self) -> dict[str, keras.InputSpec]:
        names = ["signal", "channel_response"] if self.in_fading else ["signal"]
        return {name: keras.InputSpec("float32", (None, self.num_symbols, 2)) for name in names}
