"""What training draws its tiles from, whether that is a guided film or pictures that stand alone."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from itertools import starmap

import torch
from torch import Tensor

from vidssl.networks.base import Assembly, Network
from vidssl.progress import Progress, tracked
from vidssl.settings import Settings
from vidssl.tasks.task import Task
from vidssl.training.losses import needs_pictures
from vidssl.training.tiles import POOL_BYTES, TilePool, Tiles

# A pool is made large enough for each tile to be drawn about this often.
VISITS = 4
LEAST_TILES = 60


class Pools(ABC):
    def __init__(
        self, task: Task, student: Network, side: int, settings: Settings, rng: torch.Generator, progress: Progress
    ) -> None:
        self.task, self.side, self.settings, self.rng, self.progress = task, side, settings, rng, progress
        self._student, self._with_base = student, needs_pictures(settings, student)

    @abstractmethod
    def labelled(self, draws: int) -> TilePool: ...

    @abstractmethod
    def unlabelled(self, draws: int, teacher: Assembly | None) -> TilePool:
        """With pseudo-labels if there is a teacher."""

    def _empty_pool(self, draws: int, limit: int = POOL_BYTES) -> tuple[TilePool, int]:
        """A pool for this many draws, and how many pictures it takes to fill it."""
        wanted = max(draws // VISITS, LEAST_TILES)
        tiles = TilePool(self._student, self.side, wanted, self.task.brief.device, limit, self._with_base)
        return tiles, math.ceil(tiles.capacity / max(math.prod(self.task.coarse_size) / self.side**2, 8))

    def _filled(
        self, tiles: TilePool, pictures: Iterable[tuple[Tiles, Tensor | None]], count: int, stage: str
    ) -> TilePool:
        def cut(picture: Tiles, interest: Tensor | None) -> None:
            tiles.cut(picture, max(tiles.capacity // count, 1), self.rng, interest)

        # A loop's variable would hold on to each picture while the next is made.
        deque(tracked(starmap(cut, pictures), self.progress, stage, count), maxlen=0)
        return tiles
