"""The Python API: one function for each command. Mistakes raise `VidsslError`."""

from vidssl.errors import VidsslError
from vidssl.jobs.estimating import Estimate
from vidssl.jobs.evaluating import Scores, evaluate
from vidssl.jobs.inspecting import Inspection, inspect
from vidssl.jobs.job import Job, Result
from vidssl.jobs.restoring import restore
from vidssl.jobs.suggesting import SuggestedFrame, Suggestions, suggest
from vidssl.jobs.surveying import ShotSummary
from vidssl.media.options import ReadOptions, WriteOptions
from vidssl.progress import Placement, Progress

__all__ = [
    "Estimate",
    "Inspection",
    "Job",
    "Placement",
    "Progress",
    "ReadOptions",
    "Result",
    "Scores",
    "ShotSummary",
    "SuggestedFrame",
    "Suggestions",
    "VidsslError",
    "WriteOptions",
    "evaluate",
    "inspect",
    "restore",
    "suggest",
]
