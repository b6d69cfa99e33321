"""RGB pictures in and out of video files, through PyAV alone."""

from contextlib import contextmanager, suppress

import av

RATE = 25


def read_pictures(path):
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="rgb24")


@contextmanager
def video_writer(path, crf=None, preset="medium"):
    """Gives a function that takes each (h, w, 3) uint8 picture. Lossless RGB, or H.264 at a `crf`."""
    with av.open(str(path), "w") as container:
        options = {"crf": str(crf), "preset": preset}
        stream = container.add_stream("libx264", RATE, options) if crf else container.add_stream("ffv1", RATE)
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.thread_type = "yuv420p" if crf else "bgr0", "AUTO"

        def write(picture):
            if not encoder.is_open:
                encoder.height, encoder.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))

        yield write
        container.mux(stream.encode(None))


def write_video(path, pictures):
    with video_writer(path) as write:
        for picture in pictures:
            write(picture)


def filtered(pictures, chain):
    """Through FFmpeg filters, written as for -vf."""
    graph = None
    for number, picture in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame.pts = number
        if graph is None:
            graph = av.filter.Graph()
            source = graph.add("buffer", f"video_size={frame.width}x{frame.height}:pix_fmt=rgb24:time_base=1/{RATE}")
            steps = [graph.add(*step.split("=", 1)) for step in f"{chain},format=rgb24,buffersink".split(",")]
            graph.link_nodes(source, *steps).configure()
        graph.push(frame)
        yield from _ready(graph)
    graph.push(None)
    yield from _ready(graph)


def _ready(graph):
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            yield graph.pull().to_ndarray()
