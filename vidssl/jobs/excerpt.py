"""A few small pictures of a film, set up as a run would set up the whole."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from vidssl.analysis.index import index_source
from vidssl.analysis.references import Reference, ReferencePair
from vidssl.frames import Size, resize
from vidssl.media.pictures import Picture
from vidssl.media.samples import to_thumbnail
from vidssl.media.source import Source
from vidssl.progress import Progress
from vidssl.tasks.footage import Footage, load_pair
from vidssl.tasks.task import Task

PICTURES = 6


class Excerpt(Source):
    """Held in memory: one picture, made grainy and slid along, so that even a blank film gives tracking work."""

    def __init__(self, film: Source, size: Size) -> None:
        self.path, self.size, self.rate, self.pixel_aspect = film.path, size, film.rate, film.pixel_aspect
        self.first_number, self.pictures_per_frame, self.estimated_pictures = 0, 1, PICTURES
        self.luma_weights, self.timecode = None, None
        middle = len(film) // 2
        rgb = resize(next(film.read(middle, middle + 1)).rgb[None], size)[0]
        noise = 0.02 * torch.rand(rgb.shape, generator=torch.Generator().manual_seed(0))
        self._pictures = [Picture(index, (rgb + noise).roll(2 * index, -1)) for index in range(PICTURES)]

    def scan(self, size: Size) -> Iterator[NDArray[np.uint8]]:
        return (to_thumbnail(resize(picture.rgb[None], size)[0]) for picture in self._pictures)

    def __len__(self) -> int:
        return PICTURES

    def read(self, start: int, stop: int) -> Iterator[Picture]:
        return iter(self._pictures[start:stop])


def excerpt_footage(film: Source, task: Task, work: Path) -> Footage:
    """At the task's size. The first and the last picture stand in as their own references."""
    source = Excerpt(film, task.brief.size)
    index = index_source(source, work, Progress())
    index.repeats[:] = False
    references = []
    for at in (0, PICTURES - 1):
        rgb = next(source.read(at, at + 1)).rgb
        target, stored, scale = resize(rgb[None], task.answer_size)[0], work / f"reference-{at}", task.brief.scale
        ReferencePair(rgb, target, torch.ones_like(target[:1])).save(stored)
        references.append(Reference(film.path, at, index.shot_of(at), 1, scale, scale, 1, True, stored, source))
    task.fit(load_pair(reference, task) for reference in references)
    return Footage(source, index, references, task, work)
