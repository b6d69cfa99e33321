"""Many ways for a clean clip to become each task's input. Clips are (length, h, w, 3) uint8."""

import io

import av
import numpy as np
from numpy.random import Generator
from PIL import Image
from scenes import log_uniform
from scipy.ndimage import gaussian_filter

from vidssl.analysis.flow import Plane


def _to_bytes(clip: Plane) -> Plane:
    return np.rint(clip.clip(0, 1) * 255).astype(np.uint8)


def compressed(clip: Plane, crf: float) -> Plane:
    file = io.BytesIO()
    with av.open(file, "w", "matroska") as container:
        stream = container.add_stream("libx264", 25, {"crf": f"{crf:.0f}", "preset": "faster", "threads": "1"})
        stream.codec_context.height, stream.codec_context.width = clip.shape[1:3]
        for frame in clip:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="rgb24")))
        container.mux(stream.encode())
    file.seek(0)
    with av.open(file) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def _perhaps_compressed(rng: Generator, clip: Plane, chance: float) -> Plane:
    return compressed(clip, rng.uniform(10, 26)) if rng.random() < chance else clip


def to_grey(rng: Generator, clip: Plane) -> Plane:
    grey = clip @ rng.dirichlet([6, 16, 3]).astype(np.float32) / 255
    if rng.random() < 0.3:
        flicker = rng.normal(1, 0.02, (len(clip), 1, 1))
        grey = grey * flicker + rng.standard_normal(grey.shape, np.float32) * log_uniform(rng, 0.002, 0.03)
    return _perhaps_compressed(rng, np.repeat(_to_bytes(grey)[..., None], 3, -1), 0.3)


def to_dark(rng: Generator, clip: Plane) -> Plane:
    gamma, exposure = rng.uniform(1.8, 2.4), 2 ** -rng.uniform(0, 5.5) * rng.uniform(0.6, 1, 3).astype(np.float32)
    light = (clip / np.float32(255)) ** gamma
    noise = rng.standard_normal(clip.shape, np.float32)
    if rng.random() < 0.3:
        noise += noise.mean(-1, keepdims=True) * rng.uniform(0.5, 4)
    if rng.random() < 0.5:
        noise = gaussian_filter(noise, rng.uniform(0.35, 1), axes=(1, 2))
    electrons = log_uniform(rng, 25, 1500)
    noise *= np.sqrt(light * electrons + log_uniform(rng, 0.2, 8)) / (electrons * noise.std())
    return _perhaps_compressed(rng, _to_bytes(((light + noise) * exposure).clip(0) ** (1 / gamma)), 0.45)


def to_small(rng: Generator, clip: Plane) -> Plane:
    scale = rng.choice([2, 3, 4], p=[0.15, 0.25, 0.6])
    kernels = Image.Resampling
    kernel = rng.choice([kernels.BOX, kernels.BILINEAR, kernels.BICUBIC, kernels.LANCZOS], p=[0.2, 0.15, 0.4, 0.25])
    size = clip.shape[2] // scale, clip.shape[1] // scale
    if rng.random() < 0.25:
        clip = gaussian_filter(clip, rng.uniform(0.1, 0.4) * scale, axes=(1, 2))
    small = np.stack([Image.fromarray(frame).resize(size, kernels(kernel)) for frame in clip])
    if rng.random() < 0.15:
        small = _to_bytes(small / 255 + rng.normal(0, log_uniform(rng, 0.002, 0.015), small.shape))
    return _perhaps_compressed(rng, small, 0.3)


DAMAGE = {"colorize": to_grey, "denoise": to_dark, "upscale": to_small}
