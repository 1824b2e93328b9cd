"""What the dataset viewer's page asks of the server.

Episodes, signals and cameras go by their positions, so no name from a file is part of an address.
"""

import asyncio
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
import numpy as np
from aiohttp import web

from imitate.core import schema
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.data.annotations import annotated
from imitate.data.dataset import Dataset, Mark
from imitate.data.store import save_mark
from imitate.web.footage import Footage, cameras
from imitate.web.signals import Signal, component_names, signals, turns

Item = TypeVar("Item")

LINES = 8
"""Components in one plot. A wider vector is shown a page at a time."""
LONGEST_SIDE = 800
STRIP_PIXELS, LONGEST_STRIP = 2**20, 32
JPEG_QUALITY = 92
EPISODES_KEPT = 2
MARKS: dict[str, Mark | None] = {"good": "good", "bad": "bad", "none": None}


@dataclass(frozen=True)
class Opened:
    episode: Episode
    signals: list[Signal]
    cameras: list[Footage]


class Viewer:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._open = functools.lru_cache(EPISODES_KEPT)(self._read)

    def routes(self) -> list[web.RouteDef]:
        episode = "/episodes/{episode:[0-9]{1,9}}"
        part = "{index:[0-9]{1,9}}/{page:[0-9]{1,9}}"
        return [
            web.get("/dataset", _handler(self._overview)),
            web.get(episode, _handler(self._outline)),
            web.get(f"{episode}/signals/{part}", _handler(self._numbers)),
            web.get(f"{episode}/cameras/{part}", _handler(self._strip)),
            web.post(f"{episode}/marks/{{mark:{'|'.join(MARKS)}}}", _handler(self._mark)),
        ]

    def _overview(self) -> web.Response:
        dataset = annotated(self._dataset)
        episodes = [vars(e) | {"mark": dataset.marks.get(e.id)} for e in dataset.entries]
        return _json(
            {
                "name": dataset.path.resolve().name,
                "format": dataset.format,
                "task": dataset.task,
                "rate": dataset.spec.rate,
                "cameras": cameras(dataset.spec),
                "hasActions": bool(dataset.spec.action.size),
                "lines": LINES,
                "masks": dataset.masks,
                "episodes": episodes,
            }
        )

    def _outline(self, episode: str) -> web.Response:
        opened = self._open(int(episode))
        series = [opened.episode.actions, *opened.episode.observations.values()]
        return _json(
            {
                "rows": max(values.shape[0] for values in series),
                "success": opened.episode.success,
                "stopReason": opened.episode.stop_reason,
                "times": _times(opened.episode),
                "turns": turns(opened.episode),
                "signals": [_described(signal) for signal in opened.signals],
                "cameras": [
                    {"rows": c.rows, "width": c.width, "height": c.height, "strip": _strip_size(c)}
                    for c in opened.cameras
                ],
            }
        )

    def _numbers(self, episode: str, index: str, page: str) -> web.Response:
        """Floats, one component after another. JSON is slower, and has no NaN."""
        signal = _at(self._open(int(episode)).signals, int(index))
        values = signal.components(int(page) * LINES, LINES)
        return web.Response(body=values.tobytes(), headers={"Number-Type": values.dtype.name})

    def _strip(self, episode: str, index: str, page: str) -> web.Response:
        """Consecutive frames, one below another, which cost little more to decode than one."""
        footage = _at(self._open(int(episode)).cameras, int(index))
        size = _strip_size(footage)
        first = _at(range(0, footage.rows, size), int(page))
        strip = np.concatenate(footage.pictures(slice(first, min(first + size, footage.rows))))
        colour = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
        options = (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, *colour)
        _, encoded = cv2.imencode(".jpg", cv2.cvtColor(strip, cv2.COLOR_RGB2BGR), options)
        return web.Response(body=encoded.tobytes(), content_type="image/jpeg")

    def _mark(self, episode: str, mark: str) -> web.Response:
        save_mark(self._dataset, _at(self._dataset.entries, int(episode)).id, MARKS[mark])
        return web.Response()

    def _read(self, position: int) -> Opened:
        spec = self._dataset.spec
        episode = self._dataset.read(_at(self._dataset.entries, position).id)
        footage = [Footage(episode.observations[name], LONGEST_SIDE) for name in cameras(spec)]
        return Opened(episode, signals(spec, episode), footage)


def _handler(answer: Callable[..., web.Response]) -> Any:
    """Files are read off the server's thread, and what is wrong with them goes to the page."""

    async def handle(request: web.Request) -> web.Response:
        try:
            return await asyncio.to_thread(answer, **request.match_info)
        except InputError as error:
            text = str(error).encode(errors="replace").decode()
            raise web.HTTPUnprocessableEntity(text=text) from None

    return handle


def _json(content: dict[str, Any]) -> web.Response:
    return web.json_response(content, dumps=schema.to_json)


def _at(items: Sequence[Item], position: int) -> Item:
    if position >= len(items):
        raise web.HTTPNotFound
    return items[position]


def _strip_size(footage: Footage) -> int:
    return min(LONGEST_STRIP, max(1, STRIP_PIXELS // (footage.width * footage.height)))


def _described(signal: Signal) -> dict[str, Any]:
    feature = signal.feature
    names = component_names(feature) if feature and (feature.names or feature.units) else None
    rows = signal.values.shape[0]
    return {
        "name": signal.name,
        "role": signal.role,
        "rows": rows,
        "size": signal.size,
        "names": names,
    }


def _times(episode: Episode) -> list[float] | None:
    """Seconds since the first step, if the episode has a clock that can be believed."""
    stamps = episode.timestamps
    if stamps is None or len(stamps) < 2 or not np.isfinite(stamps).all():
        return None
    return (stamps - stamps[0]).astype(float).round(4).tolist()
