"""A clip of many shots, made grey: coloured whole against shot by shot, and looped against played once."""

import json
import resource
import shlex
import shutil
from itertools import chain, islice
from pathlib import Path

import click
import cv2
import numpy as np
from cases import Case, lay_out
from clips import read_pictures, write_video
from measuring import VIDSSL, apart, timed

REFERENCE_SHARE = 0.01


def prepare(clip, size, folder):
    """Lays out truth.mkv and input.mkv, and paints the frames that `suggest` asks for."""
    frames = lay_out(Case(clip, "colorize", "television", 0, 10**9, size, 1, 0), folder)
    shutil.rmtree(folder / "refs")
    command = ("suggest", folder / "input.mkv", "-n", round(REFERENCE_SHARE * frames), "-o", folder / "refs", "--json")
    files = {each["frame"]: each["file"] for each in json.loads(timed(*VIDSSL, *command)[0])["frames"]}
    for number, picture in enumerate(read_pictures(folder / "truth.mkv")):
        if number in files:
            cv2.imwrite(files[number], picture[..., ::-1])
    shots = json.loads(timed(*VIDSSL, "inspect", folder / "input.mkv", "--task", "colorize", "--json")[0])["shots"]
    return [range(shot["first_frame"], shot["last_frame"] + 1) for shot in shots], sorted(files)


def excerpt(film, frames, loops, painted, folder):
    """These frames of the film with their references, played several times."""
    (folder / "refs").mkdir(parents=True)
    plays = (islice(read_pictures(film / "input.mkv"), frames.start, frames.stop) for _ in range(loops))
    write_video(folder / "input.mkv", chain.from_iterable(plays))
    for loop in range(loops):
        for frame in set(painted) & set(frames):
            name = f"frame_{loop * len(frames) + frame - frames.start:06d}.png"
            shutil.copy(film / "refs" / f"frame_{frame:06d}.png", folder / "refs" / name)


def colour(folder, options):
    def processor_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, job = processor_seconds(), (folder / "input.mkv", "--refs", folder / "refs", "-o", folder / "output.mkv")
    printed, seconds, memory = timed(*VIDSSL, "colorize", *job, "--json", *options)
    steps, spent = json.loads(printed)["steps"], processor_seconds() - before
    return {"steps": steps, "seconds": round(seconds), "cpu_seconds": round(spent), "peak_mb": round(memory)}


def errors(output, truth, first=0):
    """The mean squared error of each frame."""
    pairs = zip(read_pictures(output), islice(read_pictures(truth), first, None), strict=False)
    return np.array([np.square((ours / np.float32(255)) - theirs / np.float32(255)).mean() for ours, theirs in pairs])


def psnr(squared_errors):
    return round(float(-10 * np.log10(np.concatenate(squared_errors).mean())), 2)


@click.command()
@click.argument("clip", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--size", nargs=2, default=(800, 332), help="Width and height.")
@click.option("--loops", default=0, help="Compare with the clip played this many times, not with its single shots.")
@click.option("--vidssl", "options", default="", help="More options for vidssl, in quotes.")
def main(clip, folder, size, loops, options):
    """Prints a line of JSON for each way of running CLIP. The files stay in FOLDER, which must be new."""
    folder.mkdir(parents=True)
    (shots, painted), options, truth = apart(prepare, clip, size, folder), shlex.split(options), folder / "truth.mkv"
    whole, film = colour(folder, options), range(shots[-1].stop)
    missed = apart(errors, folder / "output.mkv", truth)
    # A shot without a reference cannot be run alone.
    compared = [shot for shot in shots if set(painted) & set(shot)]
    scores = {"psnr": psnr([missed]), "psnr_of_painted_shots": psnr([missed[shot] for shot in compared])}
    print(json.dumps({"run": "whole", "frames": len(film), "shots": len(shots), **whole, **scores}), flush=True)
    if loops:
        apart(excerpt, folder, film, loops, painted, folder / "looped")
        looped = colour(folder / "looped", options)
        first_play = psnr([apart(errors, folder / "looped/output.mkv", truth)])
        print(json.dumps({"run": "looped", "frames": loops * len(film), **looped, "psnr": first_play}))
        return
    runs, missed = [], []
    for shot in compared:
        apart(excerpt, folder, shot, 1, painted, own := folder / f"shot-{shot.start}")
        runs.append(colour(own, options))
        missed.append(apart(errors, own / "output.mkv", truth, shot.start))
    totals = {name: sum(run[name] for run in runs) for name in ("steps", "seconds", "cpu_seconds")}
    print(json.dumps({"run": "one by one", "shots": len(runs), **totals, "psnr_of_painted_shots": psnr(missed)}))


if __name__ == "__main__":
    main()
