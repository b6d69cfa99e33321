"""Dense motion between grey proxies: (h, w) float32, 0 to 1. A field is (h, w, 2) float32, in pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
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
# The share of the mismatch that a field removes by fitting noise alone.
CHANCE = 0.09


@dataclass(frozen=True)
class Demands:
    noise: float = 0.0
    """The deviation of the proxies' noise."""
    precise: bool = False
    """Fine detail is carried, so a tenth of a pixel matters."""


@lru_cache(maxsize=8)
def _pixels(shape: tuple[int, ...]) -> Plane:
    return np.stack(np.meshgrid(np.arange(shape[1]), np.arange(shape[0])), -1).astype(np.float32)


def pull(plane: Plane, field: Plane, interpolation: int = cv2.INTER_LINEAR) -> Plane:
    """Carry the plane that a field points at to the one that it starts from."""
    positions = field + _pixels(field.shape)
    return cv2.remap(plane, positions, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def _mismatch(here: Plane, there: Plane) -> Plane:
    return cv2.blur(cv2.absdiff(here, there), PATCH)


class _Contest:
    """Keeps, for each pixel, the best of the fields that it is offered."""

    def __init__(self, here: Plane, there: Plane, field: Plane) -> None:
        self.here, self.there, self.field = here, there, field
        self.mismatch = _mismatch(here, pull(there, field)) * LOYALTY

    def offer(self, field: Plane, handicap: float = 1.0) -> None:
        mismatch = _mismatch(self.here, pull(self.there, field)) * handicap
        wins = cv2.compare(mismatch + 0.001, self.mismatch, cv2.CMP_LT)
        cv2.copyTo(field, wins, self.field)
        cv2.copyTo(mismatch, wins, self.mismatch)


def _window(plane: Plane) -> Plane:
    return cv2.GaussianBlur(plane, (11, 11), 2.2)


def _polish(here: Plane, there: Plane, field: Plane, demands: Demands) -> Plane:
    """One Lucas-Kanade step. It starts from the local mean of the field, but not across a motion edge."""
    # OpenCV's cubic kernel shifts a picture by up to a twentieth of a pixel, which the step would then undo.
    pulled = pull(there, field, cv2.INTER_LANCZOS4 if demands.precise else cv2.INTER_CUBIC)
    both = here + pulled
    dx = cv2.Sobel(both, -1, 1, 0, ksize=1, scale=0.25)
    dy = cv2.Sobel(both, -1, 0, 1, ksize=1, scale=0.25)
    ripple = np.clip(field - cv2.blur(field, (5, 5)), -0.5, 0.5)
    ripple_x, ripple_y = cv2.split(ripple)
    change = here - pulled + dx * ripple_x + dy * ripple_y
    damping = 5e-5 + demands.noise**2
    xx, xy, yy = _window(dx * dx) + damping, _window(dx * dy), _window(dy * dy) + damping
    xt, yt = _window(dx * change), _window(dy * change)
    determinant = xx * yy - xy * xy
    move = cv2.merge([(yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant])
    field = cv2.add(field - ripple, move.clip(-1, 1))
    if not demands.precise:
        return field
    # Noise and aliasing make that wobble. Where a simpler motion explains the picture as well, it is the truer one.
    unexplained = _window(change * change) + 1e-6
    stiffness = xx / unexplained + 0.2, 2 * xy / unexplained, yy / unexplained + 0.2
    field = _simplify(field, _regional_motion(field, xx + yy), stiffness)
    return _simplify(field, _camera_motion(field), stiffness)


def _simplify(field: Plane, simpler: Plane, stiffness: tuple[Plane, Plane, Plane]) -> Plane:
    """Keep a field's departures from a simpler one only as far as the picture bears them out."""
    departure = field - simpler
    x, y = cv2.split(departure)
    significance = np.square(
        cv2.blur((stiffness[0] * x + stiffness[1] * y) * x + stiffness[2] * y * y, (9, 9)) / CHANCE
    )
    kept = significance / (1 + significance)
    simplified: Plane = simpler + departure * cv2.merge([kept, kept])
    return simplified


def _regional_motion(field: Plane, weight: Plane) -> Plane:
    height, width = weight.shape
    weighted = cv2.merge([*(part * weight for part in cv2.split(field)), weight])
    small: Plane = cv2.GaussianBlur(
        cv2.resize(weighted, (width // 4, height // 4), interpolation=cv2.INTER_AREA), (0, 0), 1.3
    )
    return cv2.resize(small[..., :2] / small[..., 2:], (width, height))


def _camera_motion(field: Plane) -> Plane:
    pixels = _pixels(field.shape)
    sparse = (slice(3, None, max(field.shape[0] // 18, 2)),) * 2
    starts = pixels[sparse].reshape(-1, 2)
    matrix, _ = cv2.findHomography(starts, starts + field[sparse].reshape(-1, 2), cv2.RANSAC, 0.4, maxIters=30)
    return field if matrix is None else np.clip(cv2.perspectiveTransform(pixels, matrix) - pixels, -1e4, 1e4)


def step_field(here: Plane, there: Plane, demands: Demands) -> Plane:
    """Where each pixel of `here` is in the nearby picture `there`."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(1)
    search.setGradientDescentIterations(12)
    search.setVariationalRefinementIterations(3)
    here_bytes, there_bytes = (cv2.convertScaleAbs(plane, alpha=255) for plane in (here, there))
    field: Plane = search.calc(here_bytes, there_bytes, None)  # type: ignore[call-overload]
    if demands.precise:
        field = _polish(here, there, field, demands)
    if not demands.noise:
        return field
    # Fitted to noise, a still area shimmers. Standing still wins unless motion is clearly better.
    contest = _Contest(here, there, field)
    contest.offer(np.zeros_like(field), handicap=0.8)
    return contest.field


def leap_field(here: Plane, there: Plane, steps: Sequence[Plane], demands: Demands) -> Plane:
    """Where each pixel of `here` is in `there`, which these few steps lead to."""
    field = reduce(lambda so_far, step: so_far + pull(step, so_far), steps)
    contest = _Contest(here, there, field)
    contest.offer(np.zeros_like(field), handicap=LOYALTY)
    return _polish(here, there, contest.field, demands)


def follow_field(here: Plane, anchor: Plane, step: Plane, previous: Plane, turn: int, demands: Demands) -> Plane:
    """Where each pixel of `here` is in a distant `anchor`.

    `step` leads from here to a neighbouring picture, and `previous` from that one to the anchor. Chained, they
    drift and smear whatever was hidden, so the chain is checked against the anchor itself. `turn` varies
    the directions in which pixels look for better matches.
    """
    field = step + pull(previous, step)
    sparse = (slice(None, None, 4),) * 2
    # Old film flickers and shots fade.
    gain = np.median((here[sparse] + 0.02) / (pull(anchor, field)[sparse] + 0.02).clip(0.01))
    anchor = anchor * np.float32(np.clip(gain, 0.1, 10))
    contest = _Contest(here, anchor, field)
    contest.offer(np.zeros_like(field))
    for order, reach in enumerate(NEIGHBOUR_REACHES):
        angle = (turn + order / 3) * GOLDEN_ANGLE
        x, y = round(reach * math.cos(angle)), round(reach * math.sin(angle))
        padded = cv2.copyMakeBorder(contest.field, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
        for sign in (1, -1):
            contest.offer(padded[reach + sign * y :, reach + sign * x :][: field.shape[0], : field.shape[1]])
    return _polish(here, anchor, contest.field, demands)
