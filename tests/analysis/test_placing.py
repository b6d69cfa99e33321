import cv2
import numpy as np
import pytest
import torch
from scenes import SIZE, darkened, greyed, indexed, landscape, save_stills, shot, shrunk, to_bytes

from vidssl.analysis.placing import place_references
from vidssl.errors import VidsslError
from vidssl.media.stills import read_still
from vidssl.progress import Progress

LARGE = shot(1, 20, (512, 288)) + shot(2, 20, (512, 288))
TRUTH = shrunk(LARGE, SIZE)


@pytest.fixture(scope="module")
def grey_film(tmp_path_factory):
    return indexed(tmp_path_factory.mktemp("grey"), greyed(TRUTH))


@pytest.fixture(scope="module")
def dark_film(tmp_path_factory):
    return indexed(tmp_path_factory.mktemp("dark"), darkened(TRUTH), crf=18)


@pytest.fixture
def place(tmp_path, grey_film):
    def run(stills, film=grey_film, pins=None, progress=None, **options):
        folder = save_stills(tmp_path / "refs", stills)
        if pins is not None:
            (folder / "pins.csv").write_bytes(pins if isinstance(pins, bytes) else pins.encode())
        return place_references(folder, *film, tmp_path / "work", progress or Progress(), **options)

    return run


def error(reference, truth):
    """Root mean square, in 8-bit levels, where the mask lets the target teach."""
    pair = reference.load()
    misses = pair.target.permute(1, 2, 0).numpy() * 255 - truth
    return np.sqrt((misses[pair.mask[0].numpy() > 0] ** 2).mean())


@pytest.mark.parametrize(("film", "truth", "scale"), [("grey", TRUTH, 1), ("dark", TRUTH, 1), ("grey", LARGE, None)])
def test_aligned_references_come_through_untouched(request, place, film, truth, scale):
    film = request.getfixturevalue(f"{film}_film")
    references = place({f"f_{n:04}.png": truth[n] for n in (30, 5)}, film, scale=scale)
    assert [(each.picture, each.shot, each.exact, each.coverage) for each in references] == [
        (5, 0, 1, 1),
        (30, 1, 1, 1),
    ]
    for reference in references:
        pair = reference.load()
        assert reference.scale == (scale or 2)
        assert torch.equal(pair.target, read_still(reference.file).rgb)
        assert torch.equal(pair.source, next(film[0].read(reference.picture, reference.picture + 1)).rgb)
        assert pair.mask.shape == (1, *truth[0].shape[:2])
        assert pair.mask.all()


@pytest.mark.parametrize("name", ["0013.png", "IMG_4312.JPG", "IMG_0031.png", "héros.png", "00.00.01.05.png"])
def test_the_picture_overrules_the_name(place, dark_film, name):
    assert place({name: TRUTH[12]}, dark_film)[0].picture == 12


@pytest.mark.parametrize(("name", "picture"), [("v2_0007.png", 7), ("0007_v2.png", 7), ("at 00-00-00-11.png", 11)])
def test_the_name_decides_in_a_still_scene(tmp_path, place, name, picture):
    film = indexed(tmp_path / "still", darkened(TRUTH[:1] * 16))
    assert place({name: TRUTH[0]}, film)[0].picture == picture


