"""Finds the samples in a CSV file, among whatever else an instrument or a spreadsheet wrote."""

import bisect
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_noma_papr.captures.selection import I_WORDS, Q_WORDS, stated_rate, words_of
from keras_noma_papr.evaluation.recording import Recording

# The samples must start within this many lines.
HEAD_LINES = 1000
ROWS_PER_TABLE = 2**17
UNITS = r"[\[(]?([mun\u00b5k]?(v|a|w|s|hz)|volts?|sec(onds?)?|counts?|lsb|rad|a\.?u\.?|-)?[\])]?"
# Two rows of so many numbers are I and Q, and not two samples.
ROW_SAMPLES = 4
# A header stands above so many rows of numbers. Below them, it is that of a second file.
SAMPLES_IN_A_BODY = 8
HOW_TO_SELECT = 'Pass `select=("I", "Q")` with the two columns\' names, or their positions from 0.'

Row = tuple[int, list[str]]


def read_csv(path: Path, select: Sequence[str | int] | None) -> Recording:
    import pandas

    with path.open(encoding="utf-8-sig", errors="replace") as file:  # only digits must survive
        lines = list(itertools.islice(file, HEAD_LINES))
    if "\0" in "".join(lines):
        raise ValueError("it is UTF-16 or binary. Save it as CSV in UTF-8.")
    if not (head := list(_rows(lines, separator := _separator(lines)))):
        raise ValueError("it is empty.")
    turned = _as_columns(head)
    head = turned or head
    first, columns, width = _find_samples(head, select)
    body = {line: row for line, row in head if line >= first}
    mark = _decimal_mark([cell for row in body.values() for cell in row])
    tables: Iterable[Any]
    if turned:
        tables = [pandas.DataFrame.from_dict(body, "index")]
    else:
        tables = _tables(path, separator, first, max([width, *map(len, body.values())]))
    samples = np.concatenate([_samples(table, columns, width, mark) for table in tables])
    settings = [row for line, row in head if line < first]
    if any([cell.lower() for cell in row[:2]] == ["format", "polar"] for row in settings):
        samples = samples.real * np.exp(1j * samples.imag)
    return Recording(samples, next(filter(None, map(_sample_rate, settings)), None))


def _decimal_mark(cells: list[str]) -> str:
    """1,234 could be a thousand, so a decimal comma must show itself in some other number."""
    return "," if any(re.search(r"\d,(?!\d{3}\b)\d|\b0,\d", cell) for cell in cells) else "."


def _sample_rate(row: list[str]) -> float | None:
    """From a setting such as `XDelta,1e-08` or `Sample rate: 30.72 MHz`."""
    text = ";".join(filter(None, row))
    number = r"\+?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
    found = re.fullmatch(rf"([^;:=]+)[;:= ]+({number})[; ]*([^\d;]*)", text)
    if not found or re.search(r",\d{3}$", found[2]):
        return None
    return stated_rate(found[1], float(found[2].replace(",", ".")), found[3].strip())


def _as_columns(head: list[Row]) -> list[Row]:
    """A file of just two long rows of numbers, turned. Its lines are then counted along them."""
    rows = [list(filter(None, row)) for _, row in head if any(map(_is_number, row))]
    if len(rows) != 2 or not len(rows[0]) == len(rows[1]) >= ROW_SAMPLES:
        return []
    if any(len(list(filter(None, row))) == len(rows[0]) for _, row in head[:-2]):  # a header
        return []
    return [(n, list(pair)) for n, pair in enumerate(zip(*rows, strict=True), 1)]


def _separator(lines: list[str]) -> str:
    """The one that most of the lines that start with a number have."""
    numeric = [line.strip() for line in lines if re.match(r"\W*\d", line)] or lines
    return next((s for s in "\t;|, " if 2 * sum(s in x for x in numeric) > len(numeric)), ",")


