"""A first count that needs no photos."""

from pathlib import Path

from leafjax.counting.rows import Counted
from leafjax.data.generated.rosettes import generate_rosette
from leafjax.data.images import encode_png
from leafjax.own_files import write_own
from leafjax.tasks.counting import count

_PLANTS = 12
_SIZE = 512


def demo(out: Path) -> list[tuple[Counted, int]]:
    """Draw plants into `out` and count them there. Returns each row with its true count."""
    files, truths = {}, []
    for index in range(_PLANTS):
        rosette = generate_rosette(index, size=_SIZE)
        files[out / "photos" / f"generated{index + 1:02d}.png"] = encode_png(rosette.image)
        truths.append(len(rosette.points))
    write_own(files, out)
    return list(zip(count(list(files), out), truths, strict=True))
