"""Values as people and programs read them."""

import json
import os
from dataclasses import asdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def printable(value: object) -> str:
    """On one line, with nothing that a terminal would obey: a file's name may hold any character."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(value))


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def print_json(outcome: "DataclassInstance") -> None:
    print(json.dumps(asdict(outcome), default=os.fspath, indent=2))
