"""Scoring a film against the truth."""

import math
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from torch import Tensor

from vidssl.errors import VidsslError
from vidssl.frames import pool
from vidssl.jobs.metrics import SSIM_WINDOW, delta_e, error_to_psnr, ssim
from vidssl.media.reading import open_source
from vidssl.media.source import Picture, Source
from vidssl.overlap import in_order, sharing_cores, workers_for
from vidssl.progress import Progress, tracked

FLICKER_BLOCK = 8
BYTES_PER_PIXEL = 100


@dataclass(frozen=True)
class Scores:
    frames: int
    psnr: float
    """In dB, from the mean squared RGB error of the whole film. 100 stands for no error."""
    worst_psnr: float
    worst_frame: int
    """By the truth's numbers."""
    ssim: float
    delta_e: float
    """The mean CIEDE2000 difference."""
    flicker: float
    """How much the error of 8x8 blocks changes from one frame to the next: its RMS, in 8-bit levels."""


def evaluate(
    output: str | Path, truth: str | Path, *, frames: tuple[int, int] | None = None, progress: Progress | None = None
) -> Scores:
    """Compare two videos or sequences, frame by frame. `frames` is the part of the truth that the output holds."""
    progress = progress or Progress()
    made, true = (open_source(Path(path), notice=progress.notice) for path in (output, truth))
    _require_same_size(made, true)
    for source, stage in ((made, "Reading the output"), (true, "Reading the truth")):
        deque(tracked(source.scan((16, 16)), progress, stage, source.estimated_pictures), maxlen=0)
    pictures = _matching_pictures(made, true, frames)

    def compare(pair: tuple[Picture, Picture]) -> tuple[tuple[float, float, float], Tensor]:
        first, second = _as_shown(pair[0], made), _as_shown(pair[1], true)
        error = first - second
        figures = float(error.square().mean()), ssim(first, second), delta_e(first, second)
        return figures, pool(error[None], FLICKER_BLOCK)

    rows: list[tuple[float, float, float]] = []
    changes, earlier = [], None
    pairs = zip(made.read(0, len(made)), true.read(pictures.start, pictures.stop), strict=True)
    workers = workers_for(BYTES_PER_PIXEL * math.prod(true.size))
    with sharing_cores(workers), closing(in_order(compare, pairs, workers)) as results:
        for figures, blocks in tracked(results, progress, "Comparing", len(pictures)):
            rows.append(figures)
            if earlier is not None:
                changes.append(float((blocks - earlier).square().mean()))
            earlier = blocks
    errors, likenesses, differences = zip(*rows, strict=True)
    return Scores(
        frames=len(pictures) // true.pictures_per_frame,
        psnr=error_to_psnr(fmean(errors)),
        worst_psnr=error_to_psnr(max(errors)),
        worst_frame=true.frame_number(pictures[errors.index(max(errors))]),
        ssim=fmean(likenesses),
        delta_e=fmean(differences),
        flicker=255 * fmean(changes or [0]) ** 0.5,
    )


def _as_shown(picture: Picture, source: Source) -> Tensor:
    """No display shows the values outside 0 to 1 that YCbCr can decode to. In floating point they are meant."""
    return picture.rgb if source.storage.floating else picture.rgb.clamp(0, 1)


def _require_same_size(made: Source, true: Source) -> None:
    if made.size != true.size:
        raise VidsslError(
            f"{made.path} is {made.size[0]}x{made.size[1]}, but {true.path} is {true.size[0]}x{true.size[1]}. "
            "Give two films of the same size."
        )
    if min(true.size) < SSIM_WINDOW:
        raise VidsslError(f"{true.path} is too small to score. Give at least {SSIM_WINDOW} pixels each way.")


def _matching_pictures(made: Source, true: Source, frames: tuple[int, int] | None) -> range:
    first, last = true.first_number, true.frame_number(len(true) - 1)
    if frames and not first <= frames[0] <= frames[1] <= last:
        raise VidsslError(f"{true.path} has frames {first}-{last}. Keep --frames within them.")
    first, last = frames or (first, last)
    pictures = range(true.picture_index(first), true.picture_index(last + 1))
    if len(made) == len(pictures):
        return pictures
    if made.pictures_per_frame != true.pictures_per_frame:
        raise VidsslError(f"Only one of {made.path} and {true.path} is interlaced. Give two that are scanned alike.")
    raise VidsslError(
        f"{made.path} has {len(made) // made.pictures_per_frame} frames, against {last + 1 - first} of {true.path}. "
        "Give two films of the same length, or name the truth's frames with --frames."
    )
