"""Bits to QAM symbols and back."""

from typing import Any

import keras

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.compilation import fused
from keras_noma_papr.ops.iq import Shape, signal_length, signal_shape, to_complex, to_iq
from keras_noma_papr.ops.qam import (
    check_bits_per_symbol,
    checked_bits,
    checked_noise_power,
    qam_demap,
    qam_map,
)

__all__ = ["QAMDemapper", "QAMMapper"]


@register
class QAMMapper(Layer):
    """Bits `[..., K * m]` of any dtype to I/Q symbols `[..., K, 2]` of power 1.

    The labels are those of 5G NR (TS 38.211, section 5.1), as in Sionna.

    Args:
        bits_per_symbol: `m`: 2 for QPSK, then 4, 6 and 8 for 16-, 64- and 256-QAM.
        as_complex: Return complex symbols `[..., K]`, as Sionna's blocks take them.

    >>> keras.ops.convert_to_numpy(QAMMapper(2)(np.array([0, 1]))).round(3)
    array([[ 0.707, -0.707]], dtype=float32)
    """

    def __init__(self, bits_per_symbol: int = 2, as_complex: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bits_per_symbol = check_bits_per_symbol(bits_per_symbol)
        self.as_complex = as_complex

    def call(self, bits: Tensor) -> Tensor:
        self.compute_output_shape(bits.shape)
        return fused(self._map, bits)

    def _map(self, bits: Tensor) -> Tensor:
        symbols = qam_map(checked_bits(bits), self.bits_per_symbol)
        return to_complex(symbols) if self.as_complex else symbols

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        count = input_shape[-1] if len(input_shape) else None
        if not count or count % self.bits_per_symbol:
            raise ValueError(
                "Expected the last axis of `bits` to be a multiple of "
                f"bits_per_symbol={self.bits_per_symbol}. Received: shape={tuple(input_shape)}"
            )
        shape = (*input_shape[:-1], count // self.bits_per_symbol)
        return shape if self.as_complex else (*shape, 2)

    def compute_output_spec(self, bits: Tensor) -> keras.KerasTensor:
        dtype = "complex64" if self.as_complex else "float32"
        return keras.KerasTensor(self.compute_output_shape(bits.shape), dtype)


@register
class QAMDemapper(Layer):
    """Noisy symbols `[..., K]` to bit logits `[..., K * m]`, `log p(1)/p(0)`.

    Given the noise power, the logits are exact in Gaussian noise and ready for a channel decoder.
    Without it they are max-log values at noise power 1: right in sign, but not in scale.

    Args:
        bits_per_symbol: As in `QAMMapper`.
        noise_power: The complex noise power. `layer(symbols, noise_power=...)` overrides it with
            a number or a tensor that broadcasts against `[..., K]`.

    >>> logits = QAMDemapper(2)(np.array([1 - 1j], "complex64"), noise_power=0.1)
    >>> [bool(logit > 0) for logit in logits]
    [False, True]
    """

    def __init__(
        self, bits_per_symbol: int = 2, noise_power: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.bits_per_symbol = check_bits_per_symbol(bits_per_symbol)
        self.noise_power = noise_power
        if noise_power is not None:
            self.noise_power = checks.positive("noise_power", noise_power)

    def call(self, signal: Tensor, noise_power: Tensor | None = None) -> Tensor:
        symbols = to_iq(signal)
        signal_length(symbols.shape[:-1])
        if noise_power is None:
            noise_power = self.noise_power
        if noise_power is not None:
            noise_power = checked_noise_power(noise_power)
        return qam_demap(symbols, self.bits_per_symbol, noise_power)

    def compute_output_spec(self, signal: Tensor, **kwargs: Any) -> keras.KerasTensor:
        shape = signal_shape(signal)
        return keras.KerasTensor((*shape[:-1], signal_length(shape) * self.bits_per_symbol))
