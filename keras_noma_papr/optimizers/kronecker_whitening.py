from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.backend.training import variable_index
from keras_noma_papr.configurable import register

SECOND_MOMENT_DECAY = 0.99
ADAPTATION_RATE = 0.005
DAMPING = 0.01  # bounds the factors in directions that never see a gradient
MATRIX_STEP = 0.2  # about the size of Adam's steps, so that one learning rate serves both


@register
class KroneckerWhitening(keras.optimizers.Optimizer):
    """Adam for vectors, and a preconditioner of the Shampoo family for matrices.

    A matrix with momentum `M` moves along `L M R`. The symmetric factors `L` and `R` are nudged
    on every step until the rows and the columns of `L G R` are white, for gradients `G`. That
    takes only matrix products. It suits kernels of up to a few hundred rows.

    Args:
        learning_rate: A number or a schedule, of the size that Adam would take.
        momentum: The decay of the mean gradient.

    >>> weight = keras.Variable(np.ones((2, 2), "float32"))
    >>> KroneckerWhitening(0.5).apply([keras.ops.ones((2, 2))], [weight])
    >>> round(float(weight[0, 0]), 3)
    0.9
    """

    def __init__(self, learning_rate: Any = 5e-3, momentum: float = 0.95, **kwargs: Any) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum = checks.number("momentum", momentum, 0, 0.9999)

    def build(self, variables: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self._means = self.add_optimizer_variables(variables, "mean")
        self._powers, self._factors = [], []
        for variable in variables:
            sides = variable.shape if len(variable.shape) == 2 else ()
            self._powers.append(self.add_variable(() if sides else variable.shape, name="power"))
            self._factors.append(
                [self.add_variable((n, n), "identity", name="factor") for n in sides]
            )

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Any) -> None:
        index = variable_index(self, variable)
        factors = self._factors[index]
        gradient = ops.convert_to_tensor(gradient, sparse=False)
        steps = ops.cast(self.iterations + 1, variable.dtype)
        square = ops.mean(gradient * gradient) if factors else gradient * gradient
        direction = self._average(self._means[index], gradient, self.momentum, steps)
        power = self._average(self._powers[index], square, SECOND_MOMENT_DECAY, steps)
        scale = ops.rsqrt(power + 1e-20)
        direction = direction * scale
        if factors:
            left, right = (factor.value for factor in factors)
            direction = left @ direction @ right
            direction = direction * MATRIX_STEP * ops.rsqrt(ops.mean(direction**2) + 1e-20)
            white = left @ (gradient * scale) @ right
            self._whiten(factors[0], white, steps)
            self._whiten(factors[1], ops.transpose(white), steps)
        self.assign_sub(variable, ops.cast(learning_rate, variable.dtype) * direction)

    def _average(self, state: keras.Variable, value: Tensor, decay: float, steps: Tensor) -> Tensor:
        average = state * decay + value * (1 - decay)
        self.assign(state, average)
        return average / (1 - ops.power(decay, steps))

    def _whiten(self, factor: keras.Variable, rows: Tensor, steps: Tensor) -> None:
        """Shrinks `factor` where the covariance of `rows` is above 1, and grows it elsewhere."""
        covariance = rows @ ops.transpose(rows) / rows.shape[1] + factor * DAMPING
        rate = ops.maximum(ADAPTATION_RATE, 5 / (steps + 50))
        rate = ops.minimum(rate, 0.5 * ops.rsqrt(ops.sum(covariance**2)))  # no overshoot
        # From both sides, as `A F A`, so that the factor stays positive definite.
        change = (covariance - ops.eye(rows.shape[0], dtype=rows.dtype)) * (rate / 2)
        half = factor.value - change @ factor.value
        whole = half - half @ change
        self.assign(factor, (whole + ops.transpose(whole)) / 2)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"momentum": self.momentum}
