#!/usr/bin/env bash
# Runs the installed leafjax's main commands in an empty folder.
set -euo pipefail
support=$(realpath "$(dirname "$0")/../tests/support")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

PYTHONPATH=$support python - <<'PYTHON'
from pathlib import Path

import leafjax
from scenes.fields import random_crop
from scenes.mosaics import write_fields

assert "site-packages" in leafjax.__file__, f"{leafjax.__file__} is no installed copy"
write_fields(Path("field"), random_crop(200)._replace(radius=8.0, cover=0.08), 3, (320, 480))
PYTHON
leafjax demo | tail -3
leafjax autocount field --out autocounted
leafjax train field --out model --steps 2
leafjax count field --model model --out counts
