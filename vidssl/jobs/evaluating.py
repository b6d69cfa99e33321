"""Scoring a film, or photographs, against the truth."""

import math
from collections import deque
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from torch import Tensor

from vidssl.errors import VidsslError
from vidssl.frames import pool
from vidssl.jobs.fsim import fsim
from vidssl.jobs.metrics import SSIM_WINDOW, delta_e, error_to_psnr, ssim
from vidssl.media.photos import list_photos, named, open_photo, pair_by_name
from vidssl.media.pictures import Picture
from vidssl.media.reading import open_source
from vidssl.media.source import Source
from vidssl.overlap import in_order, sharing_cores, workers_for
from vidssl.progress import Progress, tracked
from vidssl.spreading import spread_evenly

FLICKER_BLOCK = 8
BYTES_PER_PIXEL = 100
# FSIM takes several times as long as all the rest, so a film's is that of so many pictures.
FSIM_PICTURES = 12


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
    mean_psnr: float
    """The mean of each picture's PSNR, as papers give it."""
    fsim: float
    fsimc: float
    worst_photo: str | None = None
    """Its file's name. `worst_frame` is its place among the names, and photographs have no flicker."""


class _Row(NamedTuple):
    error: float
    ssim: float
    delta_e: float
    fsim: tuple[float, float] | None


def evaluate(
    output: str | Path,
    truth: str | Path,
    *,
    frames: tuple[int, int] | None = None,
    photos: bool = False,
    progress: Progress | None = None,
) -> Scores:
    """Compare two videos or sequences frame by frame, or two folders of `photos` by their names.

    `frames` is the part of the truth that the output holds.
    """
    progress = progress or Progress()
    if photos and frames:
        raise VidsslError("With --photos, names say what is compared. Leave out --frames.")
    if photos:
        return _evaluate_photos(Path(output), Path(truth), progress)
    made, true = (open_source(Path(path), notice=progress.notice) for path in (output, truth))
    _require_same_size(made, true)
    for source, stage in ((made, "Reading the output"), (true, "Reading the truth")):
        deque(tracked(source.scan((16, 16)), progress, stage, source.estimated_pictures), maxlen=0)
    pictures = _matching_pictures(made, true, frames)
    sampled = spread_evenly(pictures, FSIM_PICTURES)

    def compare(pair: tuple[Picture, Picture]) -> tuple[_Row, Tensor]:
        first, second = _as_shown(pair[0], made), _as_shown(pair[1], true)
        return _compare(first, second, pair[1].index in sampled), pool((first - second)[None], FLICKER_BLOCK)

    rows, changes, earlier = [], [], None
    pairs = zip(made.read(0, len(made)), true.read(pictures.start, pictures.stop), strict=True)
    workers = workers_for(BYTES_PER_PIXEL * math.prod(true.size))
    with sharing_cores(workers), closing(in_order(compare, pairs, workers)) as results:
        for row, blocks in tracked(results, progress, "Comparing", len(pictures)):
            rows.append(row)
            if earlier is not None:
                changes.append(float((blocks - earlier).square().mean()))
            earlier = blocks
    scores = _summed_up(rows)
    return replace(
        scores,
        frames=len(pictures) // true.pictures_per_frame,
        worst_frame=true.frame_number(pictures[scores.worst_frame]),
        flicker=255 * fmean(changes or [0]) ** 0.5,
    )


def _evaluate_photos(output: Path, truth: Path, progress: Progress) -> Scores:
    photos = list_photos(output, progress.notice)
    pairs = pair_by_name(photos, list_photos(truth, progress.notice))
    if unpaired := [photo for photo in photos if photo not in pairs]:
        raise VidsslError(f"{truth} has nothing named like {named(unpaired)}. Give a truth for each photograph.")
    rows = []
    for files in tracked(pairs.items(), progress, "Comparing", len(pairs)):
        made, true = sources = [open_photo(file) for file in files]
        _require_same_size(made, true)
        first, second = (_as_shown(next(source.read(0, 1)), source) for source in sources)
        rows.append(_compare(first, second, True))
    scores = _summed_up(rows)
    return replace(scores, worst_photo=photos[scores.worst_frame].name)


def _compare(first: Tensor, second: Tensor, with_fsim: bool) -> _Row:
    error = float((first - second).square().mean())
    return _Row(error, ssim(first, second), delta_e(first, second), fsim(first, second) if with_fsim else None)


def _summed_up(rows: list[_Row]) -> Scores:
    errors = [row.error for row in rows]
    return Scores(
        frames=len(rows),
        psnr=error_to_psnr(fmean(errors)),
        worst_psnr=error_to_psnr(max(errors)),
        worst_frame=errors.index(max(errors)),
        ssim=fmean(row.ssim for row in rows),
        delta_e=fmean(row.delta_e for row in rows),
        flicker=0.0,
        mean_psnr=fmean(map(error_to_psnr, errors)),
        fsim=fmean(row.fsim[0] for row in rows if row.fsim),
        fsimc=fmean(row.fsim[1] for row in rows if row.fsim),
    )


def _as_shown(picture: Picture, source: Source) -> Tensor:
    """No display shows the values outside 0 to 1 that YCbCr can decode to. In floating point they are meant."""
    return picture.rgb if source.storage.floating else picture.rgb.clamp(0, 1)


def _require_same_size(made: Source, true: Source) -> None:
    if made.size != true.size:
        raise VidsslError(
            f"{made.path} is {made.size[0]}x{made.size[1]}, but {true.path} is {true.size[0]}x{true.size[1]}. "
            "Give two of the same size."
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
