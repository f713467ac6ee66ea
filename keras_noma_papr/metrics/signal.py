"""Metrics on a complex or I/Q signal. They ignore `y_true`."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.backend.training import LowerIsBetter
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.framed import Framed
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import TINY, squared_magnitude, to_iq
from keras_noma_papr.ops.power import acpr_db, band_powers, check_antenna_axes, papr, sum_by_antenna
from keras_noma_papr.ops.units import to_db

# A metric's variables are made before it has seen a signal.
MAX_ANTENNAS = 4096


class _SignalMetric(Configurable, LowerIsBetter, keras.metrics.Metric):
    """Sums linear quantities over all examples, so the batch size does not matter."""

    def __init__(self, shape: tuple[int, ...], name: str, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "name": name, "dtype": "float32"})
        self.totals = self.add_variable(shape, "zeros", name="totals")

    def _measure(self, x: Tensor) -> Tensor:
        """`[batch, ..., K]`: by default a quantity, and 1 where it counts."""
        raise NotImplementedError

    def _sum(self, values: Tensor) -> Tensor:
        return ops.sum(ops.reshape(values, (-1, values.shape[-1])), axis=0)

    def _mean(self) -> Tensor:
        return ops.divide(self.totals[0], self.totals[1])

    def update_state(self, y_true: Any, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        values = self._measure(to_iq(y_pred))
        if sample_weight is not None:
            per_example = (-1, *[1] * (len(values.shape) - 1))
            values = values * ops.reshape(ops.cast(sample_weight, "float32"), per_example)
        self.totals.assign_add(self._sum(values))


@register
class PAPR(Framed, _SignalMetric):
    """The mean over symbols of peak over mean power, in dB. Takes `PAPRLoss`'s framing.

    Silent symbols and muted antennas are left out. If all is silent, it is NaN.

    >>> round(float(PAPR()(None, np.array([[2, 0, 0, 0]], "complex64"))), 2)
    6.02
    """

    def __init__(
        self,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        name: str = "papr_db",
        *,
        framing: Framing | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__((2,), name, **kwargs)
        self.set_framing(oversampling, cyclic_prefix, framing)

    def _measure(self, x: Tensor) -> Tensor:
        ratios = papr(self.symbols_of(x))
        return ops.stack([ratios, ops.cast(ratios > 0, "float32")], axis=-1)

    def result(self) -> Tensor:
        return to_db(self._mean())


@register
class ACPR(Framed, _SignalMetric):
    """The worst antenna's ACPR in dB, from the mean spectrum of all examples.

    It takes the framing and the `antenna_axes` of `ACPRLoss`. A metric cannot see upstream, so
    `oversampling` or `framing` is required. If all is silent, it is NaN.

    >>> flat_spectrum = np.eye(1, 288, dtype="complex64")
    >>> round(abs(float(ACPR(oversampling=4)(None, flat_spectrum))), 2)
    0.0
    """

    def __init__(
        self,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        name: str = "acpr_db",
        *,
        framing: Framing | None = None,
        antenna_axes: Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__((MAX_ANTENNAS, 3), name, **kwargs)
        self.set_framing(oversampling, cyclic_prefix, framing)
        self.required_framing((None,))
        self.antenna_axes = check_antenna_axes(antenna_axes)

    def _measure(self, x: Tensor) -> Tensor:
        return band_powers(self.checked_for_prefix(x), self.framing_of(x))

    def _sum(self, values: Tensor) -> Tensor:
        powers = sum_by_antenna(values, self.antenna_axes)
        checks.integer("the number of antennas", powers.shape[0] or 1, 1, MAX_ANTENNAS)
        return ops.pad(powers, [(0, MAX_ANTENNAS - ops.shape(powers)[0]), (0, 0)])

    def result(self) -> Tensor:
        totals = ops.convert_to_tensor(self.totals)
        return ops.where(ops.all(totals[:, 1] <= TINY), float("nan"), acpr_db(totals))


@register
class OutputBackOff(_SignalMetric):
    """Saturated power over the mean power of an amplifier's output, in dB.

    Silent rows are left out.

    Args:
        saturation: The amplifier's largest output amplitude.

    >>> round(float(OutputBackOff()(None, np.full((2, 4), 0.5, "complex64"))), 2)
    6.02
    """

    def __init__(
        self, saturation: float = 1.0, name: str = "output_backoff_db", **kwargs: Any
    ) -> None:
        super().__init__((2,), name, **kwargs)
        self.saturation = checks.positive("saturation", saturation)

    def _measure(self, x: Tensor) -> Tensor:
        power = ops.mean(squared_magnitude(x), axis=-1)
        return ops.stack([power, ops.cast(power > TINY, "float32")], axis=-1)

    def result(self) -> Tensor:
        return to_db(self.saturation**2 / self._mean())
