import pytest
import torch
from torch import nn

from vidssl.frames import resize
from vidssl.networks import plain
from vidssl.networks.designs import Design
from vidssl.networks.evidence import Answer
from vidssl.tasks.catalogue import TASKS

COLOUR, RGB = TASKS["colorize"].layout, TASKS["denoise"].layout


def awake(net):
    """With random weights in the layers that begin silent."""
    torch.manual_seed(0)
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
    return net.eval()


def count(net, kind):
    return sum(isinstance(layer, kind) for layer in net.modules())


def test_the_papers_sizes_are_the_published_ones():
    with torch.device("meta"):
        dncnn, edsr, smsnet = (Design(net, "paper", 5, 4).build(RGB) for net in ("dncnn", "edsr", "smsnet"))
        iizuka = Design("iizuka", "paper").build(COLOUR)
        answer = iizuka.student(plain.plain_evidence(torch.zeros(2, 1, 224, 224), 1))
    assert (count(dncnn, nn.Conv2d), count(dncnn, nn.BatchNorm2d)) == (20, 18)
    assert round(sum(weight.numel() for weight in edsr.parameters()) / 1e6) == 43
    assert [count(each, nn.Conv2d) for each in (smsnet.student, *smsnet.assistants)] == [20] * 5
    assert count(smsnet, nn.GroupNorm) == count(smsnet.student, nn.GroupNorm) == 9
    assert [layer.out_features for layer in iizuka.modules() if isinstance(layer, nn.Linear)] == [1024, 512, 256]
    assert answer.offset.shape == (2, 2, 224, 224)


@pytest.mark.parametrize(("net", "scale"), [("dncnn", 1), ("edsr", 3), ("edsr", 4), ("smsnet", 1)])
def test_a_picture_comes_out_the_same_in_tiles(net, scale, monkeypatch):
    monkeypatch.setattr("vidssl.networks.inference.mixed_precision", lambda _: torch.autocast("cpu", enabled=False))
    built, view, size = awake(Design(net, scale=scale).build(RGB)), torch.rand(1, 3, 27, 151), (151 * scale, 27 * scale)
    whole = built.answer(view, size, 1).offset
    monkeypatch.setattr(plain, "MOST_ACTIVATIONS", 1)
    assert whole.shape == (1, 3, *size[::-1])
    torch.testing.assert_close(built.answer(view, size, 1).offset, whole, atol=1e-3, rtol=1e-4)


def test_the_bands_that_smsnet_is_taught_add_up_to_the_picture(monkeypatch):
    def perfect(network, view, flips):
        part = network.own_part(network.at_working_size(view))
        return Answer(part, part[:, :1])

    monkeypatch.setattr(plain.PlainNetwork, "answer", perfect)
    picture = resize(torch.rand(1, 3, 12, 20), (75, 41))
    net = Design("smsnet", levels=4).build(RGB)
    assert net.student.at_working_size(picture).shape == (1, 3, 6, 10)
    torch.testing.assert_close(net.answer(picture, (75, 41), 1).offset, picture, atol=1e-5, rtol=0)


def test_only_the_global_branch_carries_one_corner_to_the_other():
    net, grey = awake(Design("iizuka").build(COLOUR)).student, torch.rand(1, 1, 160, 160)
    changed = grey.clone()
    changed[..., :32, :32] = 0

    def far_change():
        return (net.restore(grey) - net.restore(changed))[..., -8:, -8:].abs().max()

    assert far_change() > 1e-4
    nn.init.zeros_(net.whole[-2].weight)
    assert far_change() < 1e-6
