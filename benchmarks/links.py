"""The links that the timing benchmarks run, each from its number of subcarriers."""

from collections.abc import Callable

import keras_noma_papr as knp

PENALTIES = [knp.PAPRLoss(0.004), knp.ACPRLoss(weight=0.001)]

LINKS: dict[str, Callable[[int], knp.Link]] = {
    "plain": lambda n: knp.OFDMLink(None, n),
    "clip-and-filter": lambda n: knp.OFDMLink(knp.ClipAndFilter(3, 4), n),
    "slm": lambda n: knp.OFDMLink(knp.SelectedMapping(), n),
    "cae": lambda n: knp.OFDMLink(knp.ConvolutionalAutoencoder(), n, penalties=PENALTIES),
    "learned": lambda n: knp.presets.load("qpsk72-acpr45").replace(num_subcarriers=n),
    "noma-ofdm": lambda n: knp.presets.load("noma-ofdm72-acpr45").replace(num_subcarriers=n),
    "noma": lambda n: knp.NOMALink(),
}
# The CAE's dense layer grows with the square of the size, and a NOMALink has no subcarriers.
MOST_SUBCARRIERS = {"cae": 512, "noma": 72}
