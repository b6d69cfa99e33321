"""Read small tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vidssl.errors import VidsslError


@dataclass(frozen=True)
class Row:
    where: str
    """The file and line, to begin a message with."""
    cells: dict[str, str]


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise VidsslError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise VidsslError(f"{path} is not UTF-8 text; save it again as UTF-8 (in a spreadsheet, 'CSV UTF-8').")
    return text


def read_table(path: Path, required: Sequence[str], other_names: Mapping[str, str]) -> list[Row]:
    """The rows below the first line that names the required columns. Blank and # lines are skipped."""
    text, wanted = read_text(path), [name.replace("_", " ") for name in required]
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        header: list[str] = []
        rows = []
        try:
            for line in reader:
                cells = [cell.strip() for cell in line]
                where = f"{path}, line {reader.line_num}"
                spelled = [re.sub(r"[\W_]+", " ", cell).strip().lower() for cell in cells]
                names = [other_names.get(name, name) for name in spelled]
                if set(wanted) <= set(names):
                    header = names
                    if twice := [name for name in wanted if names.count(name) > 1]:
                        raise VidsslError(f"{where}: two columns give '{twice[0]}'; remove one.")
                elif header and any(cells) and not re.match(r"#(\s|$)", cells[0]):
                    if any(cells[len(header) :]):
                        raise VidsslError(f"{where}: more cells than columns; quote any value with a '{delimiter}'.")
                    rows.append(Row(where, dict(zip(header, cells + [""] * len(header), strict=False))))
        except csv.Error as error:
            raise VidsslError(f"{path} is not a table ({error}); save it again as CSV.") from error
        if header:
            return rows
    raise VidsslError(f"{path} has no header; begin it with the line: {','.join(required)}")


def whole_number(text: str) -> int | None:
    """Accepts a spreadsheet's 12.0 and 1,200, but not 1.200, which may be a fraction."""
    match = re.fullmatch(r"'?\+?(\d{1,15}|[1-9]\d{0,2}(?:[,'’\s]\d{3}){1,4})(?:[.,]00?)?", text)
    return int(re.sub(r"\D", "", match[1])) if match else None
