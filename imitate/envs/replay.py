"""Running recorded actions again, and measuring how far the result strays from the recording."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Literal

import numpy as np

from imitate.core.actor import Decision
from imitate.core.angles import wrapped
from imitate.core.env import Env, Outcome, Snapshot, Start
from imitate.core.episode import Episode, collect
from imitate.core.errors import InputError
from imitate.core.rollout import rollout
from imitate.core.spec import Array, Arrays, Feature
from imitate.envs.observing import Observing
from imitate.envs.states import is_circumstance

Origin = Literal["saved state", "rebuilt state", "seed"]


@dataclass(frozen=True)
class Rerun:
    id: str
    origin: Origin
    """Where its start came from."""
    recorded: Episode
    replayed: Episode
    """Shorter than the recording if the task itself ended sooner."""


@dataclass(frozen=True)
class _Recording:
    id: str
    episode: Episode
    origin: Origin
    start: Start


def replay(env: Env, episodes: Iterable[tuple[str, Episode]]) -> Iterator[Rerun]:
    """Replay (id, episode) pairs, holding only as many as `env` has worlds. Any may end first."""
    # The rollout knows an episode by its number, since episodes may share a seed or have none.
    running: dict[int, _Recording] = {}

    def numbers() -> Iterator[Start]:
        for number, (episode_id, episode) in enumerate(episodes):
            try:
                running[number] = _Recording(episode_id, episode, *start_of(env, episode))
            except InputError as error:
                raise InputError(f"episode {episode_id} {error}") from None
            yield Start(number)

    playback = Playback(lambda number: running[number].episode.actions)
    for replayed in collect(rollout(_Stage(env, running), playback, numbers())):
        assert replayed.seed is not None
        done = running.pop(replayed.seed)
        yield Rerun(done.id, done.origin, done.episode, replace(replayed, seed=done.start.seed))


def start_of(env: Env, episode: Episode) -> tuple[Origin, Start]:
    """The most exact way that `env` has to begin as the episode did."""
    seed = max(episode.seed or 0, 0)
    state = episode.state_at(0) if episode.states else {}
    if is_own_state(env, state):
        return "saved state", Start(seed, state)
    if state and state.keys() == set(filterfalse(is_circumstance, _state_fields(env))):
        return "rebuilt state", Start(seed, state)
    first = {name: episode.observations[name][0] for name in comparable(env, episode)}
    if rebuilt := rebuilt_start(env, state, first):
        return "rebuilt state", Start(seed, rebuilt)
    if state and state.keys() < _state_fields(env):
        return "rebuilt state", Start(seed, state)
    if episode.seed is not None and episode.seed >= 0:
        return "seed", Start(seed)
    states = f"states ({', '.join(state)}) that the task cannot restore" if state else "no states"
    raise InputError(
        f"has no seed and {states}, and the task cannot work out its start from the first "
        "observation. Record episodes with their seeds or states, or look at these with "
        "`imitate data view`."
    )


def without_circumstances(episode: Episode) -> Episode:
    """So that the task which replays it decides the physics, delay, noise and looks."""
    kept = {name: own for name, own in (episode.states or {}).items() if not is_circumstance(name)}
    return replace(episode, states=kept or None)


def is_own_state(env: Env, state: Arrays) -> bool:
    """Whether a state is all that `env` saves, rather than some part or another simulator's."""
    return bool(state) and state.keys() == _state_fields(env)


def _state_fields(env: Env) -> set[str]:
    return set(getattr(env, "state_fields", ()))


def rebuilt_start(env: Env, state: Arrays, observation: Arrays) -> Arrays | None:
    """What an Env that has `rebuild` makes of another simulator's start. See `Rules`."""
    return env.rebuild(state, observation) if hasattr(env, "rebuild") else None


def comparable(env: Env, episode: Episode) -> list[str]:
    """The observations that both have. Images depend on who drew them, so they are left out."""
    return [
        name
        for name, feature in env.spec.observations.items()
        if name in episode.observations and feature.kind != "image" and feature.size
    ]


def errors(feature: Feature, recorded: Array, replayed: Array) -> Array:
    """How far apart each component is at each step that both have: (steps, components)."""
    steps = min(len(recorded), len(replayed))
    theirs, ours = (rows[:steps].reshape(steps, -1) for rows in (recorded, replayed))
    return np.abs(differences(feature, theirs, ours))


def differences(feature: Feature, theirs: Array, ours: Array) -> Array:
    """Ours less theirs, with the components last, and turns taken the short way round."""
    ours = ours.astype(float)
    for quaternion in feature.quaternions or ():  # q and −q are one rotation.
        columns = slice(quaternion.start, quaternion.start + 4)
        ours[np.vecdot(ours[..., columns], theirs[..., columns]) < 0, columns] *= -1
    difference, angles = ours - theirs, list(feature.angles or ())
    difference[..., angles] = wrapped(difference[..., angles])
    return np.asarray(difference)


class Playback:
    """An actor that gives each world its recording's actions, and ends the episode with them."""

    def __init__(self, recorded: Callable[[int], Array]) -> None:
        """`recorded` gives the actions for an episode's seed."""
        self._recorded = recorded
        self._actions: dict[int, deque[Array]] = {}

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        for world, number in zip(worlds, seeds, strict=True):
            self._actions[world] = deque(self._recorded(number))

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        actions = np.array([self._actions[world].popleft() for world in worlds])
        reasons = [None if self._actions[world] else "end of the recording" for world in worlds]
        return Decision(actions, "replay", stop_reasons=reasons)


class _Stage(Observing):
    """Starts each world as its recording did. It has no time limit, since people overrun them."""

    def __init__(self, env: Env, recordings: Mapping[int, _Recording]) -> None:
        super().__init__(env, env.spec.observations)
        self._recordings = recordings

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        return super().reset(worlds, [self._recordings[start.seed].start for start in starts])

    def step(self, worlds: Array, actions: Array) -> Outcome:
        return replace(super().step(worlds, actions), truncated=np.zeros(len(worlds), bool))
