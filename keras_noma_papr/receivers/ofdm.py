from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.layers.bussgang_compensator import BussgangCompensator
from keras_noma_papr.layers.demapper import QAMDemapper
from keras_noma_papr.layers.model import Model
from keras_noma_papr.ops.iq import TINY, conjugate, divide, multiply, squared_magnitude, to_iq
from keras_noma_papr.ops.qam import checked_noise_power
from keras_noma_papr.receivers.estimators import PilotEstimator
from keras_noma_papr.receivers.observation import Observation
from keras_noma_papr.waveforms.base import Grid, Waveform

# What a receiver in fading takes, for each kind of channel knowledge.
CHANNEL_INPUTS = {"perfect": "channel_response", "pilots": "pilots"}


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
    `snr_db`.

    Args:
        waveform: Supplies the decoder.
        grid: The link's sizes.
        demapper: A layer from symbols and `noise_power` to logits, in place of QAM.
        channel_knowledge: In fading, `"perfect"` or `"pilots"`.
    """

    def __init__(
        self,
        waveform: Waveform,
        grid: Grid,
        demapper: keras.Layer | None = None,
        channel_knowledge: str | None = None,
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
            "channel_knowledge", channel_knowledge, (None, *CHANNEL_INPUTS)
        )
        if channel_knowledge == "pilots":
            self.estimator = PilotEstimator(grid)

    def input_specs(self) -> dict[str, keras.InputSpec]:
        specs = {"samples": keras.InputSpec("float32", (None, self.grid.num_samples, 2))}
        if "side_information" in self.waveform.needs:
            specs["side_information"] = keras.InputSpec("int32", (None,))
        if self.channel_knowledge == "perfect":
            shape = (None, self.grid.num_subcarriers, 2)
            specs["channel_response"] = keras.InputSpec("float32", shape)
        if self.channel_knowledge == "pilots":
            specs["pilots"] = specs["samples"]
        return specs

    def store_noise_power(self, noise_power: Tensor, response_error: Tensor) -> None:
        self.constants.noise_power.assign(noise_power)

    def demodulate(self, samples: Tensor) -> Tensor:
        x = to_iq(samples, "samples")
        if x.shape[-2] != self.grid.num_samples:
            raise ValueError(
                f"Expected `samples` to hold one symbol of {self.grid.num_samples} samples. "
                f"Received: {x.shape[-2]} samples"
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
        response = multiply(self.constants.response.value, gain)
        channel, noise_power = seen.response, seen.noise_power
        if seen.pilots is not None:
            channel, error_power = self.estimator(seen.pilots, noise_power)
            noise_power = noise_power + error_power * squared_magnitude(response)
        if channel is not None:
            response = multiply(response, channel)
        noise_power = noise_power / (squared_magnitude(response) + TINY)
        noise_power = noise_power + self.constants.distortion_power
        told = () if seen.side_information is None else (seen.side_information,)
        symbols, error_power = self.decoder(divide(seen.values, response), noise_power, *told)
        missing = len(symbols.shape) - 1 - len(error_power.shape)
        return symbols, error_power[(None,) * missing]  # the axes that it has are the last ones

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
        needed = [CHANNEL_INPUTS[self.channel_knowledge]] if self.channel_knowledge else []
        if names != needed and (needed or pilots is not None):
            raise ValueError(
                f"Expected this receiver to be told of the channel by {needed or 'no pilots'}; see "
                f"the link's `channel_knowledge`. Received: {names}"
            )
        noise_power = self.constants.noise_power if noise_power is None else noise_power
        seen = Observation(
            self.demodulate(samples),
            checked_noise_power(noise_power),
            None if channel_response is None else to_iq(channel_response, "channel_response"),
            pilots=None if pilots is None else self.demodulate(pilots),
            side_information=side_information,
        )
        symbols, error_power = self.estimate(seen)
        return self.demapper(symbols, noise_power=error_power)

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
        expected, arrived = sent if is_learned else undistorted, self.compensator(arrived)
        correlation = ops.sum(multiply(arrived, conjugate(expected)), axis=0)
        energy = ops.sum(squared_magnitude(expected), axis=0)[:, None]
        response = ops.where(energy > 0, correlation / (energy + TINY), np.array([1, 0], "float32"))
        self.constants.response.assign(response)
        if not is_learned:
            errors = squared_magnitude(divide(arrived, response) - expected)
            self.constants.distortion_power.assign(ops.mean(ops.mean(errors, axis=0)))
