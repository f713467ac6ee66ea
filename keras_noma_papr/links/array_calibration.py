"""Measures the constants that a precoding link's transmitter and receivers store."""

import math
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.layers.precoders.amplifier_aware import AmplifierAware
from keras_noma_papr.links.array_channel import Downlink
from keras_noma_papr.links.calibration import SEED
from keras_noma_papr.links.front_end import FrontEnd
from keras_noma_papr.ops.beams import at_antennas, at_users
from keras_noma_papr.ops.iq import multiply, squared_magnitude
from keras_noma_papr.ops.power import mean_power
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.transmitters.precoding import PrecodingTransmitter

# Subcarriers on all antennas, which fix the power within about 1%; and those times the passes.
MOST_SUBCARRIERS, MOST_WORK = 2**16, 2**22

# The power of a precoder that knows the amplifiers varies more with the channel.
MORE_IF_AWARE = 4
FEWEST_EXAMPLES = 2


def calibrate_array(
    transmitter: PrecodingTransmitter,
    front_end: FrontEnd,
    channel: Downlink,
    receivers: list[Any],
) -> None:
    """Behind a precoder that knows the amplifiers, the back-off restores the level it chose."""
    precoder = transmitter.precoder
    size = math.prod(transmitter.channel_shape[1:])
    is_aware = isinstance(precoder, AmplifierAware)
    rows = (
        min(MOST_SUBCARRIERS, MOST_WORK // precoder.num_passes)
        * (MORE_IF_AWARE if is_aware else 1)
        // size
    )
    bits = transmitter.layout.random_bits(max(FEWEST_EXAMPLES, rows), SEED)
    response, (known, _) = _same_draw_each_time(channel, bits)
    sent = transmitter.precode(transmitter.map(bits), known)
    transmitter.normalization.adapt(sent.subcarriers)
    if isinstance(precoder, AmplifierAware):
        drive = mean_power(sent.subcarriers) / precoder.model.input_saturation**2
        front_end.back_off.level_db.assign(-to_db(drive))
    radiated = front_end.subcarriers(transmitter.normalization(sent.subcarriers), True)
    heard = at_users(response, radiated)
    for user, receiver in enumerate(receivers):
        gains = channel.gains(sent, response, user)
        streams = channel.streams_of(user)
        symbols = ops.take(sent.symbols, np.array(streams, "int32"), axis=1)
        expected = at_antennas(gains[:, :, None], symbols)[:, 0]
        power = mean_power(gains[:, 0])
        # An estimator expects a channel of power 1, so the stored gain holds the array's.
        scale = ops.rsqrt(power) if channel.knowledge == "pilots" else 1.0
        receiver.compensator.adapt(expected * scale, heard[:, user])
        gain = receiver.compensator.current_gain()
        error_power = mean_power(heard[:, user] - multiply(expected * scale, gain))
        if len(streams) == 1:  # it is added behind the equaliser
            error_power = error_power / (power * scale**2 * squared_magnitude(gain))
        receiver.constants.distortion_power.assign(error_power)
        if channel.knowledge == "pilots":
            receiver.estimator.pilot.assign(multiply(gain, transmitter.stream_pilots[streams[0]]))


def _same_draw_each_time(channel: Downlink, bits: np.ndarray) -> Any:
    """So that a link's constants do not depend on what it has sent before."""
    seeds = [own for own in channel.variables if own.name == "seed_generator_state"]
    states = [own.numpy().copy() for own in seeds]
    for index, own in enumerate(seeds):
        own.assign(np.array([SEED // 2 + index, 0], own.dtype))
    try:
        return channel.draw(bits)
    finally:
        for own, state in zip(seeds, states, strict=True):
            own.assign(state)
