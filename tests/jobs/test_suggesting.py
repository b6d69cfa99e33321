import numpy as np
import pytest
from media_files import load_image
from tiny_film import CUT, FRAMES, colour_pictures, lay_out_film, write_frames

from vidssl.api import ShotSummary, VidsslError, suggest


def test_frames_keep_their_numbers_and_their_depth(tmp_path):
    pictures = [picture.astype(np.uint16) * 256 + 77 for picture in colour_pictures()]
    made = suggest(write_frames(tmp_path / "plates", pictures, first=1001), tmp_path / "keys", count=2)
    assert [each.shot for each in made.frames] == [0, 1] and not made.uncovered_shots
    assert sorted((tmp_path / "keys").iterdir()) == [each.file for each in made.frames]
    for each in made.frames:
        assert each.file.name == f"frame_{each.frame:06d}.png"
        assert np.array_equal(load_image(each.file)[0], pictures[each.frame - 1001])


def test_too_few_frames_leave_a_shot_listed(tmp_path):
    made = suggest(lay_out_film(tmp_path)[0], tmp_path / "keys", count=1)
    shots = [ShotSummary(0, 0, CUT - 1, 0), ShotSummary(1, CUT, FRAMES - 1, 0)]
    assert made.uncovered_shots == [shots[1 - made.frames[0].shot]]


def test_the_next_frame_goes_where_there_is_no_reference(tmp_path):
    film, refs = lay_out_film(tmp_path, references={"painted.png": 3})
    made = suggest(film, refs, count=1, refs=refs)
    assert [each.shot for each in made.frames] == [1]
    assert [each.frame for each in made.references] == [3]


def test_one_taken_name_stops_every_frame(tmp_path):
    film, _ = lay_out_film(tmp_path)
    first, second = (each.file for each in suggest(film, tmp_path / "keys", count=2).frames)
    first.unlink()
    second.write_bytes(b"a day's painting")
    with pytest.raises(VidsslError, match=f"{second.name} exists already"):
        suggest(film, tmp_path / "keys", count=2)
    assert list(second.parent.iterdir()) == [second] and second.read_bytes() == b"a day's painting"


def test_frames_never_join_the_inputs_own(tmp_path):
    plates = write_frames(tmp_path / "plates", colour_pictures()[:3])
    with pytest.raises(VidsslError, match="own frames"):
        suggest(plates, plates)
