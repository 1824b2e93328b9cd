"""The numbers in a CSV file, as spreadsheets save them."""

import array
import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from imitate.core.errors import InputError
from imitate.core.files import reading
from imitate.core.spec import Array

LARGEST_FILE = 2**29
ROWS_SAMPLED = 200
SEPARATORS = "\t;|,"
"""The comma is last, since it may be a decimal mark."""
MISSING = ("", "nan", "-nan", "na", "n/a", "null", "none", "#n/a", "#div/0!", "#value!", "#num!")
WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf, "-inf": -math.inf}
WORDS |= dict.fromkeys(MISSING, math.nan)
_DIGITS = re.compile(r"[-+]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?")
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:[%s' ]\d{3})+"
_TIDY = str.maketrans({"\u2212": "-", "\xa0": " ", "\u202f": " ", "\u2019": "'"})

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    numbers: dict[str, Array]
    """By heading, in lower case. An empty cell is NaN."""
    texts: list[str]
    """The headings of the columns that are not numbers."""


def read_sheet(path: Path, is_label: Callable[[str], bool]) -> Sheet:
    """Text under a heading that `is_label` is numbered in order of appearance."""
    with reading(path):
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"{path} is over {LARGEST_FILE:,} bytes, the limit for CSV. Split it, or save its "
                "columns with numpy.savez."
            )
    separator = next((s for s in SEPARATORS if _splits_most_rows(path, s)), ",")
    heading_line, headings = _headings(path, list(islice(_rows(path, separator), ROWS_SAMPLED)))

    def body() -> Iterator[Row]:
        for line, cells in _rows(path, separator):
            if line > heading_line:
                if any(cell.strip() for cell in cells[len(headings) :]):
                    raise InputError(
                        f"{path}: line {line} has {len(cells)} cells under {len(headings)} "
                        f"headings. Add the heading, or quote cells that contain '{separator}'."
                    )
                yield line, cells + [""] * (len(headings) - len(cells))

    sample = [cells for _, cells in islice(body(), ROWS_SAMPLED)]
    numeric = [
        column
        for column, heading in enumerate(headings)
        if heading and _mostly_numbers([cells[column] for cells in sample])
    ]
    labelled = [c for c, heading in enumerate(headings) if c not in numeric and is_label(heading)]
    mark = _decimal_mark(path, separator, body(), numeric)
    values, labels = array.array("d"), {"": math.nan}
    for line, cells in body():
        for column in numeric:
            try:
                values.append(_number(cells[column], mark))
            except ValueError:
                raise InputError(
                    f"{path}: line {line} has '{cells[column][:40]}' under '{headings[column]}', "
                    f"where others have numbers like 0{mark}5. Correct it, or remove the line."
                ) from None
        values.extend(labels.setdefault(cells[c].strip().lower(), len(labels)) for c in labelled)
    names = [headings[column] for column in numeric + labelled]
    table = np.frombuffer(values).reshape(-1, len(names) or 1)
    return Sheet(
        {name: table[:, column] for column, name in enumerate(names)},
        [heading for heading in headings if heading and heading not in names],
    )


def _rows(path: Path, separator: str) -> Iterator[Row]:
    """Those that are not empty, with their line numbers."""
    with reading(path), path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.reader(file, delimiter=separator, skipinitialspace=True)
        try:
            for cells in rows:
                if "\0" in (text := "".join(cells)):
                    raise InputError(f"{path} is not text in UTF-8. Save it as 'CSV UTF-8'.")
                if text.strip():
                    yield rows.line_num, cells
        except csv.Error as error:
            raise InputError(
                f"{path}: line {rows.line_num} is not CSV ({error}). Look for an open quote."
            ) from None


def _splits_most_rows(path: Path, separator: str) -> bool:
    rows = [cells for _, cells in islice(_rows(path, separator), ROWS_SAMPLED)]
    return 2 * sum(len(cells) > 1 for cells in rows) > len(rows)


def _headings(path: Path, rows: list[Row]) -> Row:
    """The fullest row of words that comes before the numbers. Titles and notes are emptier."""
    filled = [[cell for cell in cells if cell.strip()] for _, cells in rows]
    fullest = max(map(len, filled), default=0)
    best: tuple[int, Row] | None = None
    for row, cells in zip(rows, filled, strict=True):
        is_full = 2 * len(cells) > fullest
        if not any(map(_is_number, cells)):
            best = (len(cells), row) if is_full and (not best or len(cells) > best[0]) else best
        elif is_full and best:
            line, names = best[1]
            return line, _checked_headings(path, names, line, rows)
    raise InputError(
        f"{path} has no row of headings with rows of numbers below it. Begin it with a row like: "
        "episode,joint_0,joint_1,action_0,action_1"
    )


def _checked_headings(path: Path, cells: list[str], line: int, rows: list[Row]) -> list[str]:
    # numpy.savetxt writes "# " before the headings.
    names = [" ".join(cell.lower().split()).lstrip("# ") for cell in cells]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{path}: line {line} has the heading '{name}' twice. Rename one.")
    used = {c for n, row in rows if n > line for c, cell in enumerate(row) if cell.strip()}
    # An unnamed first column is the row number that pandas and R write.
    for column in range(1, len(names)):
        if column in used and not names[column]:
            raise InputError(f"{path}: column {column + 1} has no heading. Give it one.")
    return names


def _tidy(cell: str) -> str:
    return cell.translate(_TIDY).strip().lower()


def _is_number(cell: str) -> bool:
    return bool(_DIGITS.fullmatch(text := _tidy(cell))) or text in WORDS


def _mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return bool(filled) and 2 * sum(map(_is_number, filled)) >= len(filled)


def _decimal_mark(path: Path, separator: str, rows: Iterator[Row], columns: list[int]) -> str:
    """From the first number that can be read in only one way, which 1,234 cannot."""
    doubt = None
    for line, cells in rows:
        for text in (_tidy(cells[column]) for column in columns):
            if not (marks := re.findall("[.,]", text)) or not _DIGITS.fullmatch(text):
                continue
            if not re.fullmatch(_THOUSANDS % marks[-1], text) or separator + marks[-1] == ",.":
                return marks[-1]
            if len(marks) > 1:
                return "," if marks[-1] == "." else "."
            doubt = doubt or (line, text)
    if doubt:
        raise InputError(
            f"{path}: line {doubt[0]} has '{doubt[1]}', whose mark could be for decimals or for "
            "thousands. Save the numbers with a fourth decimal place, or with no such marks."
        )
    return "."


def _number(cell: str, mark: str) -> float:
    if "_" not in cell and (mark == "." or "." not in cell):
        try:
            return float(cell if mark == "." else cell.replace(",", "."))
        except ValueError:
            pass
    if (text := _tidy(cell)) in WORDS:
        return WORDS[text]
    whole, _, fraction = text.partition(mark)
    if re.fullmatch(_THOUSANDS % ("," if mark == "." else "."), whole):
        whole = re.sub("[.,' ]", "", whole)
    if not re.fullmatch(r"[-+]?\d*", whole):
        raise ValueError(cell)
    return float(f"{whole}.{fraction}")
