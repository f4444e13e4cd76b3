"""Finished pieces of a count, kept so that a broken-off run and a job array's parts lose none."""

import base64
import hashlib
import json
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

_KEY_LENGTH = 64


class Journal:
    """One line for each piece: its key, then JSON. A line without its end was cut off."""

    def __init__(self, folder: Path, name: str, context: object) -> None:
        """`context` is all but the input that a result depends on."""
        self._context = hashlib.sha256(json.dumps(context, sort_keys=True).encode()).digest()
        self._path, self._lock = folder / f"{name}.journal", threading.Lock()
        self._places: dict[bytes, tuple[Path, int]] = {}
        for path in folder.glob("*.journal" if name == "whole" else self._path.name):
            self._read(path)

    def __len__(self) -> int:
        return len(self._places)

    def _read(self, path: Path) -> None:
        with path.open("r+b") as file:
            end = 0
            for line in file:
                if line.endswith(b"\n"):
                    self._places[line[:_KEY_LENGTH]] = path, end + _KEY_LENGTH
                    end += len(line)
            file.truncate(end)

    def recall(self, digest: bytes, work: Callable[[], Any]) -> Any:
        """What `work` gives for the input with this digest. Tuples may come back as lists."""
        key = hashlib.sha256(self._context + digest).hexdigest().encode()
        if key in self._places:
            path, start = self._places[key]
            with path.open("rb") as file:
                file.seek(start)
                try:
                    return json.loads(file.readline(), object_hook=_unpacked)
                except ValueError:  # a power cut or a full disk left a hole
                    pass
        result = work()
        line = key + json.dumps(result, default=_packed).encode() + b"\n"
        with self._lock, self._path.open("ab") as file:
            file.write(line)
        return result


def _packed(value: np.ndarray | bytes) -> dict[str, Any]:
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    return {"array": value.tolist(), "shape": value.shape}


def _unpacked(value: dict[str, Any]) -> Any:
    if "array" in value:
        return np.reshape(value["array"], value["shape"])
    return base64.b64decode(value["bytes"]) if "bytes" in value else value
