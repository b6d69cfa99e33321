"""Small media files for tests, made and read with PyAV and OpenImageIO alone."""

import os
import shutil
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import OpenImageIO as oiio

from vidssl.media.options import ReadOptions, WriteOptions
from vidssl.media.reading import open_source
from vidssl.media.staging import staged
from vidssl.media.writing import plan_output
from vidssl.progress import Progress

os.environ.setdefault("SVT_LOG", "0")
SOUND_RATE = 48_000


def drifting_pictures(count, size=(64, 48)):
    """Smooth (h, w, 3) uint8 pictures that all differ."""
    y, x = np.mgrid[: size[1], : size[0]]
    waves = [[x / 9 + n / 3, y / 7 - n / 4, (x + y) / 11 + n / 5] for n in range(count)]
    return [(128 + 80 * np.sin(np.stack(wave, axis=-1))).astype(np.uint8) for wave in waves]


def make_video(
    path,
    pictures=6,
    codec="libx264",
    pix_fmt="yuv420p",
    *,
    rate=25,
    times=None,
    time_base=None,
    options=None,
    filters=(),
    sounds=(),
    subtitles=(),
    prepare=None,
    **settings,
):
    """`pictures` is a count, or RGB arrays, or frames. `sounds` are codec names; `subtitles` are (start, end, text).

    `settings` go to the encoder's context, and `prepare(container, stream)` may add anything else.
    """
    pictures = drifting_pictures(pictures) if isinstance(pictures, int) else pictures
    frames = [p if isinstance(p, av.VideoFrame) else av.VideoFrame.from_ndarray(p, "rgb24") for p in pictures]
    time_base, times = time_base or 1 / Fraction(rate), times or range(len(frames))
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream(codec, rate, dict(options or {}), time_base=time_base)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = frames[0].width, frames[0].height, pix_fmt
        if codec == "libx265":
            # With B-frames, x265 leaves the decoding times of one or two frames uninitialised.
            own = "log-level=none:" + "bframes=0:" * (len(frames) < 3)
            encoder.options["x265-params"] = own + encoder.options.get("x265-params", "")
        for name, value in settings.items():
            setattr(encoder, name, value)
        packets = [packet for name in sounds for packet in _sound(container, name, len(frames) / rate)]
        packets += _subtitles(container, subtitles) if subtitles else []
        if prepare:
            prepare(container, stream)
        for frame, time in zip(frames, times, strict=True):
            frame = frame.reformat(format=pix_fmt)
            frame.pts, frame.time_base = time, time_base
            for name in set(settings) & {"colorspace", "color_range", "color_primaries", "color_trc"}:
                setattr(frame, name, settings[name])
            packets += stream.encode(_filtered(frame, filters) if filters else frame)
        packets += stream.encode(None)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def _filtered(frame, filters):
    graph = av.filter.Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base)
    graph.link_nodes(source, *(graph.add(*text.split("=", 1)) for text in (*filters, "buffersink"))).configure()
    graph.push(frame)
    return graph.pull()


def _sound(container, codec, seconds):
    stream = container.add_stream(codec, SOUND_RATE, layout="mono")
    stream.metadata["language"] = ("fra", "deu")[stream.index % 2]
    stream.disposition = av.stream.Disposition.default if stream.index == 2 else 0
    samples = (np.sin(np.arange(round(seconds * SOUND_RATE)) ** 1.1 / 50) * 9000).astype(np.int16)
    packets = []
    for start in range(0, len(samples), 1000):
        frame = av.AudioFrame.from_ndarray(samples[None, start : start + 1000], "s16", "mono")
        frame.sample_rate, frame.pts, frame.time_base = SOUND_RATE, start, Fraction(1, SOUND_RATE)
        packets += stream.encode(frame)
    return packets + stream.encode(None)


