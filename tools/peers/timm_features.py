"""Saves the last two feature maps of timm's own model. Arguments: its name, pictures, a file."""

import sys

import timm
import torch
from safetensors.torch import load_file, save_file
from torchvision.transforms.functional import normalize


@torch.no_grad()
def features(name: str, pictures: torch.Tensor) -> dict[str, torch.Tensor]:
    model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    colours = normalize(pictures, model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    third, last = model.forward_intermediates(colours, indices=2, intermediates_only=True)
    return {"third": third, "last": last}


if __name__ == "__main__":
    save_file(features(sys.argv[1], load_file(sys.argv[2])["pictures"]), sys.argv[3])
