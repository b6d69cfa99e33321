"""Putting a run's model where it belongs."""

from itertools import count
from pathlib import Path

from vidssl.jobs.folder import JobFolder
from vidssl.jobs.job import Job
from vidssl.media.staging import replace_whole, writing_errors
from vidssl.networks.models import Model, model_to_bytes


def save_model(model: Model, job: Job, folder: JobFolder) -> Path:
    """Unasked, it goes in the job folder under the first free number: an earlier one may have taken hours."""
    content = model_to_bytes(model)
    if not job.save_model:
        names = (folder.path / f"model-{number}.safetensors" for number in count(1))
        path = next(name for name in names if not name.exists() or _holds(name, content))
        return path if path.exists() else folder.write(path.name, content)
    path = Path(job.save_model)
    stage = folder.stage(path.parent)
    with writing_errors(path.parent):
        stage.mkdir(parents=True, exist_ok=True)
        replace_whole(stage / path.name, content, stage)
    folder.publish([stage / path.name], path.parent, job.write.overwrite)
    return path


def _holds(file: Path, content: bytes) -> bool:
    return file.stat().st_size == len(content) and file.read_bytes() == content
