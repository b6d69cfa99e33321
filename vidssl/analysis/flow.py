"""Dense motion between grey proxies: (h, w) float32, 0 to 1. A field is (h, w, 2) float32, in pixels."""

import math
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[Any]

SMALLEST_PROXY_SIDE = 32
PATCH = (7, 7)
# A rival must beat the tracked match by this ratio, so that flat or noisy areas stay with their motion.
LOYALTY = 0.9
# How far a pixel looks for a neighbour with a better match.
NEIGHBOUR_REACHES = (3, 10)
GOLDEN_ANGLE = 2.4


@lru_cache(maxsize=4)
def _pixels(shape: tuple[int, ...]) -> Plane:
    return np.stack(np.meshgrid(np.arange(shape[1]), np.arange(shape[0])), -1).astype(np.float32)


def _pull(plane: Plane, field: Plane, interpolation: int = cv2.INTER_LINEAR) -> Plane:
    positions = field + _pixels(field.shape)
    pulled: Plane = cv2.remap(plane, positions, None, interpolation, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    return pulled


def _mismatch(here: Plane, there: Plane) -> Plane:
    return cv2.blur(cv2.absdiff(here, there), PATCH)


class _Contest:
    """Keeps, for each pixel, the best of the fields that it is offered."""

    def __init__(self, here: Plane, there: Plane, field: Plane) -> None:
        self.here, self.there, self.field = here, there, field
        self.mismatch = _mismatch(here, _pull(there, field)) * LOYALTY

    def offer(self, field: Plane, handicap: float = 1.0) -> None:
        mismatch = _mismatch(self.here, _pull(self.there, field)) * handicap
        wins = cv2.compare(mismatch + 0.001, self.mismatch, cv2.CMP_LT)
        cv2.copyTo(field, wins, self.field)
        cv2.copyTo(mismatch, wins, self.mismatch)


def _polish(here: Plane, there: Plane, field: Plane, noise: float) -> Plane:
    """One Lucas-Kanade step. It starts from the local mean of the field, but not across a motion edge."""
    pulled = _pull(there, field, cv2.INTER_CUBIC)
    both = here + pulled
    dx = cv2.Sobel(both, -1, 1, 0, ksize=1, scale=0.25)
    dy = cv2.Sobel(both, -1, 0, 1, ksize=1, scale=0.25)
    ripple = np.clip(field - cv2.blur(field, (5, 5)), -0.5, 0.5)
    ripple_x, ripple_y = cv2.split(ripple)
    change = here - pulled + dx * ripple_x + dy * ripple_y
    xx, xy, yy, xt, yt = (
        cv2.GaussianBlur(product, (11, 11), 2.2) for product in (dx * dx, dx * dy, dy * dy, dx * change, dy * change)
    )
    damping = 5e-5 + noise**2
    xx += damping
    yy += damping
    determinant = xx * yy - xy * xy
    move = cv2.merge([(yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant])
    polished: Plane = field - ripple + np.clip(move, -1, 1)
    return polished


def step_field(here: Plane, there: Plane, noise: float = 0.0, precise: bool = False) -> Plane:
    """Where each pixel of `here` is in the nearby picture `there`. `noise` is the proxies' deviation."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(1)
    search.setGradientDescentIterations(12)
    search.setVariationalRefinementIterations(3)
    here_bytes, there_bytes = (cv2.convertScaleAbs(plane, alpha=255) for plane in (here, there))
    field: Plane = search.calc(here_bytes, there_bytes, None)  # type: ignore[call-overload]
    if precise:
        field = _polish(here, there, field, noise)
    if not noise:
        return field
    # Fitted to noise, a still area shimmers. Standing still wins unless motion is clearly better.
    contest = _Contest(here, there, field)
    contest.offer(np.zeros_like(field), handicap=0.8)
    return contest.field


def follow_field(here: Plane, anchor: Plane, step: Plane, previous: Plane, turn: int, noise: float = 0.0) -> Plane:
    """Where each pixel of `here` is in a distant `anchor`.

    `step` leads from here to a neighbouring picture, and `previous` from that one to the anchor. Chained, they
    drift and smear whatever was hidden, so the chain is checked against the anchor itself. `turn` varies
    the directions in which pixels look for better matches.
    """
    field = step + _pull(previous, step)
    sparse = (slice(None, None, 4),) * 2
    # Old film flickers and shots fade.
    gain = np.median((here[sparse] + 0.02) / (_pull(anchor, field)[sparse] + 0.02).clip(0.01))
    anchor = anchor * np.float32(np.clip(gain, 0.1, 10))
    contest = _Contest(here, anchor, field)
    contest.offer(np.zeros_like(field))
    for order, reach in enumerate(NEIGHBOUR_REACHES):
        angle = (turn + order / 3) * GOLDEN_ANGLE
        x, y = round(reach * math.cos(angle)), round(reach * math.sin(angle))
        padded = cv2.copyMakeBorder(contest.field, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
        for sign in (1, -1):
            contest.offer(padded[reach + sign * y :, reach + sign * x :][: field.shape[0], : field.shape[1]])
    return _polish(here, anchor, contest.field, noise)
