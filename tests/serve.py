"""Serves exported models without Keras: reads their paths from stdin, and answers beside each.

SavedModels get TensorFlow alone. With the argument `portable`, there are only LiteRT and ONNX
Runtime.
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


def onnx(path):
    from onnxruntime import InferenceSession

    session = InferenceSession(path)
    return lambda named_inputs: session.run(None, named_inputs)


if __name__ == "__main__":
    is_portable = sys.argv[1] == "portable"
    for name in ["keras", "keras_noma_papr", "sionna"] + ["tensorflow"] * is_portable:
        sys.modules[name] = None  # importing it now fails

    for line in sys.stdin:
        path = Path(line.strip())
        run = {".tflite": litert, ".onnx": onnx}.get(path.suffix, saved_model)(path)
        exchange = path.with_suffix(".pickle")
        exchange.write_bytes(pickle.dumps([run(x) for x in pickle.loads(exchange.read_bytes())]))
        print("served", flush=True)
