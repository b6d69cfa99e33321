import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import darkened, greyed, indexed, landscape, shot, shrunk, to_bytes

from vidssl.analysis.shots import Shot, shots_from_starts

SMALL = (160, 90)


def starts(index):
    return [each.start for each in index.shots]


@pytest.mark.parametrize(
    "degrade", [list, greyed, lambda film: darkened(film, 0.1, 4), lambda film: shrunk(film, (64, 36))]
)
def test_cuts_are_found_in_any_footage(tmp_path, degrade):
    _, index = indexed(tmp_path, degrade(shot(1, 14, SMALL) + shot(2, 3, SMALL) + shot(3, 12, SMALL)), crf=20)
    assert index.shots == [Shot(0, 14), Shot(14, 17), Shot(17, 29)]
    assert [index.shot_of(picture) for picture in (0, 13, 14, 17, 28)] == [0, 0, 1, 2, 2]
    assert (index.levels == 1).all()
    assert not index.repeats.any()


def test_a_jolt_is_no_cut(tmp_path):
    world = landscape(1, (260, 130))
    film = [world[y : y + 90, x : x + 160].copy() for x, y in [(0, 0)] * 6 + [(14, 6)] * 6 + [(30, 0), (44, 9)]]
    assert starts(indexed(tmp_path, film)[1]) == [0]


def test_a_flash_is_no_cut(tmp_path):
    film = shot(1, 30, SMALL)
    film[8] = np.full_like(film[8], 255)
    film[18:20] = [to_bytes(landscape(9, SMALL) + 100.0)] * 2
    assert starts(indexed(tmp_path, film)[1]) == [0]


def test_a_dissolve_is_found_with_its_length(tmp_path):
    shares = np.clip((np.arange(40) + 0.5 - 14) / 12, 0, 1)
    pairs = zip(shot(1, 40, SMALL, 0.002), shot(2, 40, SMALL, 0), shares, strict=True)
    _, index = indexed(tmp_path, [to_bytes(a * (1 - share) + b * share) for a, b, share in pairs])
    _, second = index.shots
    assert second.start == pytest.approx(20, abs=1)
    assert second.dissolve == pytest.approx(6, abs=1)


@pytest.mark.parametrize("plain", [0, 255])
def test_levels_follow_a_fade_and_the_shots_part_at_its_depth(tmp_path, plain):
    levels = np.clip((np.abs(np.arange(40) - 19.5) - 2) / 8, 0, 1)
    film = shot(1, 20, SMALL) + shot(2, 20, SMALL)
    _, index = indexed(tmp_path, [to_bytes(p * a + plain * (1 - a)) for p, a in zip(film, levels, strict=True)], 18)
    assert np.abs(index.levels - levels).max() < 0.1
    assert starts(index) == [0, 20]


@pytest.mark.parametrize("crf", [None, 18])
def test_animation_on_twos_repeats(tmp_path, crf):
    _, index = indexed(tmp_path, [picture for picture in shot(1, 10) for _ in range(2)], crf)
    assert index.repeats.tolist() == [False, True] * 10


def test_fresh_noise_is_no_repeat(tmp_path):
    twos = [picture for picture in shot(1, 6) for _ in range(2)]
    assert not indexed(tmp_path, darkened(twos + twos[-1:] * 8, 1, 1.5))[1].repeats.any()


def test_motion_too_small_for_a_thumbnail_is_no_repeat(tmp_path):
    film = [np.full((288, 512, 3), 90, np.uint8) for _ in range(4)]
    for picture, column in zip(film, (98, 99, 99, 98), strict=True):
        picture[98:100, column] = 120
    _, index = indexed(tmp_path, film)
    assert index.repeats.tolist() == [False, False, True, False]


@pytest.mark.parametrize("bars", [(0, 17, 0, 19), (31, 0, 30, 0), (0, 1, 0, 1), (0, 0, 0, 0)])
def test_bars_are_measured_to_the_pixel(tmp_path, bars):
    left, top, right, bottom = bars
    film = [np.pad(picture, [(top, bottom), (left, right), (0, 0)]) for picture in shot(1, 4)]
    assert indexed(tmp_path, film)[1].picture_area == (left, top, left + 256, top + 144)


def test_a_returning_view_is_the_most_similar_shot(tmp_path):
    view = shot(1, 16, SMALL)
    _, index = indexed(tmp_path, greyed(view[:8] + shot(2, 8, SMALL) + shot(3, 8, SMALL) + view[8:]))
    assert index.similar_shots(0, [1, 2, 3])[0] == 3


@pytest.mark.parametrize(("size", "count", "shade"), [((2, 2), 3, 0), ((16, 8), 1, 128), ((400, 4), 5, 255)])
def test_degenerate_films_are_one_shot(tmp_path, size, count, shade):
    _, index = indexed(tmp_path, [np.full((size[1], size[0], 3), shade, np.uint8)] * count)
    assert index.shots == [Shot(0, count)]
    assert index.picture_area == (0, 0, *size)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.integers(0, 49), st.integers(0, 60)))
def test_shots_tile_the_film_and_dissolves_never_overlap(dissolves):
    shots = shots_from_starts(dissolves, 50)
    assert [picture for each in shots for picture in range(each.start, each.stop)] == list(range(50))
    blended = [picture for each in shots for picture in range(each.start - each.dissolve, each.start + each.dissolve)]
    assert len(blended) == len(set(blended))
    assert set(blended) <= set(range(50))
