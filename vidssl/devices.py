"""Where tensors live, and at what precision networks run."""

import torch

from vidssl.errors import VidsslError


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
