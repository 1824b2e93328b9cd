"""A real camera's pictures at the size of a simulated one's, in training and on a robot alike."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from imitate.core.episode import Episode, Series
from imitate.core.progress import log
from imitate.core.spec import Array, Feature
from imitate.data.dataset import Dataset
from imitate.data.formats.lazy_frames import BATCH_BYTES, LazyFrames


def middle(pixels: Array, size: tuple[int, ...]) -> Array:
    """The largest part about the centre that has the proportions of this height and width."""
    zoom = min(pixels.shape[0] / size[0], pixels.shape[1] / size[1])
    height, width = (max(1, round(side * zoom)) for side in size)
    top, left = (pixels.shape[0] - height) // 2, (pixels.shape[1] - width) // 2
    return pixels[top : top + height, left : left + width]


def resized(pixels: Array, size: tuple[int, ...]) -> Array:
    """Depths are picked, not averaged, which would put points in the air beside every edge."""
    import cv2

    if pixels.shape[:2] == size:
        return pixels
    method = cv2.INTER_AREA if pixels.dtype == np.uint8 else cv2.INTER_NEAREST_EXACT
    return cv2.resize(pixels, size[::-1], interpolation=method).reshape(size + pixels.shape[2:])


def framed_like(dataset: Dataset, wanted: Mapping[str, Feature]) -> Dataset:
    """With its pictures at the sizes of these, as `deploy` would give them."""
    sizes = {}
    for name, own in dataset.spec.observations.items():
        other = wanted.get(name, own)
        if own.kind == other.kind == "image" and own.shape[:2] != other.shape[:2]:
            sizes[name] = height, width = other.shape[:2]
            log.info(
                f"pictures   {name} of {dataset.path}: cropped and scaled from "
                f"{own.shape[1]}×{own.shape[0]} to {width}×{height}"
            )
    return reframed(dataset, sizes) if sizes else dataset


def reframed(dataset: Dataset, sizes: Mapping[str, tuple[int, ...]]) -> Dataset:
    """With these cameras' pictures cropped and scaled to a height and width as they are read."""
    features = dataset.spec.observations
    cameras = {
        name: replace(features[name], shape=size + features[name].shape[2:])
        for name, size in sizes.items()
    }

    def load(episode_id: str) -> Episode:
        episode = dataset.read(episode_id)
        observations = dict(episode.observations)
        for name, feature in cameras.items():
            frames, source = observations[name], f"'{name}' in {dataset.path}"
            fetch = functools.partial(_fitted, frames, sizes[name])
            observations[name] = LazyFrames(source, frames.shape[0], feature, fetch)
        return replace(episode, observations=observations)

    return replace(dataset, spec=replace(dataset.spec, observations=features | cameras), load=load)


def _fitted(frames: Series, size: tuple[int, ...], steps: Array) -> Iterator[Array]:
    at_once = max(1, BATCH_BYTES // int(np.prod(frames.shape[1:])))
    for first in range(0, len(steps), at_once):
        for frame in frames[steps[first : first + at_once]]:
            yield resized(middle(frame, size), size)
