"""What every working command does once its arguments are sound."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, TypeVar

from vidssl.progress import Progress

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from .screen import Screen

Outcome = TypeVar("Outcome", bound="DataclassInstance")


def run(work: Callable[[Progress], Outcome], show: Callable[[Outcome, "Screen"], None], as_json: bool) -> None:
    """The outcome goes to standard output. When JSON goes there instead, people read it on standard error."""
    from .reporting import reporting
    from .screen import Screen

    with reporting() as progress:
        outcome = work(progress)
    show(outcome, Screen(stderr=as_json))
    if as_json:
        print(json.dumps(asdict(outcome), default=os.fspath, indent=2))
