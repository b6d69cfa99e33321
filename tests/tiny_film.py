"""A film of two shots, small enough to train on in a moment."""

import cv2
import numpy as np
from media_files import make_image, make_video

FRAMES, CUT = 16, 8


def colour_pictures(size=(96, 64)):
    """Two textures, each panned across."""
    pictures = []
    for seed in (1, 2):
        random, (width, height) = np.random.default_rng(seed), size
        layers = [
            weight * cv2.resize(random.random((cells, cells, 3), np.float32), (2 * width, height))
            for cells, weight in ((6, 0.6), (20, 0.25), (48, 0.15))
        ]
        wall = (255 * sum(layers)).astype(np.uint8)
        pictures += [wall[:, left : left + width].copy() for left in range(0, CUT * width // 48, width // 48)]
    return pictures


def lay_out_film(folder, name="film.mkv", references=None, scale=1):
    """A grey video, and a folder of colour references, given as {file name: frame}."""
    pictures = colour_pictures((96 * scale, 64 * scale))
    small = [cv2.resize(picture, (96, 64), interpolation=cv2.INTER_AREA) for picture in pictures]
    greys = [np.repeat(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None], 3, 2) for picture in small]
    for file, frame in (references or {"frame_000003.png": 3, "frame_000012.png": 12}).items():
        make_image(folder / "refs" / "new.png", pictures[frame]).rename(folder / "refs" / file)
    return make_video(folder / "new.mkv", greys, "ffv1", "bgr0").rename(folder / name), folder / "refs"


def write_frames(folder, pictures, first=0):
    for number, picture in enumerate(pictures, first):
        make_image(folder / f"plate.{number:04d}.png", picture)
    return folder
