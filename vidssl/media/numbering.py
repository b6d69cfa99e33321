"""The names of a numbered image sequence."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from vidssl.errors import VidsslError

_PLACEHOLDER = re.compile(r"(.*)(?:%(\d*)d|(?<!#)(#+))(.*)")
_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)([^0-9]*)")


@dataclass(frozen=True)
class Pattern:
    folder: Path
    prefix: str
    padding: int
    ending: str

    @classmethod
    def parse(cls, path: Path) -> "Pattern | None":
        """From a file name with %04d or ####."""
        if (match := _PLACEHOLDER.fullmatch(path.name)) is None:
            return None
        prefix, digits, hashes, ending = match.groups()
        return cls(path.parent, prefix, len(hashes) if hashes else int(digits or 1), ending)

    @property
    def path(self) -> Path:
        return self.folder / f"{self.prefix}%0{self.padding}d{self.ending}"

    def file(self, number: int) -> Path:
        return self.folder / f"{self.prefix}{number:0{self.padding}d}{self.ending}"

    def existing(self) -> dict[int, Path]:
        name = re.compile(f"{re.escape(self.prefix)}([0-9]+){re.escape(self.ending)}")
        matches = (name.fullmatch(file.name) for file in self.folder.glob("*"))
        numbers = {int(match[1]) for match in matches if match}
        return {number: self.file(number) for number in sorted(numbers) if self.file(number).exists()}


def find_pattern(folder: Path, files: list[Path]) -> Pattern:
    """The one sequence that a folder's images form."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for file in files:
        if match := _LAST_NUMBER.fullmatch(file.stem):
            groups[match[1], match[3] + file.suffix].append(match[2])
    patterns = [Pattern(folder, prefix, min(map(len, digits)), ending) for (prefix, ending), digits in groups.items()]
    if not patterns:
        raise VidsslError(
            f"{folder} holds no numbered images. Give a video or frames named like plate.1001.exr, or pass --photos."
        )
    if len(patterns) > 1:
        names = ", ".join(pattern.path.name for pattern in patterns[:3])
        raise VidsslError(f"{folder} holds several sequences ({names}). Name one, such as {patterns[0].path}.")
    pattern, (digits,) = patterns[0], groups.values()
    for number in digits:
        if number != f"{int(number):0{pattern.padding}d}":
            raise VidsslError(f"{folder} pads its frame numbers in several ways, as in {number}. Rename them alike.")
    return pattern


def require_no_gaps(pattern: Pattern, numbers: list[int]) -> None:
    if not numbers:
        raise VidsslError(f"No file matches {pattern.path}. Check the folder, the name and the number of digits.")
    gaps = [(before + 1, after - 1) for before, after in pairwise(numbers) if after > before + 1]
    if gaps:
        missing = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in gaps[:5])
        more = " and more" if len(gaps) > 5 else ""
        raise VidsslError(f"{pattern.path} has a gap: frame {missing}{more} missing. Restore or renumber the frames.")
