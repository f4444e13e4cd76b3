"""A first count that needs no photos."""

from pathlib import Path

from leafjax.counting.rows import Counted
from leafjax.data.generated.rosettes import generate_rosette
from leafjax.data.images import encode_png
from leafjax.errors import LeafjaxError
from leafjax.files import write_whole
from leafjax.tasks.counting import count

_PLANTS = 12
_SIZE = 512


def demo(out: Path) -> list[tuple[Counted, int]]:
    """Draw plants into `out` and count them there. Returns each row with its true count."""
    files, truths = [], []
    for index in range(_PLANTS):
        rosette = generate_rosette(index, size=_SIZE)
        files.append(out / "photos" / f"generated{index + 1:02d}.png")
        truths.append(len(rosette.points))
        content, is_ours = encode_png(rosette.image), (out / "run.json").exists()
        if files[-1].exists() and files[-1].read_bytes() != content and not is_ours:
            raise LeafjaxError(f"{files[-1]} is in the way. Choose another output folder.")
        write_whole(files[-1], content)
    return list(zip(count(files, out), truths, strict=True))
