"""A film of several shots, run as a feature would be: in groups and segments, and by processes that get killed."""

import multiprocessing
import os
import signal
import sys
from dataclasses import replace

import numpy as np
import torch
from footage_files import make_film, shot

from vidssl.analysis import thumbnails
from vidssl.api import Job, Progress, restore
from vidssl.jobs import grouping, segments
from vidssl.training import checkpoints

SIZE, SHOT, STEPS = (64, 48), 8, 6
TINTS = (0.2, -0.05, -0.1), (-0.15, 0, 0.25), (-0.1, 0.2, -0.1)
# Two groups, and two segments in each shot.
SCALED_DOWN = (
    (grouping, "GROUP_FRAMES", 2 * SHOT),
    (segments, "SEGMENT_FRAMES", SHOT // 2),
    (checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0),
)


class Record(Progress):
    def __init__(self):
        self.stages, self.notices = {}, []

    def update(self, stage, done, total):
        self.stages[stage] = done, total

    def notice(self, message):
        self.notices.append(message)


class Stopped(Exception):
    pass


class StopAt(Record):
    def __init__(self, stage, done):
        super().__init__()
        self.place = stage, done

    def update(self, stage, done, total):
        super().update(stage, done, total)
        if stage == self.place[0] and done >= self.place[1]:
            self.stop()

    def stop(self):
        raise Stopped


def lay_out(folder, task="colorize", refs=(3, 11, 19), output="out.mkv", **options):
    """The film's truth, and its job."""
    truth = np.concatenate([shot(SHOT, SIZE, seed, tint) for seed, tint in enumerate(TINTS)])
    film = make_film(folder, task, truth, refs)
    (folder / "small.toml").write_text(f'steps = {STEPS}\nbatch = 4\ntile = 8\nmethod = "augment"\n')
    return truth, Job(task, film.input, film.refs, folder / output, folder / "small.toml", **options)


def overwriting(job, **changes):
    return replace(job, write=replace(job.write, overwrite=True), **changes)


def killed(job, stage=None, done=0, renames=0):
    """Run in a process that gets SIGKILL within a stage, or before its nth rename. False if it finished first."""
    context = multiprocessing.get_context("forkserver")
    # Importing these takes longer than a run.
    context.set_forkserver_preload(["vidssl.api", "torch._dynamo"])
    process = context.Process(target=_doomed, args=(job, stage, done, renames, torch.get_num_threads()))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


class _DieAt(StopAt):
    def stop(self):
        os.kill(os.getpid(), signal.SIGKILL)


def _doomed(job, stage, done, renames, threads):
    progress, left = _DieAt(stage, done), iter(range(renames - 1, -1, -1))
    torch.set_num_threads(threads)
    for setting in SCALED_DOWN:
        setattr(*setting)
    if stage == "Indexing":
        thumbnails.SECONDS_BETWEEN_BOOKMARKS = 0
    sys.addaudithook(lambda event, _: event == "os.rename" and next(left, None) == 0 and progress.stop())
    restore(job, progress)
