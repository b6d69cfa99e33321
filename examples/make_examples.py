"""Cut the examples from a 1280x720 clip of Big Buck Bunny: python examples/make_examples.py CLIP [FOLDER]"""

from itertools import islice
from pathlib import Path

import av
import click
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

FRAMES = range(24, 96)
REFERENCES = (12, 58)
SIZE = (480, 270)
SCALE = 3
RATE = 25


def shrunk(picture, size):
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def grey(picture):
    return np.repeat(picture @ [0.2126, 0.7152, 0.0722], 3).reshape(picture.shape)


def dark_and_noisy(picture, random):
    """A sixth of the light, counted photon by photon."""
    photons = random.poisson((picture / 255) ** 2.2 / 6 * 900) + random.normal(0, 1, picture.shape)
    return 255 * (photons.clip(0) / 900) ** (1 / 2.2)


def write_video(path, pictures, crf):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, {"crf": str(crf), "preset": "slow"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.colorspace, stream.codec_context.color_range = Colorspace.ITU709, ColorRange.MPEG
        for picture in pictures:
            frame = av.VideoFrame.from_ndarray(picture.round().clip(0, 255).astype(np.uint8), "rgb24")
            frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def write_example(folder, degraded, crf, clean):
    (folder / "refs").mkdir(parents=True)
    write_video(folder / "input.mp4", degraded, crf)
    for number in REFERENCES:
        options = [cv2.IMWRITE_JPEG_QUALITY, 93, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        cv2.imwrite(str(folder / "refs" / f"frame_{number:06d}.jpg"), clean[number][..., ::-1], options)


@click.command(help=__doc__)
@click.argument("clip", type=click.Path(exists=True, dir_okay=False))
@click.argument("folder", type=Path, default=Path(__file__).parent)
def main(clip, folder):
    for task in ("colorize", "denoise", "upscale"):
        if (folder / task).exists():
            raise click.ClickException(f"{folder / task} exists already. Remove it, or name another folder.")
    with av.open(clip) as container:
        frames = islice(container.decode(video=0), FRAMES.start, FRAMES.stop)
        film = [frame.to_ndarray(format="rgb24", src_colorspace="ITU709") for frame in frames]
    random = np.random.default_rng(0)
    clean = [shrunk(picture, SIZE) for picture in film]
    write_example(folder / "colorize", [grey(picture) for picture in clean], 18, clean)
    write_example(folder / "denoise", [dark_and_noisy(picture, random) for picture in clean], 21, clean)
    large = [shrunk(picture, (320 * SCALE, 180 * SCALE)) for picture in film]
    write_example(folder / "upscale", [shrunk(picture, (320, 180)) for picture in large], 16, large)


if __name__ == "__main__":
    main()
