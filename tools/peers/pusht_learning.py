"""Trains a peer's policy on PushT's states, and acts with it when asked.

Arguments: a name in LEARNERS, an .npz of `state`, `action` and `lengths`, and the seconds of
training after which to pause. At each pause it prints its updates so far. Then it answers each line
of states, one for each world and as JSON, with a line of actions, until an empty line comes.

Only updates are timed, and their batches are gathered from memory, not by the peer's own loader.
"""

import contextlib
import json
import math
import sys
import time
from functools import partial

import numpy as np
import torch

WARM_UP = 0.05
"""Of the time, in place of diffusion's 500 updates, which a short run would never finish."""


class Steps:
    """The demonstrations."""

    def __init__(self, path: str) -> None:
        arrays = {name: torch.from_numpy(values) for name, values in np.load(path).items()}
        self.states, self.actions, lengths = map(arrays.get, ("state", "action", "lengths"))
        self._lasts = (lengths.cumsum(0) - 1).repeat_interleave(lengths)
        self._firsts = self._lasts + 1 - lengths.repeat_interleave(lengths)

    def draw(self, size: int, spared: int = 0) -> torch.Tensor:
        """Random rows, none among the last `spared` of its episode."""
        rows = torch.arange(len(self.states))
        allowed = rows[rows + spared <= self._lasts]
        return allowed[torch.randint(len(allowed), (size,))]

    def around(self, rows: torch.Tensor, offsets: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
        """Rows at these offsets, which stop at their episode's ends, and where they did."""
        wanted = rows[:, None] + torch.tensor(offsets)
        found = wanted.clamp(self._firsts[rows, None], self._lasts[rows, None])
        return found, found != wanted


class LeRobot:
    """Its own policy, normalisation, optimiser and update. Settings not given are its defaults."""

    def __init__(self, kind: str, batch_size: int, steps: Steps, **settings: object) -> None:
        from lerobot.configs.types import FeatureType, PolicyFeature
        from lerobot.policies import factory
        from lerobot_training import updater

        columns = self._observed(steps.states) | {"action": steps.actions}
        kinds = FeatureType.STATE, FeatureType.ENV, FeatureType.ACTION
        features = {
            name: PolicyFeature(own, tuple(values.shape[1:]))
            for (name, values), own in zip(columns.items(), kinds, strict=True)
        }
        outputs = {"action": features.pop("action")}
        self._config = config = factory.make_policy_config(
            kind, input_features=features, output_features=outputs, device="cpu", **settings
        )
        # By default the block's pose would go in as it is, in hundreds of pixels.
        config.normalization_mapping["ENV"] = config.normalization_mapping["STATE"]
        statistics = {
            name: {"mean": v.mean(0), "std": v.std(0), "min": v.amin(0), "max": v.amax(0)}
            for name, v in columns.items()
        }
        self._before, self._after = factory.make_pre_post_processors(
            config, dataset_stats=statistics
        )
        self._policy = factory.get_policy_class(kind)(config)
        self._optimiser, self._update = updater(self._policy, config.get_optimizer_preset())
        self._steps, self._batch_size = steps, batch_size

    def update(self, done: float) -> None:
        config, steps = self._config, self._steps
        if config.get_scheduler_preset():  # A warm-up and a cosine.
            share = min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
            self._optimiser.param_groups[0]["lr"] = share * config.optimizer_lr
        rows = steps.draw(self._batch_size, getattr(config, "drop_n_last_frames", 0))
        history = config.observation_delta_indices
        seen = steps.around(rows, history)[0] if history else rows
        taken, is_pad = steps.around(rows, config.action_delta_indices)
        targets = {"action": steps.actions[taken], "action_is_pad": is_pad}
        self._update(self._before(self._observed(steps.states[seen]) | targets))

    def reset(self) -> None:
        self._policy.eval().reset()

    def act(self, states: torch.Tensor) -> torch.Tensor:
        return self._after(self._policy.select_action(self._before(self._observed(states))))

    @staticmethod
    def _observed(states: torch.Tensor) -> dict[str, torch.Tensor]:
        agent, block = states[..., :2], states[..., 2:]
        return {"observation.state": agent, "observation.environment_state": block}


class Recurrent:
    """robomimic's BC-RNN with its paper's settings for one person's demonstrations of state.

    States and actions are scaled to ±1, as Diffusion Policy did for it on this task.
    """

    def __init__(self, steps: Steps) -> None:
        from robomimic.algo import algo_factory
        from robomimic.config import config_factory
        from robomimic.scripts import generate_paper_configs as paper
        from robomimic.utils import obs_utils

        config = paper.modify_config_for_default_low_dim_exp(config_factory("bc"))
        config = paper.modify_bc_rnn_config_for_dataset(config, "pusht", "ph", "low_dim")
        with config.values_unlocked():
            config.observation.modalities.obs.low_dim = ["state"]
        obs_utils.initialize_obs_utils_with_config(config)
        self._model = algo_factory("bc", config, {"state": [5]}, 2, torch.device("cpu"))
        self._steps, self._train = steps, config.train

    def update(self, done: float) -> None:
        steps = self._steps
        rows, _ = steps.around(steps.draw(self._train.batch_size), [*range(self._train.seq_length)])
        batch = {
            "obs": {"state": _scaled(steps.states[rows], steps.states)},
            "actions": _scaled(steps.actions[rows], steps.actions),
        }
        self._model.set_train()
        self._model.train_on_batch(self._model.process_batch_for_training(batch), epoch=1)

    def reset(self) -> None:
        self._model.set_eval()
        self._model.reset()

    def act(self, states: torch.Tensor) -> torch.Tensor:
        scaled = self._model.get_action({"state": _scaled(states, self._steps.states)})
        return torch.lerp(*self._steps.actions.aminmax(dim=0), (scaled + 1) / 2)


def _scaled(values: torch.Tensor, among: torch.Tensor) -> torch.Tensor:
    low, high = among.aminmax(dim=0)
    return 2 * (values - low) / (high - low) - 1


# The batch, the widths and the sampler are those of LeRobot's own recipe for PushT from keypoints.
_diffusion = partial(LeRobot, "diffusion", 64, noise_scheduler_type="DDIM", num_inference_steps=10)
LEARNERS = {
    "act": partial(LeRobot, "act", 8),
    "diffusion": partial(_diffusion, down_dims=(256, 512, 1024)),
    "narrow_diffusion": partial(_diffusion, down_dims=(64, 128, 256)),
    "bc_rnn": Recurrent,
}


def main(name: str, path: str, *pauses: str) -> None:
    torch.manual_seed(0)
    learner, seconds, updates = LEARNERS[name](Steps(path)), 0.0, 0
    for pause in map(float, pauses):
        began = time.perf_counter() - seconds
        while (seconds := time.perf_counter() - began) < pause:
            learner.update(seconds / float(pauses[-1]))
            updates += 1
        answer(updates)
        learner.reset()
        while line := input():
            with torch.no_grad():
                answer(learner.act(torch.tensor(json.loads(line))).tolist())


def answer(value: object) -> None:
    print(json.dumps(value), file=sys.__stdout__, flush=True)


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        main(*sys.argv[1:])
