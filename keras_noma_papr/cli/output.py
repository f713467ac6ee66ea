"""Prints a command's results."""

import json
from typing import Any

from keras_noma_papr.evaluation.results import Result, plain

Results = dict[str, Any]


def as_json(results: Results) -> str:
    """What `evaluation.load` reads."""
    return json.dumps(plain(results), allow_nan=False)


def as_text(results: Results) -> str:
    def line(name: str, value: Any) -> str:
        if isinstance(value, Result):
            return str(value)
        text = f"{value:.4g}" if isinstance(value, float) else value
        return f"{name}: {text}"

    return "\n".join(line(*item) for item in results.items())
