"""Behaviour cloning: minimise the head's loss, such as −log π(a|s), over the demonstrated steps."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from imitate.core.seeds import choose_held_out
from imitate.core.spec import Array, Arrays
from imitate.data.table import concatenate_on_disk
from imitate.learn import mixing, relevance
from imitate.learn.augmentation import tremor, unsettled
from imitate.learn.batches import Batches
from imitate.learn.defaults import policy_spec
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.devices import choose_device
from imitate.learn.objective import Batch, Objective
from imitate.learn.parent import Parent
from imitate.learn.recipe import Recipe
from imitate.learn.seeing import Seeing
from imitate.learn.settings import TrainSettings
from imitate.learn.transfer import Transfer
from imitate.policy.architecture import Architecture
from imitate.policy.network import Network

GRACE = 0.2
"""The part of a run over which the pull on input weights builds up, while they find their use."""
MOST_MEASURED = 4096
"""Steps that a reported loss is averaged over, unless that is more than `MEASURED_BATCHES`."""
MEASURED_BATCHES = 16


@dataclass(frozen=True)
class Losses:
    training: float
    held_out: float | None

    def __str__(self) -> str:
        held_out = "" if self.held_out is None else f", held out {self.held_out:.3f}"
        return f"loss {self.training:.3f}{held_out}"


class Cloning:
    """Builds `network` for some demonstrations, and the `objective` and `batches` to train it."""

    def __init__(
        self,
        data: Demonstrations,
        settings: TrainSettings,
        architecture: Architecture,
        recipe: Recipe,
        parent: Parent | None = None,
    ) -> None:
        self.device, self._recipe = choose_device(settings.device), recipe
        self._augmentation = settings.augmentation or 0
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.network = Network(policy_spec(data, architecture), architecture)

        # Whole episodes, since neighbouring steps are too alike to test on.
        episodes = data.episodes.max() + 1
        held_out = choose_held_out(episodes, recipe.held_out, recipe.seed)
        self.held_out_episodes = mixing.sparing_robots(held_out, data)
        trained = ~self.held_out_episodes[data.episodes]
        self.repeats = mixing.repeats(data, trained, settings.robot_share or 0)
        """How often each run counts."""
        sample = data.sample(trained)
        self._fit_statistics(sample, data.actions)
        gains = zip(self.network.normaliser.names, self.network.normaliser.gain, strict=False)
        self.constants = [name for name, gain in gains if not gain]
        """The features that are left out because they vary by no more than rounding."""
        self.echoes: list[str] = []
        """The features that are left out because they repeat the last action."""
        self._pull = self._judge_features(sample, bool(settings.keep_echoes)).to(self.device)
        self.transfer = Transfer(parent, self.network, data, sample, settings) if parent else None
        if self.transfer:
            self.constants, self.echoes = self.transfer.left_out(self.constants, self.echoes)

        everything = np.ones(len(data.lengths), bool)
        columns = concatenate_on_disk(self._prepared(data, r) for r in data.blocks(everything))
        cameras = self.network.cameras
        self._seeing = cameras and Seeing(cameras, data, settings, self.device, self.transfer)
        columns |= self._seeing.columns if self._seeing else {}
        if cameras and architecture.inputs:
            found = tremor(self.network.normaliser, data.spec, _tensors(sample.observations))
            self._tremor = self._augmentation * found.to(self.device)
        windows = {
            "features": range(1 - architecture.history, 1),
            "actions": range(architecture.chunk),
        }
        batches = Batches(
            columns, dict.fromkeys(columns, range(1)) | windows, data.lengths, self.device
        )
        self.batches = batches.within(self.repeats)
        self._held_out = None if trained.all() else batches.within(~trained)
        self.network.to(self.device)
        self.objective = Objective(
            self.network, self._loss, self._shrink if self._pull.any() else None
        )

    @torch.no_grad()
    def losses(self) -> Losses:
        size = self._recipe.batch_size

        def mean(batches: Batches) -> float:
            most = min(MOST_MEASURED, MEASURED_BATCHES * size)
            rows = torch.arange(0, batches.steps, 1 + batches.steps // most)
            total = sum(
                self._loss(batches.at(part)).item() * len(part) for part in rows.split(size)
            )
            return total / len(rows)

        return Losses(mean(self.batches), mean(self._held_out) if self._held_out else None)

    def _loss(self, batch: Batch) -> Tensor:
        network, codec = self.network, self.network.codec
        features, sights = batch.get("features"), None
        if self._seeing:
            sights = self._seeing.sights(batch)
            if features is not None and network.training:
                features = torch.addcmul(features, self._tremor, torch.randn_like(features))
        elif self._augmentation and network.training:
            features = unsettled(batch["features"], self._augmentation)
        codes = codec.encode(batch["actions"], batch.get("references", codec.centre))
        return network.head.loss(network.features(features, sights), codes)

    def _shrink(self, rate: Tensor, done: Tensor) -> None:
        pull = rate * (done / GRACE).clamp_(max=1) * self._pull
        relevance.shrink(self.network.input_weights(), pull)

    def _fit_statistics(self, sample: Demonstrations, every_action: Array) -> None:
        observations, actions = _tensors(sample.observations), torch.from_numpy(sample.actions)
        previous, following = (torch.from_numpy(sample.shifted(steps)) for steps in (-1, 1))
        self.network.normaliser.fit(observations, previous)
        self.network.codec.fit(observations, actions, following, torch.from_numpy(every_action))

    def _prepared(self, data: Demonstrations, rows: Array | slice) -> Arrays:
        """All that can be worked out once for these rows, and not again in every update."""
        network, shape = self.network, self.network.architecture
        vectors = _tensors({name: values[rows] for name, values in data.observations.items()})
        columns = {"actions": network.codec.arrange(torch.from_numpy(data.actions[rows]))}
        if shape.inputs:
            columns["features"] = network.normaliser(vectors)
        if shape.anchors:
            columns["references"] = network.codec.references(vectors)
        return {name: column.numpy() for name, column in columns.items()}

    def _judge_features(self, sample: Demonstrations, keep_echoes: bool) -> Tensor:
        """Leave out the echoes, and return how hard to pull on the weights of each feature."""
        normaliser, codec = self.network.normaliser, self.network.codec
        pull = torch.zeros(normaliser.size)
        # One-hot features come last, and are exempt: each matters in only a few steps.
        if named := len(normaliser.names):
            steps = _tensors(self._prepared(sample, slice(None)))
            references = steps.get("references", codec.centre[None])[:, None]
            codes = codec.encode(steps["actions"][:, None], references)[:, 0]
            evidence = steps["features"][:, :named].numpy(), codes.numpy(), sample.shifted(-1)
            echoes = np.flatnonzero([] if keep_echoes else relevance.find_echoes(*evidence))
            normaliser.gain[echoes] = 0
            self.echoes = [normaliser.names[column] for column in echoes]
            pull[:named] = torch.from_numpy(relevance.feature_costs(*evidence))
        return self._recipe.sparsity * pull


def _tensors(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.from_numpy(values) for name, values in arrays.items()}
