import os
import resource

import av
import numpy as np
import pytest
import torch
from media_files import decode, drifting_pictures, make_image, make_video, rewrite, scanned

from vidssl.errors import VidsslError
from vidssl.media import guards
from vidssl.media.options import WriteOptions
from vidssl.media.reading import open_source
from vidssl.media.writing import plan_output


@pytest.fixture
def clip(tmp_path):
    return make_video(tmp_path / "a.mp4")


def listing(folder):
    return sorted(path.name for path in folder.rglob("*"))


def packet_places(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize(
    "text", ["ffconcat version 1.0\nfile a.mp4\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.mp4\n", ""]
)
def test_playlists_and_empty_files_are_not_video(clip, text):
    clip.with_name("posing.mp4").write_text(text)
    with pytest.raises(VidsslError, match="cannot be read as a video"):
        open_source(clip.with_name("posing.mp4"))


def test_only_regular_files_are_opened(clip, tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    with pytest.raises(VidsslError, match="not a regular file"):
        open_source(tmp_path / "pipe.mp4")
    with pytest.raises(VidsslError, match="not URLs"):
        open_source(type(clip)(f"file:{clip}"))


def test_paths_may_hold_anything(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = make_video(tmp_path / "take1:100%d 映画.mkv").relative_to(tmp_path)
    assert len(decode(rewrite(path))) == 6
    frames = rewrite(path, path.with_name("é %d: [#]") / "50% ü.####.png")
    assert len(scanned(frames)) == len(scanned(frames.parent)) == 6


def test_pictures_past_the_limit_are_refused(tmp_path):
    wide = np.zeros((2, guards.MAX_SIDE + 2, 3), np.uint8)
    for path in (make_image(tmp_path / "a.png", wide), make_video(tmp_path / "a.mkv", [wide], "ffv1")):
        with pytest.raises(VidsslError, match="past the limit"):
            open_source(path)


@pytest.mark.parametrize(("name", "packet_header"), [("a.mkv", 0), ("a.mkv", 3), ("a.avi", 8), ("a.mov", 0)])
def test_a_truncated_source_is_refused_unless_frames_are_named(tmp_path, name, packet_header):
    def index_first(container, _):
        if name == "a.mov":
            container.container_options["movflags"] = "faststart"

    path = make_video(tmp_path / name, 30, "mpeg4", options={"g": "1"}, prepare=index_first)
    os.truncate(path, packet_places(path)[13][0] - packet_header)
    with pytest.raises(VidsslError, match="cut short at frame 13"):
        rewrite(path)
    assert len(decode(rewrite(path, frames=range(13)))) == 13


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"), [("a.mov", "prores", "yuv422p10le"), ("a.avi", "mjpeg", "yuvj420p")]
)
def test_a_damaged_frame_is_named_and_holds_its_slot(tmp_path, no_cache, name, codec, pix_fmt):
    path = make_video(tmp_path / name, 9, codec, pix_fmt)
    whole = [picture.rgb for picture in scanned(path).read(0, 9)]
    position, size = packet_places(path)[4]
    with path.open("r+b") as file:
        file.seek(position)
        file.write(bytes(size))
    source = scanned(path)
    assert source.damage == "damaged at frame 4"
    for picture, expected in zip(source.read(0, 9), [0, 1, 2, 3, 3, 5, 6, 7, 8], strict=True):
        assert torch.equal(picture.rgb, whole[expected])


def test_a_hole_that_matroska_skips_is_noticed(tmp_path):
    path = make_video(tmp_path / "a.mkv", 20, "ffv1", rate=1, options={"g": "1"})
    with path.open("r+b") as file:
        file.seek(packet_places(path)[8][0] - 3)
        file.write(bytes(40))
    assert scanned(path).damage == "damaged at frame 8"


def test_an_existing_output_is_replaced_only_when_told(clip, tmp_path):
    output = tmp_path / "b.mp4"
    output.write_text("mine")
    with pytest.raises(VidsslError, match="--overwrite"):
        rewrite(clip, output)
    assert len(decode(rewrite(clip, output, overwrite=True))) == 6


def test_the_input_is_never_the_output(clip, tmp_path):
    (tmp_path / "link.mp4").symlink_to(clip)
    frames = rewrite(clip, tmp_path / "frames/%04d.png")
    for source, output in [(clip, tmp_path / "link.mp4"), (frames, frames.parent)]:
        with pytest.raises(VidsslError, match="is the input"):
            rewrite(source, output, overwrite=True)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("b.mp4", {"codec": "prores"}, r"\.mp4 cannot hold prores"),
        ("b.xyz", {}, r"does not write \.xyz"),
        ("b.png", {}, "names one image"),
        ("%d.png", {"codec": "h264"}, "--codec is for video"),
        ("b.mp4", {"quality": "ultra"}, "Choose from proxy"),
        ("a.mp4/b.mp4", {}, "Cannot write in"),
    ],
)
def test_mistakes_are_refused_before_the_scan(clip, tmp_path, name, options, message):
    with pytest.raises(VidsslError, match=message):
        plan_output(open_source(clip), tmp_path / name, WriteOptions(**options), label="new")


def test_check_tries_the_encoder(clip):
    with pytest.raises(VidsslError, match="cannot hold 64x48"):
        plan_output(scanned(clip), None, WriteOptions(codec="dnxhr"), label="new").check((64, 48))


@pytest.mark.parametrize("name", ["b.mp4", "%04d.png"])
def test_a_short_segment_is_refused(clip, tmp_path, name):
    source = scanned(clip)
    plan = plan_output(source, tmp_path / name, WriteOptions(), label="new")
    with pytest.raises(RuntimeError, match="never written"), plan.segment(range(6), source.size, tmp_path) as writer:
        for picture in source.read(0, 5):
            writer.write(picture)


@pytest.mark.parametrize("name", ["b.mkv", "%d.png", "%d.dpx", "%d.tif", "%d.exr"])
def test_a_disk_that_fills_is_noticed(tmp_path, name):
    source = scanned(make_video(tmp_path / "a.mkv", drifting_pictures(3, (128, 96)), "ffv1"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(VidsslError, match="Cannot write"):
            rewrite(source, tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert listing(tmp_path) == ["a.mkv"]


def test_nan_is_never_encoded(clip, tmp_path):
    with pytest.raises(VidsslError, match="Frame 0 came out with NaN"):
        rewrite(clip, change=lambda rgb: rgb.index_fill(2, torch.tensor([3]), float("nan")))
    assert listing(tmp_path) == ["a.mp4"]
