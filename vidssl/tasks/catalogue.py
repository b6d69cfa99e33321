"""The tasks by name."""

from vidssl.tasks.colorize import Colorize
from vidssl.tasks.denoise import Denoise
from vidssl.tasks.task import Task
from vidssl.tasks.upscale import Upscale

TASKS: dict[str, type[Task]] = {task.name: task for task in (Colorize, Denoise, Upscale)}
