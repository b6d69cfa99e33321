import cv2
import numpy as np
import pytest
from scenes import indexed, shot, to_bytes

from vidssl.analysis.suggesting import suggest_pictures
from vidssl.errors import VidsslError

SMALL = (160, 90)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """A still shot, a short one and a fast pan."""
    pictures = shot(1, 40, SMALL, 0) + shot(2, 8, SMALL, 0) + shot(3, 40, SMALL, 0.05)
    return indexed(tmp_path_factory.mktemp("film"), pictures)


def per_shot(film, suggestion):
    return np.bincount([film[1].shot_of(picture) for picture in suggestion.pictures], minlength=3).tolist()


def test_every_shot_is_covered_and_the_rest_go_where_the_picture_changes(film):
    suggestion = suggest_pictures(*film, 5)
    assert per_shot(film, suggestion) == [1, 1, 3]
    assert suggestion.uncovered_shots == []
    assert 10 <= suggestion.pictures[0] < 30


def test_too_few_leave_the_shortest_shot_uncovered(film):
    suggestion = suggest_pictures(*film, 2)
    assert (per_shot(film, suggestion), suggestion.uncovered_shots) == ([1, 0, 1], [1])


def test_without_a_count_every_shot_gets_one_and_few_get_more(film):
    counts = per_shot(film, suggest_pictures(*film, None))
    assert counts[:2] == [1, 1]
    assert 1 <= counts[2] <= 5


def test_the_next_ones_go_where_existing_references_do_not_reach(film):
    first, second = suggest_pictures(*film, 2, existing=[20, 52]).pictures
    assert 40 <= first < 48
    assert second > 65


def test_more_than_there_are_gives_each_once(film):
    assert suggest_pictures(*film, 500).pictures == list(range(88))
    with pytest.raises(VidsslError, match="1 or more"):
        suggest_pictures(*film, 0)


def test_blurred_and_fading_pictures_are_passed_over(tmp_path):
    pictures = [to_bytes(picture * min(number / 20, 1)) for number, picture in enumerate(shot(1, 36, SMALL))]
    pictures[19:28] = [cv2.blur(picture, (7, 1)) for picture in pictures[19:28]]
    (picture,) = suggest_pictures(*indexed(tmp_path, pictures), 1).pictures
    assert picture >= 28
