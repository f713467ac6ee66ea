"""The links that the timing benchmarks run, each from its number of subcarriers."""

from collections.abc import Callable

import keras_noma_papr as knp
from keras_noma_papr.standards import NRCarrier, Slot

PENALTIES = [knp.PAPRLoss(0.004), knp.ACPRLoss(weight=0.001)]


def predistorted() -> knp.PredistortedAmplifier:
    amplifier = knp.reference_amplifier("GaN GMP")
    signal = knp.evaluation.stream(knp.OFDMLink(num_subcarriers=612), NRCarrier(), 0.0005).samples
    fit = knp.captures.fit_predistorter(amplifier, 0.15 * signal)
    return knp.PredistortedAmplifier(amplifier, fit.predistorter)


LINKS: dict[str, Callable[[int], knp.Link]] = {
    "plain": lambda n: knp.OFDMLink(None, n),
    "clip-and-filter": lambda n: knp.OFDMLink(knp.ClipAndFilter(3, 4), n),
    "slm": lambda n: knp.OFDMLink(knp.SelectedMapping(), n),
    "cae": lambda n: knp.OFDMLink(knp.ConvolutionalAutoencoder(), n, penalties=PENALTIES),
    "learned": lambda n: knp.presets.load("qpsk72-acpr45").replace(num_subcarriers=n),
    "noma-ofdm": lambda n: knp.presets.load("noma-ofdm72-acpr45").replace(num_subcarriers=n),
    "noma": lambda n: knp.NOMALink(),
    "noma-in-turns": lambda n: knp.NOMALink(
        (6, 6, 6), 3, knp.OrthogonalAccess(), knp.ExactMAP(), (30, 20, 10)
    ),
    "rate1": lambda n: knp.presets.load("rate1-acpr45").replace(num_subcarriers=n),
    "slot": lambda n: knp.OFDMLink(knp.DFTSpread(), slot=Slot(NRCarrier(100e6), n // 12)),
    "mimo": lambda n: knp.MIMOLink(num_subcarriers=n),
    "predistorted": lambda n: knp.OFDMLink(
        None, n, amplifier=predistorted(), subcarrier_spacing=4e7 / n
    ),
}
# The CAE's dense layer grows with the square of the size, and a NOMALink has no subcarriers.
MOST_SUBCARRIERS = {"cae": 512, "noma": 72, "noma-in-turns": 72}
