"""Our predistorters on OpenDPD's frozen model of APA_200MHz_b, scored by OpenDPD's own code.

    pip install opendpd
    KERAS_BACKEND=torch python -m benchmarks.predistortion

They see only the training signal, and the model only as a bench. The test signal is scored once.
"""

import numpy as np
import pandas
from opendpd.core import arena_engine as arena

from keras_noma_papr import captures

DESIGNS = [
    ("table", 50, None),
    ("memory_polynomial", 50, None),
    ("generalized", 15, None),
    ("generalized", 50, None),
    ("generalized", 50, 12),
    ("generalized", 250, None),
]

condition = arena.Condition("apa-200mhz-b", "cpu")
options = {"gain": condition.gain, "max_output": condition.peak}


def bench(x: np.ndarray) -> np.ndarray:
    sent = arena.limit_array(np.c_[x.real, x.imag], condition.peak)
    return arena.pa_output(condition.teacher, sent)


rows = []
for model, count, bits in DESIGNS:
    signal, rate = condition.data["x_train"], condition.signal.sample_rate_hz
    layer = captures.fit_predistorter(bench, signal, rate, model, count, **options).predistorter
    layer = layer if bits is None else layer.quantized(bits)
    [scores] = arena.judge_case(condition, layer, "gmp_ls")["judges"]
    rows.append(
        {
            "model": model,
            "real_parameters": 2 * count,
            "bits": bits or "float",
            "aclr_db": -max(scores["aclr_l_db"], scores["aclr_r_db"]),
            "evm_db": scores["evm_db"],
            "power_error_db": scores["power_error_db"],
        }
    )
print(pandas.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format))
