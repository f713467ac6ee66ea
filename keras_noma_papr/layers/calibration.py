"""Measures a model's stored power and gain again, in inference mode."""

import contextlib
import inspect
import itertools
import math
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.graph import find_layers, symbolic_outputs
from keras_noma_papr.backend.running_fit import RunningFit, local_batch
from keras_noma_papr.layers.fit_guard import JoinsFit, RestoreOnNaN
from keras_noma_papr.layers.tally import Tally

FIRST_ROWS = 32
# Calls grow to this size, at which an eager call's overhead no longer counts.
MAX_ROWS_PER_CALL, MAX_SAMPLES_PER_CALL = 2**14, 2**17
# Ends the measurement of a signal whose rows differ too much in power to reach the precision.
MAX_ROWS = 2**20
# A finite dataset may be sorted, so this many of its batches are taken, evenly from all of it.
DATASET_BATCHES = 2048


class CalibratesItself:
    """A model that needs no data to measure its stored values, as a link does not."""

    def calibrate(self) -> None:
        raise NotImplementedError


class Measured(JoinsFit):
    """Base of what `calibrate` measures. While it does, each call adds its batch to `tally`."""

    tally: Tally | None = None

    def set(self, value: Any) -> None:
        raise NotImplementedError

    def discard(self) -> None:
        raise NotImplementedError

    @property
    def is_missing(self) -> bool:
        raise NotImplementedError

    def trains_with(self, model: keras.Model) -> bool:
        raise NotImplementedError

    def follow_batches(self) -> None:
        """Uses each batch's own value until the next measurement, even outside training."""
        raise NotImplementedError

    def join(self, fit: RunningFit) -> None:
        if not fit.has(_AfterWeightsSettle):
            swaps = [isinstance(x, keras.callbacks.SwapEMAWeights) for x in fit.callbacks]
            fit.add(_BeforeCheckpoints(fit), swaps.index(True) + 1 if any(swaps) else 0)
            fit.add(_AfterWeightsSettle(fit), len(fit.callbacks))


def calibrate(model: keras.Layer, x: Any) -> None:
    """Measures every `PowerNormalization` and `BussgangCompensator` in `model` anew.

    `fit` does this by itself. Call it after a training loop of your own, and after you change a
    weight or a back-off upstream. It runs the model in inference mode until the power is known
    within 0.2%, or `x` is used up. A compensator that is not given the amplifier's signals in its
    call takes `adapt` instead.

    Args:
        model: Any Keras model or layer.
        x: Its inputs, as `fit` takes them: arrays, or a dataset or generator of batches.

    >>> model = keras.Sequential([keras.layers.Dropout(0.5), PowerNormalization()])
    >>> x = np.ones((64, 100, 2), "float32")
    >>> _ = model(x, training=True)
    >>> calibrate(model, x)
    >>> round(2 * float(np.mean(np.square(model(x[:1])))), 3)
    1.0
    """
    checks.instance("model", model, keras.Layer, "a Keras model or layer")
    if not _calibrate(model, x, list(find_layers(model, Measured))):
        raise ValueError(
            "Expected `x` to hold examples that reach a PowerNormalization or a "
            "BussgangCompensator of `model` with some power. Received: none that did"
        )


def _calibrate(model: keras.Layer, x: Any, estimates: list[Measured]) -> bool:
    """Says whether it measured any of the `estimates`."""
    remaining = set(estimates)
    for link in find_layers(model, CalibratesItself):
        if own := remaining & set(find_layers(link, Measured)):
            link.calibrate()
            remaining -= own
    is_any_measured = len(remaining) < len(estimates)
    with _tallying(remaining) as tallies:
        if tallies:
            _run_until_precise(model, x, list(tallies.values()))
    for estimate, tally in tallies.items():
        if tally.weight > 0:
            estimate.set(tally.mean)
            is_any_measured = True
    return is_any_measured


@contextlib.contextmanager
def _tallying(estimates: set[Measured]) -> Iterator[dict[Measured, Tally]]:
    tallies = {estimate: Tally() for estimate in estimates}
    try:
        for estimate, tally in tallies.items():
            estimate.tally = tally
        yield tallies
    finally:
        for estimate in estimates:
            estimate.tally = None


