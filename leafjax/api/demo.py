"""A first count that needs no photos."""

from pathlib import Path

from leafjax.api.count import count
from leafjax.io.files import write_own
from leafjax.io.images import encode_png
from leafjax.results.rows import CountRow
from leafjax.synthetic.rosettes import generate_rosette

_PLANTS = 12
_SIZE = 512


def demo(out: Path) -> list[tuple[CountRow, int]]:
    """Draw plants into `out` and count them there. Returns each row with its true count."""
    files, truths = {}, []
    for index in range(_PLANTS):
        rosette = generate_rosette(index, size=_SIZE)
        files[out / "photos" / f"generated{index + 1:02d}.png"] = encode_png(rosette.image)
        truths.append(len(rosette.points))
    write_own(files, out)
    return list(zip(count(list(files), out), truths, strict=True))
