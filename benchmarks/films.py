"""Inputs to be timed: a clip at some size and length, spoilt for a task, as H.264 or in a studio's format."""

from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from cases import filling
from clips import RATE, read_pictures, video_writer
from recipes import RECIPES

RECIPE_FOR = {"colorize": "television", "denoise": "night", "upscale": "box4"}
REFERENCE_SPACING = 40
SEQUENCES = ("EXR", "DPX")
_CODES = np.arange(256) / 255
SRGB_TO_LINEAR = np.where(_CODES <= 0.04045, _CODES / 12.92, ((_CODES + 0.055) / 1.055) ** 2.4).astype(np.float16)


@dataclass(frozen=True)
class Film:
    task: str
    size: tuple[int, int]
    """Of the output."""
    frames: int
    kind: str = "H.264"

    @property
    def recipe(self):
        return RECIPES[self.task][RECIPE_FOR[self.task]]

    @property
    def input(self):
        return "input" if self.kind in SEQUENCES else "input.mov"

    @property
    def references(self):
        """At least two, so that most pictures have a guide on each side."""
        count = max(round(self.frames / REFERENCE_SPACING), 2)
        return [(2 * part + 1) * self.frames // (2 * count) for part in range(count)]


def nearest_clip(clips, size):
    def misfit(clip):
        with av.open(str(clip)) as container:
            return abs(np.log(container.streams.video[0].codec_context.width / size[0]))

    return min(clips, key=misfit)


def lay_out_film(film, clip, folder: Path):
    """The input and refs/. A clip that is too short is played forwards and backwards."""
    (folder / "refs").mkdir(parents=True)
    random, pictures = np.random.default_rng(0), list(islice(read_pictures(clip), film.frames))

    def spoilt():
        for number, picture in enumerate(islice(cycle(pictures + pictures[-2:0:-1]), film.frames)):
            clean = filling(picture, *film.size)
            if number in film.references:
                cv2.imwrite(str(folder / "refs" / f"frame_{number:06d}.png"), clean[..., ::-1])
            yield cv2.convertScaleAbs(film.recipe.spoil(clean / np.float32(255), random).clip(0), alpha=255)

    if film.kind in SEQUENCES:
        _write_sequence(folder / film.input, spoilt(), film.kind.lower())
    elif film.kind == "ProRes":
        _write_prores(folder / film.input, spoilt(), film.size)
    else:
        with video_writer(folder / film.input, crf=16, preset="veryfast") as write:
            for picture in spoilt():
                write(picture)


def _write_sequence(folder, pictures, suffix):
    """Linear half floats, or 10 bits."""
    import OpenImageIO as oiio

    folder.mkdir()
    for number, picture in enumerate(pictures):
        if suffix == "exr":
            image = oiio.ImageBuf(SRGB_TO_LINEAR[picture])
        else:
            image = oiio.ImageBuf(picture * np.uint16(257))
            image.specmod().attribute("oiio:BitsPerSample", 10)
        if not image.write(str(folder / f"{number:06d}.{suffix}")):
            raise OSError(image.geterror())


def _write_prores(path, pictures, size):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("prores", RATE, {"profile": "3"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt, encoder.thread_type = *size, "yuv422p10le", "AUTO"
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))
