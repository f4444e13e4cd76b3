"""The frames of a GIF, PNG, WebP or AVIF animation."""

import io
import threading

import PIL.Image

_MOST_WAITING = 12


def frame_numbers(picture: PIL.Image.Image) -> range:
    """Other formats' further frames are previews and layers."""
    if picture.format not in ("GIF", "PNG", "WEBP", "AVIF"):
        return range(1)
    # A PNG may begin with a cover for programs that show no animations.
    return range(bool(picture.info.get("default_image")), getattr(picture, "n_frames", 1))


class Animation:
    """A frame builds on all before it, so one decoder serves threads that ask nearly in order."""

    def __init__(self, content: bytes) -> None:
        self._content, self._lock = content, threading.Lock()
        self._picture: PIL.Image.Image | None = None
        self._next = 0
        self._waiting: dict[int, PIL.Image.Image] = {}

    def frame(self, number: int) -> PIL.Image.Image:
        with self._lock:
            if number in self._waiting:
                return self._waiting.pop(number)
            # A decoder that fails is not used again.
            picture, self._picture = self._picture, None
            if picture is None or number < self._next:
                picture, self._next = PIL.Image.open(io.BytesIO(self._content)), 0
            for passed in range(max(self._next, number - _MOST_WAITING), number + 1):
                picture.seek(passed)
                self._waiting[passed] = picture.copy()
            near = range(number - _MOST_WAITING, number + 1)
            self._waiting = {n: frame for n, frame in self._waiting.items() if n in near}
            self._picture, self._next = picture, number + 1
            return self._waiting.pop(number)
