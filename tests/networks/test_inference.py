from itertools import product

import pytest
import torch

from vidssl.networks import inference
from vidssl.networks.evidence import LARGEST_DOUBT, Evidence, turn
from vidssl.networks.guided import HalfSizeMixer, Mixer
from vidssl.networks.inference import infer
from vidssl.networks.models import build_network, shipped_weights
from vidssl.tasks.catalogue import TASKS


def random_evidence(layout, width, height, device="cpu"):
    fine = (1, layout.candidates * layout.channels + layout.views, height * layout.stride, width * layout.stride)
    coarse = (1, layout.candidates + layout.cues, height, width)
    return Evidence(torch.randn(fine, device=device) / layout.gain, torch.randn(coarse, device=device))


@pytest.mark.parametrize("name", TASKS)
def test_tiled_output_equals_untiled(name, monkeypatch):
    monkeypatch.setattr(inference, "mixed_precision", lambda device: torch.autocast("cpu", enabled=False))
    torch.manual_seed(0)
    layout = TASKS[name].layout
    nets = build_network(layout, shipped_weights(name), torch.device("cpu"))
    if nets.painter:
        torch.nn.init.normal_(nets.painter.head.weight)
    for net, (width, height) in product([*nets.children(), HalfSizeMixer(nets.mixer)], ((451, 21), (19, 450))):
        evidence = net.select(random_evidence(layout, width, height))
        size = width * layout.stride - 1, height * layout.stride
        whole, tiled = infer(net, evidence, size), infer(net, evidence, size, tile=80)
        assert whole.offset.shape[-2:] == size[::-1]
        torch.testing.assert_close(tiled.offset, whole.offset, atol=2e-5, rtol=0)
        torch.testing.assert_close(tiled.doubt, whole.doubt, atol=2e-3, rtol=0)


@pytest.mark.parametrize("way", range(8))
def test_every_turn_can_be_undone(way):
    pictures = torch.arange(24.0).view(1, 2, 3, 4)
    assert torch.equal(turn(turn(pictures, way), way, undo=True), pictures)
    assert way == 0 or turn(pictures, way).tolist() != pictures.tolist()


@pytest.mark.parametrize("name", TASKS)
def test_the_network_stays_on_its_device(name):
    layout = TASKS[name].layout
    for net in (mixer := Mixer(layout).to("meta"), HalfSizeMixer(mixer)):
        answer = infer(net, random_evidence(layout, 20, 12, "meta"), (20, 12), flips=2)
        assert answer.offset.is_meta and answer.doubt.is_meta


def test_a_device_that_runs_out_of_memory_gets_smaller_tiles():
    layout = TASKS["denoise"].layout
    net, evidence = Mixer(layout), random_evidence(layout, 300, 8)
    expected = infer(net, evidence, (600, 16))

    def limit(layer, inputs):
        if inputs[0].coarse.shape[-1] > 200:
            raise torch.OutOfMemoryError

    net.register_forward_pre_hook(limit)
    torch.testing.assert_close(infer(net, evidence, (600, 16)).offset, expected.offset)


@pytest.mark.parametrize("loudness", [1, 1e6])
def test_float16_is_given_up_only_where_it_overflows(monkeypatch, loudness):
    monkeypatch.setattr(inference, "prefers_float16", lambda device: True)
    layout, types = TASKS["denoise"].layout, []
    net, (fine, coarse) = (
        build_network(layout, shipped_weights("denoise"), torch.device("cpu")).mixer,
        random_evidence(layout, 8, 8),
    )
    net.head.register_forward_hook(lambda layer, inputs, output: types.append(output.dtype))
    assert infer(net, Evidence(fine * loudness, coarse), (16, 16)).offset.isfinite().all()
    assert types[0] == torch.float16 and len(types) == (1 if loudness == 1 else 2)


def test_the_doubt_about_a_dazzling_picture_can_be_summed():
    layout = TASKS["denoise"].layout
    net = build_network(layout, shipped_weights("denoise"), torch.device("cpu")).mixer
    fine, coarse = random_evidence(layout, 8, 8)
    assert infer(net, Evidence(fine * 1e6, coarse), (16, 16)).doubt.max() == LARGEST_DOUBT
