"""Train the shipped weights of one task on procedural clips, whose every frame has a true answer.

apt-get install lomiri-wallpapers-16.04 lomiri-wallpapers-20.04
python warm_start/train.py denoise
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
import torch
from damage import DAMAGE, compressed
from rich.progress import track
from safetensors.torch import save_file
from scenes import load_photographs, make_clip

from vidssl.analysis.flow import Plane
from vidssl.analysis.shots import Shot
from vidssl.devices import choose_device
from vidssl.media.pictures import Picture
from vidssl.networks.base import Assembly
from vidssl.networks.models import build_network, shipped_weights
from vidssl.tasks.catalogue import TASKS
from vidssl.tasks.footage import Footage, load_pair
from vidssl.tasks.task import Brief, Task
from vidssl.training.learner import Learner
from vidssl.training.tiles import TilePool, label_picture

COARSE_SIZE = 108, 84
PICTURES_PER_CLIP = 4
TILES_PER_PICTURE = 7
TILE = 32
WEIGHTS = Path(__file__).parents[1] / "vidssl" / "networks" / "weights"


def _to_tensor(frame: Plane) -> torch.Tensor:
    return torch.from_numpy(frame).permute(2, 0, 1).contiguous() / 255


@dataclass
class Clip:
    """As much of a source as `Footage` uses."""

    frames: Plane
    pictures_per_frame = 1

    def __len__(self) -> int:
        return len(self.frames)

    def read(self, start: int, stop: int) -> Iterator[Picture]:
        return (Picture(index, _to_tensor(self.frames[index])) for index in range(start, stop))


def _reference(damaged: Plane, clean: Plane, picture: int) -> SimpleNamespace:
    target = _to_tensor(clean[picture])
    pair = SimpleNamespace(source=_to_tensor(damaged[picture]), target=target, mask=torch.ones_like(target[:1]))
    return SimpleNamespace(picture=picture, shot=0, load=lambda: pair)


def add_clip(pool: TilePool, kind: type[Task], photographs: list[Plane], seed: int) -> None:
    """Run a clip through the product's own tracking, so that its guides go wrong as real ones do."""
    rng, cutting = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    length = int(rng.integers(10, 28))
    clean = make_clip(rng, photographs, tuple(side * kind.layout.stride for side in COARSE_SIZE), length)
    if rng.random() < 0.5:
        clean = compressed(clean, rng.uniform(10, 20))  # Real references have mostly been through a codec too.
    damaged = DAMAGE[kind.name](rng, clean)
    task = kind(Brief(pool.tiles.fine.device, damaged.shape[2:0:-1], clean.shape[1] // damaged.shape[1]))
    references = [_reference(damaged, clean, picture) for picture in (0, length - 1)]
    task.fit(load_pair(reference, task) for reference in references)
    index = SimpleNamespace(
        shots=[Shot(0, length)], shot_of=lambda picture: 0, repeats=np.zeros(length, bool), levels=np.ones(length)
    )
    with tempfile.TemporaryDirectory() as work:
        footage = Footage(Clip(damaged), index, references, task, Path(work))
        for moment in footage.moments(0, sorted(rng.choice(length, PICTURES_PER_CLIP, replace=False).tolist())):
            # These clips are short and fast; the same wear takes longer in real footage.
            slowness = rng.uniform(1, 3)
            guides = [
                replace(guide, distance=guide.distance * slowness) if guide and rng.random() < kept else None
                for guide, kept in zip(moment.guides, rng.permutation([0.6, 0.6 if kind.reach else 2]), strict=True)
            ]
            guess, evidence = task.evidence(replace(moment, guides=tuple(guides)))
            truth = load_pair(_reference(damaged, clean, moment.picture.index), task)
            truth = replace(truth, picture=references[0].picture)
            answer = task.anchor(truth).answer
            pool.cut(label_picture(evidence, answer - guess), TILES_PER_PICTURE, cutting)


def fit(net: Assembly, pool: TilePool, steps: int, batch: int, learning_rate: float, seed: int) -> Assembly:
    learner, rng = Learner(net, steps, learning_rate), torch.Generator().manual_seed(seed)
    for step in track(range(steps), "Training"):
        learner.step(pool.draw(batch, rng).turned(step % 8))
    return learner.average


@click.command(help=__doc__)
@click.argument("task", type=click.Choice(list(TASKS)))
@click.option("--photos", type=click.Path(exists=True, path_type=Path), default="/usr/share/backgrounds")
@click.option("--clips", default=300)
@click.option("--steps", default=6000)
@click.option("--batch", default=16)
@click.option("--learning-rate", default=0.002)
@click.option("--seed", default=0, help="Also the number of the first clip.")
@click.option("--resume", is_flag=True, help="Go on from the shipped weights.")
@click.option("--device", default="auto")
def main(
    task: str,
    photos: Path,
    clips: int,
    steps: int,
    batch: int,
    learning_rate: float,
    seed: int,
    resume: bool,
    device: str,
) -> None:
    kind, file, photographs = TASKS[task], WEIGHTS / f"{task}.safetensors", load_photographs(photos)
    torch.manual_seed(seed)
    chosen = choose_device(device)
    net = build_network(replace(kind.layout, painter_widths=()), shipped_weights(task) if resume else None, chosen)
    pool = TilePool(net.mixer, TILE, clips * PICTURES_PER_CLIP * TILES_PER_PICTURE, chosen, 2**40)
    for clip in track(range(seed, seed + clips), "Making clips"):
        add_clip(pool, kind, photographs, clip)
    net = fit(net, pool, steps, batch, learning_rate, seed)
    save_file({name: weight.half().contiguous().cpu() for name, weight in net.mixer.state_dict().items()}, file)


if __name__ == "__main__":
    main()
