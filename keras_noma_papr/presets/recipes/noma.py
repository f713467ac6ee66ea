"""Two users 9 dB apart: both at an error rate of 1e-3, or each at an information rate."""

import dataclasses
from typing import Any

from keras_noma_papr.callbacks.adaptive_user_weights import AdaptiveUserWeights
from keras_noma_papr.design.noma_training import pretrain_users, train_noma
from keras_noma_papr.design.specification import Specification
from keras_noma_papr.design.training import train_to_specification
from keras_noma_papr.links.noma_link import NOMALink
from keras_noma_papr.links.noma_ofdm_link import NOMAOFDMLink
from keras_noma_papr.receivers.detectors import ExactMAP, SICNet
from keras_noma_papr.runs.run_folder import RunFolder
from keras_noma_papr.waveforms.learned.waveform import LearnedWaveform


def joint(run: RunFolder) -> NOMAOFDMLink:
    """2 bits each on 72 subcarriers, through the amplifier at an ACPR of -45 dB."""
    # Near the levels of Gray superposition at equal error rates, which training starts from.
    waveform = LearnedWaveform(taper=0.2, levels=(-0.87, -0.49, 0.49, 0.87))
    link = NOMAOFDMLink(waveform, detector=SICNet(hidden_units=(24,), noise_aware=True))
    pretrain_users(
        link, snr_db=(20, 11), steps=1500, epochs=10, batch_size=1000, run=run, verbose=2
    )
    link, verdict = train_to_specification(
        link,
        Specification(acpr_db=-45, papr_db=5.5),
        steps=5000,
        run=run,
        callbacks=[AdaptiveUserWeights(fairness="max_min")],
    )
    print(verdict)
    run.save_results(verdict=verdict)
    return link


def long_blocks(run: RunFolder) -> NOMALink:
    """4 bits each in two symbols, with exact receivers."""
    options: dict[str, Any] = {"run": run, "batch_size": 2000, "verbose": 2}
    balance = [AdaptiveUserWeights(fairness="max_min")]
    link = NOMALink((4, 4), 2, detector=ExactMAP(), snr_db=(20.5, 11.5), output="messages")
    train_noma(link, 18_000, name="codebook", callbacks=balance, **options)
    # A few last steps balance the users at the SNR of use, where errors are too rare for more.
    link.snr_db = (21.7, 12.7)
    train_noma(link, 3000, 10, learning_rate=0.001, name="balance", callbacks=balance, **options)
    link.snr_db = (21.8, 12.8)
    return link


@dataclasses.dataclass(frozen=True)
class CodedRecipe:
    """The users' `rates` in bits a subcarrier, through the amplifier at an ACPR of -45 dB."""

    rates: tuple[float, float]
    gap_db: float
    bits_per_user: tuple[int, int]
    extension: float
    steps: int

    def __call__(self, run: RunFolder) -> NOMAOFDMLink:
        # At a coded link's SNR, only the weak user's bits can be fed back as decisions.
        waveform = LearnedWaveform(28, 3, 28, 4, levels=(-0.7, 0.7), extension=self.extension)
        link = NOMAOFDMLink(
            waveform, self.bits_per_user, detector=ExactMAP(), snr_db=(self.gap_db, 0)
        )
        goal = Specification(acpr_db=-45, rate=self.rates)
        link, verdict = train_to_specification(link, goal, self.steps, 32, 5e-3, run=run)
        print(verdict)
        return link


RECIPES = {
    "noma-ofdm72-acpr45": joint,
    "noma-4-4": long_blocks,
    "noma-rate1-0.5-acpr45": CodedRecipe((1, 0.5), 9, (2, 2), extension=0.42, steps=20_000),
}
