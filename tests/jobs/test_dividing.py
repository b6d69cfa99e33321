"""How a film is divided into groups and segments."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from footage_files import make_film, psnr, read_frames, shot
from hypothesis import given, settings
from hypothesis import strategies as st
from long_film import SIZE, TINTS

from vidssl.analysis.shots import shots_from_starts
from vidssl.api import Job, restore
from vidssl.jobs import grouping, segments
from vidssl.jobs.grouping import group_shots
from vidssl.jobs.segments import LONGEST_DETOUR, SEGMENT_FRAMES, cut
from vidssl.settings import load_settings


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.integers(1, 1999), st.integers(0, 9), max_size=6), st.sampled_from([1, 2]), st.data())
def test_segments_tile_the_frames_and_cross_no_cut(starts, step, data):
    first = data.draw(st.integers(0, 999))
    pictures = range(step * first, step * data.draw(st.integers(first + 1, 2000 // step)))
    index = SimpleNamespace(shots=shots_from_starts(starts, 2000), repeats=np.arange(2000) % 3 > 0)
    parts = list(cut(index, pictures, step))
    assert [picture for part in parts for picture in part] == list(pictures)
    changes = {each.start + side * each.dissolve for each in index.shots for side in (-1, 1)}
    for part in parts:
        assert len(part) % step == 0 and 0 < len(part) // step <= SEGMENT_FRAMES + LONGEST_DETOUR
        assert len(part) == step or not changes.intersection(part[1:])
    for _, part in pairwise(parts):
        assert not index.repeats[part.start] or any(abs(part.start - change) < step for change in changes)


@pytest.mark.parametrize("task", ["denoise", "upscale"])
def test_a_join_does_not_show_in_what_remembers_earlier_frames(tmp_path, monkeypatch, task):
    film = make_film(tmp_path, task, shot(24, (96, 64)), refs=[1])
    whole = read_frames(restore(Job(task, film.input, film.refs, tmp_path / "whole.mkv", steps=0)).output)
    monkeypatch.setattr(segments, "SEGMENT_FRAMES", 12)
    joined = read_frames(restore(Job(task, film.input, film.refs, tmp_path / "joined.mkv", steps=0)).output)
    assert max(psnr(whole[at], film.truth[at]) - psnr(joined[at], film.truth[at]) for at in range(24)) < 0.2
    errors = [np.diff(frames[11:13] - film.truth[11:13], axis=0).std() for frames in (whole, joined)]
    assert errors[1] < 1.1 * errors[0]


def test_similar_shots_share_a_network_and_repeats_add_little_training(tmp_path, monkeypatch):
    scenes = [shot(20, SIZE, seed, tint, pan=0) for seed, tint in enumerate(TINTS)]
    footage = make_film(tmp_path, "colorize", np.concatenate([scene[:10] for scene in scenes * 2])).footage()
    monkeypatch.setattr(grouping, "GROUP_FRAMES", 20)

    def groups(lenders, **overrides):
        chosen = load_settings("standard", "colorize", overrides)
        found = group_shots(footage.source, footage.index, range(6), lenders, chosen)
        return [(group.shots, round(group.frames, 1)) for group in found]

    assert groups({}) == [([0, 3], 12.5), ([1, 4], 12.5), ([2, 5], 12.5)]
    assert {0, 1, 2} <= set(groups({1: 0, 2: 0})[0][0])
    assert groups({}, steps=50) == [(list(range(6)), 60)]
