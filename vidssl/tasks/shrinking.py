"""How large pictures became the small ones: a separable filter, fitted from the references."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.frames import filter_along, pool

# The filter reaches this many small pixels past its own on each side.
REACH = 2
SAMPLES = 6000


def shrink(large: Tensor, taps: Sequence[Sequence[float]]) -> Tensor:
    """`taps` is the vertical filter, then the horizontal one."""
    down, across = taps
    scale = len(down) // (2 * REACH + 1)
    padded = F.pad(large, (REACH * scale,) * 4, mode="replicate")
    return filter_along(filter_along(padded, -2, down, scale), -1, across, scale)


def fit_taps(pairs: Iterable[tuple[Tensor, Tensor, Tensor]], scale: int) -> Tensor:
    """Least squares from (large, small, mask) triples, one axis at a time, leaning towards a plain average."""
    length = (2 * REACH + 1) * scale
    patches, wanted = [], []
    for large, small, mask in pairs:
        valid = pool(mask, scale).flatten().cpu().gt(0.999).nonzero()[:, 0]
        chosen = valid[:: max(len(valid) // SAMPLES, 1)].to(large.device)
        rows, columns = chosen // small.shape[-1], chosen % small.shape[-1]
        padded = F.pad(large.mean(1), (REACH * scale,) * 4, mode="replicate")[0]
        patches.append(padded.unfold(0, length, scale).unfold(1, length, scale)[rows, columns].cpu())
        wanted.append(small.mean(1)[0, rows, columns].cpu())
    terms, targets = torch.cat(patches), torch.cat(wanted)
    level = terms.mean((1, 2))
    terms, targets = terms - level[:, None, None], (targets - level).double()
    average = F.pad(torch.full((scale,), 1 / scale, dtype=torch.float64), (REACH * scale,) * 2)
    # The first term holds the taps' sum at 1.
    stiffness = 1e3 + 1e-2 * torch.eye(length, dtype=torch.float64)
    taps = [average, average]
    for axis in (0, 1) * 3:
        lines = (terms.transpose(1, 2) if axis else terms) @ taps[1 - axis].float()
        lines = lines.double()
        taps[axis] = torch.linalg.solve(lines.T @ lines + stiffness, lines.T @ targets + stiffness @ average)
    return torch.stack([axis / axis.sum() for axis in taps]).float()
