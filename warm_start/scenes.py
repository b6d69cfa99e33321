"""Short procedural clips: layers of photographs and painted shapes that move, bend, blur and hide each other."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator

from vidssl.analysis.flow import Plane
from vidssl.frames import Size

# The photographs in scikit-image that are in the public domain or CC0.
FREE_PHOTOGRAPHS = ("astronaut", "coffee", "chelsea", "rocket", "brick", "grass", "gravel", "camera")


def load_photographs(folder: Path) -> list[Plane]:
    """Large photographs are shrunk, which also removes their own noise and JPEG blocks."""
    photographs = [getattr(skimage.data, name)() for name in FREE_PHOTOGRAPHS]
    photographs = [np.dstack([photo] * 3) if photo.ndim == 2 else photo for photo in photographs]
    for file in sorted(folder.glob("*_by_*.jpg")):
        photo = cv2.imread(str(file), cv2.IMREAD_COLOR_RGB)
        for width in (700, 1300):
            size = width, width * photo.shape[0] // photo.shape[1]
            photographs.append(cv2.resize(photo, size, interpolation=cv2.INTER_AREA))
    return [photo.astype(np.float32) / 255 for photo in photographs]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def clouds(rng: Generator, size: Size, cell: float, channels: int = 1) -> Plane:
    knots = rng.standard_normal((int(size[1] / cell) + 2, int(size[0] / cell) + 2, channels), dtype=np.float32)
    return cv2.resize(knots, size, interpolation=cv2.INTER_CUBIC)


def _crop(rng: Generator, photographs: list[Plane], size: Size) -> Plane:
    """The busier of two random crops, recoloured so that no colour can be told from the grey."""
    crops = []
    for _ in range(2):
        photo = photographs[rng.integers(len(photographs))]
        photo = cv2.copyMakeBorder(
            photo, 0, *np.maximum([size[1] - len(photo), 0, size[0] - photo.shape[1]], 0), cv2.BORDER_REFLECT
        )
        top, left = rng.integers(len(photo) - size[1] + 1), rng.integers(photo.shape[1] - size[0] + 1)
        crops.append(photo[top : top + size[1], left : left + size[0]])
    crop = max(crops, key=lambda crop: np.abs(np.diff(crop[::8], axis=1)).mean())
    hue_turn = cv2.Rodrigues(np.full(3, rng.uniform(0, 2 * np.pi) / 3**0.5))[0]
    grey = np.full((3, 3), 1 / 3)
    matrix = (grey + (hue_turn - grey) * rng.uniform(0.4, 1.4)) * rng.uniform(0.6, 1.25) * rng.normal(1, 0.12, (3, 1))
    return cv2.transform(crop, matrix)


def _draw_shape(rng: Generator, canvas: Plane, colour: list[float], radius: float) -> None:
    centre = rng.uniform(0, 1, 2) * canvas.shape[1::-1]
    kind = rng.integers(4)
    if kind == 0:
        axes = radius * rng.uniform(0.6, 2, 2)
        cv2.ellipse(canvas, (tuple(centre), tuple(axes), rng.uniform(0, 180)), colour, -1, cv2.LINE_AA)
    elif kind == 1:
        corners = centre + rng.normal(0, radius, (rng.integers(3, 6), 2))
        cv2.fillPoly(canvas, [corners.astype(np.int32)], colour, cv2.LINE_AA)
    elif kind == 2:
        _draw_slats(rng, canvas, colour, centre, radius)
    else:
        stroke = centre + np.cumsum(rng.normal(0, radius, 2) + rng.normal(0, radius / 3, (6, 2)), 0)
        cv2.polylines(canvas, [stroke.astype(np.int32)], False, colour, int(log_uniform(rng, 2, 24)), cv2.LINE_AA)


def _draw_slats(rng: Generator, canvas: Plane, colour: list[float], centre: Plane, radius: float) -> None:
    """Fences, tiles and window frames: straight, repeated, in perspective, and mostly level or upright."""
    angle = rng.integers(2) * np.pi / 2 + rng.normal(0, rng.choice([0.08, 0.7]))
    along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    period, filled, taper = log_uniform(rng, 9, 60), rng.uniform(0.15, 0.7), rng.normal(0, 0.12)
    length = 1.5 * radius + 10
    for place in np.arange(-radius, radius, period):
        edges = ((-1, place), (1, place), (1, place + filled * period), (-1, place + filled * period))
        corners = np.array([centre + end * length * along + side * (1 + end * taper) * across for end, side in edges])
        cv2.fillPoly(canvas, [(corners * 16).astype(np.int32)], colour, cv2.LINE_AA, 4)


def _painting(rng: Generator, photographs: list[Plane], size: Size) -> Plane:
    """Shapes of all sizes in a few colours, shaded by a photograph. Sharp edges are rare in photographs alone."""
    palette = rng.uniform(30, 230, (6, 1)) + rng.normal(0, rng.uniform(8, 45), (6, 3))
    canvas = np.full((2 * size[1], 2 * size[0], 3), palette[0].clip(0, 255), np.uint8)
    for radius in sorted((log_uniform(rng, 4, 160) for _ in range(int(log_uniform(rng, 20, 500)))), reverse=True):
        colour = palette[rng.integers(1, 6)] * rng.uniform(0.75, 1.2)
        _draw_shape(rng, canvas, colour.clip(0, 255).tolist(), radius)
    shading = _crop(rng, photographs, size).mean(-1, keepdims=True)
    painting = cv2.resize(canvas, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return painting * (1 + (shading - shading.mean()) * np.float32(rng.uniform(0.2, 1.8)))


def _silhouette(rng: Generator, size: Size) -> Plane:
    canvas = np.zeros((2 * size[1], 2 * size[0]), np.uint8)
    for _ in range(rng.integers(3, 14)):
        _draw_shape(rng, canvas, [255], log_uniform(rng, 0.05, 0.35) * size[0])
    return cv2.resize(canvas, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255


@dataclass
class Layer:
    textures: tuple[Plane, Plane]
    """RGBA at the clip's start and end: light and fine detail change on the way."""
    displacements: list[Plane]
    """Each swings at its own rate."""
    rates: Plane
    phases: Plane
    shutter: float

    def field(self, time: float) -> Plane:
        swings = (np.sin(self.rates * time + self.phases) - np.sin(self.phases)) / self.rates
        return sum(
            displacement * np.float32(swing) for displacement, swing in zip(self.displacements, swings, strict=True)
        )


