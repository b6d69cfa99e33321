"""A scan that is stopped and resumed finds just what an unbroken one does."""

import os
import random

import numpy as np
import pytest
from long_film import Record, StopAt, Stopped
from media_files import make_video, rewrite

from vidssl.analysis import thumbnails
from vidssl.analysis.thumbnails import map_thumbnails, scan_thumbnails
from vidssl.media import scanning
from vidssl.media.reading import open_source

COUNT, SIZE = 30, (16, 12)
OPEN_GOP = {"x264-params": "open-gop=1:keyint=7:scenecut=0:b-adapt=0"}


def scan(path, work, progress):
    work.mkdir(exist_ok=True)
    source = open_source(path)
    scan_thumbnails(source, SIZE, work, progress, resume=True)
    pictures = [picture.rgb.numpy().tobytes() for picture in source.read(0, len(source))]
    return source.findings(), pictures, np.array(map_thumbnails(SIZE, work)).tobytes()


def cut_short(path):
    os.truncate(path, path.stat().st_size * 9 // 10)
    return path


def fields(path):
    return make_video(path, COUNT, options={"g": "5", "flags": "+ildct+ilme"}, filters=["setfield=tff"], field_order=2)


FILMS = {
    "a.mp4": lambda path: make_video(path, COUNT, options={"g": "5"}, sounds=["aac"]),
    "open.mkv": lambda path: make_video(path, COUNT, options=OPEN_GOP),
    "open.ts": lambda path: make_video(path, COUNT, "mpeg2video", options={"g": "6", "bf": "2"}),
    "hevc.mp4": lambda path: make_video(path, COUNT, "libx265", options={"x265-params": "keyint=6"}),
    "refreshed.mkv": lambda path: make_video(path, COUNT, options={"x264-params": "intra-refresh=1:keyint=6"}),
    "fields.mov": fields,
    "short.mkv": lambda path: cut_short(make_video(path, COUNT, "ffv1")),
    "frames": lambda path: rewrite(make_video(path.with_suffix(".mp4"), COUNT), path / "%d.png").parent,
}


@pytest.mark.parametrize("name", FILMS)
def test_a_scan_goes_on_from_any_picture(tmp_path, monkeypatch, name):
    path, whole = FILMS[name](tmp_path / name), Record()
    expected = scan(path, tmp_path / "whole", whole)
    monkeypatch.setattr(thumbnails, "SECONDS_BETWEEN_BOOKMARKS", 0)
    count, step = whole.stages["Indexing"][0], open_source(path).pictures_per_frame
    assert count == COUNT * step or name == "short.mkv"
    for stop in [*random.Random(name).sample(range(step, count, step), 3), count]:
        with pytest.raises(Stopped):
            scan(path, tmp_path / f"{stop}", StopAt("Indexing", stop))
        rest = Record()
        assert scan(path, tmp_path / f"{stop}", rest) == expected
        assert rest.stages["Indexing"][0] == count - stop


def test_a_resumed_scan_decodes_only_from_the_last_keyframe(tmp_path, monkeypatch):
    monkeypatch.setattr(thumbnails, "SECONDS_BETWEEN_BOOKMARKS", 0)
    path, decoded, fingerprint = FILMS["open.mkv"](tmp_path / "a.mkv"), [], scanning.fingerprint
    with pytest.raises(Stopped):
        scan(path, tmp_path / "work", StopAt("Indexing", 25))
    monkeypatch.setattr(scanning, "fingerprint", lambda frame: decoded.append(frame.pts) or fingerprint(frame))
    scan(path, tmp_path / "work", Record())
    assert COUNT - 25 < len(decoded) <= COUNT - 21 + 3


def test_a_film_whose_timestamps_are_out_of_order_is_scanned_anew(tmp_path, monkeypatch):
    monkeypatch.setattr(thumbnails, "SECONDS_BETWEEN_BOOKMARKS", 0)
    path = make_video(tmp_path / "a.avi", COUNT, options=OPEN_GOP)
    with pytest.raises(Stopped):
        scan(path, tmp_path / "work", StopAt("Indexing", 20))
    assert scan(path, tmp_path / "work", Record()) == scan(path, tmp_path / "whole", Record())
