import pickle
from dataclasses import astuple, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import torch
from safetensors.torch import save

from vidssl.errors import VidsslError
from vidssl.networks import models
from vidssl.networks.models import Model, Portraits, read_model, shipped_weights, write_model
from vidssl.tasks.catalogue import TASKS
from vidssl.tasks.denoise import Denoise

MODEL = Model("denoise", 1, {"steps": 3}, [shipped_weights("denoise")], {"noise": torch.tensor(0.5)})


def model_to_bytes(model):
    with TemporaryDirectory() as folder:
        write_model(model, Path(folder) / "m")
        return (Path(folder) / "m").read_bytes()


def read(tmp_path, content):
    (tmp_path / "m.safetensors").write_bytes(content)
    return read_model(tmp_path / "m.safetensors", "denoise", Denoise.layout)


def test_a_model_comes_back_whole(tmp_path):
    model = read(tmp_path, model_to_bytes(MODEL))
    assert (model.scale, model.settings) == (1, {"steps": 3})
    torch.testing.assert_close((model.networks, model.fitted), (MODEL.networks, MODEL.fitted), atol=0, rtol=0)


def test_a_model_of_format_1_opens_whole(tmp_path):
    tensors = {f"weights/{name}": value for name, value in MODEL.networks[0].items()} | {
        "fitted/noise": torch.tensor(0.5)
    }
    header = '{"format": 1, "task": "denoise", "scale": 1, "settings": {"steps": 3}}'
    assert model_to_bytes(read(tmp_path, save(tensors, {"vidssl": header}))) == model_to_bytes(MODEL)


def test_a_shot_gets_the_network_of_the_one_most_like_it(tmp_path):
    (first,) = MODEL.networks
    changed = next(iter(first))
    networks = [first | {changed: first[changed] + number} for number in range(3)]
    portraits = Portraits(torch.eye(2)[[0, 1, 1]], torch.tensor([0, 10, 20]), torch.tensor([2, 0, 1]))
    model = read(tmp_path, model_to_bytes(replace(MODEL, networks=networks, portraits=portraits)))
    torch.testing.assert_close(model.networks, networks, atol=0, rtol=0)
    assert (tmp_path / "m.safetensors").stat().st_size < 1.5 * len(model_to_bytes(MODEL))
    asked = [((0.8, 0.6), 20), ((0.0, 1.0), 10), ((0.0, 1.0), 20)]
    assert [model.network_for(torch.tensor(tones), start) for tones, start in asked] == [2, 0, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: pickle.dumps({}), "not a whole vidssl model"),
        (lambda: model_to_bytes(MODEL)[:-100], "not a whole vidssl model"),
        (lambda: model_to_bytes(replace(MODEL, networks=[shipped_weights("upscale")])), "not a whole vidssl model"),
        (lambda: model_to_bytes(replace(MODEL, task="upscale")), "a model for upscale"),
    ],
)
def test_other_files_are_refused(tmp_path, content, cause):
    with pytest.raises(VidsslError, match=cause):
        read(tmp_path, content())


def test_the_layouts_are_those_that_format_1_models_were_trained_on():
    assert {name: astuple(task.layout) for name, task in TASKS.items()} == {
        "colorize": (2, 3, 3, 10, 2, 12, (24, 48, 64, 64), (16, 32, 64, 64)),
        "denoise": (3, 4, 3, 18, 2, 16, (40, 64, 80), ()),
        "upscale": (3, 2, 5, 22, 4, 16, (56, 64, 64), ()),
    }


def test_a_newer_format_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(models, "MODEL_FORMAT", 99)
        content = model_to_bytes(MODEL)
    with pytest.raises(VidsslError, match="format 99"):
        read(tmp_path, content)
