"""Writing one image file at the source's depth, through OpenImageIO."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidssl import color
from vidssl.media.image_files import coverage
from vidssl.media.samples import to_floats, to_integers
from vidssl.media.source import UNTAGGED, Storage

WRITABLE_SUFFIXES = (".png", ".tif", ".tiff", ".dpx", ".exr")
# Only for photographs that came as such.
JPEG_SUFFIXES = (".jpg", ".jpeg")
# These describe how the source file was laid out, not what it shows.
_LAYOUT_ATTRIBUTES = ("oiio:", "tiff:", "png:", "openexr:", "ICCProfile", "Orientation", "compression", "planarconfig")
_PNG_FILTER_UP = 32
_LOSSLESS_EXR = ("none", "rle", "zip", "zips", "piz")


def image_storage(suffix: str, source: Storage, colour: bool = False) -> Storage:
    """The nearest to the source's storage that a kind of file can hold. With `colour`, it is not grey."""
    if source.grey and colour:
        source = replace(source, grey=False, icc_profile=None)
    if suffix == ".exr":
        # A half has 11 significant bits.
        half = source.depth <= (16 if source.floating else 10)
        space = source.space if source.floating else "linear"
        return replace(source, depth=16 if half else 32, floating=True, space=space, icc_profile=None)
    if source.floating and suffix.startswith(".tif"):
        return replace(source, depth=32)
    depth = next(bits for bits in ((8, 10, 12, 16) if suffix == ".dpx" else (8, 16)) if bits >= min(source.depth, 16))
    profile = None if suffix == ".dpx" else source.icc_profile
    grey = source.grey and not (suffix == ".dpx" and source.alpha)
    return replace(source, depth=depth, floating=False, grey=grey, space=source.integer_space, icc_profile=profile)


def to_pixels(rgb: Tensor, alpha: Tensor | None, storage: Storage, suffix: str) -> NDArray[Any]:
    """(channels, H, W) samples, converted on the tensors' device."""
    values = color.from_display(color.rgb_to_luma(rgb, color.BT709) if storage.grey else rgb, storage.space)
    if storage.alpha:
        alpha = torch.ones_like(values[:1]) if alpha is None else alpha
        values = torch.cat([values * coverage(alpha) if suffix == ".exr" else values, alpha])
    if storage.floating:
        return to_floats(values, storage.depth)
    codes = to_integers(values, storage.depth, 2**storage.depth - 1)
    if storage.depth in (10, 12):
        # OpenImageIO takes these as the top bits of 16.
        codes = codes << (16 - storage.depth) | codes >> (2 * storage.depth - 16)
    return codes


def write_image(
    path: Path, pixels: NDArray[Any], storage: Storage, pixel_aspect: float, header: oiio.ImageSpec | None = None
) -> None:
    """`header` is that of a source file of the same kind, whose metadata is kept. Raises OSError."""
    channels, height, width = pixels.shape
    sample = {"float16": "half", "float32": "float"}.get(pixels.dtype.name, pixels.dtype.name)
    spec = oiio.ImageSpec(width, height, channels, oiio.TypeDesc(sample))
    spec.channelnames = (*("Y" if storage.grey else "RGB"), *"A" * storage.alpha)
    spec.alpha_channel = channels - 1 if storage.alpha else -1
    for attribute in header.extra_attribs if header else ():
        if not attribute.name.startswith(_LAYOUT_ATTRIBUTES):
            spec.attribute(attribute.name, attribute.type, attribute.value)
    if pixel_aspect != spec.get_float_attribute("PixelAspectRatio", 1):
        spec.attribute("PixelAspectRatio", pixel_aspect)
    _describe_encoding(spec, path.suffix.lower(), storage, header)
    file = oiio.ImageOutput.create(path.suffix[1:].lower())
    assert file is not None
    interleaved = np.stack(list(pixels), axis=-1)
    if not (file.open(str(path.absolute()), spec) and file.write_image(interleaved) and file.close()):
        raise OSError(" ".join(file.geterror().split()))


def _describe_encoding(spec: oiio.ImageSpec, suffix: str, storage: Storage, header: oiio.ImageSpec | None) -> None:
    if suffix == ".exr":
        compression = header.get_string_attribute("compression") if header else ""
        spec.attribute("compression", compression if compression in _LOSSLESS_EXR else "zip")
        return
    spec.attribute("oiio:UnassociatedAlpha", 1)
    if storage.icc_profile:
        profile = np.frombuffer(storage.icc_profile, np.uint8)
        spec.attribute("ICCProfile", oiio.TypeDesc(f"uint8[{len(profile)}]"), profile)
    if suffix == ".dpx":
        spec.attribute("oiio:BitsPerSample", storage.depth)
        if storage.space == "log" and header is None:
            spec.attribute("dpx:Transfer", "Logarithmic")
    elif suffix in JPEG_SUFFIXES:
        spec.attribute("compression", "jpeg:97")
        spec.attribute("jpeg:subsampling", "4:4:4")
    elif suffix == ".png":
        # A ninth of the default's time, for files a tenth larger.
        spec.attribute("compression", "rle")
        spec.attribute("png:compressionLevel", 1)
        spec.attribute("png:filter", _PNG_FILTER_UP)
        if storage.hdr or storage.primaries in (9, 12):
            transfer = 1 if storage.transfer == UNTAGGED else storage.transfer
            spec.attribute("CICP", oiio.TypeDesc("int[4]"), (storage.primaries, transfer, 0, 1))
    else:
        spec.attribute("compression", "zip:1")
