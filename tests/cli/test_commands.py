import json
import re
import tomllib
from dataclasses import fields
from fractions import Fraction
from pathlib import Path

import pytest
from media_files import decode
from tiny_film import lay_out_film
from vidssl_cli.main import vidssl as group
from vidssl_cli.values import frame_rate

from vidssl.api import Job, ReadOptions, WriteOptions
from vidssl.names import PRESETS
from vidssl.tasks.catalogue import TASKS


def test_a_run_prints_one_object_and_reports_apart(vidssl, tmp_path):
    film, refs = lay_out_film(tmp_path, references={"[bold]:smile:\x1b[2J.png": 3})
    ran = vidssl("colorize", film, "--refs", refs, "--steps", 2, "--frames", "2-6", "--json")
    outcome = json.loads(ran.out)
    assert ran.status == 0 and len(decode(outcome["output"])) == 5
    assert [(Path(each["file"]).parent, each["frame"], each["shot"]) for each in outcome["references"]] == [
        (refs, 3, 0)
    ]
    assert re.search(re.escape(r"[bold]:smile:\x1b[2J.png") + r" +3 +0 ", ran.err) and "\x1b" not in ran.err
    assert "Rendering: 5/5" in ran.err and outcome["review"] in ran.err


def test_upscale_takes_a_size(vidssl, tmp_path):
    film, refs = lay_out_film(tmp_path, scale=2)
    output = tmp_path / "large.mp4"
    ran = vidssl("upscale", film, "--refs", refs, "--steps", 0, "--frames", 4, "--size", "150x100", "-o", output)
    assert [(frame.width, frame.height) for frame in decode(output)] == [(150, 100)] and str(output) in ran.out


def test_the_commands_around_a_run(vidssl, tmp_path):
    film, refs = lay_out_film(tmp_path)
    assert re.search(r"Uncovered shots: \d \(frames", vidssl("suggest", film, "-n", 1, "-o", tmp_path / "keys").out)
    shown = vidssl("inspect", film, "--refs", refs, "--task", "colorize").out
    assert re.search(r"frame_000012.png +12 +1 ", shown) and re.search(r"colorize +96x64", shown)
    assert json.loads(vidssl("eval", film, film, "--json").out)["psnr"] == 100


def test_presets_are_listed_and_printed(vidssl):
    listed = vidssl("presets").out.splitlines()
    for name, line in zip(PRESETS, listed, strict=True):
        assert line.split(maxsplit=1) == [name, tomllib.loads(vidssl("presets", name).out)["description"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("colorize gone\n.mp4 --refs refs", r"gone\n.mp4 does not exist"),
        ("colorize film.mkv", "--refs"),
        ("colorize film.mkv --refs refs -o film.mkv --overwrite", "is the input"),
        ("colorize film.mkv --refs refs --grain 0.5", "--grain"),
        ("denoise film.mkv --refs refs --frames 5:9", "such as 100-219"),
        ("denoise film.mkv --refs refs --fps 1/0", "such as 25"),
        ("upscale film.mkv --refs refs --size 0x0", "such as 1920x1080"),
        ("suggest film.mkv", "--output"),
    ],
)
def test_a_mistake_gets_one_line(vidssl, tmp_path, monkeypatch, arguments, cause):
    lay_out_film(tmp_path)
    monkeypatch.chdir(tmp_path)
    ran = vidssl(*arguments.split(" "))
    assert ran.status and not ran.out and ran.err.count("\n") == 1 and cause in ran.err


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        *((text, Fraction(24000, 1001)) for text in ("23.976", "23.98", "24000/1001")),
        ("29.97", Fraction(30000, 1001)),
        ("24.00", 24),
        ("12.5", Fraction(25, 2)),
    ],
)
def test_rates_mean_what_editors_mean(text, rate):
    assert frame_rate(text) == rate


@pytest.mark.parametrize("task", TASKS)
def test_a_task_takes_every_field_that_means_something_to_it(task):
    everything = {field.name for part in (Job, ReadOptions, WriteOptions) for field in fields(part)}
    foreign = {option for other in TASKS.values() for option in other.options} - set(TASKS[task].options)
    taken = {parameter.name for parameter in group.commands[task].params} - {"as_json"}
    assert taken == everything - foreign - {"task", "read", "write"}


def test_the_reference_page_names_every_command_and_option_and_no_other():
    page = (Path(__file__).parents[2] / "docs/command-line.md").read_text("utf-8")
    flags = {flag for command in group.commands.values() for each in command.params for flag in each.opts}
    documented = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", page)) - {"--help", "--version"}
    assert documented == {flag for flag in flags if flag.startswith("-")}
    assert [name for name in group.commands if f"vidssl {name}" not in page] == []
