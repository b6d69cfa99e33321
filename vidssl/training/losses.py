"""How far each tile's answer is from its label."""

from functools import cached_property

from torch import Tensor
from torch.nn import functional as F

from vidssl.devices import mixed_precision
from vidssl.networks.base import Network
from vidssl.networks.perceptual import VggFeatures
from vidssl.settings import Settings
from vidssl.tasks.task import Task
from vidssl.training.tiles import Tiles

SSIM_WINDOW = 11
# Features leave colour and brightness loose, so the perceptual loss is the squared error plus this much of theirs.
FEATURE_WEIGHT = 0.006


def loss_name(settings: Settings, student: Network) -> str:
    return student.loss if settings.loss == "own" else settings.loss


def needs_pictures(settings: Settings, student: Network) -> bool:
    """Whether tiles must hold what makes an RGB picture of an offset."""
    return settings.method == "adversarial" or loss_name(settings, student) in ("l1+ssim", "perceptual")


def similarity(first: Tensor, second: Tensor) -> Tensor:
    """(N,): SSIM, with gradients and on any device."""
    from kornia.metrics import ssim  # It is slow to load.

    return ssim(first, second, min(SSIM_WINDOW, 2 * min(first.shape[2:]) - 1)).mean((1, 2, 3))


class PlainLoss:
    """The papers' losses, which trust every label alike."""

    def __init__(self, name: str, task: Task, perceptual_model: str) -> None:
        self._name, self._task, self._perceptual_model = name, task, perceptual_model

    def __call__(self, offset: Tensor, tiles: Tiles) -> Tensor:
        """(N,): the mean over the part of each tile where its label holds."""
        valid = F.interpolate(tiles.terms[:, :1], offset.shape[2:])
        missed = (offset - tiles.label) * valid
        loss = (missed.abs() if self._name.startswith("l1") else missed.square()).mean((1, 2, 3))
        if self._name in ("l1+ssim", "perceptual"):
            wanted = tiles.base + self._task.as_rgb(tiles.label)
            made = wanted + self._task.as_rgb(missed)
            loss = loss + (1 - similarity(made, wanted) if self._name == "l1+ssim" else self._perceived(made, wanted))
        return loss / valid.mean((1, 2, 3)).clamp(min=0.1)

    def _perceived(self, made: Tensor, wanted: Tensor) -> Tensor:
        with mixed_precision(made.device):
            change: Tensor = self._features(made).float() - self._features(wanted)
        return FEATURE_WEIGHT * change.square().mean((1, 2, 3))

    @cached_property
    def _features(self) -> VggFeatures:
        return VggFeatures(self._perceptual_model).to(self._task.brief.device)
