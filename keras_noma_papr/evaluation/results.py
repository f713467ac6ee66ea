"""What all results share: they print as a table, and save to JSON and CSV."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.files import PathLike, replacing

FORMAT_VERSION = 2

# JSON has no such numbers, so they are written as these words.
NON_FINITE = {"nan": math.nan, "inf": math.inf, "-inf": -math.inf}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Base of the results. Fields hold arrays, numbers and text; `name` labels plots."""

    name: str = dataclasses.field(default="", kw_only=True)

    kinds: ClassVar[dict[str, type["Result"]]] = {}
    format_1_kinds: ClassVar[tuple[str, ...]] = ()  # the names under which it used to be saved

    def __init_subclass__(cls) -> None:
        Result.kinds |= dict.fromkeys((cls.__name__, *cls.format_1_kinds), cls)

    def columns(self) -> dict[str, Any]:
        """The table's columns by name. A single value is repeated on every row."""
        return {
            key: value for key, value in vars(self).items() if key != "name" and value is not None
        }

    def named(self, name: str) -> Any:
        return dataclasses.replace(self, name=name)

    def table(self) -> Any:
        """The result as a pandas DataFrame."""
        import pandas

        columns = self.columns()
        has_rows = any(np.ndim(value) for value in columns.values())
        return pandas.DataFrame(columns, index=None if has_rows else [0])

    def __repr__(self) -> str:
        table = self.table().to_string(index=False, float_format="{:.4g}".format, max_rows=40)
        return f"{self.name}\n{table}" if self.name else table

    def to_dict(self) -> dict[str, Any]:
        """The result in the types of JSON."""
        return {"kind": type(self).__name__, "format_version": FORMAT_VERSION} | plain(vars(self))

    def save(self, path: PathLike) -> None:
        """Writes a `.json` file, which `load` reads back, or the table as a `.csv` file."""
        if checks.one_of("path's ending", Path(path).suffix.lower(), (".json", ".csv")) == ".json":
            return write_json(path, self)
        with replacing(path) as draft:
            self.table().map(_as_text).to_csv(draft, index=False)


def user_columns(**fields: np.ndarray) -> dict[str, np.ndarray]:
    """Arrays `[rows, users]` as one column for each user, such as `rate_0`."""
    return {
        f"{name}_{user}": column
        for name, values in fields.items()
        for user, column in enumerate(values.reshape(len(values), -1).T)
    }


def _as_text(cell: Any) -> Any:
    """Keeps a spreadsheet from running a name as a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))
    return f"'{cell}" if is_formula else cell


def plain(value: Any) -> Any:
    """Results, arrays and containers of them, in the types of strict JSON."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    return value


def write_json(path: PathLike, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(plain(value), indent=1, allow_nan=False), encoding="utf-8")


def load(path: PathLike) -> Any:
    """Reads a JSON file that holds a result, or any nesting of results, such as `results.json`."""
    try:
        return json.loads(Path(path).read_bytes(), object_hook=_revive)
    except (json.JSONDecodeError, UnicodeDecodeError, TypeError, KeyError) as error:
        raise ValueError(f"Expected a JSON file of results. Reading {path}: {error!r}") from error


def _revive(fields: dict[str, Any]) -> Any:
    if list(fields) == ["float"]:
        return NON_FINITE[fields["float"]]
    if "format_version" not in fields or "kind" not in fields:
        return fields
    if fields.pop("format_version") > FORMAT_VERSION:
        raise ValueError("This result is from a newer keras-noma-papr. Upgrade to read it.")
    kind = Result.kinds[fields.pop("kind")]
    arrays = {x.name for x in dataclasses.fields(kind) if x.type in (np.ndarray, Any)}
    for key, value in fields.items():
        if isinstance(value, list):
            fields[key] = np.array(value) if key in arrays else tuple(value)
    return kind(**fields)
