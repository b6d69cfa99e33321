"""Real Dask workers, in processes of their own."""

import socket
from dataclasses import replace

import dask.config
import numpy as np
import psutil
import pytest
import torch
from distributed import LocalCluster
from footage_files import read_frames
from long_film import SHOT, STEPS, Record, lay_out

from vidssl.api import VidsslError, restore

pytestmark = pytest.mark.usefixtures("scaled_down")


@pytest.fixture
def one_thread():
    """Results repeat exactly only with the same number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def listening(process):
    return [each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN]


class KillWorker(Record):
    """One that has opened the job, as soon as training has begun."""

    def __init__(self):
        super().__init__()
        self.addresses, self.killed, self.before = [], None, psutil.Process().children()

    def update(self, stage, done, total):
        super().update(stage, done, total)
        if stage == "Training" and not self.killed:
            workers = [each for each in psutil.Process().children() if each not in self.before and listening(each)]
            assert len(workers) == 2
            self.addresses = [ip for process in (psutil.Process(), *workers) for ip in listening(process)]
            self.killed = next(each for each in workers if any("film.mkv" in file.path for file in each.open_files()))
            self.killed.kill()


def test_a_killed_workers_work_is_redone(tmp_path, monkeypatch, one_thread):
    job, progress = lay_out(tmp_path, "denoise", refs=(3, 11))[1], KillWorker()
    alone = restore(job)
    monkeypatch.chdir(tmp_path)
    spread = restore(replace(job, input="film.mkv", refs="refs", output="spread.mkv", workers=2), progress)
    assert np.array_equal(read_frames(spread.output), read_frames(alone.output))
    assert spread.model.read_bytes() == alone.model.read_bytes()
    assert progress.stages["Training"] == (2 * STEPS,) * 2 and progress.stages["Rendering"] == (3 * SHOT,) * 2
    assert any("first look" in notice for notice in progress.notices)
    assert set(progress.addresses) == {"127.0.0.1"} and not progress.killed.is_running()


def test_a_cluster_that_is_joined_does_the_work_and_reports_mistakes(tmp_path):
    job = lay_out(tmp_path, output="out/%02d.png", steps=0)[1]
    expected = read_frames(restore(replace(job, output=tmp_path / "alone/%02d.png")).output)
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", scheduler_kwargs=quiet
    ) as cluster:
        job = replace(job, scheduler=cluster.scheduler_address)
        with pytest.raises(VidsslError, match="no device 'cuda:99'"):
            restore(replace(job, device="cuda:99"))
        assert np.array_equal(read_frames(restore(job).output), expected)


def test_a_scheduler_that_is_not_there_is_told_before_any_work(tmp_path):
    job, progress = lay_out(tmp_path)[1], Record()
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(VidsslError, match="Cannot reach a Dask scheduler"):
            restore(replace(job, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}"), progress)
    assert not progress.stages and not (tmp_path / "out.mkv.vidssl").exists()
