from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.recorded_evm import recorded_evm
from keras_noma_papr.evaluation.recording import is_recording
from keras_noma_papr.evaluation.running import (
    batches,
    borrowed,
    compiled,
    layout_of,
    rows_per_batch,
)
from keras_noma_papr.layers.mapper import QAMMapper
from keras_noma_papr.links.link import Link
from keras_noma_papr.links.ofdm_link import OFDMLink
from keras_noma_papr.ops.iq import to_iq
from keras_noma_papr.receivers.observation import Observation


def evm(
    link: Any,
    num_examples: int = 2000,
    *,
    seed: int = 0,
    num_bits: int | None = None,
    bits_per_symbol: int | None = None,
    **recorded: Any,
) -> float:
    """The error vector magnitude without noise or fading, as a share: 0.08 is 8%.

    It is the RMS distance between the QAM symbols sent and those that the link's own receiver
    estimates, over the RMS symbol, after the best common complex gain.

    Args:
        link: An `OFDMLink`, or your own model or function from bits to received QAM symbols;
            or a recording or an array, whose error within the band is measured.
        num_bits: For your own link, the bits in an example.
        bits_per_symbol: For your own link, the bits in a QAM symbol.
        recorded: For a recording: the `reference` waveform, at any rate that it states; the
            `bandwidth` in hertz, by default that of 99% of the reference's power; the
            `sample_rate`; and `equalize=True`, to remove linear distortion as an NR analyser does.

    >>> round(evm(OFDMLink(input_backoff_db=3.7)), 2)
    0.1
    """
    if is_recording(link):
        return recorded_evm(link, **recorded)
    checks.one_of("the arguments for a recording", recorded, [{}])
    if isinstance(link, Link) and not isinstance(link, OFDMLink):
        raise TypeError(
            checks.expected("link", "an OFDMLink; for a MIMOLink, see `power_loss`", link)
        )
    layout = (
        link.uncoded.layout
        if isinstance(link, Link)
        else layout_of(link, num_bits, bits_per_symbol)
    )
    if bits_per_symbol is None and not isinstance(link, Link):
        raise ValueError(checks.expected("bits_per_symbol", "given for a link of your own", None))
    mapper = link.uncoded.mapper if isinstance(link, Link) else QAMMapper(layout.bits_per_symbol[0])
    receive = compiled(link, _estimates) if isinstance(link, OFDMLink) else link
    gram = np.zeros((2, 2), complex)
    size = rows_per_batch(layout, getattr(link, "num_simulated_samples", 0))
    with borrowed(link, seed):
        for bits, count in batches(
            layout, checks.integer("num_examples", num_examples), seed, size
        ):
            bits = keras.ops.cast(bits, "float32")
            pair = ops.stack([mapper(bits), to_iq(receive(bits), "the link's output")])
            rows = (ops.convert_to_numpy(pair)[:, :count] @ [1, 1j]).reshape(2, -1)
            gram += rows @ rows.conj().T
    return float(np.sqrt(np.maximum((gram[0, 0] * gram[1, 1]).real / abs(gram[0, 1]) ** 2 - 1, 0)))


def _estimates(link: OFDMLink, bits: Tensor) -> Tensor:
    sent = link.uncoded.send(bits)
    values = link.channel.at_antennas(
        link.front_end.subcarriers(link.uncoded.with_pilots(sent.subcarriers))
    )
    seen = Observation(
        link.channel.impair(values), ops.zeros(()), side_information=sent.side_information
    )
    symbols = link.receivers[0].estimate(seen)[0]
    return ops.reshape(symbols, (ops.shape(bits)[0], -1, 2))
