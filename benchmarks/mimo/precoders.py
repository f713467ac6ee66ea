import timeit
from typing import Any

import numpy as np

import keras_noma_papr as knp
from keras_noma_papr import design, evaluation, presets

PRECODERS = {
    "zero forcing": knp.ZeroForcing,
    "clipped": lambda: knp.NullSpaceClipping(passes=4, restore=False),
    "null space, 16": lambda: knp.NullSpaceClipping(passes=16),
    "null space, 256": lambda: knp.NullSpaceClipping(passes=256),
    "FITRA, 256": lambda: knp.FITRA(passes=256),
    "untrained": knp.LearnedPrecoder,
    "learned": lambda: presets.load("mimo16x4-acpr45").precoder,
    "optimiser": knp.OptimizedPrecoder,
}
ON_OTHER_SIZES = ["null space, 256", "FITRA, 256", "learned"]
CASES = design.combinations(antennas=[16], users=[4], precoder=list(PRECODERS))
CASES += design.combinations(antennas=[4], users=[2], precoder=ON_OTHER_SIZES)
CASES += design.combinations(antennas=[64], users=[8], precoder=ON_OTHER_SIZES)

# Channel draws times antennas. The optimiser gets a quarter of them.
ANTENNA_DRAWS = 896

# Each antenna has one of four amplifiers: the smoothness, and the saturated power in dB.
UNEQUAL = [(1.6, -0.5), (2.5, 0.5), (1.6, 0.5), (2.5, -0.5)]
CHANGES = {
    "none": dict,
    "CSI error of -20 dB": lambda: {"csi": knp.NoisyCSI(-20)},
    "unequal amplifiers": lambda: {
        "amplifier": knp.AmplifierArray(
            [knp.RAPPAmplifier(p, 10 ** (x / 20)) for p, x in UNEQUAL * 4]
        )
    },
    "predistorters": lambda: {"amplifier": knp.PredistortedAmplifier(knp.RAPPAmplifier())},
}

# A CSI error adds interference that no precoder can remove, so the limit on the EVM grows by that.
EVM_WITH_CSI_ERROR = float(np.hypot(0.08, (0.01 * 4 / 12) ** 0.5))

# That of 16-QAM with a code of rate 3/4.
BITS_PER_USER = 3.0


def tuned(precoder: str, evm: float = 0.08, **arguments: Any) -> knp.MIMOLink:
    link = knp.MIMOLink(PRECODERS[precoder](), **arguments)
    count = ANTENNA_DRAWS // link.num_antennas // (4 if precoder == "optimiser" else 1)
    return design.tune_precoder(link, evm=evm, num_examples=count)


def loss(antennas: int, users: int, precoder: str) -> dict[str, Any]:
    link = tuned(precoder, num_antennas=antennas, num_users=users)
    count = ANTENNA_DRAWS // antennas // (4 if precoder == "optimiser" else 1)
    found = evaluation.power_loss(link, 2 * count, seed=1)
    setting = getattr(link.precoder, "clipping_ratio_db", getattr(link.precoder, "weight", None))
    return found.columns() | {"setting": setting}


def imperfect(change: str, precoder: str) -> dict[str, Any]:
    arguments = CHANGES[change]()
    link = tuned(precoder, EVM_WITH_CSI_ERROR if "csi" in arguments else 0.08, **arguments)
    link.compile(jit_compile=False)
    found = evaluation.power_loss(link, ANTENNA_DRAWS // 16)
    snr_db = evaluation.snr_for_rate(link, BITS_PER_USER, ANTENNA_DRAWS // 16, batch_size=28)
    return found.columns() | {"snr_db": snr_db}


def milliseconds(precoder: str) -> dict[str, float]:
    """For one OFDM symbol, in a batch of four, through `predict_on_batch`."""
    link = knp.MIMOLink(PRECODERS[precoder]())
    bits = link.random_bits(4, seed=0).astype("float32")
    model, inputs = link.transmitter.functional(), [bits, link.channel.draw(bits)[0]]
    model.compile(jit_compile=True)
    model.predict_on_batch(inputs)
    return {"ms": min(timeit.repeat(lambda: model.predict_on_batch(inputs), number=1)) / 4 * 1e3}
