import pytest
from tiny_film import CUT, FRAMES, lay_out_film

from vidssl.api import VidsslError, inspect


@pytest.fixture
def preset(tmp_path_factory):
    file = tmp_path_factory.mktemp("preset") / "small.toml"
    file.write_text("steps = 5000\nbatch = 4\ntile = 8\n")
    return file


def test_every_task_is_estimated_and_nothing_is_written(tmp_path, preset):
    film, refs = lay_out_film(tmp_path, scale=3)
    before = sorted(tmp_path.rglob("*"))
    found = inspect(film, refs=refs, preset=preset)
    assert sorted(tmp_path.rglob("*")) == before
    assert (found.frames, found.streams["codec"]) == (FRAMES, "ffv1")
    assert [(shot.first_frame, shot.last_frame) for shot in found.shots] == [(0, CUT - 1), (CUT, FRAMES - 1)]
    assert [(each.frame, each.shot) for each in found.references] == [(3, 0), (12, 1)]
    estimates = {each.task: each for each in found.estimates}
    sizes = {task: each.size for task, each in estimates.items()}
    assert sizes == {"colorize": (96, 64), "denoise": (96, 64), "upscale": (288, 192)}
    assert estimates["upscale"].output_bytes == pytest.approx(9 * estimates["denoise"].output_bytes, rel=0.01)
    assert all(each.steps == 5000 and each.seconds >= each.training_seconds > 0 for each in found.estimates)


def test_shots_go_out_and_come_back_edited(tmp_path, preset):
    film, listed = lay_out_film(tmp_path)[0], tmp_path / "shots.csv"
    inspect(film, export_shots=listed, task="colorize", preset=preset)
    listed.write_text(edited := listed.read_text() + "2,13,,0\n")
    found = inspect(film, shots=listed, task="colorize", preset=preset)
    assert [shot.first_frame for shot in found.shots] == [0, CUT, 13]
    with pytest.raises(VidsslError, match="exists already"):
        inspect(film, export_shots=listed)
    assert listed.read_text() == edited
