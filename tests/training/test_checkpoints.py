import pytest
import torch
from footage_files import CPU, make_film, shot
from long_film import StopAt, Stopped

from vidssl.networks.models import build_network
from vidssl.progress import Progress
from vidssl.settings import load_settings
from vidssl.training import checkpoints
from vidssl.training.checkpoints import Checkpoint
from vidssl.training.loop import train

STEPS = 12


@pytest.mark.parametrize("task", ["colorize", "denoise"])
def test_training_that_is_stopped_again_and_again_ends_the_same(tmp_path, monkeypatch, task):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    footage = make_film(tmp_path, task, shot(4, (64, 48)), refs=[1]).footage()
    settings = load_settings("standard", task, {"tile": 16, "batch": 6, "pseudo": {"rounds": 2}})

    def trained(progress, checkpoint=None):
        torch.manual_seed(0)
        net = build_network(footage.task.layout, None, CPU)
        net, curves = train(net, footage, range(4), settings, STEPS, progress, checkpoint=checkpoint)
        return net.state_dict(), curves

    checkpoint = Checkpoint(tmp_path / "checkpoint", tmp_path)
    # In the warm-up, and among the first and the second pseudo-labels. Each stop loses one step.
    for steps, reached in ((3, 2), (5, 6), (5, 10)):
        with pytest.raises(Stopped):
            trained(StopAt("Training", steps), checkpoint)
        assert checkpoint.load()["step"] == reached
    (weights, curves), (expected_weights, expected_curves) = trained(Progress(), checkpoint), trained(Progress())
    torch.testing.assert_close(weights, expected_weights, atol=0, rtol=0)
    assert curves == expected_curves
