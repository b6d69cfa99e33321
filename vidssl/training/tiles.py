"""Training examples: squares cut from the evidence, kept on the device."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vidssl.frames import pad_to_multiple, size_of
from vidssl.networks.evidence import Evidence, Layout, turn
from vidssl.training.checkpoints import Dice, State

POOL_BYTES = 300 * 2**20
MOST_VISITS = 12


class Tiles(NamedTuple):
    fine: Tensor
    coarse: Tensor
    label: Tensor
    """The wanted offset, then one channel of weights."""

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.fine, self.coarse)

    def turned(self, way: int) -> "Tiles":
        return Tiles(*(turn(part, way) for part in self))


class TilePool:
    """Holds no more than `POOL_BYTES`, however long or large the film."""

    def __init__(self, layout: Layout, side: int, wanted: int, device: torch.device, limit: int = POOL_BYTES) -> None:
        self.layout, self.side = layout, side
        fine_side = side * layout.stride
        shapes = (
            (layout.candidates * layout.channels + layout.views, fine_side, fine_side),
            (layout.candidates + layout.cues, side, side),
            (layout.channels + 1, fine_side, fine_side),
        )
        tile_bytes = sum(2 * channels * height * width for channels, height, width in shapes)
        self.capacity = max(min(wanted, limit // tile_bytes), 1)
        self.tiles = Tiles(
            *(torch.empty(self.capacity, *shape, dtype=torch.float16, device=device) for shape in shapes)
        )
        self.count = 0

    def cut(self, evidence: Evidence, offset: Tensor, weight: Tensor, count: int, rng: torch.Generator) -> None:
        """Add tiles from random places in one picture, as far as there is room."""
        stride, side = self.layout.stride, self.side
        label = pad_to_multiple(torch.cat([offset, weight], 1), stride)
        count = min(count, self.capacity - self.count)
        # Overshooting and clamping gives the picture's edges their share.
        lefts, tops = (
            torch.randint(-side // 4, length - side + side // 4 + 1, (count,), generator=rng).clamp(0, length - side)
            for length in size_of(evidence.coarse)
        )
        for left, top in zip(lefts.tolist(), tops.tolist(), strict=True):
            for store, whole, scale in zip(self.tiles, (*evidence, label), (stride, 1, stride), strict=True):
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
    return Tiles(*(torch.cat(parts) for parts in zip(*batches, strict=True)))
