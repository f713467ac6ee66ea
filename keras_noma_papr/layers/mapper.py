from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import fused
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import FramingSource
from keras_noma_papr.layers.fit_guard import GuardsFit
from keras_noma_papr.ops.constellations import look_up, quarter_turns, standard_points
from keras_noma_papr.ops.iq import TINY, Shape, multiply, to_complex
from keras_noma_papr.ops.qam import check_bits_per_symbol, checked_bits, qam_map

CONSTELLATIONS = ("standard", "pi/2-bpsk", "trainable")


@register
class QAMMapper(GuardsFit, FramingSource):
    """Bits `[..., K * m]` of any dtype to I/Q symbols `[..., K, 2]` of power 1.

    The labels are those of 5G NR (TS 38.211, section 5.1), as in Sionna. NR's BPSK lies on the
    diagonal. 8-PSK, which NR lacks, has Gray labels and its first point at 1.

    Args:
        bits_per_symbol: `m`: 1 for BPSK, 2 for QPSK, 3 for 8-PSK, and 4, 6, 8 and 10 for 16- to
            1024-QAM. By default it is QPSK.
        as_complex: Return complex symbols `[..., K]`, as Sionna's blocks take them.
        constellation: `"standard"`; `"pi/2-bpsk"`, which rotates every second symbol by 90 degrees;
            or `"trainable"`, whose points start as the standard ones and keep power 1. Demap the
            last two with `QAMDemapper(mapper=...)`.

    >>> keras.ops.convert_to_numpy(QAMMapper(2)(np.array([0, 1]))).round(3)
    array([[ 0.707, -0.707]], dtype=float32)
    """

    def __init__(
        self,
        bits_per_symbol: int | None = None,
        as_complex: bool = False,
        constellation: str = "standard",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.constellation = checks.one_of("constellation", constellation, CONSTELLATIONS)
        if constellation == "pi/2-bpsk":
            bits_per_symbol = checks.one_of("bits_per_symbol", bits_per_symbol, (None, 1)) or 1
        self.bits_per_symbol = check_bits_per_symbol(
            2 if bits_per_symbol is None else bits_per_symbol
        )
        self.as_complex = as_complex
        if constellation == "trainable":
            self.table = self.add_trainable("points", standard_points(self.bits_per_symbol))
        self.built = True

    @property
    def is_square_qam(self) -> bool:
        return self.constellation == "standard" and self.bits_per_symbol % 2 == 0

    @property
    def points(self) -> Tensor:
        """I/Q `[2**m, 2]` of power 1. Row `k` carries the bits of `k`, most significant first."""
        if self.constellation != "trainable":
            return ops.convert_to_tensor(standard_points(self.bits_per_symbol))
        return ops.multiply(self.table, ops.rsqrt(2 * ops.mean(ops.square(self.table)) + TINY))

    def call(self, bits: Tensor) -> Tensor:
        self.compute_output_shape(bits.shape)
        return fused(self._map, bits)

    def _map(self, bits: Tensor) -> Tensor:
        bits = checked_bits(bits)
        size = self.bits_per_symbol
        count = bits.shape[-1] // size
        if self.is_square_qam:
            symbols = qam_map(bits, size)
        else:
            rows = look_up(self.points, ops.reshape(bits, (-1, size)), 2 ** np.arange(size)[::-1])
            symbols = ops.reshape(rows, (*ops.shape(bits)[:-1], count, 2))
        if self.constellation == "pi/2-bpsk":
            symbols = multiply(symbols, quarter_turns(count))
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
