"""Small films with known truth: a textured backdrop that pans, and a disc that crosses it."""

from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import torch
from media_files import make_image

from vidssl.analysis.index import index_source
from vidssl.analysis.placing import place_references
from vidssl.media.reading import open_source
from vidssl.progress import Progress
from vidssl.tasks.catalogue import TASKS
from vidssl.tasks.footage import Footage, load_pair
from vidssl.tasks.task import Brief

CPU = torch.device("cpu")


def texture(size, seed, tint=(0, 0, 0)):
    """(h, w, 3) floats with structure at every scale."""
    random = np.random.default_rng(seed)
    picture = np.full((size[1], size[0], 3), 0.48, np.float32) + np.float32(tint)
    for cell, grey, colour in ((40, 0.1, 0.07), (12, 0.08, 0.03), (4, 0.06, 0), (2, 0.03, 0)):
        shape = size[1] // cell + 2, size[0] // cell + 2
        knots = random.normal(0, grey, (*shape, 1)) + random.normal(0, colour, (*shape, 3))
        picture += cv2.resize(knots.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    return picture.clip(0.03, 0.97)


def shot(count, size=(128, 96), seed=0, tint=(0, 0, 0), pan=1):
    backdrop, disc = texture((size[0] + pan * count, size[1]), seed, tint), texture(size, seed + 100, tint)
    y, x = np.mgrid[: size[1], : size[0]]
    covered = (np.hypot(x - size[0] / 4, y - size[1] / 2) < size[1] / 6)[..., None]
    return np.stack(
        [
            np.where(np.roll(covered, 2 * n, 1), np.roll(disc, 2 * n, 1), backdrop[:, pan * n :][:, : size[0]])
            for n in range(count)
        ]
    )


def degrade(task, frames, scale=2):
    if task == "colorize":
        return np.repeat(frames @ np.float32([[0.2126], [0.7152], [0.0722]]), 3, -1)
    if task == "denoise":
        return frames * 0.4 + np.random.default_rng(1).normal(0, 0.02, frames.shape)
    size = frames.shape[2] // scale, frames.shape[1] // scale
    return np.stack([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames])


def to_bytes(frames):
    return np.rint(np.clip(frames, 0, 1) * 255).astype(np.uint8)


def psnr(frames, truth):
    return -10 * np.log10(np.mean((np.asarray(frames) - truth) ** 2))


def read_frames(path):
    source = open_source(Path(path))
    list(source.scan((16, 12)))
    return np.stack([picture.rgb.permute(1, 2, 0).numpy() for picture in source.read(0, len(source))])


@dataclass
class Film:
    task: str
    input: Path
    refs: Path
    truth: np.ndarray
    degraded: np.ndarray

    def footage(self, **brief):
        source, work = open_source(self.input), self.input.parent / "work"
        index = index_source(source, work, Progress())
        scale = self.truth.shape[1] // self.degraded.shape[1]
        references = place_references(self.refs, source, index, work, Progress(), scale=scale)
        task = TASKS[self.task](Brief(CPU, source.size, scale, **brief))
        task.fit(load_pair(reference, task) for reference in references)
        return Footage(source, index, references, task, work)


def make_film(folder, task, truth=None, refs=(5,), degraded=None):
    """Lossless RGB video, and numbered references."""
    truth = shot(12) if truth is None else truth
    degraded = degrade(task, truth) if degraded is None else degraded
    for frame in refs:
        make_image(folder / "refs" / f"frame_{frame:06d}.png", to_bytes(truth[frame]))
    with av.open(str(folder / "film.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 25, width=degraded.shape[2], height=degraded.shape[1], pix_fmt="bgr0")
        for frame in to_bytes(degraded):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return Film(task, folder / "film.mkv", folder / "refs", truth, degraded)
