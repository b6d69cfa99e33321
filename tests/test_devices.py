"""torch's `meta` device refuses a tensor from another device, and any wait for a value, as a GPU would suffer them."""

from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
import torch
from footage_files import CPU, make_film, shot
from media_files import make_image, make_video, noise_frame, scanned

from vidssl.color import BT709
from vidssl.devices import upload
from vidssl.names import TASK_NAMES
from vidssl.networks.guided import GuidedNet, Mixer
from vidssl.networks.inference import infer
from vidssl.rendering.inbetweens import Answered, Side, carry
from vidssl.settings import load_settings
from vidssl.tasks.catalogue import TASKS
from vidssl.training import learner
from vidssl.training.tcr import consistency_tiles, random_transform
from vidssl.training.tiles import TilePool, join_tiles

META = torch.device("meta")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def on_meta(value):
    if isinstance(value, torch.Tensor):
        return value.to(META)
    if isinstance(value, tuple):
        return tuple(map(on_meta, value))
    if is_dataclass(value) and not hasattr(value, "pixels"):
        return replace(value, **{each.name: on_meta(getattr(value, each.name)) for each in fields(value)})
    return value


@pytest.mark.parametrize("name", TASK_NAMES)
def test_a_picture_stays_on_its_device_from_its_planes_to_its_answer(tmp_path, name):
    footage = make_film(tmp_path, name, shot(3), refs=(0, 2)).footage()
    moment = on_meta(next(footage.moments(0, [1])))
    task = type(footage.task)(replace(footage.task.brief, device=META))
    task.adopt(footage.task.fitted)
    view, flow = task.view_of(moment.picture, {}), moment.guides[0].flow
    histories = tuple(task.remember(task.no_history(view), view, view, flow) for _ in moment.histories)
    guess, evidence = task.evidence(replace(moment, view=view, histories=histories))
    answer = guess + infer(Mixer(task.layout).to(META), evidence, task.answer_size).offset
    side = Side(Answered(answer, 0), task.coarse(task.grey(answer)), flow, 1)
    carried, risk = carry(side.grey, side, side)
    rgb = replace(moment.picture, pixels=task.compose(moment, carried.answer)).rgb
    assert rgb.is_meta and risk.is_meta and rgb.shape == (3, *task.answer_size[::-1])


@pytest.mark.parametrize("name", TASK_NAMES)
def test_a_training_step_stays_on_its_device(name, monkeypatch):
    monkeypatch.setattr(torch.optim, "Adam", lambda weights, **_: torch.optim.SGD(weights))  # Fused needs real memory.
    net, rng = GuidedNet(TASKS[name].layout).to(META), torch.Generator()
    pool, pupil = TilePool(net.student, 16, 4, META), learner.Learner(net, 5, 1e-3)
    pool.count = pool.capacity
    transform = random_transform(2, 16, load_settings("standard", name).tcr, 8, rng)
    tiles = pool.draw(2, rng)
    consistent = consistency_tiles(tiles, pupil.averaged_answer(tiles.evidence), transform)
    errors = pupil.step(join_tiles([pool.draw(3, rng), consistent]))
    assert errors.is_meta and errors.shape == (5,)


def test_video_and_stills_are_converted_on_the_device(tmp_path):
    video = make_video(tmp_path / "film.mkv", [noise_frame("yuv422p10le", (32, 24), 0)], "ffv1", "yuv422p10le")
    for path in (video, make_image(tmp_path / "plate.exr", np.ones((24, 32, 4), np.float32))):
        picture = next(scanned(path).read(0, 1))
        assert picture.rgb_on(META).is_meta and picture.luma_on(META, BT709).shape == (1, 24, 32)


@pytest.mark.parametrize("device", [CPU, pytest.param(torch.device("cuda"), marks=needs_cuda)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16])
def test_the_whole_range_of_samples_is_uploaded(device, dtype):
    plane = np.array([[np.iinfo(dtype).min, 1, np.iinfo(dtype).max]], dtype)
    assert upload([plane, plane[:, ::-1]], device).tolist() == [plane.tolist(), plane[:, ::-1].tolist()]
