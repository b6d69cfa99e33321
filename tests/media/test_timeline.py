from fractions import Fraction
from itertools import accumulate

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media_files import frame_times, make_video, noise_frame, rewrite, scanned

from vidssl.errors import VidsslError
from vidssl.media.reading import open_source
from vidssl.media.timecode import shift_timecode

NTSC_FILM, NTSC = Fraction(24000, 1001), Fraction(30000, 1001)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(
    suffix=st.sampled_from([".mp4", ".mov", ".mkv", ".ts"]),
    ticks=st.sampled_from([600, 1000, 12800, 24000, 90000]) | st.integers(500, 99_999),
    rate=st.fractions(5, 120, max_denominator=1001),
    start=st.integers(0, 50),
    gaps=st.lists(st.sampled_from([1, 1, 1, 1.5, 4]), max_size=9),
)
def test_timestamps_survive(tmp_path_factory, suffix, ticks, rate, start, gaps):
    times = [round(frames * ticks / rate) for frames in accumulate([start, *gaps])]
    path = tmp_path_factory.mktemp("times") / f"a{suffix}"
    make_video(
        path,
        [noise_frame("yuv420p", (64, 48))] * len(times),
        rate=rate,
        times=times,
        time_base=Fraction(1, ticks),
        options={"bf": "0"},
    )
    assert frame_times(rewrite(path)) == frame_times(path)


def test_a_late_frame_of_24000_1001_is_exact(tmp_path):
    path = make_video(tmp_path / "a.mp4", 3, rate=NTSC_FILM, times=[0, 1, 70_000])
    assert frame_times(rewrite(path))[-1] == 70_000 / NTSC_FILM


def test_steady_timestamps_correct_a_wrong_header_rate(tmp_path):
    path = make_video(tmp_path / "a.mkv", 12, "ffv1", rate=24, times=range(0, 24, 2))
    assert (open_source(path).rate, scanned(path).rate) == (24, 12)


def test_frames_that_an_edit_list_hides_stay_hidden(tmp_path):
    path = make_video(tmp_path / "a.mp4", 8, times=range(-3, 5))
    assert frame_times(rewrite(path)) == frame_times(path) == [Fraction(n, 25) for n in range(5)]


@pytest.mark.parametrize("name", ["b.mov", "b.mp4", "b.mkv", "b.mxf"])
def test_timecode_is_kept_and_moves_with_a_trim(tmp_path, name):
    path = make_video(
        tmp_path / "a.mov", rate=NTSC, prepare=lambda _, stream: stream.metadata.update(timecode="01:00:59;28")
    )
    assert open_source(rewrite(path, tmp_path / name)).timecode == "01:00:59;28"
    output = rewrite(path, tmp_path / name, frames=range(2, 5), overwrite=True)
    assert open_source(output).timecode == "01:01:00;02"
    with av.open(str(output)) as container:
        assert container.streams.video[0].guessed_rate == NTSC


@pytest.mark.parametrize(
    ("timecode", "rate", "frames", "speed_up", "expected"),
    [
        ("00:00:00:00", NTSC_FILM, 86_400, 1, "01:00:00:00"),
        ("23:59:59:24", 25, 1, 1, "00:00:00:00"),
        ("00:00:00;00", NTSC, 17_982, 1, "00:10:00;00"),
        ("10:00:00:12", 25, 1, 2, "10:00:00:25"),
        ("00:00:59;29", NTSC, 2, 2, "00:01:00;04"),
        ("23:59:59;29", NTSC, 1, 1, "00:00:00;00"),
        ("unknown", 25, 1, 1, "unknown"),
    ],
)
def test_timecode_counts_frames(timecode, rate, frames, speed_up, expected):
    assert shift_timecode(timecode, Fraction(rate), frames, speed_up) == expected


def test_the_timecode_of_a_slow_film_moves_with_a_trim(tmp_path):
    path = make_video(
        tmp_path / "a.mov", rate=8, prepare=lambda _, video: video.metadata.update(timecode="01:00:00:07")
    )
    assert open_source(rewrite(path, tmp_path / "b.mov", frames=range(2, 5))).timecode == "01:00:01:01"


def test_a_variable_rate_is_refused_for_mxf(tmp_path):
    with pytest.raises(VidsslError, match="variable frame rate"):
        rewrite(make_video(tmp_path / "a.mkv", 5, times=[0, 1, 2, 3, 9]), tmp_path / "b.mxf")


def test_frames_past_the_end_are_refused(tmp_path):
    with pytest.raises(VidsslError, match="ends at frame 5"):
        rewrite(make_video(tmp_path / "a.mp4"), frames=range(2, 7))
