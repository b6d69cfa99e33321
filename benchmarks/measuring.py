"""Every contender on one case, each in a process of its own."""

import json
import os
import platform
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryFile

import click
import peers
from cases import lay_out

VIDSSL = (sys.executable, "-m", "vidssl_cli")


def apart(function, *arguments):
    """A child's peak memory starts from its parent's, so this process stays small."""
    with ProcessPoolExecutor(1) as helper:
        return helper.submit(function, *arguments).result()


def describe_machine():
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    click.echo(f"{platform.system()} on {platform.machine()}; cores: {cores}", err=True)


def print_table(headings, rows):
    """In Markdown, each row as soon as it is measured."""
    click.echo(f"\n| {headings} |\n|---|" + "---:|" * headings.count("|"))
    for row in rows:
        click.echo(f"| {' | '.join(map(str, row))} |")


def timed(*command, expected_status=0):
    """Standard output, seconds, and peak memory in MB."""
    with TemporaryFile() as log:
        start = time.perf_counter()
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=log) as process:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) != expected_status:
            log.seek(0)
            raise click.ClickException(f"{' '.join(process.args)} failed:\n{log.read().decode(errors='replace')}")
    return printed, seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(case, folder, extra):
    """A row for each contender."""
    frames, chains = apart(lay_out, case, folder), apart(peers.PEERS[case.task], folder)
    source, truth, model = folder / "input.mkv", folder / "truth.mkv", folder / "model.safetensors"
    peer = (sys.executable, Path(peers.__file__), folder)
    # The quickest of three, since every ratio rests on it.
    _, floor, memory = min((timed(*peer, truth, folder / "copy.mkv", peers.COPY) for _ in range(3)), key=lambda x: x[1])

    def row(name, seconds, memory, **figures):
        speed = {"seconds": seconds, "fps": frames / seconds, "transcodes": seconds / floor}
        return {"method": name, **speed, "peak_mb": memory, **figures}

    def scored(name, output, seconds, memory, **more):
        return row(name, seconds, memory, **json.loads(timed(*VIDSSL, "eval", output, truth, "--json")[0]), **more)

    rows = [row("plain transcode", floor, memory)]
    for name, chain in chains.items():
        output = folder / f"{name}.mkv"
        rows.append(scored(name, output, *timed(*peer, source, output, chain)[1:], chain=chain))
    job = (*VIDSSL, case.task, source, "--refs", folder / "refs", "--codec", "ffv1", "--json", *extra)
    for name, options in (("whole job", ("--save-model", model)), ("render only", ("--model", model, "--steps", 0))):
        output = folder / f"{name}.mkv"
        printed, *costs = timed(*job, *options, "-o", output)
        rows.append(scored(f"vidssl, {name}", output, *costs, stages=json.loads(printed)["seconds"]))
    return rows
