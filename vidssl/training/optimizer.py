"""Orthogonalised momentum (Muon) for the convolutions and Adam for the rest; or the papers' Adam or SGD for all."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from vidssl.devices import mixed_precision
from vidssl.training.checkpoints import State

MOMENTUM = 0.9
# `map`, or its like on threads.
Spread = Callable[..., Iterable[Any]]


class Optimizer:
    """torch's own Muon takes only matrices, one at a time, and always in bfloat16, which most CPUs emulate."""

    def __init__(self, net: nn.Module, kind: str = "muon", weight_decay: float = 0) -> None:
        def is_kernel(weight: Tensor) -> bool:
            return kind == "muon" and weight.ndim == 4 and min(weight.shape[:2]) > 1

        kernels = sorted(filter(is_kernel, net.parameters()), key=lambda weight: weight.shape)
        self._groups = [list(group) for _, group in groupby(kernels, lambda weight: weight.shape)]
        self._momenta = [group[0].new_zeros(len(group), len(group[0]), group[0][0].numel()) for group in self._groups]
        self._others = [weight for weight in net.parameters() if not is_kernel(weight)]
        self._plain = (
            torch.optim.SGD(self._others, momentum=MOMENTUM, nesterov=True, weight_decay=weight_decay)
            if kind == "sgd"
            else torch.optim.Adam(self._others, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True)
        )

    def step(self, gradients: Mapping[Tensor, Tensor], learning_rate: float, spread: Spread = map) -> None:
        for weight in self._others:
            weight.grad = torch.empty_like(weight).copy_(gradients[weight])  # Fused Adam wants the weight's layout.
        self._plain.param_groups[0]["lr"] = learning_rate
        self._plain.step()
        list(spread(partial(_step_kernels, gradients, learning_rate), self._groups, self._momenta))

    def state_dict(self) -> State:
        return {"momenta": self._momenta, "plain": self._plain.state_dict()}

    def load_state_dict(self, state: State) -> None:
        for momentum, saved in zip(self._momenta, state["momenta"], strict=True):
            momentum.copy_(saved)
        self._plain.load_state_dict(state["plain"])


@torch.no_grad()
def _step_kernels(
    gradients: Mapping[Tensor, Tensor], learning_rate: float, group: Sequence[Tensor], momentum: Tensor
) -> None:
    gradient = torch.stack([gradients[weight].movedim(1, -1) for weight in group])
    momentum.lerp_(gradient.flatten(2), 1 - MOMENTUM)
    direction = _orthogonalised(gradient.flatten(2).lerp(momentum, MOMENTUM)).view(gradient.shape)
    # Sized like an Adam step, so that one learning rate serves both.
    size = 0.3 * max(momentum.shape[1:]) ** 0.5
    torch._foreach_add_(tuple(group), direction.movedim(-1, 2).unbind(), alpha=-learning_rate * size)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Push every singular value towards 1, by Newton-Schulz iteration with Keller Jordan's coefficients."""
    with mixed_precision(matrices.device):
        matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
        for _ in range(4):
            gram = matrices @ matrices.mT
            matrices = torch.baddbmm(
                matrices, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445
            )
    return matrices.float()
