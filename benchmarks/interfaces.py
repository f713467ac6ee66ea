"""Milliseconds per call of each feature through each interface: `python -m benchmarks.interfaces`.

`KERAS_BACKEND` chooses the backend. Run it on an idle machine.
"""

import argparse
import functools
import tempfile
from collections.abc import Callable

import keras
import numpy as np
import pandas

import keras_noma_papr as knp
from benchmarks.links import LINKS, MOST_SUBCARRIERS
from benchmarks.speed.timing import seconds
from keras_noma_papr.layers.model import CALLS_BEFORE_COMPILING


def interfaces(link: knp.Link, batch: int) -> dict[str, tuple[Callable, int]]:
    """Each way to run a batch, and the number of batches in one run."""
    steps = int(np.clip(2**20 // (batch * link.num_bits), 2, 100))
    many = link.random_bits(batch * steps, seed=0).astype("float32")
    bits = many[:batch]
    options = {"batch_size": batch, "progress": False}
    for _ in range(CALLS_BEFORE_COMPILING):
        link(bits)
    ways = {
        "eager": (lambda: keras.ops.convert_to_numpy(link(bits)), 1),
        "predict_on_batch": (lambda: link.predict_on_batch(bits), 1),
        "predict": (lambda: link.predict(many, batch, verbose=0), steps),
        "error_rates": (lambda: knp.evaluation.error_rates(link, 12, len(many), **options), steps),
    }
    if link.trainable_weights:
        ways["fit"] = (lambda: link.fit(many, many, batch, verbose=0), steps)
    if keras.backend.backend() == "tensorflow" and not isinstance(link, knp.MIMOLink):
        import tensorflow as tf

        with tempfile.TemporaryDirectory() as folder:
            link.transmitter.export(folder, verbose=False)
            served = tf.saved_model.load(folder)
        ways["exported transmitter"] = (functools.partial(lambda m: m.serve(bits), served), 1)
    return ways


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--links", nargs="+", choices=LINKS, default=list(LINKS))
parser.add_argument(
    "--sizes", nargs="+", default=["1x72", "32x72", "4096x72", "1x3276", "64x3276"], metavar="BxN"
)
args = parser.parse_args()

rows = []
for name in args.links:
    make = functools.cache(LINKS[name])
    for size in args.sizes:
        batch, count = map(int, size.split("x"))
        if count > MOST_SUBCARRIERS.get(name, count):
            continue
        ways = interfaces(make(count), batch)
        works, counts = zip(*ways.values(), strict=True)
        times = seconds(list(works), rounds=2) / counts
        rows.append({"link": name, "size": size} | dict(zip(ways, 1e3 * times, strict=True)))
print(f"{keras.backend.backend()}: milliseconds per batch")
print(pandas.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format, na_rep=""))
