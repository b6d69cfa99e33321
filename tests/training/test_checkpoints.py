import pytest
import torch
from footage_files import CPU, make_film, shot
from long_film import Record, StopAt, Stopped

from vidssl.networks.designs import Design
from vidssl.networks.models import build_network
from vidssl.progress import Progress
from vidssl.settings import load_settings
from vidssl.training import checkpoints
from vidssl.training.checkpoints import Checkpoint
from vidssl.training.trainer import train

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


@pytest.mark.parametrize(
    ("net", "method", "stops"),
    [
        ("guided", "mean-teacher", ["Training"]),
        ("dncnn", "adversarial", ["Training"]),
        ("smsnet", "pseudo", ["Training band 1 of 1", "Training teacher 2 of 2", "Training the judge", "Training"]),
    ],
)
def test_every_part_of_the_papers_methods_goes_on_from_a_stop(tmp_path, monkeypatch, net, method, stops):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    footage = make_film(tmp_path, "denoise", shot(4, (48, 32)), refs=[0, 3]).footage(guided=net == "guided")
    ensemble = {"steps": 1, "judge_steps": 1, "judge_batch": 1}
    changes = {"net": net, "method": method, "levels": 2, "tile": 8, "batch": 4, "ensemble": ensemble}
    settings = load_settings("standard", "denoise", changes)

    def trained(progress, checkpoint=None):
        torch.manual_seed(0)
        start = build_network(footage.task.layout, None, CPU, Design(net, levels=2))
        return train(start, footage, range(4), settings, 6, progress, checkpoint=checkpoint)[0].state_dict()

    checkpoint, last = Checkpoint(tmp_path / "checkpoint", tmp_path), Record()
    for stage in stops:
        with pytest.raises(Stopped):
            trained(StopAt(stage, 4), checkpoint)
    torch.testing.assert_close(trained(last, checkpoint), trained(Progress()), atol=0, rtol=0)
    assert {stage: count for stage, count in last.stages.items() if "Training" in stage} == {"Training": (3, 3)}
    checkpoint.remove()
    assert not list(tmp_path.glob("checkpoint*"))
