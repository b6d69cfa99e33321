"""FFmpeg's filters, for what PyAV has no accessor."""

from fractions import Fraction

import av
import av.filter


class FilterChain:
    """Filters in a row, given as "name=arguments", for frames like `example`."""

    def __init__(self, example: av.VideoFrame, *filters: str) -> None:
        self._graph = av.filter.Graph()
        source = self._graph.add(
            "buffer",
            video_size=f"{example.width}x{example.height}",
            pix_fmt=example.format.name,
            time_base=str(example.time_base or Fraction(1, 25)),
            colorspace=str(example.colorspace),
            range=str(example.color_range),
        )
        nodes = [self._graph.add(*text.split("=", 1)) for text in (*filters, "buffersink")]
        self._graph.link_nodes(source, *nodes).configure()

    def push(self, frame: av.VideoFrame | None) -> list[av.VideoFrame]:
        """The frames that are ready after this one. None drains the chain."""
        self._graph.vpush(frame)
        ready = []
        try:
            while True:
                ready.append(self._graph.vpull())
        except (av.BlockingIOError, av.EOFError):
            return ready
