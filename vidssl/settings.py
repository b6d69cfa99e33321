"""Presets: how to train and render, read from TOML and validated."""

import tomllib
from collections.abc import Mapping
from functools import reduce
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from vidssl.errors import VidsslError
from vidssl.names import NETS, PRESETS, TASK_NAMES, Method, Net

PRESET_FORMAT = 1
SHORT_CLIP_FRAMES = 120


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TcrSettings(_Table):
    weight: float = Field(ge=0, le=10**4)
    share: float = Field(gt=0, lt=1)
    rotation: float = Field(ge=0, le=180)
    zoom: float = Field(ge=0, le=0.5)
    shift: int = Field(ge=0, le=64)
    ratio: float = Field(ge=0, le=100)
    transforms: int = Field(ge=1, le=16)
    target: Literal["average", "student"]


class PseudoSettings(_Table):
    weight: float = Field(ge=0, le=100)
    share: float = Field(gt=0, lt=1)
    warm_up: float = Field(ge=0, lt=1)
    rounds: int = Field(ge=1, le=100)
    flips: int = Field(ge=1, le=4)
    judge: Literal["learned", "random"]
    focus: float = Field(ge=0, le=2)


class EnsembleSettings(_Table):
    members: int = Field(ge=1, le=128)
    steps: float = Field(gt=0, le=10)
    fresh: bool
    judge_steps: float = Field(gt=0, le=10)
    judge_batch: int = Field(ge=1, le=64)
    judge_learning_rate: float = Field(gt=0, le=0.1)
    temperature: float = Field(gt=0, le=10)


class MeanTeacherSettings(_Table):
    weight: float = Field(ge=0, le=100)
    noise: float = Field(ge=0, le=1)
    decay: float = Field(ge=0, lt=1)


class AdversarialSettings(_Table):
    weight: float = Field(ge=0, le=100)
    learning_rate: float = Field(gt=0, le=0.1)


class Settings(_Table):
    """`presets/standard.toml` explains each field."""

    description: str
    net: Net
    net_size: Literal["small", "paper"]
    levels: int = Field(ge=2, le=5)
    method: Method
    loss: Literal["own", "l2", "l1", "l1+ssim", "perceptual"]
    perceptual_model: str
    warm_start: bool
    seed: int = Field(ge=0, lt=2**63)
    steps: int = Field(ge=0, le=10**7)
    steps_growth: float = Field(ge=0, le=1)
    batch: int = Field(ge=1, le=1024)
    tile: int = Field(ge=8, le=256)
    learning_rate: float = Field(gt=0, le=0.1)
    learning_rate_drops: list[Annotated[float, Field(gt=0, lt=1)]]
    optimizer: Literal["muon", "adam", "sgd"]
    weight_decay: float = Field(ge=0, le=1)
    band_steps: float = Field(gt=0, le=10)
    orientations: Literal[1, 2, 4, 8]
    augmentation: Literal["orientations", "transforms"]
    tracking: float = Field(ge=0.5, le=2)
    render_flips: int = Field(ge=1, le=4)
    tcr: TcrSettings
    pseudo: PseudoSettings
    ensemble: EnsembleSettings
    mean_teacher: MeanTeacherSettings
    adversarial: AdversarialSettings

    @model_validator(mode="after")
    def _leave_room_for_labels(self) -> "Settings":
        if self.tcr.share + self.pseudo.share >= 1:
            raise ValueError("tcr.share and pseudo.share must add up to less than 1")
        adds_tiles = self.tcr.ratio and self.method in ("tcr", "tcr-labelled")
        if self.batch < 3 and not (adds_tiles or self.method in ("augment", "supervised")):
            raise ValueError(f"batch must be 3 or more, for {self.method} to take a share of it")
        return self

    @property
    def guided(self) -> bool:
        return self.net == "guided"

    @property
    def turns_tiles(self) -> bool:
        return self.method != "supervised" and self.augmentation == "orientations"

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
    tables = _read("standard"), _read(preset)

    def layered(net: object) -> dict[str, Any]:
        return reduce(_merged, [*(layer for table in tables for layer in _layers(table, task, net)), given])

    values = layered(layered(None)["net"])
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


def _layers(table: dict[str, Any], task: str, net: object) -> list[dict[str, Any]]:
    """A preset's settings for every task, those for this one, and those for this network."""
    general = {name: value for name, value in table.items() if name not in ("tasks", "nets")}
    return [general, table["tasks"].get(task, {}), table["nets"].get(str(net), {})]


def _read(preset: str | Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(preset_text(preset))
    except tomllib.TOMLDecodeError as error:
        raise VidsslError(f"The preset {preset} is not valid TOML: {error}. Mend that line.") from None
    if not table:
        raise VidsslError(f"The preset {preset} is empty. `vidssl presets standard` prints one to start from.")
    if (version := table.pop("format", PRESET_FORMAT)) != PRESET_FORMAT:
        remedy = "Upgrade vidssl" if isinstance(version, int) else f"Write format = {PRESET_FORMAT}, without quotes"
        raise VidsslError(f"The preset {preset} has format {version!r}, not {PRESET_FORMAT}. {remedy}.")
    for key, names in (("tasks", TASK_NAMES), ("nets", NETS)):
        inner = table.setdefault(key, {})
        if not isinstance(inner, dict) or not all(name in names and isinstance(inner[name], dict) for name in inner):
            raise VidsslError(f"The preset {preset}: '{key}' may hold only tables named {', '.join(names)}.")
    return table


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = under | over
    for name, value in over.items():
        if isinstance(value, dict) and isinstance(under.get(name), dict):
            merged[name] = _merged(under[name], value)
    return merged
