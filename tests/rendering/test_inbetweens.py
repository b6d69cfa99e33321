import gc

import numpy as np
import pytest
import torch
from footage_files import CPU, degrade, make_film, psnr, shot

from vidssl.networks.models import build_network, shipped_weights
from vidssl.rendering.finishing import Finish
from vidssl.rendering.renderer import Renderer
from vidssl.tasks.moments import Moment

FRAMES = 21


def render(film, pictures=range(FRAMES), interval=None):
    """The frames, and the pictures that the network was asked about."""
    footage, asked = film.footage(), []
    task, evidence = footage.task, footage.task.evidence
    task.interval = interval or task.interval
    task.evidence = lambda moment: asked.append(moment.picture.index) or evidence(moment)
    torch.manual_seed(0)
    renderer = Renderer(footage, build_network(task.layout, shipped_weights(task.name), CPU), Finish(task.brief.size))
    return np.stack([result.restored.rgb.permute(1, 2, 0) for result in renderer.render(pictures)]), asked


@pytest.fixture
def film(tmp_path):
    return make_film(tmp_path, "colorize", shot(FRAMES))


def test_carried_colour_is_as_good_as_the_networks(film):
    (carried, asked), (direct, _) = render(film), render(film, interval=1)
    assert {0, 5, 8, 16, 20} <= set(asked) and len(asked) == len(set(asked)) < FRAMES / 2
    assert psnr(carried, film.truth) > psnr(direct, film.truth) - 0.3


def test_a_picture_comes_out_the_same_wherever_a_render_begins(film):
    np.testing.assert_array_equal(render(film, range(10, 14))[0], render(film)[0][10:14])


def test_rendered_pictures_are_freed_without_the_collector(film):
    def held():
        return sum(type(each) is Moment for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = held()
        render(film)
        assert held() == before
    finally:
        gc.enable()


def test_what_shows_in_one_picture_only_is_left_to_the_network(tmp_path):
    truth = shot(FRAMES)
    degraded = degrade("colorize", truth)
    degraded[11, 8:40, 8:48] = 1
    plain = render(make_film(tmp_path / "plain", "colorize", truth))[1]
    flashed = render(make_film(tmp_path / "flashed", "colorize", truth, degraded=degraded))[1]
    assert 11 in flashed and 11 not in plain
