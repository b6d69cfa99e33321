"""Procedural footage, as (h, w, 3) uint8 RGB pictures, and the files made from it."""

import cv2
import numpy as np
from media_files import make_video

from vidssl.analysis.index import index_source
from vidssl.media.reading import open_source
from vidssl.progress import Progress

SIZE = (256, 144)


def landscape(seed, size):
    """Colourful, with detail at every scale."""
    rng = np.random.default_rng(seed)
    image = np.zeros((size[1], size[0], 3), np.float32)
    for cells, strength in ((4, 1), (11, 0.7), (30, 0.5), (80, 0.35)):
        shape = (cells * size[1] // size[0] + 2, cells)
        layer = rng.normal(size=(*shape, 1)) + 0.5 * rng.normal(size=(*shape, 3))
        image += strength * cv2.resize(layer.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    return to_bytes(125 + 105 * np.tanh(image / 1.8))


def shot(seed, count, size=SIZE, pan=0.004, ball=True):
    """A pan, in widths a picture, while a chequered ball crosses."""
    width, height = size
    world = landscape(seed, (round(width * (1 + pan * count)) + 2, height))
    y, x = np.mgrid[:height, :width] / width
    pictures = []
    for number in range(count):
        picture = cv2.warpAffine(
            world, np.float64([[1, 0, -pan * width * number], [0, 1, 0]]), size, flags=cv2.INTER_CUBIC
        )
        if ball:
            across, down = x - 0.2 - (0.015 * number) % 0.6, y - 0.28 - 0.08 * np.sin(number / 5 + seed)
            chequer = np.sin(across * 130) * np.sin(down * 130)
            inside = np.hypot(across, down) < 0.075
            picture[inside] = to_bytes((150 + 90 * chequer[inside])[:, None] * [1, 0.9, 0.5])
        pictures.append(picture)
    return pictures


def to_bytes(image):
    return np.rint(np.clip(image, 0, 255)).astype(np.uint8)


def greyed(pictures):
    return [np.repeat(to_bytes(picture @ [0.3, 0.55, 0.15])[..., None], 3, 2) for picture in pictures]


def darkened(pictures, gain=0.2, noise=3):
    rng = np.random.default_rng(0)
    return [to_bytes(picture * gain + noise * rng.standard_normal(picture.shape, np.float32)) for picture in pictures]


def shrunk(pictures, size):
    return [cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures]


def indexed(folder, pictures, crf=None, shot_list=None, **settings):
    """The source and index of a video of the pictures, lossless unless given a CRF."""
    folder.mkdir(exist_ok=True)
    if crf is None:
        path = make_video(folder / "film.mkv", pictures, "ffv1", "bgr0", **settings)
    else:
        path = make_video(folder / "film.mov", pictures, options={"crf": str(crf), "threads": "1"}, **settings)
    source = open_source(path)
    return source, index_source(source, folder / "work", Progress(), shot_list)


def save_stills(folder, stills):
    """`stills` maps file names to RGB or RGBA pictures."""
    folder.mkdir(exist_ok=True)
    for name, still in stills.items():
        order = [2, 1, 0, 3][: still.shape[2]]
        (folder / name).write_bytes(cv2.imencode("." + name.rpartition(".")[2].lower(), still[..., order])[1].tobytes())
    return folder
