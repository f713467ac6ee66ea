"""Finds the samples in a CSV file, among whatever else an instrument or a spreadsheet wrote."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

# The samples must start within this many lines.
HEAD_LINES = 1000
I_WORDS = {"i", "re", "real", "inphase", "idata"}
Q_WORDS = {"q", "im", "imag", "imaginary", "quadrature", "qdata"}
HOW_TO_SELECT = 'Pass `select=("I", "Q")` with the two columns\' names, or their positions from 0.'

Row = tuple[int, list[str]]


def read_csv(path: Path, select: Sequence[str | int] | None) -> np.ndarray:
    with path.open(encoding="utf-8-sig", errors="replace") as file:  # only digits must survive
        lines = list(itertools.islice(file, HEAD_LINES))
        if "\0" in "".join(lines):
            raise ValueError("it is UTF-16 or binary. Save it as CSV in UTF-8.")
        if not (head := list(_rows(lines, separator := _separator(lines)))):
            raise ValueError("it is empty.")
        first, columns, width = _find_samples(head, select)
        cells = [cell for line, row in head if line >= first for cell in row]
        # 1,234 could be a thousand, so a decimal comma must show itself in some other number.
        mark = "," if any(re.search(r"\d,(?!\d{3}\b)\d|\b0,\d", cell) for cell in cells) else "."
        rows = (r for r in _rows(itertools.chain(lines, file), separator) if r[0] >= first)
        return np.fromiter((_sample(row, columns, width, mark) for row in rows), complex)


def _separator(lines: list[str]) -> str:
    """The one that most of the lines that start with a number have."""
    numeric = [line.strip() for line in lines if re.match(r"\W*\d", line)] or lines
    return next((s for s in "\t;|, " if 2 * sum(s in x for x in numeric) > len(numeric)), ",")


def _rows(lines: Iterator[str] | list[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything, with their line numbers."""
    # A comment that starts with a letter may be the header. Any other is dropped.
    uncommented = (re.sub(r"^[#%]( *(?=[A-Za-z])|.*)", "", line) for line in lines)
    reader = csv.reader(uncommented, delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _find_samples(head: list[Row], select: Sequence[str | int] | None) -> tuple[int, list, int]:
    """The first line of samples, the columns that hold them, and the most cells in a row."""
    numeric = [(line, row) for line, row in head if any(map(_is_number, row))]
    if not numeric:
        raise ValueError(f"it has no numbers in its first {HEAD_LINES} lines.")
    filled = [index for index, cell in enumerate(numeric[len(numeric) // 2][1]) if cell]
    for line, row in head:
        if line <= numeric[-1][0] and (columns := _named_columns(row, select)):
            return next((n for n, _ in numeric if n > line), line), columns, len(row)
    if select and not all(isinstance(column, int) for column in select):
        raise ValueError(f"it has no columns named {select}.")
    # No header names the columns, so the samples start at the first row that is like the rest.
    rows = (r for r in numeric if sum(map(bool, r[1])) == len(filled))
    first = next((line for line, row in rows if _is_number(next(filter(None, row)))), 0)
    names = next((list(filter(None, row)) for line, row in head[::-1] if line < first), [])
    if not select and len(names) == len(filled) > 1 and not any(map(_is_number, names)):
        raise ValueError(f"its columns {names} are not known as I and Q. {HOW_TO_SELECT}")
    if not select and len(filled) > 2:
        raise ValueError(f"it has {len(filled)} columns, none named I or Q. {HOW_TO_SELECT}")
    return first, list(select or filled), filled[-1] + 1


def _named_columns(names: list[str], select: Sequence[str | int] | None) -> list[int]:
    if any(map(_is_number, names)):
        return []
    if select:
        return [names.index(str(name)) for name in select] if set(select) <= set(names) else []
    words = [set(re.findall(r"[a-z]+", name.lower().replace("-", ""))) for name in names]
    i, q = ([n for n, name in enumerate(words) if name & known] for known in (I_WORDS, Q_WORDS))
    if len(i) > 1 and len(q) > 1:
        raise ValueError(f"it has several I and Q columns, {names}. {HOW_TO_SELECT}")
    return i + q if len(i) == len(q) == 1 and i != q else []


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\(?[-+\u2212]?([.,]?\d[-+\d.,eEij\u2212]*|nan|inf)\)?", cell, re.I))


def _sample(row: Row, columns: list[int], width: int, mark: str) -> complex:
    line, cells = row
    try:
        parts = [cells[column].replace("\u2212", "-") for column in columns]
        if any(cells[width:]) or (mark == "," and "." in "".join(parts)):
            raise ValueError
        i, *q = (part.replace(mark, ".") for part in parts)
        return complex(float(i), float(*q)) if q else complex(re.sub(r"i\b", "j", i))
    except (ValueError, IndexError):
        raise ValueError(
            f"line {line}, {cells}, is not a sample in {width} columns with the decimal mark "
            f'"{mark}" and no digit grouping. Correct the line, or remove it if it is a note.'
        ) from None
