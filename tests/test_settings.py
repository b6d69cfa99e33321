from typing import get_args

import pytest

from vidssl.errors import VidsslError
from vidssl.names import METHODS, NETS, TASK_NAMES
from vidssl.settings import Settings, load_settings
from vidssl.tasks.catalogue import TASKS


def load(tmp_path, content, task="denoise", **overrides):
    (tmp_path / "mine.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(tmp_path / "mine.toml", task, overrides)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_the_presets_train_ever_longer_and_past_a_draft_with_every_part(task):
    presets = [load_settings(preset, task) for preset in ("draft", "standard", "best")]
    assert presets[0].steps < presets[1].steps < presets[2].steps
    assert all(preset.uses("tcr") and preset.uses("pseudo") for preset in presets[1:])


def test_the_names_that_the_command_line_offers_are_the_tasks():
    assert tuple(TASKS) == TASK_NAMES
    assert [get_args(Settings.model_fields[name].annotation) for name in ("net", "method")] == [NETS, METHODS]
    assert {net for task in TASKS.values() for net in task.nets} == set(NETS)


def test_a_table_for_a_network_counts_however_that_is_chosen(tmp_path):
    text = "tile = 20\n[tasks.denoise]\ntile = 30\n[nets.dncnn]\ntile = 40\n"
    assert [load(tmp_path, text, net=net).tile for net in (None, "dncnn", "smsnet")] == [30, 40, 30]
    assert load(tmp_path, f'net = "dncnn"\n{text}').tile == 40


def test_a_file_changes_only_what_it_names(tmp_path):
    text = "steps = 7\n[tcr]\nweight = 2\n[tasks.colorize]\nsteps = 9\n"
    standard, mine = load_settings("standard", "denoise"), load(tmp_path, text)
    assert (mine.steps, mine.tcr.weight, mine.tcr.share, mine.pseudo) == (7, 2, standard.tcr.share, standard.pseudo)
    assert load(tmp_path, text, "colorize").steps == 9


def test_a_file_from_notepad_reads_the_same(tmp_path):
    assert load(tmp_path, b"\xef\xbb\xbfsteps = 7\r\n[tcr]\r\nweight = 2") == load(tmp_path, "steps=7\n[tcr]\nweight=2")


def test_steps_grow_with_the_film_unless_they_are_given(tmp_path):
    assert load(tmp_path, "steps = 100").steps_for(480) == 200
    assert load(tmp_path, "steps = 100", steps=30).steps_for(480) == 30


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("stepz = 3", "'stepz': no such setting"),
        ("steps = -1", "'steps'.*not -1"),
        ("steps = true", "'steps'.*integer"),
        ("learning_rate = nan", "'learning_rate'"),
        ("learning_rate = 0,001", "line 1"),
        ("[pseudo]\nshare = 0.95", "add up to less than 1"),
        ("[tasks.colourise]\nsteps = 1", "colorize, denoise, upscale"),
        ("[nets.unet]\nsteps = 1", "guided, iizuka"),
        ("batch = 2", "3 or more"),
        ("", "is empty"),
        ("format = 2", "format 2"),
        ("steps = 3".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, cause):
    with pytest.raises(VidsslError, match=cause):
        load(tmp_path, content)
