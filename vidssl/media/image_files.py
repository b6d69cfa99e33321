"""Reading one image file at its full depth, through OpenImageIO."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidssl import color
from vidssl.devices import CPU
from vidssl.errors import VidsslError
from vidssl.media.guards import require_file, require_sane_size
from vidssl.media.samples import to_tensor
from vidssl.media.source import UNTAGGED, Storage

_READERS = dict(entry.split(":") for entry in oiio.get_string_attribute("extension_list").split(";"))
_NOT_STILLS = ("ffmpeg", "null", "term", "zfile", "openvdb", "ptex")
READABLE_SUFFIXES = frozenset(
    f".{suffix}" for reader, suffixes in _READERS.items() if reader not in _NOT_STILLS for suffix in suffixes.split(",")
)
CAMERA_SUFFIXES = frozenset(
    f".{suffix}"
    for kinds in ("heic heif hif avif", "3fr arw cr2 cr3 crw dng erf iiq nef nrw orf pef raf raw rw2 rwl sr2 srw x3f")
    for suffix in kinds.split()
)
LINEAR_SUFFIXES = (".exr", ".hdr")
_LOG_TRANSFERS = ("Logarithmic", "Printing density")


@dataclass(frozen=True)
class ImageFile:
    pixels: NDArray[Any]
    """(H, W, channels) upright, as stored: grey or RGB, then alpha if there is any."""
    storage: Storage
    premultiplied: bool

    def rgb(self, space: str, device: torch.device = CPU) -> Tensor:
        """Display-encoded, and not multiplied by alpha."""
        rgb = self._layers([0, 0, 0] if self.storage.grey else [0, 1, 2], device)
        if self.premultiplied and (alpha := self.alpha(device)) is not None:
            rgb /= coverage(alpha)
        return color.to_display(rgb, space)

    def alpha(self, device: torch.device = CPU) -> Tensor | None:
        return self._layers([-1], device) if self.storage.alpha else None

    def _layers(self, channels: list[int], device: torch.device) -> Tensor:
        peak = 1 if self.storage.floating else np.iinfo(self.pixels.dtype).max
        return to_tensor([self.pixels[..., channel] for channel in channels], peak, 0, device)


def coverage(alpha: Tensor) -> Tensor:
    """The factor between straight and premultiplied colour. Light without coverage, such as a flare, is kept."""
    return torch.where(alpha > 1e-4, alpha, 1)


def require_readable(path: Path) -> None:
    if path.suffix.lower() in CAMERA_SUFFIXES - READABLE_SUFFIXES:
        raise VidsslError(f"{path} is in a camera format that cannot be read here. Export it as a 16-bit TIFF or PNG.")


def read_header(path: Path) -> oiio.ImageSpec:
    require_file(path)
    require_readable(path)
    file = oiio.ImageInput.open(str(path.absolute()), _straight_alpha())
    if file is None:
        raise _unreadable(path, oiio.geterror())
    spec = oiio.ImageSpec(file.spec())
    file.close()
    require_sane_size(path, max(spec.width, spec.full_width), max(spec.height, spec.full_height))
    return spec


def read_image(path: Path) -> ImageFile:
    spec = read_header(path)
    storage = _storage(path, spec)
    sample = oiio.FLOAT if storage.floating else oiio.UINT8 if storage.depth <= 8 else oiio.UINT16
    image = oiio.ImageBuf(str(path.absolute()), 0, 0, _straight_alpha())
    if not image.read(0, 0, True, sample) or image.has_error:
        raise _unreadable(path, image.geterror())
    if path.suffix.lower() == ".exr" and image.roi != image.roi_full:
        image = oiio.ImageBufAlgo.crop(image, image.roi_full)
    if image.orientation != 1:
        image = oiio.ImageBufAlgo.reorient(image)
    pixels = np.asarray(image.get_pixels(sample))
    if (channels := picture_channels(spec)) != list(range(spec.nchannels)):
        pixels = pixels[..., channels]
    associated_tiff = path.suffix.lower().startswith(".tif") and not spec.get_int_attribute("oiio:UnassociatedAlpha")
    return ImageFile(pixels, storage, premultiplied=associated_tiff or path.suffix.lower() == ".exr")


def picture_channels(spec: oiio.ImageSpec) -> list[int]:
    """Grey or RGB, then alpha. A render's depth and other passes are not part of the picture."""
    # The GIF reader names an alpha channel one past its last.
    alpha = [min(spec.alpha_channel, spec.nchannels - 1)] if spec.alpha_channel > 0 else []
    colours = [channel for channel in range(spec.nchannels) if channel not in alpha]
    return colours[: 3 if len(colours) >= 3 else 1] + alpha


def _storage(path: Path, spec: oiio.ImageSpec) -> Storage:
    floating = spec.format.basetype in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE)
    bits = 8 * spec.format.size()
    depth = min(bits, 32) if floating else min(max(spec.get_int_attribute("oiio:BitsPerSample", bits), 8), 16)
    suffix = path.suffix.lower()
    is_log = suffix == ".cin" or spec.get_string_attribute("dpx:Transfer") in _LOG_TRANSFERS
    space = "linear" if suffix in LINEAR_SUFFIXES else "log" if is_log else "display"
    primaries, transfer, *_ = spec.getattribute("CICP") or (UNTAGGED, UNTAGGED)
    profile = spec.getattribute("ICCProfile")
    profile = None if profile is None else np.asarray(profile, np.uint8).tobytes()
    grey = len(picture_channels(spec)) < 3
    return Storage(depth, floating, grey, spec.alpha_channel > 0, space, primaries, transfer, profile)


def _straight_alpha() -> oiio.ImageSpec:
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    return config


def _unreadable(path: Path, reason: str) -> VidsslError:
    return VidsslError(f"{path} cannot be read as an image ({' '.join(reason.split())[:120]}). Export it again.")
