"""Measures the constants that a link's transmitter and receivers store."""

import math
from collections.abc import Callable, Sequence

from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.links.front_end import FrontEnd
from keras_noma_papr.ops.iq import multiply, pairs
from keras_noma_papr.ops.power import mean_power
from keras_noma_papr.receivers.ofdm import OFDMReceiver
from keras_noma_papr.transmitters.ofdm import OFDMTransmitter

# Calibration draws this many subcarriers, which fixes power and gain within 0.01 dB. A wide link
# needs more, for the gain of each subcarrier, and sends them in pieces of this size.
CALIBRATION_SIZE, CALIBRATION_SYMBOLS = 2**17, 128

# In one piece, for a few resource blocks far from the centre of a wide carrier.
MAX_SAMPLES = 2**22

# A canceller's one ratio needs only this share of a piece.
CANCELLER_SHARE = 1 / 16

# Apart from the small seeds that users give to evaluations.
SEED = 2**31


def calibrate_halves(
    transmitter: OFDMTransmitter, front_end: FrontEnd, receivers: Sequence[OFDMReceiver]
) -> None:
    grid = transmitter.grid
    rows = math.ceil(CALIBRATION_SIZE // grid.num_subcarriers / grid.num_data_symbols)
    fewest = math.ceil(CALIBRATION_SYMBOLS / grid.num_data_symbols)
    symbols = transmitter.map(transmitter.layout.random_bits(max(fewest, rows), SEED))

    def in_pieces(function: Callable[[Tensor], Tensor], x: Tensor, rows: int) -> Tensor:
        return ops.concatenate([function(x[n : n + rows]) for n in range(0, len(x), rows)])

    def arriving(subcarriers: Tensor) -> Tensor:
        return front_end.subcarriers(transmitter.with_pilots(subcarriers), is_synchronised=True)

    if hasattr(transmitter.encoder, "adapt"):  # it has a stored constant of its own
        transmitter.encoder.adapt(transmitter.rotate(symbols[:rows]))
    encoded = in_pieces(lambda x: transmitter.encode(x)[0], symbols, rows)
    transmitter.normalization.adapt(encoded)
    sent = transmitter.normalization(encoded)
    num_samples = grid.num_data_symbols * front_end.framing.symbol_size
    arrived = in_pieces(arriving, sent, min(rows, math.ceil(MAX_SAMPLES / num_samples)))
    is_distorted = transmitter.waveform.undistorted() is not transmitter.waveform
    undistorted = transmitter.undistorted(symbols) if is_distorted else encoded
    data, arrived_data, ideal = [
        ops.reshape(x, (-1, *x.shape[-2:])) for x in (sent, grid.data_of(arrived), undistorted)
    ]
    has_memory = front_end.amplifier.has_memory
    for receiver in receivers:
        receiver.calibrate(data, arrived_data, ideal, has_memory)
        if receiver.canceller_recipe is not None:
            drive = ops.sqrt(mean_power(sent) / mean_power(encoded)) * front_end.input_gain
            response = multiply(
                receiver.constants.response.value, receiver.compensator.current_gain()
            )
            some = slice(math.ceil(rows * CANCELLER_SHARE))
            receiver.canceller.adapt(drive, symbols[some], grid.data_of(arrived[some]), response)
        if receiver.channel_knowledge == "pilots":
            pilot = ops.convert_to_tensor(pairs(transmitter.pilots.values))
            receiver.calibrate_pilots(arrived if grid.slot else arriving(pilot), has_memory)
