from fractions import Fraction

import numpy as np
import pytest
from media_files import (
    decode,
    frame_times,
    load_image,
    make_image,
    make_video,
    noise_frame,
    plane_arrays,
    rewrite,
    scanned,
)

from vidssl.errors import VidsslError
from vidssl.media.options import ReadOptions
from vidssl.media.reading import open_source


def noise(dtype=np.uint8, channels=3, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, (12, 16, channels), dtype, endpoint=True)


def numbered(folder, name, numbers):
    for number in numbers:
        make_image(folder / (name % number), np.full((12, 16, 3), number % 256, np.uint8))
    return folder


@pytest.mark.parametrize("given", ["", "v2.%04d.png", "v2.####.png"])
def test_numbers_and_padding_are_kept(tmp_path, given):
    folder = numbered(tmp_path / "shot", "v2.%04d.png", range(999, 1002))
    (folder / "._v2.0999.png").write_text("resource fork")
    source = scanned(folder / given)
    assert (len(source), source.first_number) == (3, 999)
    output = rewrite(source, frames=range(1, 3)).parent
    assert output == (folder / "v2_new" if given else tmp_path / "shot_new")
    assert {f.name: load_image(f)[0].max() for f in output.iterdir()} == {"v2.1000.png": 232, "v2.1001.png": 233}


def test_unpadded_numbers_are_in_numeric_order(tmp_path):
    source = scanned(numbered(tmp_path, "f%d.png", range(8, 12)))
    assert [round(picture.rgb.mean().item() * 255) for picture in source.read(0, 4)] == [8, 9, 10, 11]


@pytest.mark.parametrize(
    ("name", "numbers", "message"),
    [
        ("a%02d.png", [6, 9], "frame 3-5, 7-8 missing"),
        ("b%02d.png", [1], "several sequences"),
        ("a%03d.png", [2], "pads"),
    ],
)
def test_an_ambiguous_or_broken_sequence_is_refused(tmp_path, name, numbers, message):
    numbered(numbered(tmp_path, "a%02d.png", [1, 2]), name, numbers)
    with pytest.raises(VidsslError, match=message):
        open_source(tmp_path)


def test_a_truncated_or_misfit_frame_is_named(tmp_path):
    numbered(tmp_path, "%d.png", [1])
    second = make_image(tmp_path / "2.png", noise())
    second.write_bytes(second.read_bytes()[:400])
    with pytest.raises(VidsslError, match=r"2\.png cannot be read"):
        scanned(tmp_path)
    make_image(second, noise()[:8])
    with pytest.raises(VidsslError, match=r"2\.png is 16x8"):
        scanned(tmp_path)


@pytest.mark.parametrize(
    ("suffix", "dtype", "channels", "attributes"),
    [
        ("png", np.uint8, 1, {}),
        ("png", np.uint8, 2, {}),
        ("png", np.uint16, 4, {}),
        ("TIF", np.uint16, 4, {"Artist": "me"}),
        ("dpx", np.uint16, 4, {}),
        ("dpx", np.uint16, 3, {"oiio__BitsPerSample": 10, "dpx__Transfer": "Printing density", "dpx__FrameRate": 25.0}),
    ],
)
def test_integer_frames_come_back_bit_for_bit_with_their_metadata(tmp_path, suffix, dtype, channels, attributes):
    path = make_image(tmp_path / f"in/1.{suffix}", noise(dtype, channels), **attributes)
    after, header = load_image(rewrite(path.parent).with_name(path.name))
    np.testing.assert_array_equal(after, load_image(path)[0], strict=True)
    assert {name: header.getattribute(name.replace("__", ":")) for name in attributes} == attributes


def test_exr_keeps_values_outside_0_to_1_and_its_premultiplication(tmp_path):
    pixels = np.random.default_rng(0).normal(0, 30, (12, 16, 4)).astype(np.float16)
    pixels[..., 3] = np.linspace(0, 1, 16)
    path = make_image(tmp_path / "in/plate.1001.exr", pixels.astype(np.float32), "half")
    after, header = load_image(rewrite(path.parent).with_name(path.name))
    assert str(header.format) == "half"
    np.testing.assert_array_equal(after, pixels)


def test_log_is_shown_for_display_where_tags_or_the_user_say_so(tmp_path):
    white = np.full((12, 16, 3), round(685 / 1023 * 65535), np.uint16)
    tagged = scanned(make_image(tmp_path / "a.dpx", white, dpx__Transfer="Logarithmic"))
    untagged = make_image(tmp_path / "b.dpx", white)
    sources = [tagged, scanned(untagged, ReadOptions(input_space="log")), scanned(untagged)]
    assert [next(s.read(0, 1)).rgb.mean() for s in sources] == pytest.approx([1, 1, 685 / 1023], abs=1e-3)
    assert next(tagged.scan((4, 3))).min() == 255


def test_video_becomes_frames_numbered_from_0_at_its_depth(tmp_path):
    frame = noise_frame("gbrp16le")
    rewrite(make_video(tmp_path / "a.mkv", [frame] * 2, "ffv1", "gbrp16le"), tmp_path / "out/%06d.png")
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["000000.png", "000001.png"]
    np.testing.assert_array_equal(load_image(tmp_path / "out/000001.png")[0][..., 1], plane_arrays(frame)[0])


def test_grey_frames_make_room_for_colour(tmp_path):
    path = make_image(tmp_path / "a.png", noise(channels=1))
    assert load_image(rewrite(path, colour=True))[0].shape == (12, 16, 3)


def test_frames_become_video_at_the_rate_given(tmp_path):
    rate = Fraction(24000, 1001)
    output = rewrite(scanned(numbered(tmp_path / "in", "%d.png", range(3)), ReadOptions(fps=rate)), codec="h264")
    assert output == tmp_path / "in_new.mp4"
    assert frame_times(output) == [0, 1 / rate, 2 / rate]
    assert (decode(output)[0].color_primaries, decode(output)[0].color_trc) == (1, 1)


def test_existing_frames_are_not_written_over(tmp_path):
    numbered(tmp_path / "out", "%d.png", [2])
    with pytest.raises(VidsslError, match=r"2\.png exists already"):
        rewrite(numbered(tmp_path / "in", "%d.png", range(3)), tmp_path / "out")


def test_overwriting_leaves_no_old_frames_among_the_new(tmp_path):
    numbered(tmp_path / "out", "%d.png", range(4))
    with pytest.raises(VidsslError, match=r"3\.png would be left"):
        rewrite(numbered(tmp_path / "in", "%d.png", range(3)), tmp_path / "out", overwrite=True)


def test_a_sequences_timecode_and_rate_reach_the_video(tmp_path):
    path = make_image(tmp_path / "a.dpx", noise(np.uint16), dpx__TimeCode="01:02:03:04", dpx__FrameRate=23.976)
    video = open_source(rewrite(path, tmp_path / "b.mov"))
    assert (video.timecode, video.rate) == ("01:02:03:04", Fraction(24000, 1001))
