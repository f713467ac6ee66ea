"""Saves every public layer as this version writes it: `python -m tests.released.make`.

Run it before a release, on TensorFlow. The files of earlier versions stay, and must keep opening.
Layers come from the `LayerContract` subclasses in the tests, and waveforms from the package.
"""

import configparser
import importlib
import io
import zipfile
from pathlib import Path

import keras
import numpy as np

import keras_noma_papr as knp
from keras_noma_papr.backend.graph import find_layers
from keras_noma_papr.layers.precoders.amplifier_aware import AmplifierAware
from keras_noma_papr.receivers.decoding import DecodingReceiver
from keras_noma_papr.transmitters.codes import CodedTransmitter
from tests.harness import LayerContract
from tests.signals import as_iq, gaussian, numpy

FOLDER = Path(__file__).parent

# Smaller than their defaults, to keep the file small.
SMALL = {
    "DenseAutoencoder": {"units": (6,)},
    "SelectedMapping": {"num_sequences": 4},
    "LearnedWaveform": {"encoder_width": 4, "decoder_width": 4},
}

# The links that are also trained for three steps, and with which loss.
TRAINED = {"link_ConvolutionalAutoencoder": None, "link_noma": "auto"}


def subclasses(base):
    direct = base.__subclasses__()
    return {*direct, *(cls for child in direct for cls in subclasses(child))}


def public(base):
    """The package's classes of this kind that a saved file can name."""
    registered = keras.saving.get_custom_objects().items()
    classes = [cls for name, cls in registered if name.startswith("keras_noma_papr>")]
    return [cls for cls in classes if issubclass(cls, base)]


def layer_cases():
    for path in sorted(FOLDER.parent.rglob("test_*.py")):
        importlib.import_module(".".join(path.relative_to(FOLDER.parents[1]).with_suffix("").parts))
    for contract in sorted(subclasses(LayerContract), key=str):
        layer = contract().make()
        if type(layer).__module__.startswith("tests"):  # a wrapper that a file must not name
            layer = next(find_layers(layer, tuple(public(keras.Layer))))
        module = contract.__module__.rpartition("test_")[2]
        yield f"{module}_{contract.__name__}", layer, contract().example()


def mimo_links():
    sizes = {"num_antennas": 3, "num_users": 2, "bits_per_symbol": 2, "num_subcarriers": 12}
    gray = knp.BeamNOMA((1, 1), knp.PowerDomain(), knp.ExactMAP())
    parts = {
        "zero_forcing": {"csi": knp.NoisyCSI(-100)},
        "regularized": {"precoder": knp.RegularizedZeroForcing(1e-3), "csi": knp.OutdatedCSI(0, 0)},
        "maximum_ratio": {"precoder": knp.MaximumRatio(), "access": gray, "user_angles": [0, 0]},
        "splitting": {"access": knp.RateSplitting(0.9)},
        "clipping": {"precoder": knp.NullSpaceClipping(passes=2)},
        "fitra": {"precoder": knp.FITRA(passes=2)},
        "learned": {"precoder": knp.LearnedPrecoder(12, passes=2)},
    }
    return {
        f"mimo_{name}": knp.MIMOLink(fading=None, snr_db=120, **sizes, **own)
        for name, own in parts.items()
    }


def link_cases():
    def ofdm(waveform=None, **options):
        return knp.OFDMLink(waveform, 12, snr_db=120, **options)

    penalties = [knp.SymbolMSELoss(), knp.PAPRLoss(0.01), knp.ACPRLoss(weight=0.01)]
    links = {
        cls.__name__: ofdm(cls(**SMALL.get(cls.__name__, {})), penalties=penalties)
        for cls in public(knp.Waveform)
    }
    quiet, fading = {"snr_db": (120, 111)}, knp.BlockFading()
    slot = knp.standards.Slot(knp.standards.NRCarrier(5e6, 30e3), 1, 5)
    links |= {
        "pilots": ofdm(cyclic_prefix=2, fading=fading, channel_knowledge="pilots"),
        "taps": ofdm(cyclic_prefix=1, fading=knp.RayleighTaps(2)),
        "canceller": ofdm(knp.ClipAndFilter(), canceller=knp.DecisionAided(1)),
        "equalising": ofdm(knp.LearnedWaveform(4, 1, 4, 2, extension=0.2, decision_feedback=True)),
        "coded": knp.CodedLink(ofdm(), iterations=2),
        "slot": knp.OFDMLink(slot=slot, fading=fading, num_receive_antennas=2, snr_db=120),
        "noma": knp.NOMALink((1, 2), **quiet),
        "noma_ofdm": knp.NOMAOFDMLink(None, (1, 1), num_subcarriers=12, **quiet),
    }
    links |= mimo_links()
    for name, link in links.items():
        yield f"link_{name}", link, link.random_bits(4, seed=0).astype("float32")
    coded = ofdm(code=knp.LDPC(iterations=2))
    bits = coded.random_bits(4, seed=0).astype("float32")
    yield "coded_transmitter", coded.transmitter, bits
    yield "coded_receiver", coded.receiver, numpy(coded.amplify(coded.transmitter(bits)))


