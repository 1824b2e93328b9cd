"""Text for a terminal. Each kind of result registers its own `report`."""

import functools
from collections.abc import Iterable, Sequence

MOST_LISTED = 20


@functools.singledispatch
def report(result: object) -> str:
    raise TypeError(f"there is no report for {type(result).__name__}")


def table(rows: Iterable[Sequence[str]]) -> str:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def with_list(text: str, items: list[str]) -> str:
    more = ["… and more, which --json lists."] if len(items) > MOST_LISTED else []
    return "\n  ".join([text, *items[:MOST_LISTED], *more])