def _subtitles(container, lines):
    stream = container.add_mux_stream("subrip")
    stream.metadata["language"] = "spa"
    stream.disposition = av.stream.Disposition.forced
    packets = [av.Packet(text.encode()) for *_, text in lines]
    for packet, (start, end, _) in zip(packets, lines, strict=True):
        packet.stream, packet.time_base = stream, Fraction(1, 1000)
        packet.pts = packet.dts = round(start * 1000)
        packet.duration = round((end - start) * 1000)
    return packets


def plane_arrays(frame):
    """Views of the samples of a planar frame."""
    bits = frame.format.components[0].bits
    dtype = np.dtype("u1" if bits == 8 else "<f4" if bits == 32 else "<u2")
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes]


def noise_frame(pix_fmt, size=(32, 24), seed=0):
    """Every code value may occur, legal or not."""
    frame, random = av.VideoFrame(*size, pix_fmt), np.random.default_rng(seed)
    for plane in plane_arrays(frame):
        plane[:] = random.integers(0, 2 ** frame.format.components[0].bits, plane.shape)
    return frame


def decode(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def frame_times(path):
    return [frame.pts * frame.time_base for frame in decode(path)]


def track_packets(path, index):
    """(second, bytes) of each packet."""
    with av.open(f"file:{path}") as container:
        return [(p.pts * p.time_base, bytes(p)) for p in container.demux(container.streams[index]) if p.size]


def make_image(path, pixels, sample=None, **attributes):
    """`pixels` is (h, w, channels). In attribute names, "__" stands for ":"."""
    path.parent.mkdir(parents=True, exist_ok=True)
    height, width, channels = pixels.shape
    spec = oiio.ImageSpec(width, height, channels, sample or pixels.dtype.name.replace("float32", "float"))
    spec.attribute("oiio:UnassociatedAlpha", int(path.suffix != ".exr"))
    for name, value in attributes.items():
        if isinstance(value, bytes):
            spec.attribute(name, oiio.TypeDesc(f"uint8[{len(value)}]"), np.frombuffer(value, np.uint8))
        else:
            spec.attribute(name.replace("__", ":"), value)
    file = oiio.ImageOutput.create(path.suffix[1:].lower())
    assert file.open(str(path), spec) and file.write_image(np.ascontiguousarray(pixels)) and file.close()
    return path


def load_image(path):
    """The samples as stored, and the header."""
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(str(path), config)
    return file.read_image(file.spec().format), oiio.ImageSpec(file.spec())


def scanned(path, options=None, **keywords):
    source = open_source(path, options or ReadOptions(), **keywords)
    list(source.scan((16, 12)))
    return source


def rewrite(
    source, output=None, *, change=None, scale=1, frames=None, colour=False, notices=None, cuts=None, **options
):
    """Send a file or a scanned source through vidssl's writer, each picture through `change`. Returns the output.

    Segments begin at the pictures in `cuts`. By default there are two, so that every test crosses a join.
    """
    source = scanned(source) if isinstance(source, os.PathLike) else source
    notice = ([] if notices is None else notices).append
    plan = plan_output(
        source, output, WriteOptions(**options), label="new", frames=frames, colour=colour, notice=notice
    )
    size = source.size[0] * scale, source.size[1] * scale
    plan.check(size)
    wanted = frames or range(len(source))
    edges = sorted({wanted.start, wanted.stop, *([wanted.start + len(wanted) // 4 * 2] if cuts is None else cuts)})
    with TemporaryDirectory() as work, staged(plan.path.parent, options.get("overwrite", False)) as stage:
        segments = [Path(work) / f"{start}" for start in edges[:-1]]
        for folder, (start, stop) in zip(segments, pairwise(edges), strict=True):
            folder.mkdir()
            with plan.segment(range(start, stop), size, folder) as writer:
                for picture in source.read(start, stop):
                    rgb = picture.rgb.repeat_interleave(scale, 1).repeat_interleave(scale, 2)
                    writer.write(replace(picture, pixels=change(rgb) if change else rgb))
        for file in plan.join(segments, size, Path(work), Progress()):
            shutil.move(file, stage)
    return plan.path
