"""The video codecs that vidssl writes, and which suits a source."""

from dataclasses import dataclass, replace

from vidssl.media.pixel_layout import PixelLayout
from vidssl.media.source import Source
from vidssl.media.video import VideoSource

_420, _422, _444 = (1, 1), (1, 0), (0, 0)


@dataclass(frozen=True)
class Codec:
    name: str
    encoder: str
    depths: tuple[int, ...]
    halvings: tuple[tuple[int, int], ...]
    """From the least chroma to the most."""
    bits_per_sample: float
    """A typical size, for judging the free disk."""
    alpha: bool = False
    fields: bool = True
    bare: bool = False
    """Leaves HDR10 mastering data to the container."""
    hardware: str | None = None
    """NVIDIA's encoder of the same codec."""

    @property
    def on_hardware(self) -> bool:
        return self.encoder == self.hardware


CODECS = {
    codec.name: codec
    for codec in (
        Codec("h264", "libx264", (8, 10), (_420, _422, _444), 0.2, hardware="h264_nvenc"),
        Codec("hevc", "libx265", (8, 10, 12), (_420, _422, _444), 0.15, fields=False, hardware="hevc_nvenc"),
        Codec("av1", "libsvtav1", (8, 10), (_420,), 0.15, fields=False, hardware="av1_nvenc"),
        Codec("prores", "prores", (10,), (_422, _444), 1.8, alpha=True, bare=True),
        Codec("dnxhr", "dnxhd", (8, 10), (_422, _444), 1.8, fields=False, bare=True),
        Codec("ffv1", "ffv1", (8, 9, 10, 12, 14, 16), (_420, _422, _444), 4.0, alpha=True, bare=True),
    )
}
_FAMILIES = {"hevc": "hevc", "av1": "av1", "prores": "prores", "dnxhd": "dnxhr", "cfhd": "prores"}


def source_layout(source: Source, colour: bool) -> PixelLayout:
    """What an output must hold: the source's own layout, with room for colour if the job adds it."""
    storage = source.storage
    if isinstance(source, VideoSource):
        layout = source.facts.signal.layout
        return replace(layout, family="yuv") if colour and storage.grey else layout
    grey = storage.grey and not (colour or storage.alpha)
    return PixelLayout("gray" if grey else "gbr", min(storage.depth, 16), alpha=storage.alpha)


def preferred_codecs(source: Source) -> list[str]:
    """The codecs in order of fitness: the source's family first, unless another loses less."""
    layout = source_layout(source, colour=False)
    family = "h264"
    if isinstance(source, VideoSource):
        facts = source.facts
        usual = "prores" if facts.container == "mxf" else "hevc" if source.storage.hdr else "h264"
        family = "ffv1" if facts.lossless else _FAMILIES.get(facts.codec, usual)
    order = dict.fromkeys(
        [family, *(["prores"] if family == "dnxhr" else []), "h264", "hevc", "prores", "ffv1", *CODECS]
    )

    def shortcomings(name: str) -> tuple[bool, ...]:
        codec = CODECS[name]
        # ProRes 4444 decodes as 12 bits, and FFmpeg encodes it from 10.
        too_shallow = layout.depth > codec.depths[-1] and not name == family == "prores"
        return (
            source.first_field is not None and not codec.fields,
            layout.alpha and not codec.alpha,
            isinstance(source, VideoSource) and not source.facts.lossless and too_shallow,
            layout.family != "gray" and not _covering(codec, layout.halvings),
        )

    return sorted(order, key=shortcomings)


def output_layout(
    codec: Codec, wanted: PixelLayout, size: tuple[int, int], interlaced: bool, quality: str
) -> PixelLayout:
    """The smallest layout of a codec that holds the wanted one at a stored size, or else its largest."""
    alpha = wanted.alpha and codec.alpha
    if codec.name == "ffv1":
        return wanted
    halvings = _420 if wanted.family == "gray" or quality == "proxy" else wanted.halvings
    if alpha:
        halvings = _444
    # Encoders subsample only whole pairs of pixels, and of each field's lines.
    if size[0] % 2:
        halvings = _444
    elif size[1] % (4 if interlaced else 2):
        halvings = (halvings[0], 0)
    halvings = next(iter(_covering(codec, halvings)), codec.halvings[-1])
    depth = next((depth for depth in codec.depths if depth >= wanted.depth), codec.depths[-1])
    if codec.name == "dnxhr" and (halvings == _444 or quality == "master"):
        depth = 10
    return PixelLayout("yuv", depth, halvings, alpha)


def _covering(codec: Codec, halvings: tuple[int, int]) -> list[tuple[int, int]]:
    return [own for own in codec.halvings if own[0] <= halvings[0] and own[1] <= halvings[1]]
