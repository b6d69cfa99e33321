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
from vidssl.networks.guided import GuidedNet
from vidssl.networks.inference import infer
from vidssl.rendering.inbetweens import Answered, Side, carry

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
    answer = guess + infer(GuidedNet(task.layout).to(META), evidence, task.answer_size).offset
    side = Side(Answered(answer, 0), task.coarse(task.grey(answer)), flow, 1)
    carried, risk = carry(side.grey, side, side)
    rgb = replace(moment.picture, pixels=task.compose(moment, carried.answer)).rgb
    assert rgb.is_meta and risk.is_meta and rgb.shape == (3, *task.answer_size[::-1])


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
