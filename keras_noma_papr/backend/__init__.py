"""All that depends on a backend, or on a private name of Keras, TensorFlow or Sionna."""
