from dataclasses import replace

import av
import numpy as np
import pytest
from media_files import decode, make_video, rewrite, scanned

from vidssl.errors import VidsslError
from vidssl.media import encoding
from vidssl.media.encoder_options import hardware_options
from vidssl.media.options import QUALITIES, WriteOptions
from vidssl.media.video_codecs import CODECS
from vidssl.media.writing import plan_output


def pictures(path):
    return np.stack([frame.to_ndarray(format="rgb24") for frame in decode(path)]).astype(int)


@pytest.mark.parametrize("codec", [codec for codec in CODECS.values() if codec.hardware], ids=lambda codec: codec.name)
def test_ffmpeg_knows_the_options(codec):
    if codec.hardware not in av.codecs_available:
        pytest.skip("this FFmpeg has no NVENC")
    known = {option.name: option for option in av.CodecContext.create(codec.hardware, "w").supported_options.private}
    for quality in QUALITIES:
        for name, value in hardware_options(codec.name, quality).items():
            option = known[name]
            assert value in [choice.name for choice in option.choices] or option.min < float(value) <= option.max


def test_the_film_is_written_whether_or_not_the_hardware_opens(tmp_path):
    film = make_video(tmp_path / "a.mp4", [np.full((256, 256, 3), 20 * shade, np.uint8) for shade in range(8)])
    assert np.abs(pictures(rewrite(film, hardware_encoder=True)) - pictures(film)).max() < 6


@pytest.mark.parametrize(("encoder", "pix_fmt"), [("h264_absent", "yuv420p"), ("libx264", "yuv422p10le")])
def test_software_takes_over_with_a_notice(tmp_path, monkeypatch, encoder, pix_fmt):
    monkeypatch.setitem(CODECS, "hevc", replace(CODECS["hevc"], hardware=encoder))
    film, notices = make_video(tmp_path / "a.mp4", pix_fmt=pix_fmt), []
    output = rewrite(film, codec="hevc", hardware_encoder=True, notices=notices)
    assert scanned(output).facts.codec == "hevc" and decode(output)[0].format.name == pix_fmt
    assert any("in software" in notice for notice in notices)


def test_segments_of_another_driver_are_not_joined(tmp_path, monkeypatch):
    """x264 stands in for the hardware, and its profiles for drivers."""
    monkeypatch.setitem(CODECS, "h264", replace(CODECS["h264"], hardware="libx264"))
    source, recipes = scanned(make_video(tmp_path / "a.mp4")), []
    for profile in ("main", "main", "high"):
        monkeypatch.setattr(encoding, "hardware_options", lambda *_, profile=profile: {"profile": profile})
        recipes.append(plan_output(source, None, WriteOptions(hardware_encoder=True), label="new").recipe)
    assert recipes[0] == recipes[1] != recipes[2]


def test_images_refuse_it(tmp_path):
    with pytest.raises(VidsslError, match="--hardware-encoder is for video"):
        rewrite(make_video(tmp_path / "a.mp4"), tmp_path / "%03d.png", hardware_encoder=True)
