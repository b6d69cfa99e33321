"""The features of a pretrained VGG-16, in which a perceptual loss compares pictures."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from vidssl.devices import constant
from vidssl.errors import VidsslError
from vidssl.networks.plain import convolution

WEIGHTS = "model.safetensors"
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class VggFeatures(nn.Module):
    """Up to relu2_2, as Johnson et al. (2016) use it."""

    def __init__(self, source: str) -> None:
        """`source` is a folder, or the name of a model on the Hugging Face hub."""
        super().__init__()
        self.features = nn.Sequential(
            *(convolution(3, 64), nn.ReLU(), convolution(64, 64), nn.ReLU(), nn.MaxPool2d(2)),
            *(convolution(64, 128), nn.ReLU(), convolution(128, 128), nn.ReLU()),
        )
        path = _weights_file(source)
        try:
            with safe_open(path, "pt") as file:
                self.load_state_dict({name: file.get_tensor(name) for name in self.state_dict()})
        except (OSError, SafetensorError, RuntimeError) as error:
            raise VidsslError(
                f"{path} does not hold a VGG-16. Set perceptual_model to one whose weights are named as timm's are."
            ) from error
        self.requires_grad_(False)

    def forward(self, rgb: Tensor) -> Tensor:
        mean, deviation = (constant(each, rgb.device).view(3, 1, 1) for each in (IMAGENET_MEAN, IMAGENET_DEVIATION))
        features: Tensor = self.features(((rgb - mean) / deviation).contiguous(memory_format=torch.channels_last))
        return features


def _weights_file(source: str) -> Path:
    if Path(source).is_dir():
        return Path(source) / WEIGHTS
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise VidsslError(
            f"There is no folder '{source}', and fetching a perceptual model needs huggingface_hub. "
            "Install vidssl with its extra: pip install '.[perceptual]'."
        ) from error
    try:
        return Path(hf_hub_download(source, WEIGHTS))
    except Exception as error:  # Its HTTP client's errors come through as they are.
        raise VidsslError(
            f"'{source}' is no folder, and cannot be fetched from the Hugging Face hub. "
            f"Set perceptual_model to a folder that holds a VGG-16's {WEIGHTS}."
        ) from error
