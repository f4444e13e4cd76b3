"""Writing files that have no results folder to vouch for them, without losing the user's."""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from leafjax.errors import raise_if_any
from leafjax.files import cache_folder, write_whole


def write_own(contents: Mapping[Path, bytes | str], where: object) -> None:
    """Write all files or none. Only a file that is still as leafjax wrote it is replaced."""
    encoded = {p: each.encode() if isinstance(each, str) else each for p, each in contents.items()}
    raise_if_any(
        [
            f"{path} is not as leafjax wrote it, so nothing was written. Move it or choose another "
            "output"
            for path, content in encoded.items()
            if path.exists() and not _may_replace(path, content)
        ],
        where,
    )
    for path, content in encoded.items():
        if (
            path.exists() and path.read_bytes() == content
        ):  # and if the user made it, it stays theirs
            continue
        write_whole(path, content)
        with contextlib.suppress(OSError):  # with no receipt, the file is merely never replaced
            write_whole(_receipt(path), hashlib.sha256(content).digest())


def _may_replace(path: Path, content: bytes) -> bool:
    if not path.is_file():
        return False
    present, receipt = path.read_bytes(), _receipt(path)
    is_ours = receipt.is_file() and receipt.read_bytes() == hashlib.sha256(present).digest()
    return is_ours or present == content


def _receipt(path: Path) -> Path:
    """In the cache, so that the user's folders gain no hidden files."""
    return cache_folder() / "written" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
