"""Rendered pictures beside their sources, small enough to show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidssl.frames import Size, resize, size_of
from vidssl.media.previews import encode_jpeg
from vidssl.rendering.finishing import Rendered
from vidssl.rendering.renderer import Renderer
from vidssl.spreading import spread_evenly

Pixels = NDArray[np.uint8]
PAGE_BOX = (960, 640)
SHEET_BOX = (480, 480)
SHEET_PICTURES = 4


@dataclass(frozen=True)
class Glance:
    picture: int
    doubt: float
    whole: tuple[bytes, bytes]
    """Before and after, as JPEG."""
    detail: tuple[bytes, bytes] | None
    """The middle, pixel for pixel, where shrinking the whole would hide noise and sharpness."""


def take_glance(result: Rendered) -> Glance:
    size = size_of(result.restored.rgb)
    small = _fitted(size, PAGE_BOX)
    detail = None
    if small != size:
        left, top = ((side - part) // 2 for side, part in zip(size, small, strict=True))
        window = np.s_[:, top : top + small[1], left : left + small[0]]
        enlarged = resize(result.source.rgb[None], size, "bicubic")[0]
        detail = encode_jpeg(_pixels(enlarged[window], small)), encode_jpeg(_pixels(result.restored.rgb[window], small))
    whole = encode_jpeg(_pixels(result.source.rgb, small)), encode_jpeg(_pixels(result.restored.rgb, small))
    return Glance(result.source.index, result.doubt, whole, detail)


def contact_sheet(renderer: Renderer, pictures: Sequence[int]) -> bytes:
    """A JPEG of a few pictures from all over those given."""
    footage = renderer.footage
    labelled = {reference.picture for reference in footage.references}
    spread = spread_evenly(pictures, SHEET_PICTURES)
    # A reference's own picture comes out well in the worst of runs.
    shown = sorted({each - 1 if each in labelled and each - 1 in pictures else each for each in spread})
    moments = (next(footage.moments(footage.index.shot_of(picture), [picture])) for picture in shown)
    return sheet_of((f"frame {footage.source.frame_number(x.picture.index)}", renderer.restore(x)) for x in moments)


def sheet_of(results: Iterable[tuple[str, Rendered]]) -> bytes:
    """A JPEG with a column for each label: before above, after below."""
    columns = []
    for label, result in results:
        size = _fitted(result.restored.size, SHEET_BOX)
        column = np.concatenate([_pixels(result.source.rgb, size), _pixels(result.restored.rgb, size)])
        columns.append(np.pad(column, ((22, 2), (2, 2), (0, 0))))
        label = label.encode("ascii", "replace").decode()
        cv2.putText(columns[-1], label, (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (230, 230, 230), 1, cv2.LINE_AA)
    height = max(map(len, columns))
    return encode_jpeg(np.concatenate([np.pad(each, ((0, height - len(each)), (0, 0), (0, 0))) for each in columns], 1))


def _fitted(size: Size, box: Size) -> Size:
    zoom = min(1, box[0] / size[0], box[1] / size[1])
    return max(round(size[0] * zoom), 1), max(round(size[1] * zoom), 1)


def _pixels(rgb: Tensor, size: Size) -> Pixels:
    levels = resize(rgb[None].float(), size)[0].mul(255).round_().clamp_(0, 255).to(torch.uint8)
    return levels.permute(1, 2, 0).contiguous().cpu().numpy()
