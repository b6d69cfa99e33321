"""The entry point. Nothing slow is imported until the arguments are known to be sound."""

import io
import signal
import sys
from types import FrameType

import click

from vidssl.errors import VidsslError

from .evaluating import evaluate
from .preparing import inspect, suggest
from .presets import presets
from .restoring import colorize, denoise, upscale
from .text import printable


@click.group(
    commands=[colorize, denoise, upscale, suggest, inspect, evaluate, presets],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="vidssl", message="vidssl %(version)s")
def vidssl() -> None:
    """Colorize, denoise or upscale a whole video from a few reference frames.

    \b
        vidssl suggest movie.mp4 -o keyframes/     export the frames to paint
        vidssl colorize movie.mp4 --refs keyframes/
    """


class _Stopped(BaseException):
    """A signal, raised so that every `with` block cleans up. Click would turn KeyboardInterrupt into Abort."""

    def __init__(self, number: int) -> None:
        self.number = number


def _stop(number: int, frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_DFL)  # A second one does not wait for the cleaning.
    raise _Stopped(number)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for number in signal.Signals:
        # What the caller ignores, as nohup does, stays ignored.
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        sys.exit(vidssl.main(prog_name="vidssl", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "vidssl"
        _fail(f"Error: {error.format_message()} See `{command} --help`.", error.exit_code)
    except VidsslError as error:
        _fail(f"Error: {error}", 1)
    except _Stopped as stop:
        _fail("Stopped.", 128 + stop.number)


def _fail(line: str, status: int) -> None:
    print(printable(line), file=sys.stderr)
    sys.exit(status)
