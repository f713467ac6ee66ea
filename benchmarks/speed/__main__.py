"""Speed beside stock Keras, Sionna and NumPy: `python -m benchmarks.speed [PART ...]`.

Run it on an idle machine.
"""

import argparse
import importlib

import keras
import pandas

PARTS = (
    "cae_training",
    "noma_training",
    "ber_curve",
    "slot",
    "classical_waveforms",
    "sionna_layers",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
parts = parser.parse_args().parts or PARTS
if unknown := set(parts) - set(PARTS):
    parser.error(f"unknown parts: {', '.join(unknown)}")

keras.utils.set_random_seed(0)
rows = []
for part in parts:
    for race in importlib.import_module(f"benchmarks.speed.{part}").races():
        rows.append(race.run())
        print(f"{rows[-1]['ratio']:6.2f} times as fast: {race.name}", flush=True)
print(pandas.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format, na_rep=""))
