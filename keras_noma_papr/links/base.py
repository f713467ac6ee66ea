"""What every link shares, so that one code path trains, measures and plots them all."""

import contextlib
import dataclasses
import functools
import inspect
from typing import Any, Self

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import prefers_xla
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.calibration import CalibratesItself
from keras_noma_papr.layers.channels.white_noise import NoiseChannel
from keras_noma_papr.layers.model import Model
from keras_noma_papr.links.step_grouping import GroupedSteps
from keras_noma_papr.metrics.bit_error_rate import BitErrorRate
from keras_noma_papr.ops.messages import user_rows

__all__ = ["Link"]


@dataclasses.dataclass(frozen=True)
class BitLayout:
    """How a row of bits divides into users, one after the other, and into their symbols."""

    bits_per_user: tuple[int, ...]
    bits_per_symbol: tuple[int, ...]

    @property
    def num_bits(self) -> int:
        return sum(self.bits_per_user)

    def random_bits(self, num_examples: int, seed: Any = None) -> np.ndarray:
        size = (checks.integer("num_examples", num_examples), -(-self.num_bits // 8))
        octets = np.random.default_rng(seed).integers(0, 256, size, np.uint8)
        return np.unpackbits(octets, axis=1, count=self.num_bits)

    def by_user(self, values: Tensor) -> list[Tensor]:
        """Divides one value per bit, `[..., num_bits]`, into each user's."""
        return user_rows(values, self.bits_per_user)

    def check(self, bits: Tensor) -> None:
        if tuple(bits.shape[-1:]) != (self.num_bits,):
            raise ValueError(
                f"Expected `bits` to have shape [batch, {self.num_bits}]. "
                f"Received: shape={tuple(bits.shape)}"
            )


class Link(Model, CalibratesItself):
    """Base of the links: bits `[B, num_bits]` to their logits. `link.fit(bits, bits)` trains it.

    A link comes compiled, with Adam, the bits' cross-entropy and their error rate. A subclass sets
    `layout` and `channel`, writes `propagate` and `detect`, and ends `__init__` with `finish()`.

    Attributes:
        needs: What the receiver is given beyond its own samples. Results name it.
    """

    layout: BitLayout
    train_function: Any
    channel: NoiseChannel
    needs: tuple[str, ...] = ()

    def finish(self) -> None:
        """Calibrates, builds and compiles the link, so that it is ready for use."""
        self.on_snr_change()
        self.calibrate()
        self(self.random_bits(2, seed=0))
        self.compile()

    def input_specs(self) -> dict[str, keras.InputSpec]:
        return {"bits": keras.InputSpec("float32", (None, self.num_bits))}

    def propagate(self, bits: Tensor, training: bool = False) -> Any:
        """All that happens before the noise. Evaluation does this once for all SNR points."""
        raise NotImplementedError

    def detect(self, arrived: Any, training: bool = False) -> Tensor:
        """Adds the noise to the tensors that `propagate` returned, and gives the bit logits."""
        raise NotImplementedError

    def call(self, bits: Tensor, training: bool = False) -> Tensor:
        return self.detect(self.propagate(bits, training), training)

    def compute_output_spec(self, bits: Tensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        self.layout.check(bits)
        return keras.KerasTensor(bits.shape, "float32")

    @property
    def num_bits(self) -> int:
        return self.layout.num_bits

    def random_bits(self, num_examples: int, seed: Any = None) -> np.ndarray:
        """Uniform bits `[num_examples, num_bits]`."""
        return self.layout.random_bits(num_examples, seed)

    @property
    def snr_db(self) -> Any:
        """The channel's SNR. Setting it needs no recompiling."""
        return self.channel.snr_db

    @snr_db.setter
    def snr_db(self, value: Any) -> None:
        self.channel.snr_db = value
        self.on_snr_change()

    @property
    def train_snr_db(self) -> tuple[float, float] | None:
        return self.channel.train_snr_db

    def on_snr_change(self) -> None:
        """Lets the receivers store the noise power that they assume when used alone."""

    def calibrate(self) -> None:
        """Measures the stored constants anew. `fit` ends with this."""

    def learned_layers(self) -> list[keras.Layer]:
        """The layers whose weights `replace` carries over."""
        return []

    def replace(self, **changes: Any) -> Self:
        """A new link with the learned weights of this one, and some arguments changed."""
        link = type(self)(**{**self.arguments(), "name": self.name, **changes})
        if not copy_weights(self.learned_layers(), link.learned_layers()):
            raise ValueError(
                f"Expected changes that the learned weights still fit; build a new "
                f"{type(self).__name__} and train it instead. Received: {changes}"
            )
        if any(layer.weights for layer in link.learned_layers()):
            link.calibrate()
        return link

    def default_loss(self) -> keras.losses.Loss:
        return keras.losses.BinaryCrossentropy(from_logits=True)

    def compile(self, optimizer: Any = "adam", loss: Any = "auto", **options: Any) -> None:
        """As in Keras, with the link's own loss and metric, and with XLA where it is available.

        With `loss=None` it trains on its penalties alone.
        """
        options.setdefault("metrics", [BitErrorRate()])
        if prefers_xla(self) and not options.get("run_eagerly"):
            options.setdefault("jit_compile", True)
        elif keras.backend.backend() == "tensorflow":
            options["steps_per_execution"] = 1  # Keras cannot loop over steps on several replicas
        self.loss = self._compile_loss = None  # given `loss=None`, Keras would keep the last loss
        super().compile(optimizer, self.default_loss() if loss == "auto" else loss, **options)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # What is fastest depends on the backend that loads the file, not on the one that wrote it.
        local = "jit_compile", "steps_per_execution"
        portable = {key: value for key, value in config.items() if key not in local}
        self.compile(**keras.saving.deserialize_keras_object(portable))
        self.optimizer.build(self.trainable_variables)

    def get_compile_config(self) -> dict[str, Any] | None:
        # Until it has trained, the optimiser has no state to save, and loading must expect none.
        return super().get_compile_config() if self.optimizer.built else None

    def make_train_function(self, force: bool = False) -> None:
        if self.train_function is not None and not force:
            return
        super().make_train_function(force)
        # A subclass's own step may return logs that are not metrics, which a group would lose.
        if prefers_xla(self) and self.jit_compile and type(self).train_step is Model.train_step:
            if not self.optimizer.built:  # else TensorFlow would trace the step twice
                with self.distribute_strategy.scope():
                    self.optimizer.build(self.trainable_variables)
            self.train_function = GroupedSteps(self)

    @functools.wraps(keras.Model.fit)
    def fit(self, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        given = inspect.signature(super().fit).bind(*args, **kwargs).arguments
        for name in ("x", "y"):  # in compiled code, a wrong one could only give NaN
            if isinstance(data := given.get(name), np.ndarray) and not np.isin(data, (0, 1)).all():
                what = "bits, which are only 0 and 1"
                raise ValueError(
                    checks.expected(name, what, data[~np.isin(data, (0, 1))][0].item())
                )
        if prefers_xla(self):  # on JAX, `fit` must first build what the function will carry
            self.make_train_function()
        steps = getattr(self.train_function, "during_fit", contextlib.nullcontext)
        with steps(given) as arguments:
            return super().fit(**arguments)


def copy_weights(sources: list[keras.Layer], targets: list[keras.Layer]) -> bool:
    """Copies the layers' weights if their shapes agree, and says whether they did."""
    old, new = ([w for layer in layers for w in layer.weights] for layers in (sources, targets))
    if [w.shape for w in old] != [w.shape for w in new]:
        return False
    for source, target in zip(old, new, strict=True):
        target.assign(source.numpy())
    return True
