import pytest
from footage_files import CPU, make_film, psnr, shot

from vidssl import frames
from vidssl.networks.models import build_network, shipped_weights
from vidssl.rendering.finishing import Finish
from vidssl.rendering.renderer import Renderer
from vidssl.tasks import colorize, histories, layers


def score(film):
    footage = film.footage()
    net = build_network(footage.task.layout, shipped_weights(footage.task.name), CPU)
    results = Renderer(footage, net, Finish(footage.task.answer_size)).render(range(len(film.truth)))
    return psnr([result.restored.rgb.permute(1, 2, 0).numpy() for result in results], film.truth)


@pytest.mark.parametrize("name", ["denoise", "upscale"])
def test_saving_memory_costs_little(tmp_path, monkeypatch, name):
    """Short windows, half precision and strips, as large pictures get them."""
    film = make_film(tmp_path, name)
    roomy = score(film)
    monkeypatch.setattr(histories, "WINDOW_PIXELS", 3 * 128 * 96)
    monkeypatch.setattr(layers, "MOST_PRECISE_PIXELS", 0)
    monkeypatch.setattr(frames, "STRIP_PIXELS", 128 * 28)
    assert 0 < abs(score(film) - roomy) < 0.05


def test_mixing_colour_at_half_the_size_costs_little(tmp_path, monkeypatch):
    film = make_film(tmp_path, "colorize", shot(12, (258, 190)))
    whole = score(film)
    monkeypatch.setattr(colorize, "MOST_MIXED_PIXELS", 0)
    assert 0 < abs(score(film) - whole) < 0.5
