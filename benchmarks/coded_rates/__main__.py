"""Each preset for an information rate, beside the best classical waveform for that rate.

python -m benchmarks.coded_rates search figures families receivers cost elsewhere predistorter
"""

import argparse

import pandas

from benchmarks.coded_rates import studies
from benchmarks.coded_rates.cost import cost
from benchmarks.coded_rates.receivers import receivers
from keras_noma_papr import design

PRESETS, BOTH = list(studies.GOALS), ["learned", "classical"]
PARTS = {
    "search": (studies.search, {"preset": PRESETS}),
    "figures": (studies.figures, {"preset": PRESETS, "side": BOTH}),
    "families": (studies.search, {"preset": PRESETS[:1], "family": list(studies.FAMILIES)}),
    "receivers": (receivers, {"preset": PRESETS}),
    "cost": (cost, {"preset": PRESETS, "side": BOTH}),
    "elsewhere": (studies.elsewhere, {"change": list(studies.OTHER_LINKS), "side": BOTH}),
    "predistorter": (studies.predistorted, {"preset": PRESETS, "side": BOTH}),
}

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("parts", nargs="+", choices=PARTS)
parser.add_argument("--out", default="runs/coded_rates", help="a run resumes")
args = parser.parse_args()
for measure, values in map(PARTS.get, args.parts):
    points = design.combinations(**values)
    results = design.sweep(measure, points, design.RunFolder(args.out, {}), progress=False)
    table = pandas.DataFrame(points).join(pandas.DataFrame(results))
    print(table.to_string(index=False, float_format="{:.2f}".format), flush=True)