def _layer(rng: Generator, photographs: list[Plane], size: Size, speed: float, opaque: bool) -> Layer:
    sheet = size[0] * 3 // 2, size[1] * 3 // 2
    colour = (_painting if rng.random() < 0.5 else _crop)(rng, photographs, sheet)
    alpha = np.ones(sheet[::-1], np.float32) if opaque else _silhouette(rng, sheet)
    start = np.dstack([colour, alpha])
    if rng.random() < 0.4:
        start = cv2.GaussianBlur(start, (0, 0), log_uniform(rng, 0.5, 2.5))
    end = start.copy()
    if speed or rng.random() < 0.5:
        change = log_uniform(rng, 0.005, 0.15)
        light = 1 + change * (clouds(rng, sheet, log_uniform(rng, 16, 200))[..., None] + clouds(rng, sheet, 100, 3) / 4)
        crawled = np.roll(start[..., :3], rng.integers(-9, 10, 2), (0, 1))
        detail = (crawled - start[..., :3]) * np.float32(log_uniform(rng, 0.02, 0.8))
        end[..., :3] = start[..., :3] * light + detail - cv2.blur(detail, (7, 7))
    centred = (np.stack(np.meshgrid(*map(np.arange, size)), -1) - np.array(size) / 2).astype(np.float32) / size[0]
    displacements = [speed * (rng.normal(0, 1, 2) + centred @ rng.normal(0, 0.8, (2, 2))) for _ in range(2)]
    for cell in (size[0] / 3, size[0] / 10):
        displacements.append(clouds(rng, size, cell, 2) * min(speed, 2) * log_uniform(rng, 0.02, 1.5) * cell / size[0])
    rates = np.array([log_uniform(rng, 0.02, 0.4) for _ in displacements])
    displacements = [displacement.astype(np.float32) for displacement in displacements]
    return Layer((start, end), displacements, rates, rng.uniform(0, 6.3, len(rates)), rng.choice([0, 0.5]))


def make_clip(rng: Generator, photographs: list[Plane], size: Size, length: int) -> Plane:
    """(length, h, w, 3) uint8."""
    pace = size[0] / 220
    camera = 0 if rng.random() < 0.3 else pace * log_uniform(rng, 0.08, 4)
    layers = [_layer(rng, photographs, size, camera, opaque=True)]
    layers += [
        _layer(rng, photographs, size, pace * log_uniform(rng, 0.3, 6), False) for _ in range(rng.integers(1, 3))
    ]
    home = (np.stack(np.meshgrid(*map(np.arange, size)), -1) + np.array(size) // 4).astype(np.float32)
    clip = np.zeros((length, size[1], size[0], 3), np.float32)
    for time, frame in enumerate(clip):
        for layer in layers:
            texture = cv2.addWeighted(layer.textures[0], 1 - time / length, layer.textures[1], time / length, 0)
            moments = (time + layer.shutter * np.array([-1, 0, 1]) / 3) if layer.shutter else (time,)
            seen = sum(
                cv2.remap(texture, home + layer.field(moment), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
                for moment in moments
            ) / len(moments)
            frame += (seen[..., :3] - frame) * seen[..., 3:].clip(0, 1)
    if rng.random() < 0.25:
        clip = (clip - rng.uniform(0, 0.2)) * rng.uniform(1.2, 2)  # Burnt-out windows and crushed shadows.
    return np.rint(clip.clip(0, 1) * 255).astype(np.uint8)
