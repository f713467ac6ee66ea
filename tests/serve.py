"""Serves exported models without Keras: reads their paths from stdin, and answers beside each.

SavedModels get TensorFlow alone. With the argument `litert`, there is only LiteRT's interpreter.
"""

import pickle
import sys
from pathlib import Path


def saved_model(path):
    import tensorflow as tf

    model = tf.saved_model.load(str(path))

    def run(x):
        return tf.nest.map_structure(lambda y: y.numpy(), model.serve(x))

    return run


def litert(path):
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(str(path)).get_signature_runner()
    return lambda named_inputs: [y for _, y in sorted(runner(**named_inputs).items())]


if __name__ == "__main__":
    is_litert = sys.argv[1] == "litert"
    for name in ["keras", "keras_noma_papr", "sionna"] + ["tensorflow"] * is_litert:
        sys.modules[name] = None  # importing it now fails

    for line in sys.stdin:
        path = Path(line.strip())
        run, exchange = (litert if is_litert else saved_model)(path), path.with_suffix(".pickle")
        exchange.write_bytes(pickle.dumps([run(x) for x in pickle.loads(exchange.read_bytes())]))
        print("served", flush=True)
