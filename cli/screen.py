"""Lines and tables on a stream. No text is ever read as markup."""

from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from vidssl.progress import Placement

from .text import printable

# A log has no edge to fold lines at.
_UNLIMITED_WIDTH = 10_000


class Screen:
    def __init__(self, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
        if not self.console.is_terminal:
            self.console.width = _UNLIMITED_WIDTH

    def line(self, text: object, style: str = "") -> None:
        self.console.print(Text(printable(text), style), soft_wrap=True)

    def facts(self, facts: Mapping[str, object]) -> None:
        """Unfolded, so that a path can be copied whole."""
        width = max(map(len, facts)) + 2
        for name, fact in facts.items():
            self.console.print(Text.assemble((name.ljust(width), "bold"), printable(fact)), soft_wrap=True)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """The first column names the row, and the others hold numbers."""
        first, *others = headings
        columns = [Column(first, overflow="fold"), *(Column(name, justify="right", no_wrap=True) for name in others)]
        table = Table(*columns, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*map(printable, row))
        self.console.print(table)

    def placements(self, placements: Sequence[Placement]) -> None:
        self.table(
            ["Reference", "Frame", "Shot", "Fit", "Usable"],
            ([each.file.name, each.frame, each.shot, f"{each.fit:.2f}", f"{each.coverage:.0%}"] for each in placements),
        )
