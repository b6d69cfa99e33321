"""How one reference's picture was spoilt, and the other references spoilt in the same way."""

from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from vidssl.frames import resize, size_of
from vidssl.tasks.task import Task
from vidssl.training.stills import Labelled, Stills

# Every member learns from these, which are held in memory meanwhile.
KEPT_REFERENCES = 32
# Holds the curve straight through the tones that the picture does not have.
STIFFNESS = (1e-9, 1e-9, 1e-6, 1e-6)


@dataclass(frozen=True)
class Distortion:
    cubics: Tensor
    """(channels, 4): the weights of 1, x, x² and x³."""
    noise: float
    """The deviation of what they leave unexplained."""

    def __call__(self, ideal: Tensor, rng: torch.Generator) -> Tensor:
        curved = (_powers(ideal) * self.cubics[:, None, None]).sum(-1)
        return curved + self.noise * torch.randn(ideal.shape, generator=rng).to(ideal.device)


def fit_distortion(ideal: Tensor, view: Tensor, mask: Tensor) -> Distortion:
    """From the view that a flawless camera would give to the real one. All are batches of one, of one size."""
    terms, wanted = _powers(ideal[0].flatten(1).cpu().double()), view[0].flatten(1).cpu().double()[..., None]
    weights = mask.flatten().cpu().double()[:, None] + 1e-9
    weights /= weights.sum()
    weighted = (terms * weights).mT
    cubics = torch.linalg.solve(weighted @ terms + torch.tensor(STIFFNESS).diag(), weighted @ wanted)
    variance = ((terms @ cubics - wanted).square() * weights).sum() / len(wanted)
    return Distortion(cubics[..., 0].float().to(view.device), float(variance) ** 0.5)


def distorted_sets(stills: Stills, most: int, rng: torch.Generator) -> list[Stills]:
    """For each of some references, all the references with the distortion of that one."""
    task, kept = stills.task, list(stills.some_labelled(max(most, KEPT_REFERENCES), rng))
    count = min(most, len(kept))
    models = (kept[place * len(kept) // count] for place in range(count))
    distortions = [fit_distortion(_ideal(task, x), x.view, resize(x.mask, size_of(x.view))) for x in models]

    def distorted(distortion: Distortion, still: Labelled, seed: int) -> Labelled:
        return still._replace(view=distortion(_ideal(task, still), torch.Generator().manual_seed(seed)))

    return [
        replace(stills, labelled=[partial(distorted, distortion, still, seed) for seed, still in enumerate(kept)])
        for distortion in distortions
    ]


def _ideal(task: Task, still: Labelled) -> Tensor:
    """The answer, degraded only as its task must: shrunk, or made grey, or left clean."""
    return still.view - task.unexplained(still.view, still.answer)


def _powers(values: Tensor) -> Tensor:
    return torch.stack([torch.ones_like(values), values, values**2, values**3], -1)
