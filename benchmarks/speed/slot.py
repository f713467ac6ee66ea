"""A slot of 16-QAM over TDL-C to two antennas, from bits to logits, beside Sionna."""

import functools
from collections.abc import Iterator

import numpy as np

import keras_noma_papr as knp
from benchmarks.speed.stock_slot import SionnaSlot, our_link
from benchmarks.speed.timing import Race, Work, check_agreement

SNR_DB = 10.0

SIZES = [(4, 256), (24, 1), (51, 32)]  # resource blocks, and slots in a batch
SLOTS_TO_AGREE = 512


def races_of(num_blocks: int, batch: int) -> Iterator[Race]:
    link = our_link(num_blocks, estimator=knp.LeastSquares(), bits_per_symbol=4, snr_db=SNR_DB)
    bits, sionna = link.random_bits(batch, seed=0).astype("float32"), SionnaSlot(link)

    def theirs() -> np.ndarray:
        return sionna(bits, SNR_DB).numpy()

    def error_rate(way: Work) -> float:
        return np.mean([(way() > 0) != bits for _ in range(SLOTS_TO_AGREE // batch)])

    # Both of ours race Sionna's LS estimator, since its LMMSE one is far slower.
    for name, own in {"LS": link, "LMMSE": link.replace(estimator=knp.LMMSE())}.items():
        ours = functools.partial(own.predict_on_batch, bits)
        if own is link:
            check_agreement(error_rate(ours), error_rate(theirs), tolerance=0.08)
        yield Race(f"{batch} slots of {num_blocks} blocks, {name}", ours, {"XLA": theirs}, target=3)


def races() -> Iterator[Race]:
    for size in SIZES:
        yield from races_of(*size)
