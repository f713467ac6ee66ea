"""Time and peak memory of evaluation at ten times the size: `python -m benchmarks.growth`.

Each size runs in a process of its own. Run it on an idle Linux machine.
"""

import argparse
import itertools
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas

from benchmarks.links import LINKS, MOST_SUBCARRIERS
from benchmarks.speed.timing import seconds
from keras_noma_papr import evaluation
from keras_noma_papr.evaluation.running import BITS_PER_BATCH

SIZES = (72, 720, 3276, 32_760)


def measure(name: str, count: int) -> dict[str, float]:
    link = LINKS[name](count)
    symbols = 4 * max(1, BITS_PER_BATCH // link.num_bits)

    def evaluate() -> None:
        evaluation.error_rates(link, 12, symbols, progress=False)
        evaluation.spectrum(link, symbols)
        evaluation.papr_ccdf(link, symbols)

    return {
        "ns per N log2 N": 1e9 * seconds([evaluate], 3)[0] / (symbols * count * np.log2(count)),
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    }


if __name__ == "__main__":
    names = [name for name in LINKS if name not in MOST_SUBCARRIERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", nargs="+", choices=names, default=names)
    cases = list(itertools.product(parser.parse_args().links, SIZES))
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        rows = list(pool.map(measure, *zip(*cases, strict=True)))
    table = pandas.DataFrame(rows, pandas.MultiIndex.from_tuples(cases)).unstack()
    print(table.to_string(float_format="{:.3g}".format))
