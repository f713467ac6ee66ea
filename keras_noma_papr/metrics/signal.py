"""Metrics on a complex or I/Q signal. They ignore `y_true`."""

from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.iq import squared_magnitude, to_iq
from keras_noma_papr.ops.ofdm import remove_prefix
from keras_noma_papr.ops.power import acpr_db, band_powers, papr
from keras_noma_papr.ops.units import to_db

__all__ = ["ACPR", "PAPR", "OutputBackOff"]


class _SignalMetric(Configurable, keras.metrics.Metric):
    """Averages linear quantities over all examples, so the batch size does not matter."""

    _direction = "down"  # tells EarlyStopping and ModelCheckpoint that lower is better

    def __init__(self, size: int, name: str, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "name": name, "dtype": "float32"})
        self.total = self.add_variable((size,), "zeros", name="total")
        self.count = self.add_variable((), "zeros", name="count")

    def _measure(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def _mean(self) -> Tensor:
        return ops.divide(self.total, self.count)

    def update_state(self, y_true: Any, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        values = self._measure(to_iq(y_pred))
        weights = ops.ones_like(values[..., :1])
        if sample_weight is not None:
            per_example = (-1, *[1] * (len(values.shape) - 1))
            weights *= ops.reshape(ops.cast(sample_weight, "float32"), per_example)
        self.total.assign_add(ops.sum(ops.reshape(values * weights, (-1, values.shape[-1])), 0))
        self.count.assign_add(ops.sum(weights))


@register
class PAPR(_SignalMetric):
    """The mean over examples of peak over mean power, in dB. Takes `PAPRLoss`'s framing.

    >>> round(float(PAPR()(None, np.array([[2, 0, 0, 0]], "complex64"))), 2)
    6.02
    """

    def __init__(
        self, oversampling: int = 4, cyclic_prefix: int = 0, name: str = "papr_db", **kwargs: Any
    ) -> None:
        super().__init__(1, name, **kwargs)
        self.oversampling, self.cyclic_prefix = checks.framing(oversampling, cyclic_prefix)

    def _measure(self, x: Tensor) -> Tensor:
        return papr(remove_prefix(x, self.oversampling, self.cyclic_prefix))[..., None]

    def result(self) -> Tensor:
        return to_db(self._mean()[0])


@register
class ACPR(_SignalMetric):
    """The ACPR in dB of the mean spectrum of all examples. Takes `ACPRLoss`'s framing.

    >>> flat_spectrum = np.eye(1, 288, dtype="complex64")
    >>> round(abs(float(ACPR()(None, flat_spectrum))), 2)
    0.0
    """

    def __init__(
        self, oversampling: int = 4, cyclic_prefix: int = 0, name: str = "acpr_db", **kwargs: Any
    ) -> None:
        super().__init__(3, name, **kwargs)
        self.oversampling, self.cyclic_prefix = checks.framing(oversampling, cyclic_prefix, 3)

    def _measure(self, x: Tensor) -> Tensor:
        return band_powers(x, self.oversampling, self.cyclic_prefix)

    def result(self) -> Tensor:
        return acpr_db(self._mean())


@register
class OutputBackOff(_SignalMetric):
    """Saturated power over the mean power of an amplifier's output, in dB.

    Args:
        saturation: The amplifier's largest output amplitude.

    >>> round(float(OutputBackOff()(None, np.full((2, 4), 0.5, "complex64"))), 2)
    6.02
    """

    def __init__(
        self, saturation: float = 1.0, name: str = "output_backoff_db", **kwargs: Any
    ) -> None:
        super().__init__(1, name, **kwargs)
        self.saturation = checks.positive("saturation", saturation)

    def _measure(self, x: Tensor) -> Tensor:
        return ops.mean(squared_magnitude(x), axis=-1, keepdims=True)

    def result(self) -> Tensor:
        return to_db(self.saturation**2 / self._mean()[0])
