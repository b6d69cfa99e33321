"""Presets: how to train and render, read from TOML and validated."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from vidssl.errors import VidsslError
from vidssl.names import PRESETS, TASK_NAMES

PRESET_FORMAT = 1
SHORT_CLIP_FRAMES = 120


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TcrSettings(_Table):
    weight: float = Field(ge=0, le=100)
    share: float = Field(gt=0, lt=1)
    rotation: float = Field(ge=0, le=180)
    zoom: float = Field(ge=0, le=0.5)
    shift: int = Field(ge=0, le=64)


class PseudoSettings(_Table):
    weight: float = Field(ge=0, le=100)
    share: float = Field(gt=0, lt=1)
    warm_up: float = Field(ge=0, lt=1)
    rounds: int = Field(ge=1, le=100)
    flips: int = Field(ge=1, le=4)
    judge: Literal["learned", "random"]
    focus: float = Field(ge=0, le=2)


class Settings(_Table):
    """`presets/standard.toml` explains each field."""

    description: str
    net: Literal["guided"]
    method: Literal["tcr+pseudo", "tcr", "pseudo", "augment", "supervised"]
    warm_start: bool
    seed: int = Field(ge=0, lt=2**63)
    steps: int = Field(ge=0, le=10**7)
    steps_growth: float = Field(ge=0, le=1)
    batch: int = Field(ge=3, le=1024)
    tile: int = Field(ge=8, le=256)
    learning_rate: float = Field(gt=0, le=0.1)
    orientations: Literal[1, 2, 4, 8]
    tracking: float = Field(ge=0.5, le=2)
    render_flips: int = Field(ge=1, le=4)
    tcr: TcrSettings
    pseudo: PseudoSettings

    @model_validator(mode="after")
    def _leave_room_for_labels(self) -> "Settings":
        if self.tcr.share + self.pseudo.share >= 1:
            raise ValueError("tcr.share and pseudo.share must add up to less than 1")
        return self

    def uses(self, part: Literal["tcr", "pseudo"]) -> bool:
        return part in self.method.split("+")

    def flips(self, wanted: int) -> int:
        """A network that never saw a mirrored picture is not asked about one."""
        return min(wanted, self.orientations)

    def steps_for(self, frames: int) -> int:
        return round(self.steps * float(max(frames / SHORT_CLIP_FRAMES, 1) ** self.steps_growth))


def preset_text(preset: str | Path) -> str:
    """A built-in preset by its name, or a user's file."""
    if isinstance(preset, str) and preset in PRESETS:
        return (files("vidssl_presets") / f"{preset}.toml").read_text("utf-8")
    if not Path(preset).is_file():
        raise VidsslError(f"There is no preset '{preset}'. Use {', '.join(PRESETS)}, or the path of a TOML file.")
    try:
        return Path(preset).read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise VidsslError(f"The preset {preset} is not UTF-8 text. Save it as UTF-8.") from None


def load_settings(preset: str | Path, task: str, overrides: Mapping[str, object] | None = None) -> Settings:
    """The standard preset, then the chosen one, then the overrides that are not None."""
    given = {name: value for name, value in (overrides or {}).items() if value is not None}
    if "steps" in given:
        given["steps_growth"] = 0
    values: dict[str, Any] = {}
    for layer in (*_layers("standard", task), *_layers(preset, task), given):
        values = _merged(values, layer)
    try:
        return Settings.model_validate(values, strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))
        where = f"--{name}" if name in given else f"The preset {preset}, setting '{name}'" if name else f"{preset}"
        if fault["type"] == "extra_forbidden":
            raise VidsslError(f"{where}: no such setting. `vidssl presets standard` shows them all.") from None
        value = f", not {fault['input']!r}" if name else ""
        raise VidsslError(f"{where}: {fault['msg']}{value}.") from None


def _layers(preset: str | Path, task: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A preset's settings for every task, and those for this one."""
    try:
        table = tomllib.loads(preset_text(preset))
    except tomllib.TOMLDecodeError as error:
        raise VidsslError(f"The preset {preset} is not valid TOML: {error}. Mend that line.") from None
    if not table:
        raise VidsslError(f"The preset {preset} is empty. `vidssl presets standard` prints one to start from.")
    if (version := table.pop("format", PRESET_FORMAT)) != PRESET_FORMAT:
        remedy = "Upgrade vidssl" if isinstance(version, int) else f"Write format = {PRESET_FORMAT}, without quotes"
        raise VidsslError(f"The preset {preset} has format {version!r}, not {PRESET_FORMAT}. {remedy}.")
    tasks = table.pop("tasks", {})
    if not isinstance(tasks, dict) or not all(name in TASK_NAMES and isinstance(tasks[name], dict) for name in tasks):
        raise VidsslError(f"The preset {preset}: 'tasks' may hold only tables named {', '.join(TASK_NAMES)}.")
    return table, tasks.get(task, {})


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = under | over
    for name, value in over.items():
        if isinstance(value, dict) and isinstance(under.get(name), dict):
            merged[name] = _merged(under[name], value)
    return merged
