"""What each `knp` command calls. It takes the command's options, and returns results by name."""

from keras_noma_papr.cli.output import as_json, as_text
from keras_noma_papr.cli.recordings import fit, measure, predistort
from keras_noma_papr.cli.waveforms import compare, design

__all__ = ["as_json", "as_text", "compare", "design", "fit", "measure", "predistort"]
