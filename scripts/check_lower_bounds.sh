#!/usr/bin/env bash
# Runs the tests with the oldest version of each direct dependency that pyproject.toml allows.
# Needs the `lint` extra and Python 3.11. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python=$scratch/venv/bin/python
scripts/uv.sh venv --python 3.11 "$scratch/venv"
scripts/uv.sh pip compile pyproject.toml --extra geo --resolution lowest-direct \
    --python "$python" --output-file "$scratch/oldest.txt" >/dev/null
scripts/uv.sh pip install --python "$python" --constraints "$scratch/oldest.txt" --editable ".[test]"
"$python" -m pytest "$@"
