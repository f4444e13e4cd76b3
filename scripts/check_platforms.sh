#!/usr/bin/env bash
# Checks that leafjax installs on Windows and Apple silicon with no compiler, and that no installed
# path passes Windows' limit. Usage: scripts/check_platforms.sh [PYPROJECT]
set -euo pipefail
uv=$(dirname "$0")/uv.sh
project=${1:-$(dirname "$0")/../pyproject.toml}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python=$(cat "$(dirname "$0")/../.python-version")
windows=x86_64-pc-windows-msvc
folder='C:\Users\firstname.lastname\OneDrive - University of Somewhere\Documents\leafjax\.venv\Lib\site-packages'
limit=259  # 260 with the closing null
export MACOSX_DEPLOYMENT_TARGET=15.0

install() {
    # TFDS needs promise, which has no wheel and is plain Python.
    "$uv" pip install --requirements "$scratch/$1-$2.txt" --only-binary :all: --no-binary promise \
        --python-platform "$1" --python-version "$2" --target "$scratch/$1-$2" "${@:3}"
}

for platform in $windows aarch64-apple-darwin; do
    echo "Resolving for Python $python on $platform"
    # Like pip, this takes the newest versions, whether or not they have wheels.
    "$uv" pip compile "$project" --extra geo --python-platform "$platform" \
        --python-version "$python" --output-file "$scratch/$platform-$python.txt" >/dev/null
    install "$platform" "$python" --dry-run
done

install $windows "$python"
longest=$(
    cd "$scratch/$windows-$python"
    find . -type f | sed -E 's#^\./##; s#([^/]*)\.py$#__pycache__/\1.cpython-314.pyc#' |
        awk 'length > length(longest) { longest = $0 } END { print longest }'
)
length=$((${#folder} + 1 + ${#longest}))
echo "Longest path on Windows: $length of $limit characters, $longest"
((length <= limit))
