"""What vidssl agrees to open."""

from pathlib import Path

from vidssl.errors import VidsslError

MAX_SIDE = 20_000
MAX_PIXELS = 200_000_000


def require_file(path: Path) -> None:
    if path.is_file():
        return
    if path.exists():
        raise VidsslError(f"{path} is not a regular file. Save it to a local file first.")
    raise VidsslError(f"{path} does not exist. Check the path; only local files are read, not URLs.")


def require_sane_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise VidsslError(
            f"{path} is {width}x{height}, past the limit of {MAX_SIDE} pixels a side "
            f"and {MAX_PIXELS // 10**6} megapixels. Use a smaller picture."
        )


def require_choice(flag: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise VidsslError(f"{flag} cannot be {value!r}. Choose from {', '.join(choices)}.")
