"""Model files: safetensors, with everything else in its JSON metadata. They hold no pictures and no code."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor

from vidssl.errors import VidsslError
from vidssl.networks.evidence import Layout
from vidssl.networks.guided import GuidedNet

# Weights fit only the evidence that they were trained on: a change to a layout or to a cue needs a new format.
MODEL_FORMAT = 1


@dataclass(frozen=True)
class Model:
    task: str
    scale: int
    settings: dict[str, Any]
    """As it was trained."""
    weights: dict[str, Tensor]
    fitted: dict[str, Tensor]
    """The task's account of how the film was degraded."""


def model_to_bytes(model: Model) -> bytes:
    parts = {"weights": model.weights, "fitted": model.fitted}
    tensors = {f"{part}/{name}": value.contiguous().cpu() for part in parts for name, value in parts[part].items()}
    header = {"format": MODEL_FORMAT, "task": model.task, "scale": model.scale, "settings": model.settings}
    return save(tensors, {"vidssl": json.dumps(header)})


def read_model(path: Path, task: str, layout: Layout) -> Model:
    if not path.is_file():
        raise VidsslError(f"There is no model at {path}. Make one with --save-model.")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["vidssl"])
            if header["format"] != MODEL_FORMAT:
                raise VidsslError(f"{path} has model format {header['format']}, not {MODEL_FORMAT}. Upgrade vidssl.")
            if header["task"] != task:
                raise VidsslError(f"{path} is a model for {header['task']}. Give one that was trained to {task}.")
            parts: dict[str, dict[str, Tensor]] = {"weights": {}, "fitted": {}}
            for key in file.keys():  # noqa: SIM118
                part, name = key.split("/")
                parts[part][name] = file.get_tensor(key)
        GuidedNet(layout).load_state_dict(parts["weights"])
        return Model(task, header["scale"], header["settings"], **parts)
    except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise VidsslError(f"{path} is not a whole vidssl model. Give a file that --save-model wrote.") from error


def shipped_weights(task: str) -> dict[str, Tensor]:
    """The mixer's, trained on procedural clips: they know how to use guides, and nothing of any film."""
    weights = load((files("vidssl.networks") / "weights" / f"{task}.safetensors").read_bytes())
    return {f"mixer.{name}": weight for name, weight in weights.items()}


def build_network(layout: Layout, weights: dict[str, Tensor] | None, device: torch.device) -> GuidedNet:
    net = GuidedNet(layout)
    if weights:
        net.load_state_dict(net.state_dict() | weights)
    return net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]
