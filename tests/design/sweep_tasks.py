"""What the sweeps' workers run. It has a module of its own, so that they can import it."""

import os
from pathlib import Path

import numpy as np

from keras_noma_papr import AWGNChannel, evaluation
from tests.signals import numpy


def noisy_error_rates(snr_db, seed, crash_file=None):
    """Depends on Keras's global seed. The first worker to find `crash_file` dies."""
    if crash_file and snr_db == 3 and Path(crash_file).exists():
        Path(crash_file).unlink()
        os._exit(1)
    channel = AWGNChannel(snr_db, oversampling=1)

    def link(bits, snr_db):
        return numpy(channel((2 * bits - 1).astype(np.complex64))).real

    return evaluation.error_rates(link, [snr_db], 50, num_bits=100, batch_size=50, progress=False)
