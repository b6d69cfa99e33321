"""Each encoder's settings for a quality."""

import struct
from fractions import Fraction

from vidssl.media.pixel_layout import PixelLayout

# "high" is visually lossless.
_CRF = {
    "h264": {"proxy": 23, "high": 13, "master": 8},
    "hevc": {"proxy": 26, "high": 13, "master": 8},
    "av1": {"proxy": 35, "high": 14, "master": 6},
}
# Proxy and HQ; with full chroma, 4444 and 4444 XQ.
_PRORES_PROFILES = {False: {"proxy": 0, "high": 3, "master": 3}, True: {"proxy": 4, "high": 4, "master": 5}}
MASTERING_DATA = ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL")


def encoder_options(codec: str, quality: str, layout: PixelLayout, side_data: dict[str, bytes]) -> dict[str, str]:
    full_chroma = layout.halvings == (0, 0)
    if codec == "ffv1":
        # Every frame a keyframe, with checksums: what archives ask for, and what editors can seek in.
        return {"level": "4" if layout.floating else "3", "g": "1", "slicecrc": "1"} | (
            {"strict": "experimental"} if layout.floating else {}
        )
    if codec == "prores":
        return {"profile": str(_PRORES_PROFILES[full_chroma][quality]), "vendor": "apl0"}
    if codec == "dnxhr":
        eight_bit = "dnxhr_lb" if quality == "proxy" else "dnxhr_hq"
        return {"profile": "dnxhr_444" if full_chroma else "dnxhr_hqx" if layout.depth > 8 else eight_bit}
    display, light = _mastering_display(side_data, codec), _light_level(side_data)
    # At these rates, slower presets gain about 1 dB, near 48, for half as much time again.
    speed = "medium" if quality == "master" else "veryfast"
    name, preset, parameters = {
        # With AVX-512, x264's rate control otherwise gives other bits from run to run.
        "h264": ("x264-params", speed, {"cpu-independent": "1", "mastering-display": display, "cll": light}),
        "hevc": ("x265-params", speed, {"log-level": "none", "master-display": display, "max-cll": light}),
        "av1": ("svtav1-params", "8", {"mastering-display": display, "content-light": light}),
    }[codec]
    joined = ":".join(f"{key}={value}" for key, value in parameters.items() if value)
    return {"crf": str(_CRF[codec][quality]), "preset": preset} | ({name: joined} if joined else {})


def hardware_options(codec: str, quality: str) -> dict[str, str]:
    """NVENC's constant quality is on about the scale of a CRF."""
    return {"rc": "vbr", "cq": str(_CRF[codec][quality]), "preset": "p7" if quality == "master" else "p5"}


def _mastering_display(side_data: dict[str, bytes], codec: str) -> str | None:
    """From an AVMasteringDisplayMetadata: ten rationals, then whether primaries and luminance are set."""
    if (packed := side_data.get(MASTERING_DATA[0])) is None:
        return None
    *numbers, has_primaries, has_luminance = struct.unpack_from("22i", packed)
    if not (has_primaries and has_luminance):
        return None
    values = [Fraction(top, bottom) for top, bottom in zip(numbers[::2], numbers[1::2], strict=True)]
    units = [50_000] * 8 + [10_000] * 2
    texts = [f"{float(v):.5f}" if codec == "av1" else round(v * unit) for v, unit in zip(values, units, strict=True)]
    return "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*texts)


def _light_level(side_data: dict[str, bytes]) -> str | None:
    packed = side_data.get(MASTERING_DATA[1])
    return "{},{}".format(*struct.unpack_from("2I", packed)) if packed else None
