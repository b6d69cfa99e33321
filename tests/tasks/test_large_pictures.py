import pytest
from footage_files import CPU, make_film, psnr

from vidssl.networks.models import build_network, shipped_weights
from vidssl.rendering.renderer import Finish, Renderer
from vidssl.tasks import histories, layers


@pytest.mark.parametrize("name", ["denoise", "upscale"])
def test_saving_memory_costs_little(tmp_path, monkeypatch, name):
    """Short windows and half precision, as 4K gets them."""
    film = make_film(tmp_path, name)

    def score():
        footage = film.footage()
        net = build_network(footage.task.layout, shipped_weights(name), CPU)
        results = Renderer(footage, net, Finish(footage.task.answer_size)).render(range(len(film.truth)))
        return psnr([result.restored.rgb.permute(1, 2, 0).numpy() for result in results], film.truth)

    roomy = score()
    monkeypatch.setattr(histories, "WINDOW_PIXELS", 3 * 128 * 96)
    monkeypatch.setattr(layers, "MOST_PRECISE_PIXELS", 0)
    assert 0 < abs(score() - roomy) < 0.05
