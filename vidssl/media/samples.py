"""Between stored samples and float tensors."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidssl.devices import CPU, upload

_HALF_MAX = 65504.0


def to_tensor(planes: list[NDArray[Any]], scale: float = 1, offset: float = 0, device: torch.device = CPU) -> Tensor:
    """(len(planes), H, W) float32 of (sample − offset) / scale. Stored NaN becomes 0, and infinity finite."""
    values = upload(planes, device)
    if planes[0].dtype.kind == "f":
        values.nan_to_num_(0, _HALF_MAX, -_HALF_MAX)
    if offset:
        values.sub_(offset)
    return values if scale == 1 else values.div_(scale)


def to_integers(values: Tensor, depth: int, scale: float, offset: float = 0) -> NDArray[Any]:
    """Round value × scale + offset to `depth` bits on the tensor's device, and only then copy it."""
    codes = (values * scale).add_(offset + 0.5).clamp_(0, 2**depth - 1)
    if depth == 8:
        # Narrowing in two steps is vectorised; float to uint8 is not.
        return codes.to(torch.int16).to(torch.uint8).cpu().numpy()
    return codes.to(torch.int32).to(torch.int16).cpu().numpy().view(np.uint16)


def to_floats(values: Tensor, depth: int) -> NDArray[Any]:
    """Half or single floats. What would overflow stays finite."""
    dtype = torch.float16 if depth == 16 else torch.float32
    largest = torch.finfo(dtype).max
    return values.clamp(-largest, largest).to(dtype).cpu().numpy()


def to_thumbnail(rgb: Tensor) -> NDArray[np.uint8]:
    """(h, w, 3)."""
    return np.ascontiguousarray(to_integers(rgb, 8, 255).transpose(1, 2, 0))
