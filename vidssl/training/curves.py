"""The error of each loss term as training goes on."""

import torch
from torch import Tensor

from vidssl.training.checkpoints import State

Curves = dict[str, list[tuple[int, float]]]
CURVE_POINTS = 60


class ErrorLog:
    """Sums stay on the device until they are asked for, so that no step waits for it."""

    def __init__(self, steps: int) -> None:
        self._stretch = max(steps // CURVE_POINTS, 1)
        self._sums: dict[tuple[str, int], tuple[Tensor, int]] = {}

    def add(self, step: int, term: str, errors: Tensor) -> None:
        point = term, step - step % self._stretch
        total, count = self._sums.get(point) or (torch.tensor(0.0), 0)
        self._sums[point] = total + errors.mean(), count + 1

    def curves(self) -> Curves:
        curves: Curves = {}
        for (term, step), (total, count) in self._sums.items():
            curves.setdefault(term, []).append((step, float(total) / count))
        return curves

    def state_dict(self) -> State:
        return {"sums": self._sums}

    def load_state_dict(self, state: State) -> None:
        self._sums = state["sums"]
