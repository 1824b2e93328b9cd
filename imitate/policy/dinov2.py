"""DINOv2's small vision transformer (Oquab et al., 2023), for weights in transformers' layout."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from imitate.policy.backbone import Grid, ImageNetColours
from imitate.policy.published_weights import PublishedWeights

USUAL = "facebook/dinov2-small"
WIDTH, DEPTH, HEADS, PATCH = 384, 12, 6, 14
PUBLISHED_SIDE = 37
"""Patches along a side of the pictures that the published positions are for."""
PUBLISHED_NAMES = {
    "norm1": "norm1",
    "query": "attention.attention.query",
    "key": "attention.attention.key",
    "value": "attention.attention.value",
    "merge": "attention.output.dense",
    "scale1": "layer_scale1.lambda1",
    "norm2": "norm2",
    "expand": "mlp.fc1",
    "contract": "mlp.fc2",
    "scale2": "layer_scale2.lambda1",
}
"""Of the parts of a block."""


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(WIDTH, eps=1e-6) for _ in range(2))
        self.query, self.key, self.value, self.merge = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.expand, self.contract = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.scale1, self.scale2 = (nn.Parameter(torch.ones(WIDTH)) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.scale1 * self._attend(self.norm1(tokens))
        hidden = functional.gelu(self.expand(self.norm2(tokens)))
        return tokens + self.scale2 * self.contract(hidden)

    def _attend(self, tokens: Tensor) -> Tensor:
        query, key, value = (
            part(tokens).view(-1, tokens.shape[1], HEADS, WIDTH // HEADS).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        heads = functional.scaled_dot_product_attention(query, key, value)
        return self.merge(heads.transpose(1, 2).flatten(2))


class DinoV2(nn.Module):
    rate_scale = 0.003

    def __init__(self, shape: tuple[int, int, int]) -> None:
        super().__init__()
        height, width, channels = shape
        rows, columns = self.sides = max(round(height / PATCH), 2), max(round(width / PATCH), 2)
        self.colours = ImageNetColours(channels)
        self.patches = nn.Conv2d(self.colours.channels, WIDTH, PATCH, stride=PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.positions = nn.Parameter(torch.zeros(1, rows * columns, WIDTH))
        self.blocks = nn.Sequential(*(Block() for _ in range(DEPTH)))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)
        self.grid = Grid(WIDTH, self.sides, most=3)
        self.size = self.grid.size

    def forward(self, pictures: Tensor) -> Tensor:
        return self.grid(self.feature_map(pictures))

    def feature_map(self, pictures: Tensor) -> Tensor:
        """(batch, 384, rows, columns), of the pictures stretched to whole patches."""
        pixels = [side * PATCH for side in self.sides]
        stretched = functional.interpolate(pictures, pixels, mode="bilinear")
        patches = _tokens(self.patches(self.colours(stretched))) + self.positions
        tokens = torch.cat([self.class_token.expand(patches.shape[0], -1, -1), patches], dim=1)
        return _map(self.norm(self.blocks(tokens)[:, 1:]), self.sides)

    def load_pretrained(self, source: str | None) -> None:
        weights = PublishedWeights(source, USUAL)
        patches = "embeddings.patch_embeddings.projection"
        kernels = weights.take(f"{patches}.weight", WIDTH, 3, PATCH, PATCH)
        positions = weights.take("embeddings.position_embeddings", 1, 1 + PUBLISHED_SIDE**2, WIDTH)
        # Our pictures have one size, so positions are resampled here and not in every pass.
        published = _map(positions[:, 1:], (PUBLISHED_SIDE, PUBLISHED_SIDE))
        state = {
            "patches.weight": self.colours.widen(kernels),
            "patches.bias": weights.take(f"{patches}.bias", WIDTH),
            "class_token": weights.take("embeddings.cls_token", 1, 1, WIDTH) + positions[:, :1],
            "positions": _tokens(functional.interpolate(published, self.sides, mode="bicubic")),
            "norm.weight": weights.take("layernorm.weight", WIDTH),
            "norm.bias": weights.take("layernorm.bias", WIDTH),
        }
        for name, parameter in self.blocks.named_parameters(prefix="blocks"):
            state[name] = weights.take(_published_name(name), *parameter.shape)
        weights.require_all_taken(unneeded=r"mask_token$")
        self.load_state_dict(state)


def _published_name(name: str) -> str:
    _, block, part, *kind = name.split(".")
    return ".".join(["encoder.layer", block, PUBLISHED_NAMES[part], *kind])


def _tokens(maps: Tensor) -> Tensor:
    return maps.flatten(2).transpose(1, 2)


def _map(tokens: Tensor, sides: tuple[int, int]) -> Tensor:
    # With `unflatten`, an ONNX model would claim the batch size that it was traced with.
    return tokens.transpose(1, 2).reshape(-1, WIDTH, *sides)
