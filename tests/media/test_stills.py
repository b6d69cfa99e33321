import io
import struct

import numpy as np
import pytest
import torch
from media_files import drifting_pictures, load_image, make_image, make_video, noise_frame, rewrite, scanned
from PIL import Image, ImageCms

from vidssl.errors import VidsslError
from vidssl.media.image_files import READABLE_SUFFIXES
from vidssl.media.options import ReadOptions
from vidssl.media.previews import encode_jpeg
from vidssl.media.stills import list_stills, read_still, still_suffix, write_still

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
(PICTURE,) = drifting_pictures(1)


def display_p3():
    """The sRGB profile with Display P3's colorants."""
    profile = bytearray(SRGB)
    colorants = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.292, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for name, xyz in colorants.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(name) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


def codes(picture, peak=255):
    return (picture.rgb.permute(1, 2, 0) * peak).round().numpy()


def test_strays_are_passed_over(tmp_path):
    for name in (".DS_Store", "._a.png", "Thumbs.db", "a.xmp", "notes.csv", "a.png", "B.JPG", "c.psd"):
        (tmp_path / name).touch()
    (tmp_path / "old.png").mkdir()
    assert [path.name for path in list_stills(tmp_path)] == ["B.JPG", "a.png", "c.psd"]


@pytest.mark.parametrize("suffix", sorted({".cr3", ".heic"} - READABLE_SUFFIXES))
def test_camera_files_that_cannot_be_read_are_refused(tmp_path, suffix):
    (tmp_path / f"IMG_1{suffix.upper()}").touch()
    with pytest.raises(VidsslError, match="Export it as a 16-bit TIFF"):
        list_stills(tmp_path)


@pytest.mark.parametrize("name", ["a.png", "a.TIFF"])
def test_16_bits_and_straight_alpha_are_exact_under_an_srgb_profile(tmp_path, name):
    pixels = np.random.default_rng(0).integers(0, 65536, (6, 8, 4), np.uint16)
    still = read_still(make_image(tmp_path / name, pixels, ICCProfile=SRGB))
    np.testing.assert_array_equal(codes(still, 65535), pixels[..., :3])
    np.testing.assert_array_equal((still.alpha[0] * 65535).round(), pixels[..., 3])


@pytest.mark.parametrize(
    ("mode", "name"), [("P", "a.png"), ("P", "a.gif"), ("L", "a.png"), ("CMYK", "a.jpg"), ("CMYK", "a.tif")]
)
def test_palette_grey_and_cmyk_become_rgb(tmp_path, mode, name):
    image = Image.fromarray(PICTURE).convert(mode)
    image.save(tmp_path / name, **({"quality": 100} if name.endswith("jpg") else {}))
    np.testing.assert_allclose(codes(read_still(tmp_path / name)), image.convert("RGB"), atol=3)


def test_psd_gives_its_flattened_picture(tmp_path):
    header = b"8BPS" + struct.pack(">H6xHIIHH", 1, 3, 48, 64, 8, 3) + bytes(14)
    (tmp_path / "a.psd").write_bytes(header + PICTURE.transpose(2, 0, 1).tobytes())
    np.testing.assert_array_equal(codes(read_still(tmp_path / "a.psd")), PICTURE)


def test_exif_rotation_is_applied(tmp_path):
    still = read_still(make_image(tmp_path / "a.tif", PICTURE, Orientation=6))
    np.testing.assert_array_equal(codes(still), np.rot90(PICTURE, -1))


def test_a_profile_is_applied_as_littlecms_would_but_at_full_depth(tmp_path):
    deep = PICTURE.astype(np.uint16) * 257
    still = read_still(make_image(tmp_path / "a.png", deep, ICCProfile=display_p3()))
    shown = ImageCms.profileToProfile(Image.fromarray(PICTURE), io.BytesIO(display_p3()), io.BytesIO(SRGB))
    assert np.abs(np.asarray(shown, int) - PICTURE).max() > 20
    np.testing.assert_allclose(codes(still).clip(0, 255), shown, atol=2)
    brighter = read_still(make_image(tmp_path / "b.png", deep + 16, ICCProfile=display_p3()))
    assert (brighter.rgb - still.rgb).median() * 65535 == pytest.approx(16, abs=3)


def test_a_grey_profile_is_applied(tmp_path):
    # A header, then a table with one tag: a tone curve of gamma 1.
    table = struct.pack(">I4sII4s4xIH2x", 1, b"kTRC", 144, 14, b"curv", 1, 256)
    profile = struct.pack(">I", 160) + SRGB[4:16] + b"GRAY" + SRGB[20:128] + table
    still = read_still(make_image(tmp_path / "a.tif", np.full((2, 2, 1), 46, np.uint8), ICCProfile=profile))
    np.testing.assert_allclose(codes(still), 118, atol=1)


def test_a_p3_still_keeps_its_values_beside_p3_footage(tmp_path):
    still = make_image(tmp_path / "a.png", PICTURE, ICCProfile=display_p3())
    for footage in (make_video(tmp_path / "a.mp4", color_primaries=12), still):
        np.testing.assert_allclose(codes(read_still(still, scanned(footage))), PICTURE, atol=1)


def test_frames_keep_their_profile(tmp_path):
    pixels, header = load_image(rewrite(make_image(tmp_path / "a.png", PICTURE, ICCProfile=display_p3())))
    np.testing.assert_array_equal(pixels, PICTURE)
    assert header.getattribute("ICCProfile").tobytes() == display_p3()


def test_exr_is_linear_unless_the_user_says_otherwise(tmp_path):
    path = make_image(tmp_path / "a.exr", np.full((4, 4, 3), 0.18, np.float32))
    assert read_still(path).rgb.mean() == pytest.approx(0.4614, abs=1e-4)
    assert read_still(path, space="display").rgb.mean() == pytest.approx(0.18)


@pytest.mark.parametrize("kind", ["10-bit video", "log video", "log dpx", "exr"])
def test_an_exported_picture_reads_back(tmp_path, kind):
    if "video" in kind:
        path = make_video(tmp_path / "a.mkv", [noise_frame("gbrap10le")], "ffv1", "gbrap10le")
    else:
        path = make_image(tmp_path / f"a.{kind[-3:]}", PICTURE / np.float32(200), "uint16" if "dpx" in kind else None)
    source = scanned(path, ReadOptions(input_space="log" if "log" in kind else None))
    picture, still = next(source.read(0, 1)), tmp_path / f"refs/frame_0{still_suffix(source)}"
    write_still(still, picture, source)
    torch.testing.assert_close(read_still(still, source).rgb, picture.rgb, atol=1e-3 if "log" in kind else 1e-5, rtol=0)
    with pytest.raises(VidsslError, match="exists already"):
        write_still(still, picture, source)


def test_previews_are_jpeg():
    preview = Image.open(io.BytesIO(encode_jpeg(PICTURE)))
    assert preview.format == "JPEG"
    np.testing.assert_allclose(np.asarray(preview, int), PICTURE, atol=10)
