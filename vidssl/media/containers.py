"""The video containers that vidssl writes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Container:
    suffix: str
    muxer: str
    codecs: tuple[str, ...]
    """In order of preference, for when the source's own family does not fit."""

    @property
    def has_edit_lists(self) -> bool:
        return self.muxer in ("mp4", "mov")

    @property
    def for_broadcast(self) -> bool:
        """These have no place for chapters or rotation."""
        return self.muxer in ("mxf", "mpegts")


CONTAINERS = {
    container.suffix: container
    for container in (
        Container(".mp4", "mp4", ("h264", "hevc", "av1")),
        Container(".m4v", "mp4", ("h264", "hevc", "av1")),
        Container(".mov", "mov", ("prores", "h264", "hevc", "dnxhr")),
        Container(".mkv", "matroska", ("ffv1", "h264", "hevc", "av1", "prores")),
        Container(".mxf", "mxf", ("prores", "dnxhr", "h264", "ffv1")),
        Container(".webm", "webm", ("av1",)),
        *(Container(suffix, "mpegts", ("h264", "hevc")) for suffix in (".ts", ".m2ts", ".mts")),
    )
}
FFV1_IN_MP4 = Container(".mp4", "mp4", ("ffv1",))
"""Few players open it. It is for a lossless source with tracks that Matroska cannot hold."""
