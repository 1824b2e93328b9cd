"""What is wrong with a dataset: a first look at its index, then one pass over its episodes."""

import hashlib
import heapq
import re
from collections.abc import Iterator

import numpy as np

from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.progress import progress_bar
from imitate.core.spec import Array
from imitate.core.timing import timing
from imitate.data import findings
from imitate.data.action_checks import action_problems, component_names
from imitate.data.checks import mask_problems, numbers_in, unusable_values
from imitate.data.dataset import Dataset
from imitate.data.findings import Finding
from imitate.data.motion import Motion, idle_start, steps_in
from imitate.data.opening import require_trainable
from imitate.data.outliers import Outline, outliers
from imitate.data.stills import Still, still_stretches

MOST_SAMPLED = 2**20
"""Numbers that the actions are judged on, in whole episodes from all over the dataset."""
LEAST_STEPS = 10
"""Fewer are too few to be called idle, constant or frozen."""
IDLE_SECONDS, IDLE_SHARE, FROZEN_SECONDS = 1.0, 0.1, 0.5
SKIP = "Repair that, or leave it out with --skip-bad, which `imitate data edit` takes too."


class Inspection:
    """`problems`, `notes` and `flagged` tell what is known so far, at any point of `run`.

    Memory holds one episode's numbers, a few frames, a bounded sample, and an outline of each
    episode.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.checked = 0
        self._dataset, self._spec = dataset, dataset.spec
        self._found = list(_listed(dataset))
        self._unreadable: dict[str, dict[str, str]] = {}
        self._digests: dict[bytes, str] = {}
        self._outlines: dict[str, Outline] = {}
        self._stills: list[Still] = []
        self._sample: list[tuple[bytes, Motion]] = []
        self._sampled = 0
        self._is_paired = True
        self._extremes: Motion | None = None
        self._total_scales: Motion | None = None

    def run(self) -> None:
        with progress_bar("checking", len(self._dataset.entries), "episodes") as bar:
            for episode_id in self._dataset.ids():
                try:
                    self._check(episode_id, self._dataset.read(episode_id))
                except InputError as error:
                    # Messages that differ only in an id or a number are about the same fault.
                    kind = re.sub(r"\d+", "", str(error).replace(episode_id, ""))
                    self._unreadable.setdefault(kind, {})[episode_id] = str(error)
                self.checked += 1
                bar.update()

    def problems(self) -> list[str]:
        lines = [*_lacks(self._dataset), *mask_problems(self._dataset)]
        for messages in self._unreadable.values():
            first, *others = messages
            more = f" The same goes for {findings.some(others)}. --skip-bad leaves them all out."
            lines.append(messages[first] + more * bool(others))
        if self._extremes and self._sample:
            sample = [motion for _, motion in self._sample]
            lines += action_problems(self._spec, sample, self._extremes, is_paired=self._is_paired)
        return lines + findings.lines(self._findings(), len(self._dataset.entries))

    def notes(self) -> list[str]:
        """What is worth knowing, and no fault."""
        spans = self._action_spans()
        if spans.all() or not spans.any():
            return []
        names = findings.some(component_names(self._spec, np.flatnonzero(spans == 0)))
        return [f"constant, as is right if the task has no use for it: {names}"]

    def flagged(self) -> dict[str, list[str]]:
        unreadable = [Finding("damaged", i, "") for ids in self._unreadable.values() for i in ids]
        return findings.flagged([*unreadable, *self._findings()])

    def _action_spans(self) -> Array:
        return self._extremes.spans().actions[0] if self._extremes else np.empty(0)

    def _findings(self) -> Iterator[Finding]:
        # Where no action ever changes, one line says so for all episodes.
        is_alive = self._action_spans().any()
        yield from (f for f in self._found if is_alive or f.flag not in ("constant", "idle"))
        if (total := self._total_scales) is None:
            return
        usual = Motion(total.observed / len(self._outlines), total.actions / len(self._outlines))
        frozen = {
            (still.episode, still.camera): still
            for still in reversed(self._stills)
            if still.is_frozen(usual)
        }
        for still in reversed(frozen.values()):
            fault = f"the camera '{still.camera}' is frozen while the robot moves"
            yield Finding("frozen", still.episode, fault, f"steps {still.start}–{still.stop - 1}")
        yield from outliers(self._outlines, self._spec)

    def _check(self, name: str, episode: Episode) -> None:
        if not len(episode):
            self._found.append(Finding("damaged", name, "there are no steps", cure=SKIP))
            return
        unusable = [
            Finding("damaged", name, f"'{array}' is {_kind(value)}", f"step {step}", SKIP)
            for array, value, step in unusable_values(numbers_in(episode, self._spec))
        ]
        self._found += [*unusable, *_gaps(name, episode.timestamps, self._spec.rate)]
        if unusable:
            return
        # Only our own loop says who acted, and it keeps each action with what it answered.
        self._is_paired &= episode.acted_by is not None
        motion = Motion.of(episode, self._spec)
        self._found += self._inactivity(name, episode, motion)
        self._remember(name, episode, motion)
        shortest = max(LEAST_STEPS, steps_in(FROZEN_SECONDS, self._spec))
        for camera in self._cameras():
            stretches = list(still_stretches(episode.observations[camera], len(motion), shortest))
            # A picture of the goal is meant to stay the same.
            if "goal" not in camera.lower():
                self._stills += [Still.of(name, camera, *stretch, motion) for stretch in stretches]

    def _cameras(self) -> list[str]:
        return [name for name, seen in self._spec.observations.items() if seen.kind == "image"]

    def _inactivity(self, name: str, episode: Episode, motion: Motion) -> Iterator[Finding]:
        if len(motion) < LEAST_STEPS or self._spec.action.kind == "discrete":
            return
        if not motion.spans().actions.any():
            # An episode that starts at its goal needs no action.
            if not episode.success:
                yield Finding("constant", name, "the action is constant from start to end")
            return
        long = max(LEAST_STEPS, steps_in(IDLE_SECONDS, self._spec), IDLE_SHARE * len(motion))
        if (idle := idle_start(motion)) >= long:
            cure = "A policy would learn to wait. Cut it with `imitate data edit --trim-idle`."
            yield Finding("idle", name, "there is a long idle start", f"{idle:,} steps", cure)

    def _remember(self, name: str, episode: Episode, motion: Motion) -> None:
        """Keep what it takes to compare this episode with the others."""
        tables = [motion.observed, motion.actions]
        # Numbers that never change, or no numbers, cannot tell episodes apart.
        if not motion.spans().observed.any():
            tables += [episode.observations[camera][:1] for camera in self._cameras()]
        digest = hashlib.sha256(b"".join(table.tobytes() for table in tables)).digest()
        original = self._digests.setdefault(digest, name)
        # In a world of a few states, equal episodes come about by chance.
        kinds = {feature.kind for feature in self._spec.observations.values()}
        if original != name and len(motion) > 1 and kinds - {"discrete"}:
            fault = "an earlier episode is duplicated"
            self._found.append(Finding("duplicate", name, fault, f"a copy of {original}"))
        self._outlines[name] = Outline.of(motion)
        scales = motion.scales()
        self._total_scales = scales + self._total_scales if self._total_scales else scales
        self._extremes = _extremes([motion, self._extremes or motion])
        if original == name:
            self._add_to_sample(digest, motion)

    def _add_to_sample(self, digest: bytes, motion: Motion) -> None:
        """Those with the highest digests stay, which is a fair choice and always the same."""
        width = max(1, motion.observed.shape[1] + motion.actions.shape[1])
        part = motion[: max(LEAST_STEPS, MOST_SAMPLED // width // 4)]
        heapq.heappush(self._sample, (digest, Motion(part.observed.copy(), part.actions.copy())))
        self._sampled += len(part)
        while self._sampled * width > MOST_SAMPLED and len(self._sample) > 1:
            self._sampled -= len(heapq.heappop(self._sample)[1])


def _lacks(dataset: Dataset) -> Iterator[str]:
    try:
        require_trainable(dataset)
    except InputError as error:
        yield str(error)


def _listed(dataset: Dataset) -> Iterator[Finding]:
    """What the index tells."""
    cure = "Record some that succeed, or check the task's success rule."
    if any(entry.success for entry in dataset.entries):
        cure = "A policy would copy the failures. Use `imitate data edit --only-successes`."
    for entry in dataset.entries:
        if entry.partial:
            fault = "the recording was cut off, leaving a partial episode that training skips,"
            yield Finding("partial", entry.id, fault)
        elif entry.success is False:
            yield Finding("failed", entry.id, "the task failed", cure=cure)


def _kind(value: str) -> str:
    return value if value == "NaN" else "infinite or absurdly large"


def _gaps(name: str, timestamps: Array | None, rate: float | None) -> Iterator[Finding]:
    if timestamps is None or len(timestamps) < 2:
        return
    periods = np.diff(timestamps.astype(float))
    if not (is_forward := periods > 0).all():
        step = f"step {is_forward.argmin() + 1}"
        yield Finding("gaps", name, "the timestamps stand still or go back", step)
    elif dropped := timing(timestamps, rate or 1 / float(np.median(periods))).dropped:
        detail = f"{dropped:,}; the longest gap is {periods.max():.3g} s"
        yield Finding("gaps", name, "there are dropped frames", detail)


def _extremes(motions: list[Motion]) -> Motion:
    """Two rows, with the lowest and the highest of each column."""

    def of(tables: list[Array]) -> Array:
        values = np.vstack(tables)
        return np.array([values.min(axis=0), values.max(axis=0)])

    return Motion(of([m.observed for m in motions]), of([m.actions for m in motions]))
