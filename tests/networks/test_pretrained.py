import pytest
import torch
from footage_files import CPU, make_film, psnr, read_frames
from torch.nn import functional as F

from vidssl.api import Job, VidsslError, WriteOptions, restore
from vidssl.networks import pretrained
from vidssl.networks.pretrained import Pretrained

architectures = pytest.importorskip("spandrel.architectures.Compact", reason="needs the teacher extra")


def save_model(path, scale, channels=3):
    torch.manual_seed(0)
    net = architectures.Compact(num_in_ch=channels, num_out_ch=channels, num_feat=8, num_conv=2, upscale=scale)
    torch.save({"params": net.state_dict()}, path)
    return net


@pytest.mark.parametrize("channels", [1, 3])
def test_tiles_join_as_the_whole_picture(tmp_path, monkeypatch, channels):
    monkeypatch.setattr(pretrained, "TILE", 32)
    net, picture = save_model(tmp_path / "m.pth", 2, channels), torch.rand(1, 3, 45, 70)
    whole = torch.cat([net(part) for part in picture.split(channels, 1)], 1).clamp(0, 1)
    assert (whole - F.interpolate(picture, scale_factor=2)).abs().mean() > 0.01
    torch.testing.assert_close(Pretrained(tmp_path / "m.pth", CPU)(picture), whole)


@pytest.mark.parametrize(("task", "scale"), [("colorize", 1), ("denoise", 1), ("upscale", 4)])
def test_a_poor_teacher_takes_part_and_does_no_harm(tmp_path, task, scale):
    film = make_film(tmp_path, task)
    save_model(tmp_path / "m.pth", scale)

    def score(name, **more):
        job = Job(task, film.input, film.refs, tmp_path / name, steps=20, write=WriteOptions(codec="ffv1"), **more)
        return psnr(read_frames(restore(job).output), film.truth)

    assert 0 < abs(score("a.mkv", teacher=tmp_path / "m.pth") - score("b.mkv")) < 0.3


def test_a_model_for_another_task_is_refused(tmp_path):
    film = make_film(tmp_path, "denoise")
    save_model(tmp_path / "m.pth", 2)
    with pytest.raises(VidsslError, match="keeps the size"):
        restore(Job("denoise", film.input, film.refs, teacher=tmp_path / "m.pth"))
