"""Ways to spoil a clean picture. Pictures are (h, w, 3) float32, 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Recipe:
    spoil: Callable
    """Takes a picture and a random generator."""
    scale: int = 1
    crf: int | None = None
    """H.264 compression, on top."""


def grey(red, green, blue, crf=None):
    weights = np.float32([[red, green, blue]] * 3)
    return Recipe(lambda picture, random: picture @ weights.T, crf=crf)


def noise(levels, clump=0.0, crf=None):
    """Gaussian, with a deviation in 8-bit levels. `clump` blurs it, as demosaicing and film grain do."""

    def spoil(picture, random):
        grain = random.standard_normal(picture.shape, np.float32)
        grain = cv2.GaussianBlur(grain, (0, 0), clump) if clump else grain
        return picture + grain * (levels / 255 / grain.std())

    return Recipe(spoil, crf=crf)


def darkness(stops, electrons_at_white, read_noise):
    def spoil(picture, random):
        light = picture**2.2 * np.float32([1.0, 0.9, 0.7]) / 2**stops
        electrons = random.poisson(light * electrons_at_white) + random.normal(0, read_noise, picture.shape)
        return (electrons.clip(0) / electrons_at_white) ** (1 / 2.2)

    return Recipe(spoil)


def shrinking(scale, blur=0.0, interpolation=cv2.INTER_AREA, crf=None):
    def spoil(picture, random):
        picture = cv2.GaussianBlur(picture, (0, 0), blur) if blur else picture
        return cv2.resize(picture, (picture.shape[1] // scale, picture.shape[0] // scale), interpolation=interpolation)

    return Recipe(spoil, scale, crf)


RECIPES = {
    "colorize": {
        "television": grey(0.299, 0.587, 0.114),
        "orthochromatic": grey(0.05, 0.5, 0.45),
        "compressed": grey(0.2126, 0.7152, 0.0722, crf=24),
    },
    "denoise": {
        "white": noise(22),
        "night": darkness(stops=3, electrons_at_white=700, read_noise=1.5),
        "compressed": noise(14, clump=0.8, crf=22),
    },
    "upscale": {
        "box4": shrinking(4),
        "aliased3": shrinking(3, interpolation=cv2.INTER_CUBIC),
        "compressed2": shrinking(2, blur=1.1, crf=22),
    },
}
