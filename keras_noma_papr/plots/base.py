"""The look that all plots share."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from keras_noma_papr import checks
from keras_noma_papr.evaluation.results import Result

Axes = Any
R = TypeVar("R", bound=Result)
Results: TypeAlias = R | Sequence[R] | Mapping[str, R]

# Okabe and Ito's colours survive colour blindness, and the markers survive a grey printer.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
MARKERS = "osD^vPX<>"
USER_LINES = ("-", "--", ":", "-.")


def axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """`ax`, or a new figure of one column's width, labelled and with a grid."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(5.2, 3.8), layout="constrained")[1]
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(True, alpha=0.3)
    return ax


def curves(results: Results[R], kind: type[R], ax: Axes) -> Iterator[tuple[R, str, dict[str, Any]]]:
    """Each result with its label, and a style that follows those already on `ax`."""
    if isinstance(results, Mapping):
        named = list(results.items())
    else:
        items = results if isinstance(results, Sequence) else [results]
        named = [(getattr(result, "name", ""), result) for result in items]
    drawn = len({str(line.get_color()) for line in ax.lines})
    for index, (label, result) in zip(itertools.count(drawn), named, strict=False):
        checks.instance("results", result, kind, f"{kind.__name__}: one, a list or a dict")
        colour = COLOURS[index % len(COLOURS)]
        marker = MARKERS[index % len(MARKERS)]
        yield result, str(label), {"color": colour, "marker": marker, "ms": 4, "lw": 1.4}


def user_style(label: str, user: int, num_users: int) -> dict[str, str]:
    """The label and the dashes of one user's curve."""
    name = label if num_users == 1 else f"{label}, user {user}".removeprefix(", ")
    return {"label": name, "linestyle": USER_LINES[user % len(USER_LINES)]}


def with_legend(ax: Axes, **options: Any) -> Axes:
    if ax.get_legend_handles_labels()[1]:
        ax.legend(fontsize="small", **options)
    return ax
