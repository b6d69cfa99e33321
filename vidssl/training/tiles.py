"""Training examples: squares cut from the evidence, kept on the device."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidssl.frames import pad_to_multiple, size_of
from vidssl.networks.base import Network
from vidssl.networks.evidence import Evidence, turn
from vidssl.training.checkpoints import Dice, State

POOL_BYTES = 300 * 2**20
MOST_VISITS = 12


class Tiles(NamedTuple):
    fine: Tensor
    coarse: Tensor
    label: Tensor
    """The wanted offset."""
    terms: Tensor
    """At the coarse size: the label's weight, and the root of the squared error that is expected of it."""
    base: Tensor
    """The RGB picture that an offset of 0 stands for. It has no channels unless a loss looks at pictures."""

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.fine, self.coarse)

    def turned(self, way: int) -> "Tiles":
        return Tiles(*(turn(part, way) for part in self))

    def based_on(self, rgb: Tensor) -> "Tiles":
        return self._replace(base=pad_to_multiple(rgb, self.label.shape[-1] // self.coarse.shape[-1]))


def label_picture(evidence: Evidence, offset: Tensor, mask: Tensor | None = None, error: Tensor | None = None) -> Tiles:
    """A whole picture as one tile. `mask` is at the offset's size; the squared `error` is at the coarse size."""
    stride, blank = evidence.fine.shape[-1] // evidence.coarse.shape[-1], torch.zeros_like(evidence.coarse[:, :1])
    weight = blank + 1 if mask is None else -F.max_pool2d(-mask, stride, ceil_mode=True)
    terms = torch.cat([weight, blank if error is None else error.sqrt()], 1)
    label = pad_to_multiple(offset, stride)
    return Tiles(*evidence, label, terms, label[:, :0])


class TilePool:
    """Holds no more than `POOL_BYTES`, however long or large the film."""

    def __init__(
        self,
        student: Network,
        side: int,
        wanted: int,
        device: torch.device,
        limit: int = POOL_BYTES,
        with_base: bool = False,
    ) -> None:
        self._student, self._side, layout = student, side, student.layout
        fine_side = side * layout.stride
        shapes = (
            (student.inputs[0], fine_side, fine_side),
            (student.inputs[1], side, side),
            (layout.channels, fine_side, fine_side),
            (2, side, side),
            (3 * with_base, fine_side, fine_side),
        )
        tile_bytes = sum(2 * math.prod(shape) for shape in shapes)
        self.capacity = max(min(wanted, limit // tile_bytes), 1)
        self.tiles = Tiles(
            *(torch.empty(self.capacity, *shape, dtype=torch.float16, device=device) for shape in shapes)
        )
        self.count = 0

    def cut(self, picture: Tiles, count: int, rng: torch.Generator, interest: Tensor | None = None) -> None:
        """Add tiles from random places, as far as there is room. `interest` is (1, 1, h, w), at any size."""
        count, side, size = min(count, self.capacity - self.count), self._side, size_of(picture.coarse)
        if not count:
            return
        picture = Tiles(*self._student.select(picture.evidence), *picture[2:])
        odds = torch.ones(1, 1) if interest is None else interest[0, 0].cpu()
        cells = torch.multinomial(odds.flatten(), count, replacement=True, generator=rng)
        corners = []
        for cell, cell_count, length in zip(
            (cells % odds.shape[1], cells // odds.shape[1]), size_of(odds), size, strict=True
        ):
            # Anywhere in the tile: a network can tell how far it is from a tile's edge, and would learn from that.
            within_cell, within_tile = torch.rand(2, count, generator=rng)
            corner = (cell + within_cell) * (length / cell_count) - side * within_tile
            corners.append(corner.long().clamp(0, length - side).tolist())
        stride = self._student.layout.stride
        parts = zip(self.tiles, picture, (stride, 1, stride, 1, stride), strict=True)
        stored = [part for part in parts if part[0].numel()]
        for left, top in zip(*corners, strict=True):
            for store, whole, scale in stored:
                store[self.count] = whole[
                    0, :, top * scale : (top + side) * scale, left * scale : (left + side) * scale
                ]
            self.count += 1

    def draw(self, count: int, rng: torch.Generator) -> Tiles:
        chosen = torch.randint(self.count, (count,), generator=rng).to(self.tiles.fine.device, non_blocking=True)
        return Tiles(*(store.index_select(0, chosen) for store in self.tiles))


class Supply:
    """Tiles for a whole run, from pools that are replaced at even intervals, and before they are learnt by heart."""

    def __init__(
        self,
        fill: Callable[[int], TilePool],
        draws: int,
        rng: torch.Generator,
        rounds: int = 1,
        teacher: nn.Module | None = None,
    ) -> None:
        """`fill` makes a pool for a number of draws. It is not called until a tile is wanted.

        Of all that changes in training, a pool may depend only on random numbers and the `teacher`.
        """
        self._fill, self._left, self._rng, self._rounds = fill, draws, rng, rounds
        self._pool: TilePool | None = None
        self._refill_at = draws
        self._ingredients: list[Dice | nn.Module] = [Dice(rng), *([teacher] if teacher else [])]
        self._recipe: tuple[int, list[State]] | None = None

    def draw(self, count: int) -> Tiles:
        if self._pool is None or self._left <= self._refill_at:
            self._pool = None  # Before its successor takes as much memory.
            self._recipe = self._left // self._rounds, [deepcopy(part.state_dict()) for part in self._ingredients]
            self._pool = self._fill(self._recipe[0])
            rounds = max(self._rounds, math.ceil(self._left / (MOST_VISITS * self._pool.capacity)))
            self._refill_at, self._rounds = self._left - self._left // rounds, max(self._rounds - 1, 1)
        self._left -= count
        return self._pool.draw(count, self._rng)

    def state_dict(self) -> State:
        """A pool is hundreds of megabytes, so this holds only what it was made from."""
        return {"counts": (self._left, self._rounds, self._refill_at), "recipe": self._recipe}

    def load_state_dict(self, state: State) -> None:
        """Makes the pool again, which leaves the random numbers and the teacher as they were back then."""
        (self._left, self._rounds, self._refill_at), self._recipe = state["counts"], state["recipe"]
        if self._recipe and self._left > self._refill_at:
            draws, states = self._recipe
            for part, earlier in zip(self._ingredients, states, strict=True):
                part.load_state_dict(earlier)
            self._pool = self._fill(draws)


def join_tiles(batches: list[Tiles]) -> Tiles:
    return Tiles(*(torch.cat(parts) for parts in zip(*batches, strict=True))) if len(batches) > 1 else batches[0]
