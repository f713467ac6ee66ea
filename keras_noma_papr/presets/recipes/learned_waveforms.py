"""Learned waveforms on the link of Huleihel et al., each designed to a specification."""

import dataclasses

from keras_noma_papr.design.specification import Specification
from keras_noma_papr.design.training import train_to_specification
from keras_noma_papr.links.ofdm_link import OFDMLink
from keras_noma_papr.runs.run_folder import RunFolder
from keras_noma_papr.waveforms.learned.waveform import LearnedWaveform


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Each of `phases` is the steps, batch size and learning rate; later ones refine the first."""

    bits_per_symbol: int
    specification: Specification
    waveform: LearnedWaveform
    phases: list[tuple[int, int, float]]

    def __call__(self, run: RunFolder) -> OFDMLink:
        link = OFDMLink(self.waveform, bits_per_symbol=self.bits_per_symbol)
        for index, phase in enumerate(self.phases):
            link, verdict = train_to_specification(
                link, self.specification, *phase, refine=index > 0, run=run
            )
            print(verdict)
        run.save_results(verdict=verdict)
        return link


LARGE = LearnedWaveform(encoder_width=40, encoder_stages=3, decoder_width=40, decoder_stages=5)
SMALL = LearnedWaveform(taper=0.2)

# The most that 30,000 weights allow. The design chooses the extension and the constellation.
DEEP = LearnedWaveform(encoder_width=28, encoder_stages=3, decoder_width=28, decoder_stages=5)

RECIPES = {
    "qpsk72-acpr45": Recipe(
        2, Specification(-45, output_backoff_db=3.5), LARGE, [(24_000, 32, 4e-3)]
    ),
    "qpsk72-acpr28": Recipe(
        2,
        Specification(-28.24, output_backoff_db=2.0),
        LARGE,
        [(16_000, 32, 4e-3), (10_000, 48, 2.5e-3)],
    ),
    "16qam72-acpr45": Recipe(4, Specification(-45), SMALL, [(4000, 32, 6e-3)]),
    "64qam72-acpr45": Recipe(6, Specification(-45), SMALL, [(10_000, 32, 6e-3)]),
    "rate1-acpr45": Recipe(2, Specification(-45, rate=1), DEEP, [(30_000, 24, 6e-3)]),
    "rate1.5-acpr45": Recipe(2, Specification(-45, rate=1.5), DEEP, [(30_000, 32, 4e-3)]),
    "rate2-acpr45": Recipe(4, Specification(-45, rate=2), DEEP, [(40_000, 24, 6e-3)]),
    "rate1-acpr30": Recipe(2, Specification(-30, rate=1), DEEP, [(24_000, 32, 3e-3)]),
}
