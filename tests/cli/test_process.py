"""What only a process of its own can show."""

import os
import re
import signal
import subprocess
import sys

import pytest
from tiny_film import lay_out_film


@pytest.mark.parametrize(
    "arguments",
    [
        "--help",
        "--version",
        "upscale --help",
        "colorize . --steps many",
        "colorize . --refs . --strength 9",
        "eval gone.mp4 gone.mp4",
    ],
)
def test_help_and_mistakes_import_nothing_slow(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "vidssl_cli", *arguments.split()]
    report = subprocess.run(command, capture_output=True, text=True).stderr
    imported = set(re.findall(r"\| +(\w+)$", report, re.MULTILINE))
    assert "click" in imported and "Traceback" not in report
    assert not imported & {"torch", "numpy", "av", "pydantic"}


def test_dask_is_imported_only_for_a_cluster():
    check = "import sys, vidssl.api; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_legacy_console_gets_escapes():
    command = [sys.executable, "-m", "vidssl_cli", "inspect", "映画.mp4"]
    ran = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert ran.stderr.startswith(rb"Error: \u6620\u753b.mp4 does not exist")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_quietly_and_leaves_only_its_job_folder(tmp_path, number):
    film, refs = lay_out_film(tmp_path)
    before = list(tmp_path.iterdir())
    command = [sys.executable, "-m", "vidssl_cli", "colorize", film, "--refs", refs, "--steps", "2000"]
    # A shell's background jobs inherit an ignored SIGINT.
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        next(line for line in process.stderr if "Preparing references" in line)
        process.send_signal(number)
        rest = process.stderr.read()
    assert process.returncode == 128 + number and rest.endswith("Stopped.\n") and "Traceback" not in rest
    assert sorted(tmp_path.iterdir()) == sorted([*before, tmp_path / "film_colorized.mkv.vidssl"])
    assert not list(tmp_path.glob("*.vidssl/work-*/scratch"))
