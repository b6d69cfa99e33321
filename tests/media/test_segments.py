"""Joins lose nothing, double nothing, move nothing, and encode nothing again."""

from fractions import Fraction

import av
import numpy as np
import pytest
from media_files import decode, drifting_pictures, frame_times, make_video, rewrite, scanned, track_packets

from vidssl.errors import VidsslError
from vidssl.media.options import WriteOptions
from vidssl.media.writing import plan_output
from vidssl.progress import Progress

COUNT = 24


def pixels(path):
    return np.stack([frame.to_ndarray(format="rgb24") for frame in decode(path)]).astype(float)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("b.mp4", "h264"),
        ("b.mp4", "hevc"),
        ("b.mp4", "av1"),
        ("b.mkv", "h264"),
        ("b.mkv", "ffv1"),
        ("b.webm", "av1"),
        ("b.mov", "prores"),
        ("b.ts", "h264"),
        ("b.ts", "hevc"),
        ("b.mxf", "h264"),
    ],
)
def test_segments_of_any_length_join_into_the_same_film(tmp_path, name, codec):
    random = np.random.default_rng(list(f"{name}{codec}".encode()))
    steps = np.ones(COUNT, int) if name.endswith("mxf") else random.choice([1, 1, 2, 5], COUNT)
    times = (9 + steps.cumsum()).tolist()
    path = make_video(tmp_path / "a.mp4", drifting_pictures(COUNT, (64, 64)), times=times)
    # Among them, one of a single frame.
    cuts = [*random.choice(COUNT, 2).tolist(), 11, 12]
    whole = rewrite(path, tmp_path / f"whole-{name}", codec=codec, cuts=[])
    joined = rewrite(path, tmp_path / name, codec=codec, cuts=cuts)
    assert frame_times(joined) == frame_times(whole)
    assert np.diff(frame_times(joined)).tolist() == [Fraction(int(step), 25) for step in steps[1:]]
    # Neighbouring frames differ by more than 8 levels.
    assert np.abs(pixels(joined) - pixels(path)).mean((1, 2, 3)).max() < 3
    with av.open(str(joined)) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
    assert all(packets[cut].is_keyframe for cut in cuts)


def test_a_join_copies_what_was_encoded_and_misses_no_segment(tmp_path):
    source = scanned(make_video(tmp_path / "a.mp4", 6))
    plan = plan_output(source, tmp_path / "b.mov", WriteOptions(codec="prores"), label="new")
    segments = [tmp_path / "0", tmp_path / "3"]
    for folder, start in zip(segments, (0, 3), strict=True):
        folder.mkdir()
        with plan.segment(range(start, start + 3), source.size, folder) as writer:
            for picture in source.read(start, start + 3):
                writer.write(picture)
    (joined,) = plan.join(segments, source.size, tmp_path, Progress())
    encoded = b"".join((folder / "packets").read_bytes() for folder in segments)
    assert b"".join(data for _, data in track_packets(joined, 0)) == encoded
    with pytest.raises(VidsslError, match="each frame once"):
        plan.join([segments[0]] * 2, source.size, tmp_path, Progress())
