"""Reads a CSV file with a row for each step, and a heading over each column."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from imitate.core.errors import InputError
from imitate.core.spec import Feature
from imitate.data import flat, implied
from imitate.data.dataset import Dataset
from imitate.data.reading import Reading
from imitate.data.spreadsheet import read_sheet

SUFFIXES = (".csv", ".tsv")
_UNIT = re.compile(r"(.+?) ?\((.+)\)")
_COMPONENT = re.compile(r"(?P<stem>actions?)[_./-].+|(?P<counted>.*?[^\d_./\[-])[_./\[-]?\d+\]?")


def recognises(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()


def open_dataset(path: Path, reading: Reading) -> Dataset:
    sheet = read_sheet(path, is_label=lambda heading: flat.role_of(_array(heading)) == "episodes")
    for heading in sheet.texts:
        if flat.role_of(_array(heading)) in ("actions", "terminals", "timeouts", "dones"):
            raise InputError(
                f"{path}: the column '{heading}' does not hold numbers. Give it one plain number "
                "in each cell, or rename it."
            )
    arrays: dict[str, list[str]] = {}
    for heading in sheet.numbers:
        arrays.setdefault(_array(heading), []).append(heading)
    arrays = {name: _in_order(headings) for name, headings in arrays.items()}
    columns = {
        name: np.column_stack([sheet.numbers[heading] for heading in headings])
        for name, headings in arrays.items()
    }
    dataset = flat.open_flat(path, "csv", columns, sheet.texts, reading)

    by_meaning = {flat.role_of(name): headings for name, headings in arrays.items()}

    def named(feature: Feature, name: str) -> Feature:
        headings = arrays.get(name) or by_meaning.get(flat.role_of(name) or "")
        return replace(feature, names=tuple(map(_without_unit, headings))) if headings else feature

    observations = {name: named(f, name) for name, f in dataset.spec.observations.items()}
    action = named(dataset.spec.action, "actions")
    return replace(dataset, spec=replace(dataset.spec, observations=observations, action=action))


def _in_order(headings: list[str]) -> list[str]:
    """Numbered columns keep their meaning wherever they were moved to. Others keep their order."""
    stems = {re.sub(r"\d+\]?$", "", _without_unit(heading)) for heading in headings}
    return implied.in_natural_order(headings) if len(stems) == 1 else headings


def _without_unit(heading: str) -> str:
    match = _UNIT.fullmatch(heading)
    return re.sub("[ -]", "_", match[1] if match else heading)


def _array(heading: str) -> str:
    """The array that a column belongs to: joint_0, joint_1, … make `joint`."""
    name, unit = _without_unit(heading), _UNIT.fullmatch(heading)
    if unit and flat.role_of(name) == "timestamps" and unit[2] not in ("s", "sec", "seconds"):
        return f"info_{name}"
    match = _COMPONENT.fullmatch(name)
    return (match["stem"] or match["counted"]) if match else name
