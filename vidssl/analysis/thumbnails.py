"""The pass that decodes a whole film into thumbnails on disk. It leaves bookmarks, from which another can go on."""

import json
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidssl.analysis.spools import map_spool
from vidssl.frames import Size
from vidssl.media.source import Source
from vidssl.media.staging import replace_whole, sync
from vidssl.progress import Progress, tracked

SECONDS_BETWEEN_BOOKMARKS = 10.0
_THUMBNAILS, _BOOKMARK = "thumbnails", "bookmark.json"


def scan_thumbnails(source: Source, size: Size, work: Path, progress: Progress, resume: bool) -> None:
    """With `resume`, a bookmark in `work` is taken to be of this film."""
    file, mark, done = work / _THUMBNAILS, work / _BOOKMARK, 0
    if resume and mark.exists() and file.exists():
        pictures, bookmark = json.loads(mark.read_bytes())
        if file.stat().st_size >= pictures * 3 * size[0] * size[1]:
            source.resume_scan(done := pictures, bookmark.encode())
    with file.open("ab") as stream:
        stream.truncate(done * 3 * size[0] * size[1])
        marked = time.monotonic()
        for thumbnail in tracked(source.scan(size), progress, "Indexing", source.estimated_pictures - done):
            stream.write(thumbnail.tobytes())
            done += 1
            if (
                resume
                and time.monotonic() - marked >= SECONDS_BETWEEN_BOOKMARKS
                and done % source.pictures_per_frame == 0
            ):
                if new := source.bookmark(done):
                    stream.flush()
                    sync(file)
                    replace_whole(mark, json.dumps([done, new.decode()]).encode(), work)
                marked = time.monotonic()


def map_thumbnails(size: Size, work: Path, crop: tuple[slice, ...] = ()) -> NDArray[np.uint8]:
    return map_spool(work / _THUMBNAILS, np.uint8, (*size[::-1], 3), crop)
