"""TOML with comments, in which a robot's names can only ever be text."""

import textwrap

import tomli_w

from imitate.robot.blanks import BLANK

WIDTH = 100


class Sheet:
    def __init__(self) -> None:
        self._lines: list[str] = []

    def comment(self, text: str) -> None:
        printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
        self._lines += [
            f"# {line}"
            for line in textwrap.wrap(
                printable, WIDTH - 2, break_long_words=False, break_on_hyphens=False
            )
        ]

    def gap(self) -> None:
        self._lines.append("")

    def table(self, name: str, **keys: object) -> None:
        """`name` is ours, or made of letters, digits and underscores."""
        self._lines += ["", f"[{name}]"]
        self.keys(**keys)

    def keys(self, comment: str = "", /, **keys: object) -> None:
        self.comment(comment)
        self._lines += [f"{key} = {_written(value)}" for key, value in keys.items()]

    def blanks(self, comment: str, *keys: str) -> None:
        self.keys(comment, **dict.fromkeys(keys, BLANK))

    def text(self) -> str:
        return "\n".join([*self._lines, ""])


def _written(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return tomli_w.dumps({"key": value}).removeprefix("key = ").removesuffix("\n")
