"""Model files: safetensors, with everything else in its JSON metadata. They hold no pictures and no code."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save_file
from torch import Tensor

from vidssl.errors import VidsslError
from vidssl.networks.base import Assembly
from vidssl.networks.designs import GUIDED, Design
from vidssl.networks.evidence import Layout

# Weights fit only the evidence that they were trained on: a change to a layout or to a cue needs a new format.
MODEL_FORMAT = 2

Weights = dict[str, Tensor]


class Portraits(NamedTuple):
    """A row for each shot that a model's networks were trained on."""

    tones: Tensor
    """Its histogram, as a unit vector."""
    starts: Tensor
    """Its first picture."""
    networks: Tensor


@dataclass(frozen=True)
class Model:
    task: str
    scale: int
    settings: dict[str, Any]
    """As it was trained."""
    networks: list[Weights]
    fitted: dict[str, Tensor]
    """The task's account of how the film was degraded."""
    portraits: Portraits | None = None
    """Only a model with several networks needs them."""

    def network_for(self, tones: Tensor, start: int) -> int:
        """That of the most similar shot. In its own film that is the shot itself, even if another looks the same."""
        if self.portraits is None:
            return 0
        likeness = self.portraits.tones @ tones + 1e-4 * (self.portraits.starts == start)
        return int(self.portraits.networks[likeness.argmax()])


def write_model(model: Model, path: Path) -> None:
    """Of each later network, only what differs from the first. Raises OSError."""
    first, *others = model.networks
    parts = {"weights/0": first, "fitted": model.fitted, "shots": model.portraits._asdict() if model.portraits else {}}
    for number, weights in enumerate(others, 1):
        parts[f"weights/{number}"] = {name: value for name, value in weights.items() if not value.equal(first[name])}
    tensors = {f"{part}/{name}": value.contiguous().cpu() for part in parts for name, value in parts[part].items()}
    header = {"format": MODEL_FORMAT, "task": model.task, "scale": model.scale, "settings": model.settings}
    path.touch()
    usual = path.stat().st_mode
    try:
        save_file(tensors, path, {"vidssl": json.dumps(header)})
    except SafetensorError as error:
        raise OSError(str(error)) from error
    path.chmod(usual)  # safetensors lets only the owner read it.


def read_model(path: Path, task: str, layout: Layout) -> Model:
    if not path.is_file():
        raise VidsslError(f"There is no model at {path}. Make one with --save-model.")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["vidssl"])
            if header["format"] not in range(1, MODEL_FORMAT + 1):
                raise VidsslError(f"{path} has model format {header['format']}, not {MODEL_FORMAT}. Upgrade vidssl.")
            if header["task"] != task:
                raise VidsslError(f"{path} is a model for {header['task']}. Give one that was trained to {task}.")
            parts: dict[str, dict[str, Tensor]] = {}
            for key in file.keys():  # noqa: SIM118
                part, name = key.rsplit("/", 1)
                parts.setdefault(part, {})[name] = file.get_tensor(key)
        if header["format"] == 1:
            parts["weights/0"] = parts.pop("weights")
        fitted, portraits = parts.pop("fitted"), Portraits(**parts.pop("shots")) if "shots" in parts else None
        first, count = parts["weights/0"], int(portraits.networks.max()) + 1 if portraits else 1
        networks = [first | parts.get(f"weights/{number}", {}) for number in range(count)]
        Design.of(header["settings"], header["scale"]).build(layout).load_state_dict(first)
        if any(value.shape != first[name].shape for weights in networks for name, value in weights.items()):
            raise ValueError("its networks differ in shape")
        return Model(task, header["scale"], header["settings"], networks, fitted, portraits)
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise VidsslError(f"{path} is not a whole vidssl model. Give a file that --save-model wrote.") from error


def shipped_weights(task: str) -> dict[str, Tensor]:
    """The mixer's, trained on procedural clips: they know how to use guides, and nothing of any film."""
    weights = load((files("vidssl.networks") / "weights" / f"{task}.safetensors").read_bytes())
    return {f"mixer.{name}": weight for name, weight in weights.items()}


def build_network(layout: Layout, weights: Weights | None, device: torch.device, design: Design = GUIDED) -> Assembly:
    """Ready to render."""
    net = design.build(layout).eval()
    if weights:
        net.load_state_dict(net.state_dict() | weights)
    return net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]
