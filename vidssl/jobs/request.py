"""What a run's work depends on, and what of that has changed since the last run."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from vidssl.jobs.hashing import digest, sha256
from vidssl.jobs.job import Job
from vidssl.jobs.shelf import Shelf
from vidssl.settings import Settings

REQUEST, _VERSION = "request", "vidssl's version"
# Fields of a job. Any that is not named here counts, by its value, as bearing on training.
_ONLY_RENDERING = {"strength", "grain", "size", "frames", "codec", "quality", "hardware_encoder", "render_flips"}
_FILES = {"model", "shots", "teacher"}
_COUNTED_ELSEWHERE = {"input", "refs", "read", "write", "preset", "scale"}
_HARMLESS = {
    "output",
    "save_model",
    "job_folder",
    "keep_job",
    "device",
    "workers",
    "scheduler",
    "overwrite",
    "drop_tracks",
    "description",
}


class Request:
    def __init__(self, job: Job, settings: Settings, film: str, references: list[str]) -> None:
        """`film` and `references` stand for their content."""
        options = asdict(job) | asdict(job.read) | asdict(job.write) | settings.model_dump()
        options |= {name: options[name] and sha256([Path(options[name])]) for name in _FILES}
        self._options = {name: options[name] for name in options.keys() - _COUNTED_ELSEWHERE - _HARMLESS}
        self._contents = {"the input": film, "the references": references, _VERSION: version("vidssl")}

    def training_basis(self, *more: object) -> str:
        return digest({name: value for name, value in self._options.items() if name not in _ONLY_RENDERING}, more)

    def rendering_basis(self, *more: object) -> str:
        return digest(self._options, more)

    def record(self, shelf: Shelf) -> list[str]:
        """Gives what differs from the last run's."""
        now = {name: digest(value) for name, value in (self._contents | dict(sorted(self._options.items()))).items()}
        last = shelf.get(REQUEST)
        shelf.put(REQUEST, now)
        changed = [name for name in now if last and last.facts.get(name) != now[name]]
        # Another version has other options and hashes, which are no doing of the user's.
        return [_VERSION] if _VERSION in changed else changed
