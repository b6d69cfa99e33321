"""Putting a run's model where it belongs."""

import filecmp
from itertools import count
from pathlib import Path

from vidssl.errors import VidsslError
from vidssl.jobs.folder import JobFolder
from vidssl.jobs.job import Job
from vidssl.media.staging import require_writable, sync, writing_errors
from vidssl.networks.models import Model, write_model


def require_room_for_model(job: Job, folder: JobFolder) -> None:
    if not job.save_model:
        return
    path = Path(job.save_model)
    if path.suffix != ".safetensors" or path.is_dir():
        raise VidsslError(f"Cannot save the model as {path}. Give --save-model a file name that ends in .safetensors.")
    if path.exists() and not job.write.overwrite and folder.foreign([path]):
        raise VidsslError(f"{path} exists already. Pass --overwrite to replace it, or give --save-model another name.")
    require_writable(path.parent)


def save_model(model: Model, job: Job, folder: JobFolder) -> Path:
    """Unasked, it goes in the job folder under the first free number: an earlier one may have taken hours."""
    path = Path(job.save_model or folder.path / "model.safetensors")
    draft = folder.stage(path.parent) / path.name
    with writing_errors(path.parent):
        draft.parent.mkdir(parents=True, exist_ok=True)
        write_model(model, draft)
        sync(draft)
    if not job.save_model:
        names = (path.with_stem(f"model-{number}") for number in count(1))
        path = next(name for name in names if not name.exists() or filecmp.cmp(name, draft, shallow=False))
        draft = draft.rename(draft.with_name(path.name))
    folder.publish([draft], path.parent, job.write.overwrite or not job.save_model)
    return path
