"""Between pictures as they are stored and as they are shown."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Orientation:
    """One of the eight turns and mirrorings: transpose first, then flip."""

    transposed: bool = False
    flipped: tuple[int, ...] = ()
    """Dimensions of the upright tensor."""

    @classmethod
    def from_display_matrix(cls, matrix: tuple[int, ...]) -> "Orientation":
        a, b, _, c, d = matrix[:5]
        transposed = abs(b) > abs(a)
        across, down = (c, b) if transposed else (a, d)
        return cls(transposed, tuple(dim for dim, sign in ((-1, across), (-2, down)) if sign < 0))

    def upright(self, stored: Tensor) -> Tensor:
        turned = stored.mT if self.transposed else stored
        return self._flip(turned).contiguous()

    def stored(self, upright: Tensor) -> Tensor:
        flipped = self._flip(upright)
        return flipped.mT.contiguous() if self.transposed else flipped

    def turn_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Stored to upright, or back."""
        return (size[1], size[0]) if self.transposed else size

    def _flip(self, image: Tensor) -> Tensor:
        return image.flip(self.flipped) if self.flipped else image
