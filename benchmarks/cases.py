"""One clip under one recipe, laid out in a folder: truth.mkv, input.mkv and refs/."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import click
import cv2
import numpy as np
from clips import read_pictures, video_writer, write_video
from recipes import RECIPES


@dataclass(frozen=True)
class Case:
    clip: Path
    task: str
    recipe: str
    start: int
    frames: int
    size: tuple[int, int]
    references: int
    seed: int


def lay_out(case, folder):
    """Gives the number of frames, which is less than asked for if the clip ends first."""
    recipe, random = RECIPES[case.task][case.recipe], np.random.default_rng(case.seed)
    # H.264 wants even sides, of the small picture too.
    size = [side - side % (recipe.scale * (2 if recipe.crf else 1)) for side in case.size]
    spoilt = folder / ("compressed.mkv" if recipe.crf else "input.mkv")
    count = 0
    with video_writer(folder / "truth.mkv") as keep, video_writer(spoilt, recipe.crf) as give:
        for picture in islice(read_pictures(case.clip), case.start, case.start + case.frames):
            clean = filling(picture, *size)
            keep(clean)
            give((recipe.spoil(clean / np.float32(255), random) * 255).round().clip(0, 255).astype(np.uint8))
            count += 1
        if not count:
            raise click.ClickException(f"{case.clip} ends before frame {case.start}. Give a smaller --start.")
    if recipe.crf:
        write_video(folder / "input.mkv", read_pictures(spoilt))
    chosen = {(2 * part + 1) * count // (2 * case.references) for part in range(case.references)}
    (folder / "refs").mkdir()
    for number, picture in enumerate(read_pictures(folder / "truth.mkv")):
        if number in chosen:
            cv2.imwrite(str(folder / "refs" / f"frame_{number:06d}.png"), picture[..., ::-1])
    return count


def read_references(folder):
    return {int(file.stem[-6:]): cv2.imread(str(file))[..., ::-1] for file in sorted((folder / "refs").iterdir())}


def filling(picture, width, height):
    """The middle of the picture, in the wanted shape."""
    zoom = max(width / picture.shape[1], height / picture.shape[0])
    rows, columns = round(height / zoom), round(width / zoom)
    top, left = (picture.shape[0] - rows) // 2, (picture.shape[1] - columns) // 2
    middle = picture[top : top + rows, left : left + columns]
    return cv2.resize(middle, (width, height), interpolation=cv2.INTER_AREA if zoom <= 1 else cv2.INTER_CUBIC)
