"""Turn a still that is in register into a target and its mask."""

import cv2
import numpy as np
import torch
from torch.nn.functional import interpolate

from vidssl.analysis.looks import Box, Mask, box_mask, dilated, resized, scaled_box, size_of
from vidssl.analysis.masking import disagrees, mismatches
from vidssl.analysis.overlays import Overlay, Still, filled
from vidssl.analysis.references import ReferencePair
from vidssl.analysis.searching import Match
from vidssl.analysis.warps import STRETCH
from vidssl.frames import Size
from vidssl.media.pictures import Picture


def make_pair(picture: Picture, still: Still, match: Match, area: Box, scale: int, trusted: bool) -> ReferencePair:
    """A `trusted` still is not checked against the picture."""
    overlay, video_size = match.overlay, (match.rgb.shape[2], match.rgb.shape[1])
    size = (video_size[0] * scale, video_size[1] * scale)
    rgb = picture.rgb if picture.rgb.sum().isfinite() else picture.rgb.nan_to_num(0, 1, 0)
    usable = np.ones(still.size[::-1], bool) if picture.alpha is None else picture.alpha[0].numpy() > 0.5
    if not usable.all():
        rgb = torch.from_numpy(filled(rgb.permute(1, 2, 0).numpy(), usable)).permute(2, 0, 1)
    if not trusted:
        usable &= _without_borders(still, overlay)

    shrunk = size if overlay.warp is STRETCH else overlay.warp.matching_size(still.size, size)
    # Slight shrinking is left to the warp, which spares a second softening.
    if shrunk != still.size and (overlay.warp is STRETCH or min(np.divide(shrunk, still.size)) < 0.85):
        rgb = interpolate(rgb[None], shrunk[::-1], mode="bicubic", antialias=True)[0]
    if overlay.warp is STRETCH:
        mask = _enlarged(usable, size)
    else:
        planes = [overlay.warp.pull(plane, size, cv2.INTER_LANCZOS4) for plane in rgb.contiguous().numpy()]
        rgb = torch.from_numpy(np.stack(planes))
        mask = overlay.warp.pull_mask(usable, size)
    if not trusted:
        mask &= _enlarged(~mismatches(overlay), size) & _enlarged(_without_bars(overlay, still, area, video_size), size)
    return ReferencePair(match.rgb, rgb.contiguous(), torch.from_numpy(mask)[None].float())


def _enlarged(mask: Mask, size: Size) -> Mask:
    if mask.all():
        return np.ones(size[::-1], bool)
    return resized(mask.astype(np.float32), size) > 0.75


def _strips(box: Box, size: Size) -> list[Mask]:
    """What lies beyond each side of a box."""
    (left, top, right, bottom), (width, height) = box, size
    sides = (0, 0, left, height), (0, 0, width, top), (right, 0, width, height), (0, bottom, width, height)
    return [box_mask(side, size) for side in sides if side[0] < side[2] and side[1] < side[3]]


def _without_borders(still: Still, overlay: Overlay) -> Mask:
    """On the still's grid: all but those of its borders where the video shows something else."""
    borders = np.zeros(still.rgb.shape[:2], bool)
    for strip in _strips(still.box, size_of(still.rgb)):
        if disagrees(overlay, overlay.warp.pull_mask(strip, size_of(overlay.grey))):
            borders |= dilated(strip, 2)
    return _enlarged(~borders, still.size)


def _without_bars(overlay: Overlay, still: Still, area: Box, video_size: Size) -> Mask:
    """On the video's grid: all but those of its bars where the still shows something else."""
    size = size_of(overlay.grey)
    bars = np.zeros(size[::-1], bool)
    for strip in _strips(scaled_box(area, video_size, size), size):
        if disagrees(overlay, strip & overlay.warp.pull_mask(still.opaque, size)):
            bars |= strip
    return ~bars