def array_case():
    """The layers for many antennas that no link shows, in a model of one's own."""
    symbols = keras.Input((2, 12, 2))
    response = knp.ArrayResponse(3)(symbols)
    sent = knp.OptimizedPrecoder(12, 1000)(symbols, response)
    model = keras.Model(symbols, knp.ArrayChannel()(sent, response))
    return "array", model, np.sign(as_iq(gaussian(1, 2, 12))).astype("float32")


def observe(layer, x, aspect):
    """What can be compared between two calls: the values, or for random layers less than that."""
    if aspect == "power":
        x = np.concatenate([x] * 200)
    y = numpy(keras.tree.flatten(layer(x))[0])
    return {"values": y, "signs": np.sign(y.real), "power": np.mean(np.abs(y) ** 2)}[aspect]


def agree(actual, expected, aspect):
    tolerance = 0.2 if aspect == "power" else 1e-3
    error = np.abs(actual - expected).max() if actual.shape == expected.shape else np.inf
    return error <= tolerance * np.abs(expected).max()


def training_losses(link, bits, loss):
    link.compile(keras.optimizers.SGD(0.02), loss)
    return np.array(link.fit(bits, bits, epochs=3, shuffle=False, verbose=0).history["loss"])


def save(cases, path):
    inputs = [keras.Input(x.shape[1:], dtype=x.dtype.name) for _, _, x in cases]
    pairs = zip(cases, inputs, strict=True)
    outputs = {name: keras.tree.flatten(layer(x))[0] for (name, layer, _), x in pairs}
    keras.Model(inputs, outputs).save(path)
    with (
        zipfile.ZipFile(io.BytesIO(path.read_bytes())) as plain,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in plain.namelist():
            packed.writestr(name, plain.read(name))


def main():
    config = configparser.ConfigParser()
    config.read(FOLDER.parents[1] / "setup.cfg")
    folder = FOLDER / config["metadata"]["version"]
    folder.mkdir(exist_ok=True)
    keras.utils.set_random_seed(0)
    cases, record, generator = (
        [*layer_cases(), *link_cases(), array_case()],
        {},
        np.random.default_rng(0),
    )
    for name, layer, x in cases:
        layer.name = name
        layer(x)
        for weight in layer.trainable_weights:  # or weights that start at zero would go unchecked
            weight.assign(weight.numpy() + generator.normal(0, 0.02, weight.shape))
        # A search that runs for many passes magnifies the backends' different rounding.
        is_search = any(find_layers(layer, AmplifierAware))
        for aspect in ("signs",) if is_search else ("values", "signs", "power"):
            first = observe(layer, x, aspect)
            if all(agree(observe(layer, x, aspect), first, aspect) for _ in range(5)):
                break
        record |= {f"{name}/input": x, f"{name}/{aspect}": first}

    save(cases, folder / "every_layer.keras")
    sionna = knp.SionnaChannel, knp.CodedLink, CodedTransmitter, DecodingReceiver
    save([c for c in cases if not any(find_layers(c[1], sionna))], folder / "without_sionna.keras")
    for name, link, bits in cases:
        if name in TRAINED:
            record[f"{name}/losses"] = training_losses(link, bits, TRAINED[name])
    np.savez_compressed(folder / "expected.npz", **record)
    print(*(f"{path} ({path.stat().st_size // 1000} kB)" for path in folder.iterdir()), sep="\n")


if __name__ == "__main__":
    main()
