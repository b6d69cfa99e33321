"""What every kind of output does: its checks before the work, and its writer."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from vidssl.color import LumaWeights
from vidssl.errors import VidsslError
from vidssl.media.fields import weave
from vidssl.media.guards import require_sane_size
from vidssl.media.orientation import Orientation
from vidssl.media.pictures import Picture, Tinted
from vidssl.media.source import Source
from vidssl.media.staging import writing_errors
from vidssl.progress import Progress

Chore = Callable[[], None]
FrameSink = Callable[[int, Tensor | Tinted, Tensor | None], Chore]
"""Takes a frame's position in the source, RGB and alpha, as stored. Converts at once, and returns the slow rest."""


class OutputPlan(ABC):
    path: Path
    luma_weights: LumaWeights | None = None
    """Those of the output's YCbCr matrix. None for RGB."""
    joins_segments: bool
    """The output is a copy of its segments. If not, it is their very files, which must then be on its disk."""
    _threads = 1

    def __init__(self, source: Source, path: Path, frames: range | None) -> None:
        self.path, self._source, self._frames = path, source, frames

    def check(self, size: tuple[int, int]) -> None:
        """After the scan, refuse whatever would spoil an output of this upright size."""
        source = self._source
        if source.damage and self._frames is None:
            raise VidsslError(
                f"{source.path} is {source.damage}. Get a whole copy, or name the frames to use with --frames."
            )
        if self._frames is not None and self._frames.stop > len(source):
            last = source.frame_number(len(source) - 1)
            raise VidsslError(f"{source.path} ends at frame {last}. Keep --frames within {source.first_number}-{last}.")
        require_sane_size(self.path, *size)

    @abstractmethod
    def existing_files(self) -> list[Path]:
        """Those that could be written over, or mistaken for part of the output."""

    @abstractmethod
    def estimated_bytes(self, size: tuple[int, int]) -> int:
        """After the scan. Typical, not a bound."""

    @property
    @abstractmethod
    def recipe(self) -> list[str]:
        """Segments fit together only if this was the same for all."""

    @contextmanager
    def segment(self, pictures: range, size: tuple[int, int], folder: Path) -> Iterator["Writer"]:
        """Encode some of the output's pictures into an empty folder. They are on the disk when the block ends well."""
        step = self._source.pictures_per_output_frame
        weights = self.luma_weights if self._source.luma_weights and self._source.storage.space == "display" else None
        with self._sink(range(pictures.start // step, pictures.stop // step), size, folder) as sink:
            pool = ThreadPoolExecutor(self._threads, thread_name_prefix="vidssl-encode")
            try:
                writer = Writer(self._source, pictures, size, sink, pool, self._threads + 2, folder, weights)
                yield writer
                writer.finish()
            finally:
                pool.shutdown(cancel_futures=True)

    @abstractmethod
    def join(self, segments: Sequence[Path], size: tuple[int, int], stage: Path, progress: Progress) -> list[Path]:
        """From the segments' folders, in order, the files to be moved into place. New ones are made in `stage`."""

    @abstractmethod
    def _sink(self, frames: range, size: tuple[int, int], folder: Path) -> AbstractContextManager[FrameSink]:
        """For the frames at these positions in the source. Writes into `folder`, and verifies on a clean exit."""

    @property
    def _pictures(self) -> range:
        return range(len(self._source)) if self._frames is None else self._frames

    @property
    def _first_frame(self) -> int:
        """Its position in the source."""
        return self._pictures.start // self._source.pictures_per_output_frame

    @property
    def _frame_count(self) -> int:
        return len(self._pictures) // self._source.pictures_per_output_frame


class Writer:
    """Takes pictures in order. Encoding goes on in the background, a few frames behind at most."""

    def __init__(
        self,
        source: Source,
        pictures: range,
        size: tuple[int, int],
        sink: FrameSink,
        pool: ThreadPoolExecutor,
        backlog: int,
        folder: Path,
        luma_weights: LumaWeights | None,
    ) -> None:
        """Only a picture that is tinted under `luma_weights` goes to the sink as it is."""
        self._source, self._size, self._sink, self._folder = source, size, sink, folder
        self._pool, self._backlog, self._luma_weights = pool, backlog, luma_weights
        self._next, self._stop = pictures.start, pictures.stop
        self._pending: deque[Future[None]] = deque()
        self._earlier_field: Tensor | None = None

    @torch.no_grad()
    def write(self, picture: Picture) -> None:
        """The picture's tensors are not kept, so the caller may reuse them."""
        source, pixels = self._source, picture.pixels
        as_stored = source.first_field is None and source.orientation == Orientation()
        if not (isinstance(pixels, Tinted) and as_stored and pixels.weights == self._luma_weights):
            pixels = picture.rgb.float()
        colours = pixels.tint if isinstance(pixels, Tinted) else pixels
        self._require_fit(picture, colours)
        self._next += 1
        alpha = None if picture.alpha is None else self._enlarged(picture.alpha.to(colours))
        if not as_stored:
            layers = source.orientation.stored(colours if alpha is None else torch.cat([colours, alpha]))
            if source.first_field is not None:
                if self._earlier_field is None:
                    self._earlier_field = layers.clone()
                    return
                layers, self._earlier_field = weave(self._earlier_field, layers, source.first_field), None
            pixels, alpha = layers[:3], None if alpha is None else layers[3:]
        chore = self._sink(picture.index // source.pictures_per_output_frame, pixels, alpha)
        self._pending.append(self._pool.submit(chore))
        self._wait(self._backlog)

    def finish(self) -> None:
        if self._next != self._stop:
            raise RuntimeError(f"pictures {self._next} to {self._stop - 1} were never written")
        self._wait(0)

    def _wait(self, backlog: int) -> None:
        with writing_errors(self._folder):
            while len(self._pending) > backlog:
                self._pending.popleft().result()

    def _require_fit(self, picture: Picture, colours: Tensor) -> None:
        if picture.index != self._next or picture.index >= self._stop:
            raise ValueError(f"picture {picture.index} came when {self._next} was next, of {self._stop}")
        if picture.size != self._size:
            raise ValueError(f"a picture of the size {picture.size} does not fit the size {self._size}")
        # One NaN or infinity spoils the sum, which is the cheapest pass over the picture.
        if not colours.sum().isfinite():
            raise VidsslError(
                f"Frame {self._source.frame_number(picture.index)} came out with NaN or infinite values, "
                "so nothing was written. Run again with another --seed, or with --device cpu."
            )

    def _enlarged(self, alpha: Tensor) -> Tensor:
        width, height = self._size
        if alpha.shape[1:] == (height, width):
            return alpha
        return functional.interpolate(alpha[None], (height, width), mode="bicubic")[0].clamp(0, 1)
