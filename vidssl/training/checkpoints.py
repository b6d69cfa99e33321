"""Training's state on disk, so that a run that is stopped goes on as if it had not been."""

import io
import time
from pathlib import Path
from typing import Any

import torch

from vidssl.media.staging import replace_whole

SECONDS_BETWEEN_CHECKPOINTS = 10.0

State = dict[str, Any]
"""Tensors and plain values."""


class Checkpoint:
    """One file, replaced as training goes on. `scratch` is a folder on the same disk."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self._path, self._scratch = path, scratch
        self._saved_at = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= SECONDS_BETWEEN_CHECKPOINTS

    def load(self) -> State | None:
        return torch.load(self._path, "cpu", weights_only=True) if self._path.exists() else None

    def save(self, state: State) -> None:
        content = io.BytesIO()
        torch.save(state, content)
        replace_whole(self._path, content.getvalue(), self._scratch)
        self._saved_at = time.monotonic()

    def part(self, number: int) -> "Checkpoint":
        """For a training that comes before this one."""
        return Checkpoint(self._path.with_name(f"{self._path.name}.{number}"), self._scratch)

    def remove(self) -> None:
        for file in (self._path, *self._path.parent.glob(f"{self._path.name}.*")):
            file.unlink(missing_ok=True)


class Dice:
    """Training's own generator, and torch's, from which new layers draw their weights."""

    def __init__(self, rng: torch.Generator) -> None:
        self._rng = rng

    def state_dict(self) -> State:
        return {"own": self._rng.get_state(), "torch": torch.get_rng_state()}

    def load_state_dict(self, state: State) -> None:
        self._rng.set_state(state["own"])
        torch.set_rng_state(state["torch"])
