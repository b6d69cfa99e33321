"""Training on one film: the references first, then pseudo-labels and TCR beside them."""

from collections.abc import Callable
from functools import partial

import torch

from vidssl.networks.guided import GuidedNet
from vidssl.progress import Progress, tracked
from vidssl.settings import Settings
from vidssl.tasks.footage import Footage
from vidssl.training.examples import Examples
from vidssl.training.learner import Learner
from vidssl.training.tcr import consistency_tiles, random_transform
from vidssl.training.tiles import Supply, Tiles, join_tiles

Curves = dict[str, list[tuple[int, float]]]
CURVE_POINTS = 60
REFERENCES, PSEUDO_LABELS, TCR = "references", "pseudo-labels", "TCR"


def train(
    net: GuidedNet,
    footage: Footage,
    pictures: range,
    settings: Settings,
    steps: int,
    progress: Progress,
    on_first_look: Callable[[GuidedNet], None] = lambda net: None,
) -> tuple[GuidedNet, Curves]:
    """The trained network's running average, and the error of each loss term as training went on."""
    rng = torch.Generator().manual_seed(settings.seed)
    examples = Examples(footage, pictures, settings, rng, progress)
    counts = _tiles_per_term(settings)
    warm_up = int(settings.pseudo.warm_up * steps) if len(counts) > 1 else steps
    learner, device = Learner(net, steps, settings.learning_rate), footage.task.brief.device
    labelled = Supply(examples.labelled, warm_up * settings.batch + (steps - warm_up) * counts[REFERENCES], rng)
    unlabelled = Supply(
        partial(examples.unlabelled, teacher=learner.average if settings.uses("pseudo") else None),
        (steps - warm_up) * (settings.batch - counts[REFERENCES]),
        rng,
        settings.pseudo.rounds,
    )

    def draw(term: str, count: int) -> Tiles:
        tiles = (labelled if term == REFERENCES else unlabelled).draw(count)
        if term != TCR:
            return tiles
        transform = random_transform(count, examples.side, settings.tcr, settings.orientations, rng, device)
        return consistency_tiles(learner.averaged_offset, tiles.evidence, transform)

    weight_of = {REFERENCES: 1.0, PSEUDO_LABELS: settings.pseudo.weight, TCR: settings.tcr.weight}
    weights = torch.tensor([weight_of[term] for term, count in counts.items() for _ in range(count)], device=device)
    record: list[tuple[int, str, torch.Tensor]] = []
    for step in tracked(range(steps), progress, "Training", steps):
        if step == steps // 4:
            on_first_look(learner.average)
        terms = counts if step >= warm_up else {REFERENCES: settings.batch}
        way = 0 if settings.method == "supervised" else int(torch.randint(settings.orientations, (), generator=rng))
        batch = join_tiles([draw(term, count) for term, count in terms.items()]).turned(way)
        errors = learner.step(batch, weights if step >= warm_up else 1.0).split(list(terms.values()))
        record += [(step, term, part.mean()) for term, part in zip(terms, errors, strict=True)]
    return learner.average, _curves(record, steps)


def _tiles_per_term(settings: Settings) -> dict[str, int]:
    counts = {REFERENCES: settings.batch}
    for term, used, share in (
        (PSEUDO_LABELS, settings.uses("pseudo"), settings.pseudo.share),
        (TCR, settings.uses("tcr"), settings.tcr.share),
    ):
        if used:
            counts[term] = max(min(int(share * settings.batch), settings.batch - 2), 1)
            counts[REFERENCES] -= counts[term]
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
