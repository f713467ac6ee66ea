from typing import Any, Self

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.random import SeedGenerator
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.ops.iq import Shape, in_form_of, multiply, signal_shape, spec_in_form_of, to_iq


class FadingChannel(SignalLayer):
    """Base of the fading channels: `y = h * x`, with a fresh `h` of mean power 1 on every call.

    Every row fades on its own, so a users' axis `[..., U, S]` gives each user a channel. A
    subclass writes `draw`, with `self.seed_generator` as its only source of randomness, and any
    link then takes it as `fading`.

    Args:
        return_response: Return `(y, h)`, both in the form of the input, for an equaliser.

    Attributes:
        max_delay: The longest delay in seconds, which a cyclic prefix must cover. It is 0 if a row
            has one gain, and `None` if the gains along a row are independent.
        max_doppler: The largest Doppler shift, in hertz.
    """

    max_delay: float | None = 0.0
    max_doppler = 0.0

    def __init__(self, return_response: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.return_response = bool(return_response)
        self.seed_generator = SeedGenerator()

    def draw(self, shape: tuple[Tensor, ...]) -> Tensor:
        """I/Q gains `[*shape, 2]` for a signal of this shape, or `[*shape[:-1], 1, 2]`."""
        raise NotImplementedError

    def fade(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The faded I/Q signal and the response, without noise. Links call this."""
        response = ops.broadcast_to(self.draw(ops.shape(x)[:-1]), ops.shape(x))
        return multiply(x, response), response

    def for_link(self, grid: Any) -> Self:
        """A link's own copy. `grid` is its `Grid`, or `None` for a link without OFDM."""
        return type(self)(**self.arguments())

    def from_antennas(self, count: int) -> Self:
        """A copy for a row of antennas, `[..., count, N]`. By default each fades alone."""
        return type(self)(**self.arguments())

    def delay_in_samples(self, grid: Any) -> float | None:
        """`max_delay` at the rate of a link's occupied band."""
        if not self.max_delay or grid is None:
            return self.max_delay
        spacing = grid.subcarrier_spacing or getattr(self, "subcarrier_spacing", None)
        if spacing is None:
            what = "in hertz, such as 30e3, for a link over multipath"
            raise ValueError(checks.expected("subcarrier_spacing", what, spacing))
        return self.max_delay * spacing * grid.num_subcarriers

    def slot_response(self, shape: tuple[Tensor, ...]) -> Tensor:
        """Gains that broadcast against a run of OFDM symbols `[..., symbols, N]`."""
        return ops.expand_dims(self.draw((*shape[:-2], shape[-1])), -3)

    def power_beyond(self, delay: float, duration: float) -> float:
        """The share of the power that paths longer than `delay` move out of their own symbol."""
        return 0.0

    def call(self, signal: Tensor) -> Tensor:
        return self.answer(signal, *self.fade(to_iq(signal)))

    def answer(self, signal: Tensor, faded: Tensor, response: Tensor) -> Tensor:
        faded = in_form_of(signal, faded)
        return (faded, in_form_of(signal, response)) if self.return_response else faded

    def response_shape(self, shape: Shape) -> Shape:
        return shape

    def compute_output_spec(self, signal: Tensor, *args: Any, **kwargs: Any) -> Any:
        shape = signal_shape(signal)
        specs = [spec_in_form_of(signal, s) for s in (shape, self.response_shape(shape))]
        return tuple(specs) if self.return_response else specs[0]

    def compute_output_shape(self, input_shape: Shape) -> Any:
        dtype = "float32" if input_shape[-1] == 2 else "complex64"
        specs = self.compute_output_spec(keras.KerasTensor(input_shape, dtype))
        return keras.tree.map_structure(lambda spec: spec.shape, specs)
