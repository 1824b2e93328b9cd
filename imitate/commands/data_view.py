"""`imitate data view`"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imitate.core.process import stop_requests
from imitate.core.progress import log


@dataclass(frozen=True)
class Viewing:
    episodes: int
    steps: int
    good: int
    """Episodes with that mark by the end, as with `bad`."""
    bad: int
    sheet: str | None
    shown: list[str]
    """The ids of the episodes on the sheet."""


def data_view(
    dataset: str | Path,
    /,
    *,
    sheet: str | Path | None = None,
    port: int = 0,
    overwrite: bool = False,
    **reading: Any,
) -> Viewing:
    """Watch a dataset's episodes in a browser, and mark them good or bad. Ctrl-C ends it.

    Args:
        dataset: A dataset in any format.
        sheet: Write a contact sheet of some episodes as this .png file, instead of serving a page.
        port: The page's port on 127.0.0.1. By default, any that is free.
        overwrite: Replace the sheet if it exists.
    """
    from imitate.commands.figures import require_png
    from imitate.data.annotations import annotated
    from imitate.data.opening import open_dataset

    opened, shown = open_dataset(dataset, **reading), []
    if sheet:
        from imitate.commands.contact_sheet import write_sheet

        require_png(Path(sheet), overwrite=overwrite)
        shown = write_sheet(opened, Path(sheet))
    else:
        from imitate.web.server import serving
        from imitate.web.viewer import Viewer

        with stop_requests() as stop, serving("viewer.html", Viewer(opened).routes(), port) as link:
            log.info(f"Open {link} to look. Marks are saved as you make them. Ctrl-C ends.")
            stop.wait()
    marks = Counter(map(annotated(opened).marks.get, opened.ids()))
    steps = sum(entry.steps for entry in opened.entries)
    saved = str(sheet) if sheet else None
    return Viewing(len(opened.entries), steps, marks["good"], marks["bad"], saved, shown)
