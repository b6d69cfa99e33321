"""Networks and fitted degradations on the shelf."""

from collections.abc import Mapping
from typing import Any

from safetensors.torch import load, load_file, save
from torch import Tensor

from vidssl.jobs.shelf import Shelf
from vidssl.tasks.task import Task

_FILE = "tensors.safetensors"
_LOOK = "look/"


def put_tensors(shelf: Shelf, name: str, tensors: Mapping[str, Tensor], facts: Any = None) -> None:
    folder = shelf.new_folder(name.partition("-")[0])
    (folder / _FILE).write_bytes(save({key: value.cpu().contiguous().clone() for key, value in tensors.items()}))
    shelf.put(name, facts, folder)


def get_tensors(shelf: Shelf, name: str) -> dict[str, Tensor]:
    """Mapped rather than read, since a feature's model gathers hundreds of networks."""
    return load_file(shelf[name].folder / _FILE)


def put_fit(shelf: Shelf, name: str, task: Task) -> None:
    put_tensors(shelf, name, task.fitted | {f"{_LOOK}{picture}": look for picture, look in task.looks.items()})


def adopt_fit(shelf: Shelf, name: str, task: Task) -> None:
    """Looks that the task has fitted itself are newer, and stay."""
    fitted = {}
    for key, value in load((shelf[name].folder / _FILE).read_bytes()).items():
        if key.startswith(_LOOK):
            task.looks.setdefault(int(key.removeprefix(_LOOK)), value.to(task.brief.device))
        else:
            fitted[key] = value
    task.adopt(fitted)
