"""Learned waveforms for a handset's slot, at one bit on each data subcarrier."""

import dataclasses

from keras_noma_papr.design.slots import train_for_slot
from keras_noma_papr.evaluation.net_gains import SLOTS
from keras_noma_papr.layers import RAPPAmplifier, reference_amplifier
from keras_noma_papr.links import OFDMLink
from keras_noma_papr.presets.recipes.learned_waveforms import DEEP
from keras_noma_papr.runs.run_folder import RunFolder


@dataclasses.dataclass(frozen=True)
class Recipe:
    aclr_db: float
    extension: float
    steps: int

    def __call__(self, run: RunFolder) -> OFDMLink:
        waveform = dataclasses.replace(DEEP, extension=self.extension, decision_feedback=True)
        amplifier = reference_amplifier("GaAs 2 GHz")
        slot = SLOTS["outer"]
        return train_for_slot(
            OFDMLink(waveform, amplifier=amplifier, slot=slot, num_receive_antennas=2),
            OFDMLink(slot=slot).rate / 2,  # QPSK with a code of rate 1/2
            self.aclr_db,
            self.steps,
            other_amplifiers=[RAPPAmplifier(p=1.5), RAPPAmplifier(p=4)],
            run=run,
        )


RECIPES = {
    "slot-rate1-aclr30": Recipe(30, extension=0.07, steps=20_000),
    "slot-rate1-aclr45": Recipe(45, extension=0.28, steps=16_000),
}
