"""The Python API. The command line calls nothing else."""

from vidssl.errors import VidsslError
from vidssl.jobs.job import Job, Result
from vidssl.jobs.restoring import restore
from vidssl.media.options import ReadOptions, WriteOptions
from vidssl.progress import Placement, Progress

__all__ = ["Job", "Placement", "Progress", "ReadOptions", "Result", "VidsslError", "WriteOptions", "restore"]
