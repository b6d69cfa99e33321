"""The scripts reach into the library, so a change to it can break them unseen."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from media_files import drifting_pictures, make_video

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmarks need Linux or macOS")


@pytest.mark.parametrize("folder", ["benchmarks", "warm_start"])
def test_every_script_loads(folder):
    names = ", ".join(script.stem for script in (ROOT / folder).glob("*.py"))
    assert subprocess.run([sys.executable, "-c", f"import {names}"], cwd=ROOT / folder).returncode == 0


def test_the_networks_operations_grow_with_the_pixels(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    count = import_module("floors").network_operations
    assert count("upscale", (1280, 640), 4) == 4 * count("upscale", (640, 320), 4) > 0


def test_a_clip_is_measured(tmp_path):
    clip = make_video(tmp_path / "a.mp4", drifting_pictures(4, (96, 64)))
    options = ["--task", "colorize", "--size", "96x64", "--references", "1", "--json", "--vidssl"]
    printed = subprocess.check_output([sys.executable, ROOT / "benchmarks/run.py", clip, *options, "--steps 0"])
    scores = {row["method"]: row.get("psnr") for row in json.loads(printed)["rows"]}
    assert scores["vidssl, render only"] > scores["untouched"]
