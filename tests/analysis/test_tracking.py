import cv2
import numpy as np
import pytest
import torch
from footage_files import texture

from vidssl.analysis import tracking
from vidssl.analysis.flow import Demands
from vidssl.analysis.scouts import Scouts
from vidssl.analysis.tracking import Track, Tracker

WIDTH, HEIGHT = 96, 64


def panning(count, speed, noise=0.0):
    backdrop, random = texture((WIDTH + 80, HEIGHT), 0).mean(-1), np.random.default_rng(0)
    shifts = (np.float32([[1, 0, -speed * n], [0, 1, 0]]) for n in range(count))
    return [
        cv2.warpAffine(backdrop, shift, (WIDTH, HEIGHT), flags=cv2.INTER_LANCZOS4)
        + random.normal(0, noise, (HEIGHT, WIDTH)).astype(np.float32)
        for shift in shifts
    ]


def tracker_of(proxies, work, **demands):
    return Tracker(lambda start, stop: proxies[start:stop], Demands(**demands), work)


@pytest.mark.parametrize("picture", [0, 14, 39])
def test_a_pan_is_followed_both_ways_without_drift(tmp_path, picture):
    proxies = panning(40, 0.7)
    flow = tracker_of(proxies, tmp_path, precise=True).flow(Track("key", 15, proxies[15]), picture)
    pixels = flow[0, 0, 10:-10, 20:-20] * WIDTH / 2
    assert (pixels - 0.7 * (picture - 15)).abs().mean() < 0.05


def test_a_still_scene_does_not_wobble_in_noise(tmp_path):
    noisy, clean = panning(10, 0, noise=0.03), panning(1, 0)[0]
    flow = tracker_of(noisy, tmp_path, noise=0.03, precise=True).flow(Track("key", 0, clean), 9)
    assert flow[0, 0].abs().mean() * WIDTH / 2 < 0.04


def test_flows_are_the_same_when_memory_is_short(tmp_path, monkeypatch):
    proxies = panning(80, 0.5)
    track = Track("key", 79, proxies[79])
    for folder in "ab":
        (tmp_path / folder).mkdir()
    roomy = tracker_of(proxies, tmp_path / "a")
    monkeypatch.setattr(tracking, "MEMORY_BYTES", 50 * proxies[0].nbytes)
    cramped = tracker_of(proxies, tmp_path / "b")
    for picture in range(0, 80, 7):
        assert torch.equal(roomy.flow(track, picture), cramped.flow(track, picture))


def test_a_leap_goes_straight_to_a_nearby_picture(tmp_path):
    flow = tracker_of(panning(8, 0.7), tmp_path).leap(6, 2)
    assert (flow[0, 0, 10:-10, 20:-20] * WIDTH / 2 - 2.8).abs().mean() < 0.1


def test_scouts_change_no_flow_and_repeat_no_work(tmp_path, monkeypatch):
    proxies = panning(30, 0.5)
    track, follow, followed = Track("key", 29, proxies[29]), tracking.follow_field, []
    expected = tracker_of(proxies, tmp_path).flow(track, 0)
    monkeypatch.setattr(tracking, "follow_field", lambda *given: followed.append(given[4]) or follow(*given))
    tracker = tracker_of(proxies, tmp_path)
    with Scouts(tracker, 3) as scouts:
        scouts.follow(track, 0)
        assert torch.equal(tracker.flow(track, 0), expected)
    assert sorted(followed) == list(range(29))