def _rows(lines: list[str], separator: str) -> Iterator[Row]:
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
    plain = [line for line, row in numeric if _is_sample(row, len(filled))]
    last_header_line = (
        plain[SAMPLES_IN_A_BODY - 1] if len(plain) >= SAMPLES_IN_A_BODY else numeric[-1][0]
    )
    for line, row in head:
        if line <= last_header_line and (columns := _named_columns(row, select)):
            later = (n for n, cells in head if n > line and not _are_units(cells))
            return next(later, line), columns, len(row)
    if select and not all(isinstance(column, int) for column in select):
        raise ValueError(f"it has no columns named {select}.")
    # No header names the columns, so the samples start at the first row that is like the rest.
    rows = (r for r in numeric if sum(map(bool, r[1])) == len(filled))
    first = next((line for line, row in rows if _is_number(next(filter(None, row)))), 0)
    last, names = next(
        ((n, list(filter(None, row))) for n, row in head[::-1] if n < first), (0, [])
    )
    is_mistyped = len(names) == len(filled) > 1 and all(re.match(r"[-+.]?\d", x) for x in names)
    if is_mistyped or (names and _is_number(names[0])):  # a damaged sample, and no title
        first = last
    start, *others = (list(filter(None, row)) for line, row in head if line >= first)
    if others and start == [str(n) for n in range(len(start))] and len(start) > 1:
        if all(re.fullmatch(r"[-+]?\d+", cell) for row in others for cell in row):
            raise ValueError(
                f"line {first}, {start}, may be a sample or the column numbers that pandas writes. "
                'Remove it, or put the header "I,Q" above it.'
            )
        first += 1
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
    words = [words_of(name) for name in names]
    i, q = ([n for n, name in enumerate(words) if name & known] for known in (I_WORDS, Q_WORDS))
    if len(i) > 1 and len(q) > 1:
        raise ValueError(f"it has several I and Q columns, {names}. {HOW_TO_SELECT}")
    return i + q if len(i) == len(q) == 1 and i != q else []


def _is_sample(row: list[str], num_cells: int) -> bool:
    cells = list(filter(None, row))
    return len(cells) == num_cells and all(map(_is_number, cells))


def _are_units(cells: list[str]) -> bool:
    return all(re.fullmatch(UNITS, cell, re.I) for cell in cells)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\(?[-+\u2212]?([.,]?\d[-+\d.,eEij\u2212]*|nan|inf)\)?", cell, re.I))


def _tables(path: Path, separator: str, first: int, width: int) -> Iterator[Any]:
    """The cells as text from the line `first` on, a part at a time, indexed by their lines."""
    import pandas

    with pandas.read_csv(
        path,
        sep=separator,
        names=range(width + 1),  # the spare column catches a cell too many
        index_col=False,
        dtype=object,
        skiprows=first - 1,
        skip_blank_lines=False,
        skipinitialspace=True,
        na_filter=False,
        encoding="utf-8-sig",
        encoding_errors="replace",
        chunksize=ROWS_PER_TABLE,
    ) as tables:
        for table in tables:
            yield table.set_axis(table.index + first)


def _samples(table: Any, columns: list[int], width: int, mark: str) -> np.ndarray:
    cells = np.strings.strip(table.to_numpy(np.dtypes.StringDType()))
    is_comment = np.isin(np.strings.slice(cells[:, 0], 1), ["#", "%"])
    # A spreadsheet's #N/A or #### is a lost sample.
    is_comment[is_comment] = [not re.match("#[A-Z#]", cell) for cell in cells[is_comment, 0]]
    kept = (cells != "").any(axis=1) & ~is_comment
    cells, lines = cells[kept], table.index[kept]

    def convert(rows: np.ndarray) -> np.ndarray:
        parts = np.strings.replace(rows[:, columns], "\u2212", "-")
        if np.any(rows[:, width:] != "") or (mark == "," and np.strings.count(parts, ".").any()):
            raise ValueError
        parts = np.strings.replace(parts, mark, ".")
        if len(columns) == 2:
            return parts.astype(float) @ [1, 1j]
        return np.array([complex(re.sub(r"i\b", "j", cell)) for cell in parts[:, 0]])

    def fails_within(count: int) -> bool:
        try:
            convert(cells[:count])
        except (ValueError, IndexError):
            return True
        return False

    try:
        return convert(cells)
    except (ValueError, IndexError):
        bad = bisect.bisect_left(range(1, len(cells)), True, key=fails_within)
        raise ValueError(
            f"line {lines[bad]}, {list(filter(None, cells[bad]))}, is not a sample in {width} "
            f'columns with the decimal mark "{mark}" and no digit grouping. Correct the line, or '
            "remove it if it is a note."
        ) from None
