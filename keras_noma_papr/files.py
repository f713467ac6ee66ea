"""Files are written whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a draft file or folder to write, which takes the place of `path` on success."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        draft = Path(folder, path.name)
        yield draft
        if draft.is_dir() and path.is_dir():
            path.replace(Path(folder, f"{path.name}.old"))
        draft.replace(path)


def save_figure(path: PathLike, ax: Any, title: str | None = None) -> None:
    """Writes the matplotlib figure that holds `ax`, and closes it."""
    from matplotlib import pyplot

    if title is not None:
        ax.set_title(title, fontsize="medium")
    with replacing(path) as draft:
        ax.figure.savefig(draft, dpi=130)
    pyplot.close(ax.figure)
