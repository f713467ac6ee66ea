"""The precoders side by side, and the ways in which two users can share an array.

python -m benchmarks.mimo losses imperfect sionna access time
"""

import argparse

import pandas

from benchmarks.mimo import access, precoders, sionna_link
from keras_noma_papr import design

RIVALS = ["zero forcing", "FITRA, 256", "learned"]
PARTS = {
    "losses": (precoders.loss, precoders.CASES),
    "imperfect": (
        precoders.imperfect,
        design.combinations(change=list(precoders.CHANGES), precoder=RIVALS),
    ),
    "sionna": (sionna_link.snr_for_bler, design.combinations(precoder=RIVALS)),
    "access": (access.rates, design.combinations(degrees=[0, 5, 10, 20], scheme=access.SCHEMES)),
    "time": (
        precoders.milliseconds,
        design.combinations(precoder=[*RIVALS, "null space, 256", "optimiser"]),
    ),
}

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("parts", nargs="+", choices=PARTS)
parser.add_argument("--out", default="runs/mimo", help="a run resumes")
args = parser.parse_args()
for measure, points in map(PARTS.get, args.parts):
    results = design.sweep(measure, points, design.RunFolder(args.out, {}), progress=False)
    table = pandas.DataFrame(points).join(pandas.DataFrame(results))
    print(table.to_string(index=False, float_format="{:.3f}".format), flush=True)
