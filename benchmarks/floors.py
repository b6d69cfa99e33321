"""The least that a job could take. As a script it does one: floors.py decode INPUT, or copy INPUT OUTPUT [CODEC]"""

import sys
import time
from pathlib import Path


def decode(source):
    import av

    with av.open(source) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def transcode(source, output, codec):
    """With the encoder and the settings that vidssl would use, and no conversion."""
    import av

    from vidssl.media.encoder_options import encoder_options
    from vidssl.media.pixel_layout import PixelLayout

    with av.open(source) as reading, av.open(output, "w") as writing:
        given = reading.streams.video[0]
        options = encoder_options(codec, "high", PixelLayout.holding(given.codec_context.format), {})
        stream = writing.add_stream({"h264": "libx264"}.get(codec, codec), given.average_rate, options)
        decoder, encoder = given.codec_context, stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = decoder.width, decoder.height, decoder.pix_fmt
        decoder.thread_type = encoder.thread_type = "AUTO"
        for frame in reading.decode(given):
            frame.pict_type = 0  # Or the encoder would take over the source's choice of frame types.
            writing.mux(stream.encode(frame))
        writing.mux(stream.encode(None))


def copy_sequence(source, output):
    """Each file is read and written again as it was."""
    import OpenImageIO as oiio

    Path(output).mkdir()
    for file in sorted(Path(source).iterdir()):
        image = oiio.ImageBuf(str(file))
        if not (image.read(force=True) and image.write(str(Path(output) / file.name))):
            raise OSError(image.geterror())


def convolution_rate(device_name):
    """Operations a second, in the precision and layout of vidssl's networks, at a width that suits the hardware."""
    import torch

    from vidssl.devices import choose_device, mixed_precision

    device, times = choose_device(device_name), []
    layer = torch.nn.Conv2d(64, 64, 3, padding=1).to(device, memory_format=torch.channels_last)
    side = 160 if device.type == "cpu" else 1024
    with torch.no_grad(), mixed_precision(device):
        features = layer(torch.rand(1, 64, side, side, device=device))
        for _ in range(20):
            start = time.perf_counter()
            layer(features)[0, 0, 0, 0].item()
            times.append(time.perf_counter() - start)
    return 2 * layer.weight.numel() * side**2 / min(times)


def network_operations(task, size, scale):
    """For one picture of this output size."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from vidssl.networks.guided import GuidedNet
    from vidssl.networks.unet import UNet
    from vidssl.tasks.catalogue import TASKS
    from vidssl.tasks.task import Brief

    meta = torch.device("meta")
    width, height = TASKS[task](Brief(meta, (size[0] // scale, size[1] // scale), scale)).coarse_size
    with FlopCounterMode(display=False) as counter, torch.no_grad(), meta:
        for net in GuidedNet(TASKS[task].layout).modules():
            if isinstance(net, UNet):
                fine = torch.empty(1, net.see_fine.in_channels, height * net.stride, width * net.stride)
                net.outputs(net.features(fine, torch.empty(1, net.see_coarse.in_channels, height, width), 1))
    return counter.get_total_flops()


if __name__ == "__main__":
    action, *arguments = sys.argv[1:]
    {"decode": decode, "copy": transcode if len(arguments) == 3 else copy_sequence}[action](*arguments)
