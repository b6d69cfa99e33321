"""Training on one film: the references first, then pseudo-labels and TCR beside them."""

from collections.abc import Callable

import torch

from vidssl.networks.guided import GuidedNet
from vidssl.progress import Progress, tracked
from vidssl.settings import Settings
from vidssl.tasks.footage import Footage
from vidssl.training.examples import Examples
from vidssl.training.learner import Learner
from vidssl.training.tcr import consistency_tiles, random_transform
from vidssl.training.tiles import TilePool, Tiles, join_tiles

Curves = dict[str, list[tuple[int, float]]]
CURVE_POINTS = 60


def train(
    net: GuidedNet,
    footage: Footage,
    settings: Settings,
    steps: int,
    progress: Progress,
    on_warm: Callable[[GuidedNet], None] = lambda net: None,
) -> tuple[GuidedNet, Curves]:
    """The trained network's running average, and the error of each loss term as training went on."""
    rng = torch.Generator().manual_seed(settings.seed)
    examples = Examples(footage, settings, rng, progress)
    counts = _tiles_per_term(settings)
    warm_up, rounds = int(settings.pseudo.warm_up * steps), settings.pseudo.rounds
    refreshes = {warm_up + (steps - warm_up) * done // rounds for done in range(rounds)}
    labelled = examples.labelled(steps * settings.batch // 2)
    unlabelled: TilePool | None = None
    learner = Learner(net, steps, settings.learning_rate)
    weight_of = {"references": 1.0, "pseudo-labels": settings.pseudo.weight, "TCR": settings.tcr.weight}
    device = footage.task.brief.device
    weights = torch.tensor([weight_of[term] for term, count in counts.items() for _ in range(count)], device=device)
    record: list[tuple[int, str, torch.Tensor]] = []

    for step in tracked(range(steps), progress, "Training", steps):
        if step == warm_up:
            on_warm(learner.average)
        if step in refreshes and len(counts) > 1:
            draws = (steps - warm_up) * (settings.batch - counts["references"]) // rounds
            del unlabelled  # Before its successor takes as much memory.
            unlabelled = examples.unlabelled(draws, learner.average if settings.uses("pseudo") else None)
        terms: dict[str, Tiles] = {
            "references": labelled.draw(counts["references"] if unlabelled else settings.batch, rng)
        }
        if unlabelled and "pseudo-labels" in counts:
            terms["pseudo-labels"] = unlabelled.draw(counts["pseudo-labels"], rng)
        if unlabelled and "TCR" in counts:
            transform = random_transform(counts["TCR"], examples.side, settings.tcr, rng, device)
            terms["TCR"] = consistency_tiles(
                learner.averaged_offset, unlabelled.draw(counts["TCR"], rng).evidence, transform
            )
        way = 0 if settings.method == "supervised" else int(torch.randint(8, (), generator=rng))
        errors = learner.step(
            join_tiles(list(terms.values())).turned(way), weights if unlabelled else torch.ones_like(weights)
        )
        parts = errors.split([len(tiles.fine) for tiles in terms.values()])
        record += [(step, term, part.mean()) for term, part in zip(terms, parts, strict=True)]
    return learner.average, _curves(record, steps)


def _tiles_per_term(settings: Settings) -> dict[str, int]:
    counts = {"references": settings.batch}
    for term, used, share in (
        ("pseudo-labels", settings.uses("pseudo"), settings.pseudo.share),
        ("TCR", settings.uses("tcr"), settings.tcr.share),
    ):
        if used:
            counts[term] = max(min(int(share * settings.batch), settings.batch - 2), 1)
            counts["references"] -= counts[term]
    return counts


def _curves(record: list[tuple[int, str, torch.Tensor]], steps: int) -> Curves:
    """Errors are read back from the device only here, so that no step waits for it."""
    stretch = max(steps // CURVE_POINTS, 1)
    sums: dict[str, dict[int, list[float]]] = {}
    for (step, term, _), error in zip(record, torch.stack([error for *_, error in record]).tolist(), strict=True):
        sums.setdefault(term, {}).setdefault(step - step % stretch, []).append(error)
    return {
        term: [(step, sum(errors) / len(errors)) for step, errors in points.items()] for term, points in sums.items()
    }
