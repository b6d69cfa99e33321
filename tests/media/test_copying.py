from fractions import Fraction

import av
import numpy as np
import pytest
from media_files import SOUND_RATE, frame_times, make_video, rewrite, track_packets

from vidssl.errors import VidsslError

LINES = [(0, 0.1, "uno"), (0.3, 0.5, "dos"), (0.9, 1, "tres")]


def furnish(container, stream):
    container.metadata.update(title="Été", reel="A001")
    container.add_attachment("font.ttf", "font/ttf", b"glyphs")
    chapter = {"time_base": Fraction(1, 10), "metadata": {"title": "part"}}
    container.set_chapters([{"id": n + 1, "start": 5 * n, "end": 5 * n + 5, **chapter} for n in range(2)])


@pytest.fixture
def film(tmp_path):
    return make_video(tmp_path / "a.mkv", 25, sounds=["flac", "ac3"], subtitles=LINES, prepare=furnish)


def contents(path):
    with av.open(str(path)) as container:
        tracks = [(s.type, s.name, s.language, s.disposition) for s in container.streams]
        chapters = [(c["start"] * c["time_base"], c["end"] * c["time_base"]) for c in container.chapters()]
        return tracks, chapters, [attachment.data for attachment in container.streams.attachments]


def sound(path):
    """The second at which it starts, and its samples."""
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    return frames[0].pts * frames[0].time_base, np.concatenate([frame.to_ndarray()[0] for frame in frames])


def test_tracks_chapters_attachments_and_tags_are_kept(film):
    output = rewrite(film)
    assert contents(output) == contents(film) and len(contents(film)[0]) == 5
    for index in (1, 2, 3):
        assert track_packets(output, index) == track_packets(film, index)
    with av.open(str(output)) as container:
        assert (container.metadata["title"], container.metadata["REEL"]) == ("Été", "A001")


def test_tracks_that_do_not_fit_are_named_and_dropped_only_when_told(film, tmp_path):
    with pytest.raises(VidsslError, match=r"subtitle track 3 \(subrip, spa\), attachment track 4.*--drop-tracks"):
        rewrite(film, tmp_path / "b.mp4")
    notices = []
    output = rewrite(film, tmp_path / "b.mp4", drop_tracks=True, notices=notices)
    assert "subtitle track 3" in notices[0]
    with av.open(str(output)) as container:
        assert [stream.language for stream in container.streams.audio] == ["deu", "fra"]
        assert {name.lower(): value for name, value in container.metadata.items()}["reel"] == "A001"


def test_tags_that_are_not_utf_8_keep_their_bytes_and_can_be_named(tmp_path):
    def name_things(container, _):
        container.metadata["title"] = "Summer"
        container.add_attachment("Summer.ttf", "font/ttf", b"glyphs")

    path, latin = make_video(tmp_path / "a.mkv", prepare=name_things), "Août !".encode("latin-1")
    path.write_bytes(path.read_bytes().replace(b"Summer", latin))
    assert rewrite(path).read_bytes().count(latin) == 2
    with pytest.raises(VidsslError, match=r"attachment track 1 \(Ao\?t !\.ttf\)"):
        rewrite(path, tmp_path / "b.mp4")


def test_the_default_container_is_one_that_holds_every_track(tmp_path):
    path = make_video(tmp_path / "a.avi", codec="mpeg4", sounds=["pcm_u8"])
    assert rewrite(path).suffix == ".mov"


@pytest.mark.parametrize("name", ["b.mp4", "b.mov", "b.mkv"])
def test_primed_sound_decodes_the_same_and_stays_in_step(tmp_path, name):
    path = make_video(tmp_path / "a.mp4", 10, sounds=["aac"], times=range(3, 13))
    output = rewrite(path, tmp_path / name)
    (old_start, old), (new_start, new) = sound(path), sound(output)
    lead = round((old_start - frame_times(path)[0] - new_start + frame_times(output)[0]) * SOUND_RATE / 1024) * 1024
    assert frame_times(output) == frame_times(path)
    np.testing.assert_allclose(new[lead : lead + 19_000], old[:19_000], atol=1e-2)


def test_a_trim_cuts_uncompressed_sound_to_the_sample(tmp_path):
    path = make_video(tmp_path / "a.mov", 10, sounds=["pcm_s24le"])
    output = rewrite(path, frames=range(3, 7))
    assert frame_times(output) == [Fraction(n, 25) for n in range(4)]
    assert sound(output)[0] == 0
    np.testing.assert_array_equal(sound(output)[1], sound(path)[1][3 * 1920 : 7 * 1920])


def test_a_trim_starts_compressed_sound_on_the_sample(tmp_path):
    path = make_video(tmp_path / "a.mp4", 20, sounds=["aac"])
    start, samples = sound(rewrite(path, frames=range(7, 12)))
    assert start == 0 and 5 * 1920 <= len(samples) < 5 * 1920 + 1024
    np.testing.assert_allclose(samples[:9600], sound(path)[1][7 * 1920 :][:9600], atol=1e-2)


def test_a_trim_clips_subtitles_and_chapters(film):
    output = rewrite(film, frames=range(10, 20))
    assert track_packets(output, 3) == [(0, b"dos")]
    assert [(round(a * 100), round(b * 100)) for a, b in contents(output)[1]] == [(0, 10), (10, 40)]


@pytest.mark.parametrize("name", ["b.mp4", "b.mkv"])
def test_cover_art_is_kept_as_cover_art(tmp_path, name):
    still = make_video(tmp_path / "cover.avi", 1, "mjpeg", "yuvj420p")
    cover = track_packets(still, 0)[0][1]
    path = make_video(tmp_path / "a.mkv", prepare=lambda c, _: c.add_attachment("cover.jpg", "image/jpeg", cover))
    output = rewrite(path, tmp_path / name)
    with av.open(str(output)) as container:
        assert container.streams[1].disposition & av.stream.Disposition.attached_pic
        assert bytes(next(container.demux(container.streams[1]))) == cover
