#!/usr/bin/env bash
# All GPU tests and benchmarks. Needs the cuda, test and peers extras, and no network.
set -euo pipefail
cd "$(dirname "$0")/.."

python -c "import jax; jax.devices('gpu')"
python -m pytest --numprocesses=0 tests/test_gpu.py
python benchmarks/against_pytorch.py