def _run_until_precise(model: keras.Layer, x: Any, tallies: list[Tally]) -> None:
    fixed_rows = model.inputs[0].shape[0] if symbolic_outputs(model) else None
    batches = _batches(x, fixed_rows or FIRST_ROWS)
    wanted = 1
    done = 0
    while done < MAX_ROWS and (group := list(itertools.islice(batches, wanted))):
        # Batches of unequal length, and a last short one, cannot be joined.
        alike = [batch for batch in group if _shapes(batch) == _shapes(group[0])]
        inputs = keras.tree.map_structure(lambda *parts: np.concatenate(parts), *alike)
        rows = len(keras.tree.flatten(inputs)[0])
        if fixed_rows not in (None, rows):
            return
        model(inputs, training=False)
        done += rows
        if not _num_batches(x) and all(own.is_precise for own in tallies if own.weight > 0):
            return
        samples = max(tally.num_samples for tally in tallies) * rows / done
        if not fixed_rows and 4 * rows <= MAX_ROWS_PER_CALL and 4 * samples <= MAX_SAMPLES_PER_CALL:
            wanted *= 4


def _shapes(batch: Any) -> list[tuple[int, ...]]:
    return [part.shape for part in keras.tree.flatten(batch)]


def _is_arrays(x: Any) -> bool:
    return all(hasattr(part, "shape") for part in keras.tree.flatten(x))


def _num_batches(x: Any) -> int:
    """The length of a finite dataset, and 0 for any other data."""
    try:
        return 0 if _is_arrays(x) else len(x)
    except TypeError:
        return 0


def _batches(x: Any, rows: int) -> Iterator[Any]:
    """NumPy batches. Those of arrays are drawn at random, since the arrays may be sorted."""
    if _is_arrays(x):
        arrays = keras.tree.map_structure(_as_numpy, x)
        order = np.random.default_rng(0).permutation(len(keras.tree.flatten(arrays)[0]))
        for start in range(0, len(order), rows):
            chosen = order[start : start + rows]
            yield keras.tree.map_structure(lambda array, chosen=chosen: array[chosen], arrays)
    else:
        for batch in itertools.islice(
            x, 0, None, math.ceil(_num_batches(x) / DATASET_BATCHES) or 1
        ):
            inputs, _, _ = keras.utils.unpack_x_y_sample_weight(local_batch(batch))
            yield keras.tree.map_structure(_as_numpy, inputs)


def _as_numpy(part: Any) -> np.ndarray:
    return keras.ops.convert_to_numpy(part) if keras.ops.is_tensor(part) else np.asarray(part)


class _Recalibration(keras.callbacks.Callback):
    def __init__(self, fit: RunningFit) -> None:
        super().__init__()
        self.fit = fit

    def trained(self) -> list[Measured]:
        return [x for x in find_layers(self.model, Measured) if x.trains_with(self.model)]

    def measure(self, estimates: list[Measured]) -> None:
        _calibrate(self.model, self.fit.data, estimates)

    def measure_if_in_doubt(self) -> None:
        self.measure([x for x in self.trained() if x.is_missing or self._averages_weights])

    @property
    def _averages_weights(self) -> bool:
        optimizer = getattr(self.model.optimizer, "inner_optimizer", self.model.optimizer)
        return getattr(optimizer, "use_ema", False)

    def on_train_end(self, logs: Any = None) -> None:
        self.fit.remove(self)


class _BeforeCheckpoints(_Recalibration):
    """Runs before the user's callbacks, any of which may save the model or predict with it."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        # Keras never tells the layers of such a model that they are being trained.
        if "training" not in inspect.signature(self.model.call).parameters:
            for estimate in find_layers(self.model, Measured):
                estimate.follow_batches()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        harmless = (
            _Recalibration,
            RestoreOnNaN,
            keras.callbacks.History,
            keras.callbacks.ProgbarLogger,
        )
        has_users_callbacks = not all(isinstance(x, harmless) for x in self.fit.callbacks)
        if has_users_callbacks and math.isfinite((logs or {}).get("loss", 0.0)):
            self.measure_if_in_doubt()


class _AfterWeightsSettle(_Recalibration):
    """Runs last, after other callbacks have swapped in averaged weights or restored the best."""

    def on_test_begin(self, logs: Any = None) -> None:
        self.measure_if_in_doubt()

    def on_train_end(self, logs: Any = None) -> None:
        super().on_train_end(logs)
        for estimate in self.trained() if self._averages_weights else ():
            estimate.discard()  # in case the data is a generator that has run out
        self.measure(self.trained())
