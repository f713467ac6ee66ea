"""Serves SavedModels with TensorFlow alone: reads folders from stdin, and answers in each."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.modules["keras"] = sys.modules["keras_noma_papr"] = None  # importing either now fails

    import numpy as np
    import tensorflow as tf

    for line in sys.stdin:
        folder = Path(line.strip())
        model = tf.saved_model.load(str(folder))
        with np.load(folder / "inputs.npz") as inputs:
            np.savez(folder / "outputs.npz", *[model.serve(x).numpy() for x in inputs.values()])
        print("served", flush=True)
