"""How a network's cameras are trained: where their weights start, and what a batch shows them."""

from collections.abc import Iterator

import torch
from torch import Tensor

from imitate.core.errors import InputError
from imitate.core.progress import progress_bar
from imitate.core.spec import Arrays
from imitate.data.table import concatenate_on_disk
from imitate.learn.augmentation import shifted, tinted
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.objective import Batch
from imitate.learn.settings import TrainSettings
from imitate.learn.transfer import Transfer
from imitate.policy.cameras import Cameras
from imitate.policy.encoder import Pretrained

SIGHTS = "sights"
AT_ONCE = 64


class Seeing:
    """`columns` has a row for each step: its pictures, or what frozen encoders make of them."""

    def __init__(
        self,
        cameras: Cameras,
        data: Demonstrations,
        settings: TrainSettings,
        device: torch.device,
        transfer: Transfer | None = None,
    ) -> None:
        self._cameras, self._strength = cameras, settings.augmentation or 0
        self.columns = {f"camera {name}": data.pictures[name] for name in cameras.names}
        if not transfer:
            cameras.fit([torch.from_numpy(frames) for frames in self.columns.values()])
        for encoder in cameras.encoders:
            if not (transfer and encoder in transfer.encoders):
                load_published(encoder, settings)
        some = slice(None, None, 1 + len(data.actions) // AT_ONCE)
        cameras.centre([torch.from_numpy(frames[some]) for frames in self.columns.values()])
        if settings.frozen:
            cameras.to(device).encoders.requires_grad_(False).eval()
            self.columns = concatenate_on_disk(self._seen_once(len(data.actions), device))

    def sights(self, batch: Batch) -> Tensor:
        """As `Cameras.encode` gives them. In training, of pictures that are changed a little."""
        if SIGHTS in batch:
            return batch[SIGHTS][:, 0].float()
        pictures = [batch[name][:, 0] for name in self.columns]
        if not (self._cameras.training and self._strength):
            return self._cameras.encode(self._cameras.scaled(pictures))
        scaled = self._cameras.scaled([shifted(frames, self._strength) for frames in pictures])
        lit = [
            tinted(frames, self._strength) if frames.shape[1] == 3 else frames for frames in scaled
        ]
        return self._cameras.encode(lit)

    @torch.no_grad()
    def _seen_once(self, steps: int, device: torch.device) -> Iterator[Arrays]:
        parts = [torch.from_numpy(frames).split(AT_ONCE) for frames in self.columns.values()]
        with progress_bar("encoding", steps, "steps") as bar:
            for pictures in zip(*parts, strict=True):
                scaled = self._cameras.scaled([frames.to(device) for frames in pictures])
                yield {SIGHTS: self._cameras.encode(scaled).half().cpu().numpy()}
                bar.update(len(pictures[0]))


def load_published(encoder: object, settings: TrainSettings) -> None:
    if isinstance(encoder, Pretrained):
        encoder.load_pretrained(settings.weights)
    elif settings.weights or settings.frozen:
        raise InputError(
            f"the encoder '{settings.encoder}' is not pretrained. Choose one that is with "
            "--encoder, or leave out --weights and --frozen."
        )
