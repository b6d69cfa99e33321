"""Moving a picture from its ICC profile into the colours of the footage."""

import io
import tempfile
from functools import lru_cache
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import torch
from PIL import Image, ImageCms, ImageOps
from torch import Tensor

from vidssl import color
from vidssl.errors import VidsslError
from vidssl.media.samples import to_tensor, to_thumbnail
from vidssl.media.source import Storage

_SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
_D65 = (0.3127, 0.3290)
_BT709 = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
# By H.273 code. The standard-definition primaries count as BT.709, as they do in most players.
_WIDE_PRIMARIES = {
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
}


def convert_profile(path: Path, rgb: Tensor, profile: bytes | None, target: Storage) -> Tensor:
    """`rgb`, read from `path`, in the target's colours. Untagged and sRGB pictures keep their code values."""
    if profile is None or profile == target.icc_profile:
        return rgb
    try:
        if _is_srgb(profile):
            return rgb
        if not _is_matrix_profile(profile):
            rgb, profile = _through_tables(path, rgb, profile), _SRGB.tobytes()
    except (OSError, ImageCms.PyCMSError) as error:
        raise VidsslError(f"The ICC profile of {path} cannot be applied ({error}). Export it as sRGB.") from error
    xyz = _transform(rgb, profile, to_xyz=True)
    if target.icc_profile and _is_matrix_profile(target.icc_profile):
        return _transform(xyz, target.icc_profile, to_xyz=False)
    return color.linear_to_display(torch.einsum("ij,jhw->ihw", _from_xyz(target.primaries), xyz).contiguous())


def _parse(profile: bytes) -> ImageCms.ImageCmsProfile:
    return ImageCms.ImageCmsProfile(io.BytesIO(profile))


@lru_cache(maxsize=8)
def _is_srgb(profile: bytes) -> bool:
    """Judged by effect, since sRGB goes by many names."""
    parsed = _parse(profile)
    if parsed.profile.xcolor_space != "RGB ":
        return False
    levels = np.arange(0, 256, 51, dtype=np.uint8)
    chart = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    shown = np.asarray(ImageCms.profileToProfile(Image.fromarray(chart), parsed, _SRGB), dtype=int)
    return bool(np.abs(shown - chart).mean() < 0.5)


def _is_matrix_profile(profile: bytes) -> bool:
    parsed = _parse(profile).profile
    return parsed.xcolor_space == "RGB " and parsed.is_matrix_shaper


def _transform(values: Tensor, profile: bytes, to_xyz: bool) -> Tensor:
    """OpenColorIO applies matrix profiles in floating point, where Pillow has only 8 bits. It reads only files."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "profile.icc")
        file.write_bytes(profile)
        image = oiio.ImageBuf(values.permute(1, 2, 0).contiguous().cpu().numpy())
        image = oiio.ImageBufAlgo.ociofiletransform(image, str(file), unpremult=False, inverse=to_xyz)
    if image.has_error:
        raise VidsslError(f"An ICC profile cannot be applied ({' '.join(image.geterror().split())}). Export as sRGB.")
    return to_tensor(list(np.asarray(image.get_pixels(oiio.FLOAT)).transpose(2, 0, 1))).to(values.device)


def _through_tables(path: Path, rgb: Tensor, profile: bytes) -> Tensor:
    """Grey, CMYK and look-up-table profiles, to sRGB."""
    parsed = _parse(profile)
    space = parsed.profile.xcolor_space.strip()
    if space == "GRAY":
        ramp = ImageCms.profileToProfile(Image.linear_gradient("L"), parsed, _SRGB, outputMode="RGB")
        curve = np.asarray(ramp)[:, 0, 1] / 255
        return torch.from_numpy(np.interp(rgb.cpu().numpy(), np.linspace(0, 1, 256), curve)).to(rgb)
    if space == "CMYK":
        # OpenImageIO has already mixed the inks by rule of thumb, so they are read again.
        with Image.open(path) as inks:
            shown = ImageCms.profileToProfile(ImageOps.exif_transpose(inks), parsed, _SRGB, outputMode="RGB")
    else:
        shown = ImageCms.profileToProfile(Image.fromarray(to_thumbnail(rgb)), parsed, _SRGB)
    return to_tensor(list(np.asarray(shown).transpose(2, 0, 1)), 255).to(rgb.device)


def _from_xyz(primaries: int) -> Tensor:
    *corners, white = ([x / y, 1, (1 - x - y) / y] for x, y in (*_WIDE_PRIMARIES.get(primaries, _BT709), _D65))
    unscaled = np.array(corners).T
    return torch.tensor(np.linalg.inv(unscaled * np.linalg.solve(unscaled, white)), dtype=torch.float32)
