"""What the benchmarks share: timing a process, and a crop whose heads stand apart."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from scenes.fields import random_crop

CROP = random_crop(200)._replace(radius=9.0, cover=0.05, touching=0.0, hollow=0.0)
_BYTES_A_UNIT = 1 if sys.platform == "darwin" else 1024
# A process inherits its parent's peak memory, so a small one stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stderr=sys.stdout)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak, file=sys.stderr)
sys.exit(status)
"""


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def python(*arguments: object, **environment: str) -> Measured:
    command = [sys.executable, *map(str, arguments)]
    launch = [sys.executable, "-c", _LAUNCHER, *command]
    run = subprocess.run(launch, capture_output=True, text=True, env=os.environ | environment)
    if run.returncode:
        sys.exit(f"{command} failed:\n{run.stdout}")
    seconds, peak = map(float, run.stderr.split())
    return Measured(seconds, peak * _BYTES_A_UNIT / 1e9, run.stdout)
