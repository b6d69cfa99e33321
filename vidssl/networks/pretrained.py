"""A user's own pretrained picture model, of any architecture that spandrel knows."""

from pathlib import Path

import torch
from torch import Tensor

from vidssl.errors import VidsslError
from vidssl.frames import size_of

# Not .pt, which spandrel would load as a TorchScript program.
SUFFIXES = ".pth", ".safetensors"
# In the input's pixels. Such models are large, and are run in overlapping tiles to bound their memory.
TILE, OVERLAP = 256, 24


class Pretrained:
    def __init__(self, path: Path, device: torch.device) -> None:
        if not path.is_file() or path.suffix.lower() not in SUFFIXES:
            raise VidsslError(f"{path} is no teacher. Give --teacher a {' or '.join(SUFFIXES)} file.")
        try:
            import spandrel
        except ImportError as error:
            raise VidsslError(
                "--teacher needs spandrel. Install vidssl with its extra: pip install '.[teacher]'."
            ) from error
        except RuntimeError as error:
            raise VidsslError(
                f"spandrel does not start ({error}). Install torchvision from the same index as your torch."
            ) from error
        try:
            model = spandrel.ModelLoader(device).load_from_file(path)
        except Exception as error:  # Each of its architectures fails in a way of its own.
            raise VidsslError(f"spandrel cannot load {path}. Give a model of an architecture that it lists.") from error
        channels = {model.input_channels, model.output_channels}
        if not isinstance(model, spandrel.ImageModelDescriptor) or channels - {1, 3}:
            raise VidsslError(f"{path} does not turn one grey or RGB picture into another. Give a model that does.")
        self._model = model.eval()
        self.scale: int = model.scale

    def __call__(self, picture: Tensor) -> Tensor:
        """RGB, `scale` times as large, from one grey or RGB picture."""
        width, height = size_of(picture)
        rows = [
            torch.cat([self._tile(picture, left, top) for left in range(0, width, TILE)], 3)
            for top in range(0, height, TILE)
        ]
        return torch.cat(rows, 2).expand(-1, 3, -1, -1)

    def _tile(self, picture: Tensor, left: int, top: int) -> Tensor:
        x, y, model, scale = max(left - OVERLAP, 0), max(top - OVERLAP, 0), self._model, self.scale
        part = picture[..., y : top + TILE + OVERLAP, x : left + TILE + OVERLAP].clamp(0, 1)
        if model.input_channels == 3:
            made: Tensor = model(part.expand(-1, 3, -1, -1).clone())
        elif model.output_channels == 3:
            made = model(part.mean(1, keepdim=True))
        else:
            made = torch.cat([model(channel) for channel in part.split(1, 1)], 1)
        return made[..., (top - y) * scale :, (left - x) * scale :][..., : TILE * scale, : TILE * scale]
