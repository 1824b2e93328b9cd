"""Finds the parts that settings name, so that a typo is refused before the data is read."""

from dataclasses import replace

import torch

from imitate.learn.devices import choose_device
from imitate.learn.seeing import load_published
from imitate.learn.settings import NO_ENCODER, TrainSettings
from imitate.policy.architecture import IMAGE_SIZE, Architecture
from imitate.policy.encoder import ENCODERS
from imitate.policy.head import HEADS


def require_parts(given: TrainSettings) -> None:
    choose_device(given.device)
    if given.head:
        HEADS.load(given.head.lower())
    if (name := (given.encoder or Architecture.encoder).lower()) == NO_ENCODER:
        return
    build = ENCODERS.load(name)
    if given.weights and not given.init:  # A parent may hand down its encoder, and need none.
        with torch.random.fork_rng(devices=[]):
            load_published(build((IMAGE_SIZE, IMAGE_SIZE, 3)), replace(given, encoder=name))
