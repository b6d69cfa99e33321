"""The judge: which teacher is nearest the truth in each region, and how near."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import starmap

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidssl.frames import box_blur, pool, power, resize, size_of
from vidssl.networks.evidence import LARGEST_DOUBT
from vidssl.tasks.task import Task
from vidssl.training.teachers import Proposals

# A region is this many coarse pixels across.
REGION = 4
CALIBRATION_STEPS = 150
CALIBRATION_BATCH = 512
MOST_CALIBRATION_REGIONS = 4000


def _by_region(task: Task, energy: Tensor) -> Tensor:
    """The logarithm of a local mean square, of about unit size for a typical error."""
    regions = pool(
        resize(task.coarse(energy) if size_of(energy) == task.answer_size else energy, task.coarse_size), REGION
    )
    return (regions * task.layout.gain**2 + 1e-4).log() / 2 + 2


def describe(task: Task, view: Tensor, proposals: Proposals) -> Tensor:
    """(teachers, features, h, w): what can be told about each proposal without the truth."""
    offsets, layout = proposals.offsets, task.layout
    count, mean = len(offsets), offsets.mean(0)

    def faults(offset: Tensor) -> Iterator[Tensor]:
        answer = proposals.guess + offset
        yield power(task.unexplained(view, answer))
        yield power(offset)
        yield power(offset - mean)
        yield power(offset - offsets[:1])
        yield power(box_blur(answer, 1).sub_(answer))

    features = torch.cat([torch.cat([_by_region(task, each) for each in faults(x)], 1) for x in offsets.split(1)])
    trust = pool(proposals.evidence.coarse[:, : layout.candidates].clamp(min=-6), REGION) / 3
    shared = torch.cat([trust, _by_region(task, proposals.doubt.exp()), features.mean(0, keepdim=True)], 1)
    identity = torch.eye(count, device=view.device)[..., None, None].expand(-1, -1, *features.shape[2:])
    features = torch.cat([features, shared.expand(count, -1, -1, -1)], 1)
    return torch.cat([features, box_blur(features, 1), identity], 1)


class Judge(nn.Module):
    """Scores a proposal's region twice: its merit against the rival proposals there, and its own error."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(features, 32), nn.SiLU(), nn.Linear(32, 32), nn.SiLU(), nn.Linear(32, 2))

    @torch.no_grad()
    def verdict(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each teacher's share of each region, (teachers, 1, h, w), and the log error to expect, (1, 1, h, w)."""
        merit, error = self.layers(features.movedim(1, -1)).movedim(-1, 1).split(1, 1)
        shares = merit.softmax(0)
        return shares, (shares * error).sum(0, keepdim=True).clamp(max=LARGEST_DOUBT)


def calibrate_judge(
    task: Task, cases: Iterable[tuple[Tensor, Proposals, Tensor, Tensor]], rng: torch.Generator
) -> Judge:
    """Learn from (view, proposals, true answer, mask) at the references.

    The merits are trained by contrast: proposals for one region compete, and the loss is the true error of
    the mix that they win. That needs only the products of the proposals' errors, not their pixels.
    """
    regions = starmap(partial(_known_regions, task, rng), cases)
    features, products = map(torch.cat, zip(*regions, strict=True))
    judge = Judge(features.shape[-1]).to(features.device)
    optimizer = torch.optim.Adam(judge.parameters(), fused=True)
    for step in range(CALIBRATION_STEPS):
        optimizer.param_groups[0]["lr"] = 0.02 * (1 - step / CALIBRATION_STEPS)
        batch = torch.randint(len(features), (CALIBRATION_BATCH,), generator=rng).to(features.device)
        merit, error = judge.layers(features[batch]).unbind(-1)
        shares = merit.softmax(1)
        mixed = torch.einsum("ni,nij,nj->n", shares, products[batch], shares)
        true_error = (products[batch].diagonal(dim1=1, dim2=2) + 1e-4).log()
        loss = (mixed + 1e-4).log().mean() + 0.1 * F.smooth_l1_loss(error, true_error)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return judge


def _known_regions(
    task: Task, rng: torch.Generator, view: Tensor, proposals: Proposals, truth: Tensor, mask: Tensor
) -> tuple[Tensor, Tensor]:
    """For some regions where the truth holds: (n, teachers, features), and the errors' (n, teachers, teachers)."""
    described = describe(task, view, proposals)
    errors = (proposals.offsets + (proposals.guess - truth)).mul_(task.layout.gain)
    products = torch.stack(
        [pool(task.coarse(torch.stack([(one * other).mean(0) for other in errors])), REGION) for one in errors]
    )
    valid = pool(task.coarse(mask), REGION).flatten()
    chosen = (valid + torch.rand(len(valid), generator=rng).to(valid) / 10).argsort(descending=True)
    chosen = chosen[: min(int(valid.gt(0.9).sum()) + 1, MOST_CALIBRATION_REGIONS)]
    return described.flatten(2).permute(2, 0, 1)[chosen], products.flatten(2).permute(2, 0, 1)[chosen]
