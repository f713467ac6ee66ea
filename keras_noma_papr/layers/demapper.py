from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.graph import ancestors
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import Layer, on_leading_axes
from keras_noma_papr.layers.mapper import QAMMapper
from keras_noma_papr.ops.constellations import log_likelihoods, quarter_turns, standard_points
from keras_noma_papr.ops.iq import divide, signal_length, signal_shape, to_iq
from keras_noma_papr.ops.messages import decided_bit_logits
from keras_noma_papr.ops.qam import (
    MIN_NOISE_POWER,
    check_bits_per_symbol,
    checked_noise_power,
    qam_demap,
)


@register
class QAMDemapper(Layer):
    """Noisy symbols `[..., K]` to bit logits `[..., K * m]`: the LLRs `log p(1)/p(0)`.

    Given the noise power, the logits are exact in Gaussian noise and ready for a channel decoder.
    Without it they are max-log values at noise power 1: right in sign, but not in scale.

    Args:
        bits_per_symbol: As in `QAMMapper`.
        noise_power: The complex noise power. `layer(symbols, no)` overrides it with a number, or a
            tensor that matches either the first or the last axes of `[..., K]`.
        mapper: The `QAMMapper` whose constellation to use, if that is not the standard one.
            Gradients reach a trainable one from here too.

    >>> logits = QAMDemapper(2)(np.array([1 - 1j], "complex64"), noise_power=0.1)
    >>> [bool(logit > 0) for logit in logits]
    [False, True]
    """

    def __init__(
        self,
        bits_per_symbol: int | None = None,
        noise_power: float | None = None,
        mapper: QAMMapper | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.mapper = checks.instance("mapper", mapper, QAMMapper | None, "a QAMMapper")
        if mapper is not None:
            checks.one_of("bits_per_symbol", bits_per_symbol, (None, mapper.bits_per_symbol))
            bits_per_symbol = mapper.bits_per_symbol
        self.bits_per_symbol = check_bits_per_symbol(
            2 if bits_per_symbol is None else bits_per_symbol
        )
        if noise_power is not None:
            noise_power = checks.positive("noise_power", noise_power)
        self.noise_power = noise_power
        self.built = True

    def call(self, signal: Tensor, noise_power: Tensor | None = None) -> Tensor:
        symbols = to_iq(signal)
        signal_length(symbols.shape[:-1])
        if noise_power is None:
            noise_power = self.noise_power
        if noise_power is not None:
            noise_power = _aligned(checked_noise_power(noise_power), symbols)
        constellation = self._constellation
        if constellation == "standard" and self.bits_per_symbol % 2 == 0:
            return qam_demap(symbols, self.bits_per_symbol, noise_power)
        if constellation == "pi/2-bpsk":
            symbols = divide(symbols, ops.convert_to_tensor(quarter_turns(symbols.shape[-2])))
        return self._from_points(symbols, noise_power)

    def _from_points(self, symbols: Tensor, noise_power: Tensor | None) -> Tensor:
        size = self.bits_per_symbol
        shape = ops.shape(symbols)[:-1]
        points = standard_points(size) if self.mapper is None else self.mapper.points
        powers = 1.0 if noise_power is None else noise_power
        powers = ops.broadcast_to(ops.maximum(powers, MIN_NOISE_POWER), shape)
        samples = ops.transpose(ops.reshape(symbols, (-1, 2)))
        powers = ops.repeat(ops.reshape(powers, (1, -1)), 2, axis=0)
        scores = log_likelihoods(ops.convert_to_tensor(points), samples, powers)
        logits = decided_bit_logits(scores, ops.max if noise_power is None else ops.logsumexp)
        return ops.reshape(ops.transpose(logits), (*shape[:-1], shape[-1] * size))

    def compute_output_spec(self, signal: Tensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        outputs = {layer: y for layer, y in ancestors(signal) if isinstance(layer, QAMMapper)}
        mappers = set(outputs)
        shape = signal_shape(signal)
        if self.mapper and self.mapper in outputs and self.mapper.constellation == "pi/2-bpsk":
            lengths = {signal_length(shape), signal_length(signal_shape(outputs[self.mapper]))}
            if len(lengths) > 1 and any(length % 2 for length in lengths):
                raise ValueError(
                    "Expected rows of pi/2-BPSK as the mapper made them, or of even lengths, since "
                    f"the turns count from the start of a row. Received: lengths {lengths}"
                )
        if mappers and self.mapper not in mappers and all(map(self._differs_from, mappers)):
            raise ValueError(
                "Expected `QAMDemapper(mapper=...)` with the mapper upstream, whose constellation "
                f"is {mappers.pop().constellation!r}. Received: mapper={self.mapper}"
            )
        return keras.KerasTensor((*shape[:-1], signal_length(shape) * self.bits_per_symbol))

    def _differs_from(self, mapper: QAMMapper) -> bool:
        return mapper.constellation != self._constellation or self._constellation == "trainable"

    @property
    def _constellation(self) -> str:
        return "standard" if self.mapper is None else self.mapper.constellation


def _aligned(noise_power: Tensor, symbols: Tensor) -> Tensor:
    """Sionna lines a noise power up with the first axes, and NumPy with the last."""
    given, shape = tuple(noise_power.shape), tuple(symbols.shape[:-1])
    if len(given) >= len(shape) or all(size == 1 for size in given):
        return noise_power
    first, last = (
        all(size in (1, own) for size, own in zip(given, axes, strict=True))
        for axes in (shape[: len(given)], shape[-len(given) :])
    )
    if first and last:
        raise ValueError(
            "Expected `noise_power` to have an axis for each of the signal's, since its own fit "
            f"both the first and the last of them. Received: shapes {given} and {shape}"
        )
    return noise_power if last else on_leading_axes("noise_power", noise_power, shape)