@pytest.mark.parametrize("seed", range(6))
def test_any_crop_turn_and_stretch_is_registered(place, seed):
    rng = np.random.default_rng(seed)
    picture, share = int(rng.integers(40)), rng.uniform(0.65, 0.92)
    size = (round(512 * share * rng.uniform(0.92, 1.08)), round(288 * share))
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-2, 2), 1)[:, :2]
    seen = (corners * share * [256, 144]) @ turn + [256, 144] + rng.uniform(-2, 2, (4, 2))
    matrix = cv2.getPerspectiveTransform(np.float32(seen), np.float32((corners + 1) / 2 * size))
    still = cv2.warpPerspective(LARGE[picture], matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    (reference,) = place({"still.png": still}, scale=2)
    assert (reference.picture, reference.exact) == (picture, False)
    assert reference.coverage == pytest.approx(share**2, abs=0.04)
    assert error(reference, LARGE[picture]) < 0.6 * np.std(LARGE[picture][:, 1:] - LARGE[picture][:, :-1].astype(float))


def test_lens_distortion_is_undone(place):
    y, x = np.mgrid[:288, :512].astype(np.float32) - np.float32([143.5, 255.5])[:, None, None]
    bulge = 0.95 + 0.02 * (x * x + y * y) / 256**2
    (reference,) = place({"a.png": cv2.remap(LARGE[9], x * bulge + 255.5, y * bulge + 143.5, cv2.INTER_CUBIC)})
    assert reference.picture == 9
    assert error(reference, TRUTH[9]) < 3


@pytest.mark.parametrize("shade", [0, 255])
def test_borders_of_the_still_are_masked(place, shade):
    still = TRUTH[9].copy()
    still[:20] = still[-20:] = shade
    mask = place({"a.png": still})[0].load().mask[0]
    assert not mask[:20].any()
    assert not mask[-20:].any()
    assert mask[25:-25].all()


def test_bars_are_masked_only_where_the_still_has_picture(tmp_path, place):
    barred = [np.pad(picture[20:-20], [(20, 20), (0, 0), (0, 0)]) for picture in TRUTH[:12]]
    both, open_matte = place({"2.png": barred[2], "9.png": TRUTH[9]}, indexed(tmp_path / "bars", greyed(barred)))
    assert both.exact
    assert both.load().mask.all()
    assert open_matte.load().mask[0].mean(1).tolist() == [0] * 20 + [1] * 104 + [0] * 20


def test_alpha_marks_what_was_painted(place):
    painted = np.zeros((144, 256), bool)
    painted[20:120, 30:190] = True
    (reference,) = place({"a.png": np.dstack([TRUTH[25], np.full((144, 256), 255, np.uint8)]) * painted[..., None]})
    pair = reference.load()
    assert reference.picture == 25
    assert np.array_equal(pair.mask[0], painted)
    assert error(reference, TRUTH[25]) < 0.01
    assert pair.target[:, ~painted].mean() > 0.25


@pytest.mark.parametrize("kind", ["long exposure", "clean plate"])
def test_ghosts_are_masked(tmp_path, place, kind):
    truth = shot(4, 15, (384, 216), pan=0)
    plate = shot(4, 1, (384, 216), pan=0, ball=False)[0]
    still = to_bytes(np.mean(truth[3:12], 0)) if kind == "long exposure" else plate
    (reference,) = place({"a.png": still}, indexed(tmp_path / "tripod", darkened(truth)))
    ghost = np.abs(still - truth[reference.picture].astype(float)).max(2) > 25
    assert ghost.mean() > 0.02
    assert reference.load().mask[0].numpy()[ghost].mean() < 0.03
    assert reference.coverage > 0.75


def test_repainted_brightness_is_kept_and_not_masked(place):
    gain = np.linspace(0.7, 1.1, 256)[:, None] * np.ones((144, 1, 1))
    gain[30:110, 140:230] *= 0.7
    still = to_bytes(255 * (TRUTH[5] / 255) ** 0.7 * gain)
    (reference,) = place({"a.png": still})
    assert (reference.picture, reference.coverage) == (5, 1)
    assert error(reference, still) < 0.01


def test_a_black_frame_is_placed_by_its_name(tmp_path, place):
    film = [np.zeros_like(TRUTH[0])] * 3 + TRUTH[:6]
    assert place({"1.png": film[1]}, indexed(tmp_path / "black", film))[0].picture == 1


def test_the_smallest_reference_sets_the_scale(place):
    references = place(
        {"3.png": cv2.resize(LARGE[3], (768, 432)), "9.png": cv2.resize(LARGE[9], (680, 382))}, scale=None
    )
    assert [each.magnification for each in references] == pytest.approx([3, 2.65], abs=0.02)
    assert [(each.scale, each.load().target.shape) for each in references] == [(2, (3, 288, 512))] * 2
    assert error(references[1], LARGE[9]) < 3


@pytest.mark.parametrize(
    ("stills", "options", "message"),
    [
        ({}, {}, "no references"),
        ({"0005.png": landscape(77, SIZE)}, {}, r"0005\.png matches no frame.*pins\.csv"),
        ({"a.png": TRUTH[4], "b.png": TRUTH[4]}, {}, r"a\.png and .*b\.png both show frame 4"),
        ({"a.png": np.zeros((144, 256, 4), np.uint8)}, {}, "transparent"),
        ({"a.png": landscape(1, (5, 3))}, {}, "matches no frame"),
        ({"a.png": TRUTH[4]}, {"scale": None}, "--scale"),
        ({"a.png": landscape(77, (100, 100))}, {"pins": "file,frame\na.png,4"}, "cannot be lined up with frame 4"),
        ({"a.png": TRUTH[4]}, {"pins": "file,frame\nb.png,4"}, "line 2: 'b.png' is no reference"),
        ({"a.png": TRUTH[4]}, {"pins": "file,frame\na.png,40"}, "outside the video; use 0 to 39"),
        ({"a.png": TRUTH[4]}, {"pins": "file,frame\na.png,4.5"}, "not a frame"),
        ({"a.png": TRUTH[4]}, {"pins": "file,frame\na.png,4\na.png,5"}, "two frames"),
        ({"a.png": TRUTH[4]}, {"pins": "a.png,4"}, "no header"),
        ({"a.png": TRUTH[4]}, {"pins": "file,frame\na.png,4".encode("utf-16")}, "not UTF-8"),
    ],
)
def test_mistakes_are_named(place, stills, options, message):
    with pytest.raises(VidsslError, match=message):
        place(stills, **options)


@pytest.mark.parametrize(
    "pins",
    [
        "file,frame\na b.png,6\n",
        "\ufeffMy pins;\r\n\r\nFrame ;File Name\r\n6,0; A B.PNG\r\n;\r\n",
        'file\tframe\n"C:\\refs\\a b.png"\t00:00:00:06',
    ],
)
def test_a_pin_overrules_the_picture(place, pins):
    assert place({"a b.png": TRUTH[5]}, pins=pins)[0].picture == 6


def test_a_pin_that_cannot_be_confirmed_is_obeyed_with_a_notice(place):
    progress, notices = Progress(), []
    progress.notice = notices.append
    (reference,) = place({"a.png": landscape(77, SIZE)}, pins="file,frame\na.png,6", progress=progress)
    assert (reference.picture, reference.exact, reference.coverage) == (6, True, 1)
    assert "a.png does not resemble frame 6" in notices[0]
