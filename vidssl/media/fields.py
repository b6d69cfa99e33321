"""The two fields of an interlaced frame. A field is named by its first line, 0 or 1."""

import torch
from torch import Tensor


def field_picture(frame: Tensor, field: int) -> Tensor:
    """A full-height picture from one field alone: its own lines, and their means between them."""
    picture = frame.clone()
    own = frame[..., field::2, :]
    picture[..., field + 1 : -1 : 2, :] = torch.lerp(own[..., :-1, :], own[..., 1:, :], 0.5)
    picture[..., 0, :] = own[..., 0, :]
    picture[..., -1, :] = own[..., -1, :]
    return picture


def interleave(top: Tensor, bottom: Tensor) -> Tensor:
    """A frame from the lines of its two fields."""
    frame = top.new_empty(*top.shape[:-2], top.shape[-2] + bottom.shape[-2], top.shape[-1])
    frame[..., 0::2, :] = top
    frame[..., 1::2, :] = bottom
    return frame


def weave(earlier: Tensor, later: Tensor, first_field: int) -> Tensor:
    """A frame from the own lines of two full-height field pictures."""
    top, bottom = (later, earlier) if first_field else (earlier, later)
    return interleave(top[..., 0::2, :], bottom[..., 1::2, :])
