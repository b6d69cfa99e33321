"""What can be had without vidssl. As a script it runs one of them: peers.py FOLDER INPUT OUTPUT CHAIN"""

import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from cases import read_references
from clips import filtered, read_pictures, write_video

COPY, NEAREST_COLOUR = "copy", "nearest-colour"
DENOISERS = {
    "fftdnoiz": [f"fftdnoiz=sigma={size}:prev=1:next=1" for size in (4, 8, 14, 22, 34, 50)],
    "nlmeans": [f"nlmeans=s={size}" for size in (2, 4, 6, 9, 13, 18)],
}
LEAD_IN = 1


def colorizers(folder):
    return {"untouched": COPY, "nearest reference's chroma": NEAREST_COLOUR}


def upscalers(folder):
    height, width = next(iter(read_references(folder).values())).shape[:2]
    return {kernel: f"scale={width}:{height}:flags={kernel}" for kernel in ("bicubic", "lanczos")}


def denoisers(folder):
    """Each filter gets what the first reference can tell it: the gain, and its best strength."""
    number, clean = next(iter(read_references(folder).items()))
    noisy = list(islice(read_pictures(folder / "input.mkv"), max(number - LEAD_IN, 0), number + 1))
    # Blurred, since noise would flatten the fitted line.
    dark, bright = (cv2.blur(np.float32(picture), (9, 9)).reshape(-1, 3).T for picture in (noisy[-1], clean))
    lines = zip("rgb", (np.polyfit(x, y, 1) for x, y in zip(dark, bright, strict=True)), strict=True)
    gain = "lutrgb=" + ":".join(f"{channel}=val*{slope:.4f}{lift + 0.5:+.2f}" for channel, (slope, lift) in lines)

    def error(chain):
        *_, result = filtered(noisy, chain)
        return np.square(np.float32(result) - clean).mean()

    return {"gain alone": gain} | {
        f"gain and {name}": min((f"{gain},format=yuv444p,{setting}" for setting in settings), key=error)
        for name, settings in DENOISERS.items()
    }


PEERS = {"colorize": colorizers, "denoise": denoisers, "upscale": upscalers}


def nearest_colour(folder, source):
    references = read_references(folder)
    chroma = {
        number: _chroma(references[number], grey)
        for number, grey in enumerate(islice(read_pictures(source), max(references) + 1))
        if number in references
    }
    for number, grey in enumerate(read_pictures(source)):
        nearest = min(chroma, key=lambda other: abs(other - number))
        yield (grey + chroma[nearest]).clip(0, 255).astype(np.uint8)


def _chroma(reference, grey):
    """What is left of a reference without its own grey, mixed as the film's was."""
    weights = np.linalg.lstsq(np.float32(reference[::4, ::4]).reshape(-1, 3), grey[::4, ::4, 1].ravel())[0]
    return (reference - (reference @ weights)[..., None]).round().astype(np.int16)


def main(folder, source, output, chain):
    pictures = nearest_colour(Path(folder), source) if chain == NEAREST_COLOUR else read_pictures(source)
    write_video(output, pictures if chain in (COPY, NEAREST_COLOUR) else filtered(pictures, chain))


if __name__ == "__main__":
    main(*sys.argv[1:])
