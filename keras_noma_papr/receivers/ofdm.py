import functools
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.base import Layer, on_leading_axes
from keras_noma_papr.layers.bussgang_compensator import BussgangCompensator
from keras_noma_papr.layers.demapper import QAMDemapper
from keras_noma_papr.layers.model import Model
from keras_noma_papr.ops.iq import (
    TINY,
    conjugate,
    divide,
    multiply,
    pairs,
    squared_magnitude,
    to_iq,
)
from keras_noma_papr.ops.power import bussgang_gain
from keras_noma_papr.ops.qam import MIN_NOISE_POWER, checked_noise_power
from keras_noma_papr.receivers.cancellation import Canceller, DecisionAided
from keras_noma_papr.receivers.estimators import LMMSE, Estimator
from keras_noma_papr.receivers.observation import CHANNEL_INPUTS, Observation
from keras_noma_papr.transmitters.pilots import pilots_of
from keras_noma_papr.waveforms.base import Waveform
from keras_noma_papr.waveforms.extended import Extended
from keras_noma_papr.waveforms.grid import Grid


class ReceiverConstants(Layer):
    """What a receiver has stored about its link, beside the Bussgang gain."""

    def __init__(self, num_subcarriers: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_subcarriers = num_subcarriers
        self.noise_power = self.add_state("noise_power", 1.0)
        self.distortion_power = self.add_state("distortion_power", 0.0)
        self.response = self.add_state("response", np.tile([1.0, 0.0], (num_subcarriers, 1)))
        self.built = True


@register
class OFDMReceiver(Model):
    """`link.receiver`: the amplifier's output plus noise, complex or I/Q, to bit logits.

    It undoes back-off and gain with constants that its link has stored in it. A call takes more by
    name: `side_information` from the transmitter, the `channel_response` of each subcarrier or
    the received samples of the `pilots`, and a `noise_power` in place of the one at the link's
    `snr_db`. A slot holds its own pilots. With several antennas, samples are `[B, antennas, T]`.

    Args:
        waveform: Supplies the decoder.
        grid: The link's sizes.
        demapper: A layer from symbols and `noise_power` to logits, in place of QAM.
        channel_knowledge: `"perfect"` or `"pilots"`; or `None` where the channel has a gain of 1.
        estimator_recipe: For pilots. By default `LMMSE()`.
        canceller_recipe: Adds passes that cancel the distortion of the `amplifier_model`.
    """

    def __init__(
        self,
        waveform: Waveform,
        grid: Grid,
        demapper: keras.Layer | None = None,
        channel_knowledge: str | None = None,
        estimator_recipe: Estimator | None = None,
        canceller_recipe: DecisionAided | None = None,
        amplifier_model: Amplifier | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.waveform, self.grid = waveform, grid
        self.compensator = BussgangCompensator()
        self.compensator.built = True  # it is used through its methods, which Keras does not see
        self.constants = ReceiverConstants(grid.num_subcarriers)
        self.decoder = waveform.decoder(grid)
        self.demapper = demapper or QAMDemapper(grid.bits_per_symbol)
        self.channel_knowledge = checks.one_of(
            "channel_knowledge", channel_knowledge, (None, "perfect", "pilots")
        )
        self.estimator_recipe = estimator_recipe
        self.pilots = pilots_of(waveform, grid)
        self.rotation = waveform.rotation(grid)
        if channel_knowledge == "pilots":
            self.estimator = (estimator_recipe or LMMSE()).interpolator(grid, self.pilots)
        self.canceller_recipe, self.amplifier_model = canceller_recipe, amplifier_model
        if canceller_recipe is not None and amplifier_model is not None:
            self.canceller = Canceller(canceller_recipe, waveform, grid, amplifier_model)

    @property
    def channel_input(self) -> str | None:
        """The argument that tells this receiver of the channel, if one does."""
        has_own_pilots = self.grid.slot is not None and self.channel_knowledge == "pilots"
        return None if has_own_pilots else CHANNEL_INPUTS.get(self.channel_knowledge or "")

    def input_specs(self) -> dict[str, keras.InputSpec]:
        grid, count = self.grid, self.grid.num_receive_antennas
        antennas = [count] * (count > 1)
        symbols = [len(grid.framing.prefixes)] * bool(grid.slot)
        specs = {"samples": keras.InputSpec("float32", (None, *antennas, grid.num_samples, 2))}
        if "side_information" in self.waveform.needs:
            shape = (None, grid.num_data_symbols) if grid.slot else (None,)
            specs["side_information"] = keras.InputSpec("int32", shape)
        if self.channel_input == "channel_response":
            sizes = (None, *antennas, *symbols, grid.num_subcarriers, 2)
            specs["channel_response"] = keras.InputSpec("float32", sizes)
        if self.channel_input == "pilots":
            specs["pilots"] = specs["samples"]
        return specs

    def store_noise_power(self, noise_power: Tensor, response_error: Tensor) -> None:
        self.constants.noise_power.assign(noise_power)

    def demodulate(self, samples: Tensor) -> Tensor:
        x = to_iq(samples, "samples")
        count, length = self.grid.num_receive_antennas, self.grid.num_samples
        expected = (count, length) if count > 1 else (length,)
        if tuple(x.shape[:-1])[-len(expected) :] != expected:
            antennas = f"{count} antennas of " * (count > 1)
            raise ValueError(
                f"Expected `samples` to end in {antennas}{length} samples. "
                f"Received: shape={tuple(x.shape[:-1])}"
            )
        return self.grid.framing.demodulate(x)

    def estimate(self, seen: Observation) -> tuple[Tensor, Tensor]:
        """Equalises and decodes: the symbols, and the power of their errors."""
        if ("side_information" in self.waveform.needs) != (seen.side_information is not None):
            raise ValueError(
                "Expected `side_information` if, and only if, the transmitter returns it: "
                "`samples, side = link.transmitter(bits)`, and then "
                f"`link.receiver(received, side_information=side)`. The waveform is {self.waveform}"
            )
        gain = self.compensator.current_gain() if seen.gain is None else seen.gain
        own_response = multiply(self.constants.response.value, gain)
        response, noise_power = own_response, seen.noise_power
        if self.channel_knowledge == "pilots" and (self.grid.slot or seen.pilots is not None):
            channel, error_power = self._estimate_channel(seen, response)
            noise_power = noise_power + error_power * squared_magnitude(response)
            response = multiply(response, channel)
        elif seen.response is not None:
            response = multiply(response, self.grid.data_of(seen.response))
        subcarriers, noise_power = self._equalise(
            self.grid.data_of(seen.values), response, noise_power
        )
        decode = functools.partial(self._decode, side_information=seen.side_information)
        distortion_power = self.constants.distortion_power
        if self.canceller_recipe is None:
            symbols, error_power = decode(subcarriers, noise_power + distortion_power)
        else:
            symbols, error_power = self.canceller.cancel(
                subcarriers, noise_power, distortion_power, own_response, decode
            )
        missing = len(symbols.shape) - 1 - len(error_power.shape)
        return symbols, error_power[(None,) * missing]  # the axes that it has are the last ones

    def _decode(
        self, subcarriers: Tensor, noise_power: Tensor, side_information: Tensor
    ) -> tuple[Tensor, Tensor]:
        told = () if side_information is None else (side_information,)
        symbols, error_power = self.decoder(subcarriers, noise_power, *told)
        if self.rotation is not None:
            symbols = multiply(symbols, pairs(self.rotation.conj()))
        return symbols, error_power

    def _estimate_channel(self, seen: Observation, response: Tensor) -> tuple[Tensor, Tensor]:
        """The channel's response on the data, and the power of its error."""
        noise_power, expected = seen.noise_power, self.estimator.pilot.value
        if self.grid.slot is None:
            noise_power = ops.mean(noise_power / squared_magnitude(expected), -1, keepdims=True)
            gains = ops.expand_dims(divide(seen.pilots, expected), -3)
            channel, error_power = self.estimator(gains, noise_power[..., None])
            return channel[..., 0, :, :], error_power[..., 0, :]
        expected = multiply(self.pilots_in(multiply(expected, response)), pairs(self.pilots.values))
        noise_power = noise_power / ops.mean(squared_magnitude(expected))
        noise_power = noise_power + self.constants.distortion_power
        if len(noise_power.shape):
            noise_power = ops.mean(noise_power, axis=-1, keepdims=True)
        return self.estimator(divide(self.pilots_in(seen.values), expected), noise_power)

    def pilots_in(self, subcarriers: Tensor) -> Tensor:
        """The values on the pilots of a slot `[..., symbols, N]`, or on the tones of `[N]`."""
        if len(subcarriers.shape) > 2:
            subcarriers = ops.take(subcarriers, np.array(self.pilots.symbols, "int32"), axis=-3)
        return ops.take(subcarriers, self.pilots.tones.astype("int32"), axis=-2)

    def _equalise(
        self, values: Tensor, response: Tensor, noise_power: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Unbiased estimates of the subcarriers and their noise power, with MMSE combining."""
        if self.grid.num_receive_antennas == 1:
            return divide(values, response), noise_power / (squared_magnitude(response) + TINY)
        weights = 1 / (noise_power + MIN_NOISE_POWER)
        axis = self.grid.antenna_axis
        matched = multiply(values, conjugate(response)) * weights[..., None]
        precisions = ops.broadcast_to(squared_magnitude(response) * weights, ops.shape(values)[:-1])
        precision: Tensor = sum(ops.unstack(precisions, values.shape[axis], axis + 1)) + TINY
        return sum(ops.unstack(matched, axis=axis)) / precision[..., None], 1 / precision

    def demap(self, symbols: Tensor, error_power: Tensor) -> Tensor:
        if self.grid.slot is not None:  # one row of bits for the whole slot
            shape = (*ops.shape(symbols)[:-3], symbols.shape[-3] * symbols.shape[-2])
            error_power = ops.reshape(ops.broadcast_to(error_power, ops.shape(symbols)[:-1]), shape)
            symbols = ops.reshape(symbols, (*shape, 2))
        return self.demapper(symbols, noise_power=error_power)

    def call(
        self,
        samples: Tensor,
        side_information: Tensor = None,
        channel_response: Tensor = None,
        noise_power: Tensor = None,
        pilots: Tensor = None,
    ) -> Tensor:
        given = {"channel_response": channel_response, "pilots": pilots}
        names = [name for name, value in given.items() if value is not None]
        needed = [self.channel_input] if self.channel_input else []
        if names != needed and (self.channel_knowledge or pilots is not None):
            raise ValueError(
                f"Expected this receiver to be told of the channel by {needed or 'nothing'}; see "
                f"the link's `channel_knowledge`. Received: {names}"
            )
        noise_power = self.constants.noise_power if noise_power is None else noise_power
        values = self.demodulate(samples)
        noise_power = checked_noise_power(noise_power)
        if self.grid.slot is not None or self.grid.num_receive_antennas > 1:
            noise_power = on_leading_axes("noise_power", noise_power, ops.shape(values)[:-1])
        seen = Observation(
            values,
            noise_power,
            None if channel_response is None else to_iq(channel_response, "channel_response"),
            pilots=None if pilots is None else self.demodulate(pilots),
            side_information=side_information,
        )
        return self.demap(*self.estimate(seen))

    def calibrate(
        self, sent: Tensor, arrived: Tensor, undistorted: Tensor, has_memory: bool
    ) -> None:
        """Measures the constants on subcarriers `[B, N, 2]` without noise.

        Args:
            sent: What the transmitter sent, at power 1.
            arrived: What the amplifier made of it.
            undistorted: What a classical decoder expects to be given.
            has_memory: Whether the amplifier's gain differs between subcarriers.
        """
        self.compensator.adapt(sent, arrived)
        is_learned = bool(getattr(self.decoder, "weights", None))
        if is_learned and not has_memory:  # it has learned on exactly what the gain leaves
            return
        expected = sent if is_learned else undistorted
        arrived = self.compensator(arrived)
        correlation = ops.sum(multiply(arrived, conjugate(expected)), axis=0)
        energy = ops.sum(squared_magnitude(expected), axis=0)[:, None]
        response = ops.where(energy > 0, correlation / (energy + TINY), np.array([1, 0], "float32"))
        self.constants.response.assign(response)
        if not is_learned:
            self.constants.distortion_power.assign(
                self._distortion(divide(arrived, response), expected)
            )

    def _distortion(self, arrived: Tensor, expected: Tensor) -> Tensor:
        """The power of the white noise that would do the same harm."""
        power = ops.mean(ops.mean(squared_magnitude(arrived - expected), axis=0))
        if not isinstance(self.waveform.undistorted(), Extended):
            return power
        # Much of it lies between the symbols, where the decoder does not look.
        errors, predicted = self.decoder(arrived - expected, power)
        return power * ops.mean(ops.mean(squared_magnitude(errors), axis=0)) / ops.mean(predicted)

    def calibrate_pilots(self, arrived: Tensor, has_memory: bool) -> None:
        """Stores what the front end made of the pilot symbol `[1, N]`, or of some slots' pilots."""
        if self.grid.slot is None:
            return self.estimator.pilot.assign(arrived[0])
        # Without memory, the data's response comes from clipping, which the pilots do not meet.
        response = self.constants.response.value
        own = response if has_memory else pairs(np.ones(self.grid.num_subcarriers))
        expected = multiply(own, self.compensator.current_gain())
        expected = multiply(self.pilots_in(expected), pairs(self.pilots.values))
        gain = bussgang_gain(expected, ops.mean(self.pilots_in(arrived), axis=0))
        self.estimator.pilot.assign(divide(multiply(own, gain), response))
