"""A precoder for 16 antennas and 4 users, with 16-QAM over four Rayleigh taps."""

from keras_noma_papr.design.precoding import train_precoder
from keras_noma_papr.layers import LearnedPrecoder
from keras_noma_papr.links import MIMOLink
from keras_noma_papr.runs.run_folder import RunFolder


def precoder(run: RunFolder) -> MIMOLink:
    # Just inside -45 dB and 8%, so that each antenna meets the limits on other channels too.
    link = MIMOLink(LearnedPrecoder(power_loss_db=5.4), snr_db=17.0)
    return train_precoder(link, -45.3, 0.079, steps=400, num_examples=256, run=run)


RECIPES = {"mimo16x4-acpr45": precoder}
