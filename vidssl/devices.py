"""Where tensors live, and at what precision networks run."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidssl.errors import VidsslError

CPU = torch.device("cpu")


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA, then MPS, then the CPU."""
    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    usable = [kind for kind, count in present.items() if count]
    if name == "auto":
        return torch.device(usable[0])
    kind, _, number = name.partition(":")
    if not (number or "0").isdecimal() or int(number or 0) >= present.get(kind, 0):
        raise VidsslError(f"There is no device '{name}' here. Use --device auto, or one of: {', '.join(usable)}.")
    return torch.device(kind, int(number)) if number else torch.device(kind)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. It has float32's range, so it cannot overflow as float16 does."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())


def prefers_float16(device: torch.device) -> bool:
    """Whether that is its only quick type."""
    older_cuda = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return older_cuda or device.type == "mps"


def upload(planes: Sequence[NDArray[Any]], device: torch.device) -> Tensor:
    """Stacked, as float32. They cross in their own type, from pinned memory, while the caller goes on."""
    dtype = torch.from_numpy(np.empty(0, planes[0].dtype)).dtype
    staged = torch.empty(len(planes), *planes[0].shape, dtype=dtype, pin_memory=device.type == "cuda")
    np.stack(planes, out=staged.numpy())
    return staged.to(device, non_blocking=device.type == "cuda").float()


@lru_cache(maxsize=256)
def constant(values: float | tuple[Any, ...], device: torch.device) -> Tensor:
    """Shared, so not to be changed. Making it anew would wait for all that a GPU has yet to do."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=torch.float32, device=device)
