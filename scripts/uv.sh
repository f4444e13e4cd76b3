#!/usr/bin/env bash
# Runs uv, which reads no settings of pip's, on the package index that pip is set to use.
set -euo pipefail
index=${PIP_INDEX_URL:-$(pip config get global.index-url 2>/dev/null || true)}
if [[ -n "$index" ]]; then
    export UV_DEFAULT_INDEX=$index
fi
exec uv --quiet "$@"
