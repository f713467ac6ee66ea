from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.design.trainer import cosine_rate, train
from keras_noma_papr.links.ofdm_link import OFDMLink
from keras_noma_papr.losses.papr import PAPRLoss
from keras_noma_papr.waveforms.learned.clipping import LearnedClipping

# The rare high peaks are those that count; at this order the worst few of a batch decide.
NORM_ORDER = 16


class _TailPAPRLoss(PAPRLoss):
    def measure(self, x: Tensor) -> Tensor:
        return ops.logsumexp(NORM_ORDER * ops.log(super().measure(x))) / NORM_ORDER


def train_transmitter(
    link: OFDMLink, steps: int = 1000, batch_size: int = 128, *, verbose: Any = 2
) -> OFDMLink:
    """A copy of `link` whose `LearnedClipping` is trained for the lowest PAPR within its EVM.

    The receiver is not changed. Training takes seconds, and depends on neither amplifier nor SNR.
    """
    checks.instance("link", link, OFDMLink, "an OFDMLink")
    checks.instance("link.waveform", link.waveform, LearnedClipping, "a LearnedClipping")
    student = link.replace(penalties=[_TailPAPRLoss()])
    rate = cosine_rate(0.02, checks.integer("steps", steps), 0.01)
    student.compile(keras.optimizers.Adam(rate, clipnorm=1.0), loss=None, metrics=[])
    train(student, 1, steps, batch_size, verbose=verbose)
    return student.replace(penalties=link.penalties)
