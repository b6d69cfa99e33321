"""How to read and write, as the user asks for it. Light enough for the command line to import."""

from dataclasses import dataclass
from fractions import Fraction

CODECS = ("h264", "hevc", "av1", "prores", "dnxhr", "ffv1")
QUALITIES = ("proxy", "high", "master")
MATRICES = ("bt601", "bt709", "bt2020")
RANGES = ("limited", "full")
SPACES = ("display", "linear", "log")


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what the files do not say, or say wrongly. None trusts the file."""

    fps: Fraction | None = None
    matrix: str | None = None
    range: str | None = None
    input_space: str | None = None
    ref_space: str | None = None


@dataclass(frozen=True)
class WriteOptions:
    """None follows the source."""

    codec: str | None = None
    quality: str | None = None
    overwrite: bool = False
    drop_tracks: bool = False
    hardware_encoder: bool = False
