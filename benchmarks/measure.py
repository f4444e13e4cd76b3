"""What the benchmarks share: timing a process, and a crop whose heads stand apart."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from leafjax.data.generated.fields import random_crop

CROP = random_crop(200)._replace(radius=9.0, cover=0.05, touching=0.0, hollow=0.0)
_BYTES_A_UNIT = 1 if sys.platform == "darwin" else 1024


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def python(*arguments: object, **environment: str) -> Measured:
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    if status:
        sys.exit(f"{command} failed:\n{text}")
    return Measured(seconds, usage.ru_maxrss * _BYTES_A_UNIT / 1e9, text)
